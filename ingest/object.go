package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

// An object is a JSON object whose values are still text. Reading a value of the
// wrong kind gives a zero value, and the first such error stays in err.
type object struct {
	members []member
	err     error
}

type member struct {
	key  string
	json jsontext.Value
}

// An objectReader reads one object after another into the same memory.
type objectReader struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	object  object
}

// read splits a JSON object into its members. Their values point into text, and the next read overwrites them.
func (r *objectReader) read(text []byte) (*object, error) {
	d, o := &r.decoder, &r.object
	r.buffer, *o = *bytes.NewBuffer(text), object{members: o.members[:0]}
	d.Reset(&r.buffer)
	if t, err := d.ReadToken(); err != nil || t.Kind() != '{' {
		return nil, errors.New("expected a JSON object, whole on one line")
	}
	for {
		t, err := d.ReadToken()
		if err == nil && t.Kind() == '}' {
			break
		}
		var m member
		if err == nil {
			m.key = t.String()
			m.json, err = d.ReadValue()
		}
		if err != nil {
			return nil, syntaxError(err)
		}
		end := int(d.InputOffset())
		m.json = text[end-len(m.json) : end]
		o.members = append(o.members, m)
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more text after the object; write one object a line, with no commas between")
	}
	return o, nil
}

func syntaxError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case ok && errors.Is(err, jsontext.ErrDuplicateName):
		path := slices.Collect(syntax.JSONPointer.Tokens())
		if len(path) > 2 { // it is part of a value, which may be personal
			return fmt.Errorf("a key is repeated within %s; keep one", input.Quote(path[1]))
		}
		return fmt.Errorf("the key %s is repeated; keep one", input.Quote(syntax.JSONPointer.LastToken()))
	case ok && !errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("this is not JSON, from byte %d on: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return errors.New("the object does not end; write it whole on one line")
}

func (o *object) failf(format string, args ...any) {
	if o.err == nil {
		o.err = fmt.Errorf(format, args...)
	}
}

// allowOnly refuses any key but those given.
func (o *object) allowOnly(what string, keys ...string) {
	for _, m := range o.members {
		if !slices.Contains(keys, m.key) {
			o.failf("%s has no key %s%s", what, input.Quote(m.key), input.Hint(m.key, keys))
		}
	}
}

// raw returns a key's value, or nil.
func (o *object) raw(key string) jsontext.Value {
	for _, m := range o.members {
		if m.key == key {
			return m.json
		}
	}
	return nil
}

// has reports whether a key has a value other than null.
func (o *object) has(key string) bool {
	v := o.raw(key)
	return v != nil && v.Kind() != 'n'
}

func (o *object) text(key string) string {
	if !o.has(key) {
		return ""
	}
	text, err := jsontext.AppendUnquote(nil, o.raw(key))
	if err != nil {
		o.failf("%s: expected a string, in quotes", key)
	}
	return string(text)
}

// texts returns a list of strings. A single string is a list of one.
func (o *object) texts(key string) (texts []string) {
	if o.raw(key).Kind() == '"' {
		return []string{o.text(key)}
	}
	if json.Unmarshal(o.raw(key), &texts) != nil {
		o.failf("%s: expected a list of strings", key)
	}
	return texts
}

func (o *object) flag(key string) bool {
	kind := o.raw(key).Kind()
	if o.has(key) && kind != 't' && kind != 'f' {
		o.failf("%s: expected true or false, without quotes", key)
	}
	return kind == 't'
}
