// Package apijson reads and writes the API's messages as JSON, for HTTP and for
// the command line. It is the protobuf JSON mapping, except that a request's
// arguments stay text. Checking them is left to the tenant.
package apijson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Marshal returns a message on one line, with the proto's field names. Equal messages give equal bytes.
func Marshal(m proto.Message) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	compact := jsontext.Value(text) // protojson varies its spaces on purpose
	err = compact.Compact()
	return compact, err
}

// Unmarshal reads the body of an HTTP request. It refuses unknown and repeated
// keys. The text of "args" moves to args_json, so no number passes through a
// float; one that the sender's own floats may have rounded is refused.
func Unmarshal(body []byte, m proto.Message) error {
	o, err := parseObject(body, m)
	if err != nil {
		return err
	}
	switch m := m.(type) {
	case *preceptv1.ValidateActionRequest:
		args := o.remove("args")
		return cmp.Or(fillRequest(o, args, m, &m.ArgsJson), checkNumbers(args))
	case *preceptv1.RedeemRequest:
		args := o.remove("args")
		return cmp.Or(fillRequest(o, args, m, &m.ArgsJson), checkNumbers(args))
	case *preceptv1.ValidateActionsRequest:
		requests := o.remove("requests")
		if err := o.fill(m); err != nil || requests == nil {
			return err
		}
		return fillBatch(requests, m)
	}
	return o.fill(m)
}

// UnmarshalLine reads a request as a person or a script writes it in a file.
// Unlike [Unmarshal] it takes numbers of any length, and a bare date in "at".
func UnmarshalLine(line []byte) (*preceptv1.ValidateActionRequest, error) {
	req := &preceptv1.ValidateActionRequest{}
	o, err := parseObject(line, req)
	if _, isShapeError := errors.AsType[shapeError](err); isShapeError {
		return nil, fmt.Errorf("%w; write each request whole on a line of its own, as `jq -c` does", err)
	} else if err != nil {
		return nil, err
	}
	args := o.remove("args")
	at := o.remove("at")
	if err = fillRequest(o, args, req, &req.ArgsJson); err == nil && at != nil {
		req.At, err = timeOf(at)
	}
	return req, err
}

func fillRequest(rest *object, args jsontext.Value, req proto.Message, argsJSON *string) error {
	if err := rest.fill(req); err != nil || args == nil {
		return err
	}
	if *argsJSON != "" {
		return errors.New("set args or args_json, not both")
	}
	*argsJSON = string(args)
	return nil
}

func fillBatch(list jsontext.Value, batch *preceptv1.ValidateActionsRequest) error {
	d := decoder(list)
	if t, err := d.ReadToken(); err != nil || t.Kind() != '[' {
		return errors.New("requests: expected a list")
	}
	for i := 0; d.PeekKind() != ']'; i++ {
		if i == tenant.MaxBatch {
			return fmt.Errorf("requests: there are too many; send at most %d at a time", tenant.MaxBatch)
		}
		req := &preceptv1.ValidateActionRequest{}
		item, err := d.ReadValue()
		if err == nil {
			err = Unmarshal(item, req)
		}
		if err != nil {
			return fmt.Errorf("requests[%d]: %w", i, err)
		}
		batch.Requests = append(batch.Requests, req)
	}
	return nil
}

// checkNumbers takes valid JSON, or none.
func checkNumbers(args jsontext.Value) error {
	d := decoder(args)
	for t, err := d.ReadToken(); err == nil; t, err = d.ReadToken() {
		if t.Kind() != '0' {
			continue
		}
		if err := tenant.CheckStructNumber(t.String()); err != nil {
			return err
		}
	}
	return nil
}

func timeOf(raw jsontext.Value) (*timestamppb.Timestamp, error) {
	text, err := jsontext.AppendUnquote(nil, raw)
	if err != nil {
		return nil, errors.New(`at: expected a time in quotes, such as "2026-03-01T10:00:00Z"`)
	}
	at, err := value.ParseInstant(string(bytes.TrimSpace(text)))
	if err != nil {
		return nil, fmt.Errorf("at: %w", err)
	} else if at == value.Always {
		return nil, errors.New(`at: a decision is made at one time, not "always"; write a date or a timestamp`)
	}
	return timestamppb.New(at.Time()), nil
}

