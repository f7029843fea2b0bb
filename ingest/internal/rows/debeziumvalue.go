package rows

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A connectSchema is Kafka Connect's description of a value, or of one field of a struct.
type connectSchema struct {
	Field      string            `json:"field"`
	Type       string            `json:"type"`
	Name       string            `json:"name"` // of a logical type, such as io.debezium.time.Date
	Parameters map[string]string `json:"parameters"`
	Fields     []*connectSchema  `json:"fields"`
	Items      *connectSchema    `json:"items"`
}

// field returns nil where there is no such field, or no schema.
func (s *connectSchema) field(name string) *connectSchema {
	if s == nil {
		return nil
	}
	i := slices.IndexFunc(s.Fields, func(f *connectSchema) bool { return f != nil && f.Field == name })
	if i < 0 {
		return nil
	}
	return s.Fields[i]
}

// Encodings lists the ways in which Debezium may send a number or a time, as a column's "encoded" names them.
// The first is followed by a scale, as in "base64 2".
func Encodings() []string { return []string{"base64", "text", "days", "ms", "us", "ns"} }

// encoding returns one of [Encodings]. Any value that needs no decoding is "text".
func (s *connectSchema) encoding() string {
	switch strings.TrimPrefix(strings.TrimPrefix(s.Name, "io.debezium.time."), "org.apache.kafka.connect.data.") {
	case "Decimal":
		return "base64 " + s.Parameters["scale"]
	case "Date":
		return "days"
	case "Timestamp":
		return "ms"
	case "MicroTimestamp", "MicroDuration":
		return "us"
	case "NanoTimestamp":
		return "ns"
	}
	return "text"
}

// valuesOf reads the columns from one image of a row. in describes that image, and may be nil.
func (s *jsonFile) valuesOf(image map[string]jsontext.Value, in *connectSchema, line int) (Record, error) {
	row := jsonValue{kind: '{', members: make([]jsonValue, len(s.rowShape.keys))}
	for _, key := range slices.Sorted(maps.Keys(image)) {
		i, exact := s.rowShape.find([]byte(key))
		if i < 0 || row.members[i].exactCase {
			continue
		}
		n, err := s.columnValue(image[key], s.rowShape.members[i])
		if err != nil {
			return nil, err
		}
		n.exactCase, n.ambiguous = exact, row.members[i].kind != 0 && !exact
		n.setEncoding(in.field(key))
		row.members[i] = n
	}
	return s.recordOf(s.columns, row, line), nil
}

// columnValue reads what a shape asks for of one of the table's columns.
func (s *jsonFile) columnValue(text jsontext.Value, sh *jsonShape) (jsonValue, error) {
	if isUnavailable(text) {
		return jsonValue{kind: '"', unavailable: true}, nil
	}
	var variable struct { // a decimal whose column has no scale
		Scale *int   `json:"scale"`
		Value string `json:"value"`
	}
	if text.Kind() == '{' && len(sh.keys) == 0 && json.Unmarshal(text, &variable) == nil && variable.Scale != nil {
		return jsonValue{kind: '"', text: variable.Value, encoding: "base64 " + strconv.Itoa(*variable.Scale)}, nil
	}
	if len(sh.keys) > 0 || sh.items != nil { // a JSON column comes as a string
		if inner, err := jsontext.AppendUnquote(nil, text); err == nil && jsontext.Value(inner).IsValid() {
			text = inner
		}
	}
	within := &jsonFile{reader: s.reader, limiter: &rowLimiter{}, decoder: jsontext.NewDecoder(bytes.NewBuffer(text)), rowShape: sh}
	n, err := within.value(sh, nil)
	if err == nil && text.Kind() == '{' {
		n.setPlain()
	}
	return n, err
}

// setEncoding takes a value's encoding from its schema, which may be nil.
func (n *jsonValue) setEncoding(s *connectSchema) {
	if s == nil {
		return
	}
	n.encoding = cmp.Or(n.encoding, s.encoding())
	for i := range n.items {
		n.items[i].setEncoding(cmp.Or(s.Items, &connectSchema{}))
	}
}

// setPlain says that nothing within a value is encoded.
func (n *jsonValue) setPlain() {
	n.encoding = "text"
	for _, parts := range [][]jsonValue{n.members, n.items} {
		for i := range parts {
			parts[i].setPlain()
		}
	}
}

