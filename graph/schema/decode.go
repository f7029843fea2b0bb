package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// An origin is where a JSON value comes from, which sets how strictly it is read.
type origin uint8

const (
	fromFact     origin = iota
	fromArgument        // as a fact, and not negative unless signed
	fromStore           // it was checked when it came in, perhaps against an older schema
	fromErased          // from the store, after an erasure: see [Action.AfterErasure]
)

type decoder struct {
	schema *Schema
	json   *scanner
	origin origin
	refs   []value.Ref
}

// A scanner is a decoder of JSON with a copy of its text, which it reuses.
type scanner struct {
	jsontext.Decoder
	text bytes.Buffer
}

// A pathError is an error in a value. Its path grows as it is passed up.
type pathError struct {
	path string
	err  error
}

func (m *pathError) Error() string { return strings.TrimPrefix(m.path, ".") + ": " + m.err.Error() }

func atPath(step string, err error) error {
	if m, ok := errors.AsType[*pathError](err); ok {
		return &pathError{step + m.path, m.err}
	}
	return &pathError{step, err}
}

// ParseValue reads a property's value from a fact.
func (s *Schema) ParseValue(f *Field, json []byte) (any, error) {
	d := decoder{schema: s, origin: fromFact}
	return d.decodeDocument(f, string(json))
}

// ParseStored reads a value that [Schema.ParseValue] once took.
func (s *Schema) ParseStored(f *Field, json string) (any, error) {
	d := decoder{schema: s, origin: fromStore}
	return d.decodeDocument(f, json)
}

// ParseArgs reads a request's arguments, and lists the nodes that they name. An
// error never repeats a personal value.
func (s *Schema) ParseArgs(a *Action, json string) (*value.Map, []value.Ref, error) {
	d := decoder{schema: s, origin: fromArgument, refs: make([]value.Ref, 0, 2)}
	args, err := d.args(a, json)
	return args, d.refs, err
}

// ParseSomeArgs is [Schema.ParseArgs] for a request that may leave out any of its arguments.
func (s *Schema) ParseSomeArgs(a *Action, json string) (*value.Map, error) {
	some := *a.Args
	some.Fields = nil
	for _, f := range a.Args.Fields {
		optional := *f
		optional.Optional = true
		some.Fields = append(some.Fields, &optional)
	}
	args, _, err := s.ParseArgs(&Action{argsField: Field{Name: "args", Type: &some}}, json)
	return args, err
}

// ParseStoredArgs reads the arguments of an earlier decision. Where they were
// erased, json is what [Action.AfterErasure] left of them.
func (s *Schema) ParseStoredArgs(a *Action, json string, erased bool) (*value.Map, error) {
	d := decoder{schema: s, origin: fromStore}
	if erased {
		d.origin = fromErased
	}
	return d.args(a, json)
}

func (d *decoder) args(a *Action, json string) (*value.Map, error) {
	v, err := d.decodeDocument(&a.argsField, json)
	args, ok := v.(*value.Map)
	if !ok && err == nil {
		err = errors.New("args: expected an object")
	}
	return args, err
}

func (d *decoder) decodeDocument(f *Field, json string) (any, error) {
	// Repeated keys are found below, where the error can say which field they are in.
	if d.json, _ = d.schema.decoders.Get().(*scanner); d.json == nil {
		d.json = &scanner{}
	}
	defer d.schema.decoders.Put(d.json)
	d.json.text.Reset()
	d.json.text.WriteString(json)
	d.json.Reset(&d.json.text, jsontext.AllowDuplicateNames(true))
	v, err := d.field(f)
	if err != nil {
		return nil, atPath(f.Name, err)
	}
	if _, err := d.json.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, atPath(f.Name, errors.New("there is more text after the JSON value"))
	}
	return v, nil
}

func (d *decoder) token() (jsontext.Token, error) {
	t, err := d.json.ReadToken()
	if err != nil {
		err = fmt.Errorf("this is not JSON, from byte %d on", d.json.InputOffset())
	}
	return t, err
}

