package live

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

const pgMoneyOID = 790

// pgValues writes PostgreSQL's text for a value as JSON. A type that it does not know stays text.
type pgValues struct {
	types      *pgtype.Map
	elements   map[uint32]uint32 // the element type of each array type
	moneyScale int               // the decimal places of the type money, which lc_monetary sets
}

func (v *pgValues) learnElement(rows *pgconn.ResultReader) error {
	array, err1 := strconv.ParseUint(string(rows.Values()[0]), 10, 32)
	element, err2 := strconv.ParseUint(string(rows.Values()[1]), 10, 32)
	v.elements[uint32(array)] = uint32(element)
	return errors.Join(err1, err2)
}

func (v *pgValues) learnMoneyScale(rows *pgconn.ResultReader) (err error) {
	v.moneyScale, err = strconv.Atoi(string(rows.Values()[0]))
	return err
}

func (v *pgValues) append(out []byte, oid uint32, text []byte) ([]byte, error) {
	if text == nil {
		return append(out, "null"...), nil
	}
	switch oid {
	case pgtype.BoolOID:
		return strconv.AppendBool(out, isTrue(text)), nil
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return appendNumber(out, text)
	case pgtype.JSONOID, pgtype.JSONBOID:
		return appendJSON(out, text)
	case pgtype.TimestampOID:
		return appendString(out, bytes.Replace(text, []byte(" "), []byte("T"), 1))
	case pgtype.TimestamptzOID:
		return appendString(out, inUTC(string(text)))
	case pgtype.IntervalOID:
		return appendString(out, asDuration(string(text)))
	case pgMoneyOID:
		return v.appendMoney(out, text)
	}
	if element, isArray := v.elements[oid]; isArray {
		return v.appendArray(out, element, text)
	}
	return appendString(out, text)
}

// inUTC returns a time in RFC 3339. What that cannot hold, such as "infinity", is left as it is.
func inUTC(text string) string {
	for _, offset := range []string{"-07", "-07:00", "-07:00:00"} {
		if t, err := time.Parse(time.DateTime+offset, text); err == nil {
			return t.UTC().Format(time.RFC3339Nano)
		}
	}
	return text
}

// asDuration returns an interval in seconds, as ISO 8601 writes them. One with months has no fixed length, and is left as it is.
func asDuration(text string) string {
	const day = 24 * time.Hour
	var interval pgtype.Interval
	if interval.Scan(text) != nil || interval.Months != 0 || math.Abs(float64(interval.Days)) > float64(math.MaxInt64/day) {
		return text
	}
	sign, micros := "", int64(interval.Days)*day.Microseconds()+interval.Microseconds
	if micros < 0 {
		sign, micros = "-", -micros
	}
	if micros%1e6 == 0 {
		return fmt.Sprintf("%sPT%dS", sign, micros/1e6)
	}
	return fmt.Sprintf("%sPT%d.%06dS", sign, micros/1e6, micros%1e6)
}

// appendMoney writes an amount in any locale, such as -$1,234.50 or (1.234,50 €), as a number.
func (v *pgValues) appendMoney(out, text []byte) ([]byte, error) {
	digits := bytes.Map(func(c rune) rune {
		if c < '0' || c > '9' {
			return -1
		}
		return c
	}, text)
	amount, _, err := apd.NewFromString(string(digits))
	if err != nil {
		return nil, errors.New("it is not an amount; cast it to numeric")
	}
	amount.Exponent, amount.Negative = int32(-v.moneyScale), bytes.ContainsAny(text, "-(−")
	return amount.Append(out, 'f'), nil
}

func (v *pgValues) appendArray(out []byte, element uint32, text []byte) ([]byte, error) {
	var array pgtype.Array[[]byte]
	if err := v.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array); err != nil {
		return nil, errors.New("the array cannot be read; convert it with to_json")
	} else if len(array.Elements) == 0 {
		return append(out, "[]"...), nil
	}
	return v.appendElements(out, element, array.Elements, array.Dims)
}

func (v *pgValues) appendElements(out []byte, element uint32, elements [][]byte, dimensions []pgtype.ArrayDimension) (_ []byte, err error) {
	if len(dimensions) == 0 {
		return v.append(out, element, elements[0])
	}
	out = append(out, '[')
	for part := range slices.Chunk(elements, len(elements)/int(dimensions[0].Length)) {
		if out, err = v.appendElements(out, element, part, dimensions[1:]); err != nil {
			return nil, err
		}
		out = append(out, ',')
	}
	out[len(out)-1] = ']'
	return out, nil
}
