package precept

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	errNoFields = errors.New("the result has no fields to remove")
	// quotedKey matches a key in text that is nearly JSON, such as several lines of it, or a part.
	quotedKey = regexp.MustCompile(`["']([^"'\\]{1,200})\\*["']\s*:`)
)

// Redact meets an obligation whose value is a list of field names. It removes those keys at any depth of the result,
// also in strings that are JSON, and whatever their case and separators: "bank_details" removes "BankDetails" too, and so does
// "Account.bank_details". It withholds a result that is not an object or a list of objects, or in which other text has such a key.
func Redact() Handler {
	return Handler{
		Before: func(_ context.Context, value json.RawMessage) error {
			_, err := parseFields(value)
			return err
		},
		After: func(_ context.Context, value, result json.RawMessage) (json.RawMessage, error) {
			fields, err := parseFields(value)
			if err != nil || len(fields) == 0 {
				return result, err
			}
			tree, err := decode[any](result)
			if err != nil || !isKeyed(tree) {
				return nil, errNoFields
			}
			if _, err := remove(&tree, fields); err != nil {
				return nil, err
			}
			return encode(tree)
		},
	}
}

func parseFields(value json.RawMessage) (fields []string, _ error) {
	if json.Unmarshal(value, &fields) != nil || fields == nil {
		return nil, errors.New("its value is not a list of field names")
	}
	var keys []string
	for _, field := range fields {
		keys = append(keys, fold(field), fold(field[strings.LastIndex(field, ".")+1:]))
	}
	return keys, nil
}

// fold puts a name in lower case, without its separators.
func fold(name string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "")
}

// isKeyed reports whether every value in a tree is under a key, so that a field in it could be found by its name.
func isKeyed(tree any) bool {
	switch tree := tree.(type) {
	case nil, map[string]any:
		return true
	case []any:
		return !slices.ContainsFunc(tree, func(item any) bool { return !isKeyed(item) })
	case string:
		inner, err := decode[any]([]byte(tree))
		return err == nil && isKeyed(inner)
	}
	return false
}

// remove deletes fields from a tree at any depth, and reports whether it removed anything.
func remove(tree *any, fields []string) (removed bool, _ error) {
	switch node := (*tree).(type) {
	case map[string]any:
		if text, isText := node["text"].(string); isText && node["type"] == "text" && !isKeyed(text) { // an MCP tool's prose
			return false, errNoFields
		}
		for key, item := range node {
			if slices.Contains(fields, fold(key)) {
				delete(node, key)
				removed = true
			} else if removedInside, err := remove(&item, fields); err != nil {
				return false, err
			} else if removedInside {
				node[key] = item
				removed = true
			}
		}
	case []any:
		for i := range node {
			removedInside, err := remove(&node[i], fields)
			if err != nil {
				return false, err
			}
			removed = removed || removedInside
		}
	case string:
		text, err := textWithout(node, fields)
		*tree = text
		return text != node, err
	}
	return removed, nil
}

func textWithout(text string, fields []string) (string, error) {
	if inner, err := decode[any]([]byte(text)); err == nil {
		if removed, err := remove(&inner, fields); err != nil {
			return "", err
		} else if removed {
			rest, err := encode(inner)
			return string(rest), err
		}
	}
	for _, key := range quotedKey.FindAllStringSubmatch(text, -1) {
		if slices.Contains(fields, fold(key[1])) {
			return "", errors.New("a field is in text that is not JSON")
		}
	}
	return text, nil
}