func (d *decoder) field(f *Field) (any, error) {
	if d.json.PeekKind() == 'n' {
		_, err := d.token()
		switch {
		case d.origin == fromErased && !f.Nullable, d.origin == fromErased && f.Personal:
			return value.Erased{}, err
		case f.Nullable || d.origin >= fromStore || d.origin == fromFact && f.Optional:
			return value.Null{}, err
		case f.Optional:
			return nil, errors.New("it may not be null; leave it out")
		}
		return nil, fmt.Errorf("it may not be null; give %s", describe(f.Type))
	}
	v, err := d.value(f.Type, f)
	if err != nil && f.Personal {
		err = fmt.Errorf("expected %s", describe(f.Type))
		if len(f.Enum) > 0 {
			err = fmt.Errorf("expected one of %s", strings.Join(f.Enum, ", "))
		}
	}
	return v, err
}

func (d *decoder) value(t *Type, f *Field) (any, error) {
	tok, err := d.token()
	if err != nil {
		return nil, err
	}
	switch kind := tok.Kind(); {
	case d.origin == fromErased && kind == '"' && tok.String() == erasedText:
		return value.Erased{}, nil
	case kind == '[' && t.Kind == List:
		return d.list(t, f)
	case kind == '{' && t.Kind == Map:
		return d.mapEntries(t, f)
	case kind == '{' && t.Kind == Record:
		return d.record(t)
	case (kind == 't' || kind == 'f') && t.Kind == Bool:
		return tok.Bool(), nil
	case kind == '0' && (t.Kind == Int || t.Kind == Decimal):
		return d.number(t, f, tok.String())
	case kind == '"' && t.Kind != Bool && t.Kind != Int && (t.Kind < List || t.Kind == NodeRef):
		return d.text(t, f, tok.String())
	}
	return nil, fmt.Errorf("expected %s", describe(t))
}

func (d *decoder) list(t *Type, f *Field) (any, error) {
	items := []any{}
	for d.json.PeekKind() != ']' {
		item, err := d.value(t.Elem, f)
		if err != nil {
			return nil, atPath(fmt.Sprintf("[%d]", len(items)), err)
		}
		items = append(items, item)
	}
	_, err := d.token()
	return items, err
}

// key reads the next key of an object. It is valid until the next read, and ok is false at the object's end.
func (d *decoder) key() (key jsontext.Token, ok bool, err error) {
	key, err = d.token()
	return key, err == nil && key.Kind() != '}', err
}

func (d *decoder) mapEntries(t *Type, f *Field) (any, error) {
	var keys, values []any
	for {
		token, ok, err := d.key()
		if err != nil {
			return nil, err
		} else if !ok {
			return value.NewMap(keys, values)
		}
		key := token.String()
		v, err := d.value(t.Elem, f)
		if err != nil {
			return nil, atPath("["+input.Quote(key)+"]", err)
		}
		keys, values = append(keys, key), append(values, v)
	}
}

func (d *decoder) record(t *Type) (any, error) {
	values := make([]any, len(t.Fields))
	for {
		key, ok, err := d.key()
		if err != nil {
			return nil, err
		} else if !ok {
			return d.recordOfGiven(t, values)
		}
		switch i := t.index(key.String()); {
		case i < 0 && d.origin >= fromStore:
			err = d.json.SkipValue()
		case i < 0:
			err = fmt.Errorf("there is no field %s%s", input.Quote(key.String()), input.Hint(key.String(), t.fieldNames()))
		case values[i] != nil:
			err = fmt.Errorf("%q is given twice", t.Fields[i].Name)
		default:
			if values[i], err = d.field(t.Fields[i]); err != nil {
				err = atPath("."+t.Fields[i].Name, err)
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// recordOfGiven makes a record of the fields that have values.
func (d *decoder) recordOfGiven(t *Type, values []any) (any, error) {
	if !slices.ContainsFunc(values, func(v any) bool { return v == nil || v == any(value.Null{}) }) {
		return &value.Map{Keys: t.keys, Values: values}, nil
	}
	m := &value.Map{Values: values[:0]}
	for i, f := range t.Fields {
		switch v := values[i]; {
		case v == nil && !f.Optional && d.origin < fromStore:
			return nil, fmt.Errorf("%q is missing; give %s", f.Name, describe(f.Type))
		case v != nil && (v != any(value.Null{}) || f.Nullable):
			m.Keys, m.Values = append(m.Keys, t.keys[i]), append(m.Values, v)
		}
	}
	return m, nil
}
