package precept

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxIDBytes = 512

var (
	wholeNumber = regexp.MustCompile(`^-?\d+$`)
	listIndex   = regexp.MustCompile(`^\d{1,9}$`)
)

// RecordIn returns the id at a [Clearance.RecordPath] in a tool's result, or "" if there is none that Precept would take.
// It reads maps, slices, structs, JSON in strings or bytes, and the content of an MCP result.
func RecordIn(result any, path string) string {
	if path == "" {
		return ""
	}
	keys := strings.Split(path, ".")
	result = parsed(result)
	if id, found := idInBlocks(result, keys); found {
		return id
	}
	if id := idAt(result, keys); id != "" || member(result, "isError") == true {
		return id
	}
	for _, key := range []string{"structuredContent", "structured_content"} {
		if id := idAt(member(result, key), keys); id != "" {
			return id
		}
	}
	id, _ := idInBlocks(member(result, "content"), keys)
	return id
}

// idInBlocks looks in the JSON of a block of text content, or of a list of blocks. If they name different ids, it trusts none.
func idInBlocks(content any, keys []string) (id string, found bool) {
	blocks := []any{content}
	if list := reflect.ValueOf(content); list.Kind() == reflect.Slice {
		for _, item := range list.Seq2() {
			blocks = append(blocks, plain(item))
		}
	}
	for _, block := range blocks {
		if member(block, "type") != "text" {
			continue
		}
		switch other := idAt(member(block, "text"), keys); {
		case other == "":
		case id != "" && other != id:
			return "", true
		default:
			id = other
		}
	}
	return id, id != ""
}

func idAt(v any, keys []string) string {
	for _, key := range keys {
		v = member(parsed(v), key)
	}
	if id := idOf(v); isID(id) {
		return id
	}
	return ""
}

// idOf returns a string, or the digits of a whole number. A float of 2^53 or more may have lost some.
func idOf(v any) string {
	if number, isNumber := v.(json.Number); isNumber && !wholeNumber.MatchString(number.String()) {
		v, _ = number.Float64() // one that is out of range is infinite
	}
	switch id := reflect.ValueOf(v); {
	case id.Kind() == reflect.String:
		return id.String()
	case id.CanInt():
		return strconv.FormatInt(id.Int(), 10)
	case id.CanUint():
		return strconv.FormatUint(id.Uint(), 10)
	case id.Kind() == reflect.Float64 && id.Float() == math.Trunc(id.Float()) && math.Abs(id.Float()) < 1<<53:
		return strconv.FormatInt(int64(id.Float()), 10)
	}
	return ""
}

// isID reports whether Precept takes a text as a record.
func isID(id string) bool {
	return id != "" && len(id) <= maxIDBytes && utf8.ValidString(id) && strings.TrimSpace(id) == id && !strings.ContainsFunc(id, unicode.IsControl)
}

// parsed returns what a string or bytes hold as JSON, or nil if they hold none. Any other value is only made [plain].
func parsed(v any) any {
	v = plain(reflect.ValueOf(v))
	switch text := reflect.ValueOf(v); {
	case text.Kind() == reflect.String:
		v, _ = decode[any]([]byte(text.String()))
	case text.Kind() == reflect.Slice && text.Type().Elem().Kind() == reflect.Uint8:
		v, _ = decode[any](text.Bytes())
	}
	return v
}

// plain follows pointers, and replaces a value that writes its own JSON with what it writes.
func plain(v reflect.Value) any {
	for ; v.IsValid() && v.CanInterface(); v = v.Elem() {
		isPointer := v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface
		if isPointer && v.IsNil() {
			break
		}
		switch own := v.Interface().(type) {
		case json.Marshaler, encoding.TextMarshaler:
			text, _ := encode(own) // after an error there is nothing to decode
			written, _ := decode[any](text)
			return written
		}
		if !isPointer {
			return v.Interface()
		}
	}
	return nil
}

// member returns a map's or a list's item, or a struct's field, or nil.
func member(parent any, key string) any {
	switch v := reflect.ValueOf(parent); {
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return plain(v.MapIndex(reflect.ValueOf(key).Convert(v.Type().Key())))
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && listIndex.MatchString(key):
		if i, _ := strconv.Atoi(key); i < v.Len() {
			return plain(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		return plain(structField(v, key))
	}
	return nil
}

// structField finds a field by its name in JSON, or else by its own name in any case and without separators.
func structField(v reflect.Value, key string) (found reflect.Value) {
	for _, f := range reflect.VisibleFields(v.Type()) {
		field, err := v.FieldByIndexErr(f.Index)
		if err != nil || !f.IsExported() {
			continue
		}
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == key && len(f.Index) == 1:
			return field
		case !found.IsValid() && (name == key || name == "" && fold(f.Name) == fold(key)):
			found = field
		}
	}
	return found
}