// An object is a message's fields, with their values still text.
type object struct{ members []member }

type member struct {
	field protoreflect.FieldDescriptor
	json  jsontext.Value
}

// A shapeError says that a text is not exactly one JSON object.
type shapeError string

func (e shapeError) Error() string { return string(e) }

// decoder lets repeated keys through: inside arguments the tenant answers them with a DENY.
func decoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
}

// parseObject reads a JSON object whose keys are m's fields, each at most once. Its values point into text.
func parseObject(text []byte, m proto.Message) (*object, error) {
	d := decoder(text)
	o := &object{}
	fields := m.ProtoReflect().Descriptor().Fields()
	if t, err := d.ReadToken(); err == nil && t.Kind() == '[' {
		return nil, shapeError("expected one JSON object, and this is an array")
	} else if err != nil || t.Kind() != '{' {
		return nil, shapeError("expected one JSON object, from { to }")
	}
	for {
		t, err := d.ReadToken()
		if err != nil {
			return nil, syntaxError(err)
		} else if t.Kind() == '}' {
			break
		}
		key := t.String()
		field := cmp.Or(fields.ByName(protoreflect.Name(key)), fields.ByJSONName(key))
		if field == nil {
			return nil, fmt.Errorf("a request has no key %s%s", input.Quote(key), input.Hint(key, fieldNames(fields)))
		} else if slices.ContainsFunc(o.members, func(m member) bool { return m.field == field }) {
			return nil, fmt.Errorf("the key %s is repeated; keep one", input.Quote(key))
		}
		raw, err := d.ReadValue()
		if err != nil {
			return nil, syntaxError(err)
		}
		end := int(d.InputOffset())
		o.members = append(o.members, member{field, text[end-len(raw) : end]})
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, shapeError("there is more text after the object")
	}
	return o, nil
}

func fieldNames(fields protoreflect.FieldDescriptors) []string {
	all := make([]string, fields.Len())
	for i := range all {
		all[i] = fields.Get(i).TextName()
	}
	return all
}

func syntaxError(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("this is not JSON, from byte %d on: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return shapeError("the JSON object does not end")
}

// remove deletes a field and returns its value, or nil where it is missing or null.
func (o *object) remove(name protoreflect.Name) jsontext.Value {
	i := slices.IndexFunc(o.members, func(m member) bool { return m.field.Name() == name })
	if i < 0 {
		return nil
	}
	raw := o.members[i].json
	o.members = slices.Delete(o.members, i, i+1)
	if raw.Kind() == 'n' {
		return nil
	}
	return raw
}

// fill sets m to the fields that have not been removed.
func (o *object) fill(m proto.Message) error {
	err := protojson.Unmarshal(encodeMembers(o.members), m)
	if err == nil {
		return nil
	}
	// protojson places an error in the joined text, which the user never saw. Name the field instead.
	for i, one := range o.members {
		if err := protojson.Unmarshal(encodeMembers(o.members[i:i+1]), m); err != nil {
			return one.explainError(err)
		}
	}
	return err
}

func (m member) explainError(err error) error {
	_, what, _ := strings.Cut(err.Error(), "): ")
	switch {
	case m.field.IsList():
	case m.field.Kind() == protoreflect.StringKind:
		what = "expected a string, in quotes"
	case m.field.Kind() == protoreflect.BoolKind:
		what = "expected true or false, without quotes"
	case m.field.Message() != nil && m.field.Message().FullName() == "google.protobuf.Timestamp":
		what = `expected a time with its offset, such as "2026-03-01T10:00:00Z"`
	}
	return fmt.Errorf("%s: %.200s", m.field.Name(), cmp.Or(what, err.Error()))
}

func encodeMembers(members []member) []byte {
	text := append(make([]byte, 0, 256), '{')
	for i, m := range members {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(text, '"'), m.field.Name()...)
		text = append(append(text, `":`...), m.json...)
	}
	return append(text, '}')
}
