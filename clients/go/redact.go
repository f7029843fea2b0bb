package precept

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// Redact meets an obligation whose value is a list of field names. It removes those keys at any depth
// of the result, whatever their case and separators: "bank_details" removes "BankDetails" too, and so does "Account.bank_details".
// It reads a string only if that is itself JSON, and withholds a result that is not an object or a list of objects.
func Redact() Handler {
	return Handler{
		Before: func(_ context.Context, value json.RawMessage) error {
			_, err := fieldsOf(value)
			return err
		},
		After: func(_ context.Context, value, result json.RawMessage) (json.RawMessage, error) {
			fields, err := fieldsOf(value)
			if err != nil || len(fields) == 0 {
				return result, err
			}
			tree, err := decode[any](result)
			if err != nil || !hasFields(tree) {
				return nil, errors.New("the result has no fields to remove")
			}
			remove(&tree, fields)
			return encode(tree)
		},
	}
}

func fieldsOf(value json.RawMessage) (fields []string, _ error) {
	if json.Unmarshal(value, &fields) != nil || fields == nil {
		return nil, errors.New("its value is not a list of field names")
	}
	var keys []string
	for _, field := range fields {
		keys = append(keys, fold(field), fold(field[strings.LastIndex(field, ".")+1:]))
	}
	return keys, nil
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- ", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// hasFields reports whether every value in a tree is under a key, by which it could be told.
func hasFields(tree any) bool {
	switch tree := tree.(type) {
	case nil, map[string]any:
		return true
	case []any:
		return !slices.ContainsFunc(tree, func(item any) bool { return !hasFields(item) })
	}
	return false
}

// remove reports whether it removed anything.
func remove(tree *any, fields []string) (removed bool) {
	switch node := (*tree).(type) {
	case map[string]any:
		for key, item := range node {
			if slices.Contains(fields, fold(key)) {
				delete(node, key)
				removed = true
			} else if remove(&item, fields) {
				node[key], removed = item, true
			}
		}
	case []any:
		for i := range node {
			removed = remove(&node[i], fields) || removed
		}
	case string:
		if inner, err := decode[any]([]byte(node)); err == nil && remove(&inner, fields) {
			text, _ := encode(inner) // it was read from JSON
			*tree, removed = string(text), true
		}
	}
	return removed
}