// isUnavailable reports whether a value is the stand-in for a large one that an update left as it was, and that
// PostgreSQL therefore did not log. The stand-in takes the form of the column's type.
func isUnavailable(text jsontext.Value) bool {
	const (
		mark     = "__debezium_unavailable_value"
		asUUID   = "b68a35a7-17ad-35b3-af2a-ae46edb4545a" // its version 3 UUID
		asString = `"` + mark + `"`
	)
	if len(text) < len(asString) || len(text) > 20*len(mark) {
		return false
	}
	compact := text.Clone()
	_ = compact.Compact() // it has been parsed once
	asBytes := `"` + base64.StdEncoding.EncodeToString([]byte(mark)) + `"`
	var asInts []string
	for _, b := range []byte(mark) {
		asInts = append(asInts, strconv.Itoa(int(b)))
	}
	asMap := "{" + asString + ":" + asString + "}"
	forms := []string{asString, asBytes, strconv.Quote(asUUID), strings.Join(asInts, ","), asMap, strconv.Quote(asMap)}
	return slices.Contains(forms, strings.Trim(string(compact), "[]"))
}

// decodedCell returns a scalar of a change event as any other JSON would have it. Its error finishes a sentence about the value.
func decodedCell(n jsonValue, c *column) (cell, error) {
	encoding, scale, _ := strings.Cut(cmp.Or(n.encoding, c.Encoded), " ")
	isNumber := c.Kind == schema.Int || c.Kind == schema.Decimal || c.Kind == schema.Money
	switch {
	case encoding == "base64" && n.kind == '"':
		return decodeDecimal(n.text, scale)
	case encoding == "" && n.kind == '"' && isNumber && isBase64(n.text):
		return cell{}, errors.New(`may be a decimal in base64, and the event has no schema to say so; ` +
			`give the column "encoded: base64 2" with its scale, or "encoded: text"`)
	case n.kind != '0' || encoding == "text" || encoding == "base64":
		return n.cell(), nil
	case encoding == "" && c.Kind == schema.Date:
		return decodeTime(n.text, "days", c.Kind)
	case encoding == "" && (c.Kind == schema.Timestamp || c.Kind == schema.Duration):
		return cell{}, errors.New(`is a number, and the event has no schema to give its unit; give the column "encoded: us", or ms or ns`)
	case encoding == "" || isNumber:
		return n.cell(), nil
	}
	return decodeTime(n.text, encoding, c.Kind)
}

func isBase64(text string) bool {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && len(decoded) > 0
}

// decodeDecimal reads an integer in big-endian two's complement, and moves its point.
func decodeDecimal(text, scale string) (cell, error) {
	const maxBytes = 64
	raw, err := base64.StdEncoding.DecodeString(text)
	places, scaleErr := strconv.Atoi(scale)
	if err != nil || scaleErr != nil || len(raw) == 0 || len(raw) > maxBytes {
		return cell{}, errors.New(`is not a decimal in base64 with a scale; if it is sent as text, give the column "encoded: text"`)
	}
	unscaled := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	number := cell{text: unscaled.String() + "e" + strconv.Itoa(-places), form: formNumber}
	plain, err := scanNumber(number) // so that it can serve as an id too
	number.text = plain.String()
	return number, err
}

// decodeTime reads a count of units. A timestamp that is sent so has no zone, and is left for the map's timezone to place.
func decodeTime(text, unit string, kind schema.Kind) (cell, error) {
	if kind == schema.Duration {
		return cell{text: text + unit}, nil
	}
	count, err := strconv.ParseInt(text, 10, 64)
	t, layout := time.Unix(0, count), "2006-01-02T15:04:05.999999"
	switch unit {
	case "days":
		t, layout = time.Unix(min(max(count, -1<<31), 1<<31)*24*60*60, 0), time.DateOnly
	case "ms":
		t = time.UnixMilli(count)
	case "us":
		t = time.UnixMicro(count)
	}
	isInfinity := unit == "ns" && (count == 1<<63-1 || count == -1<<63)
	if err != nil || isInfinity || !value.InCalendar(t) {
		return cell{}, errors.New("is not a time in the years 1 to 9999; if it stands for none, as infinity does, list it under nulls in the map")
	}
	return cell{text: t.UTC().Format(layout)}, nil
}
