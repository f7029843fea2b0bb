package rows

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

// A jsonFile reads rows from JSON values that follow one another.
type jsonFile struct {
	*reader
	limiter *rowLimiter
	decoder *jsontext.Decoder
	line    int // of the current row
	scratch []byte

	rowShape      *jsonShape
	emit          func(line int, row jsonValue) error
	hadNestedRows bool // the current object had a list of rows, and so is not a row itself
}

// A jsonValue is the part of a JSON value that a [jsonShape] asks for.
type jsonValue struct {
	kind    jsontext.Kind // zero if it is absent
	text    string
	members []jsonValue // of an object, in its shape's order
	items   []jsonValue // of an array

	exactCase bool // its key is in the letter case that was asked for
	ambiguous bool // there are two keys, both in other letter cases

	// In a change event:
	unavailable bool   // it stands for a value that was not sent
	encoding    string // as the event's schema gives it; see [Encodings]
}

func (r *reader) openJSON(text io.Reader) *jsonFile {
	limiter := &rowLimiter{text: text}
	return &jsonFile{reader: r, limiter: limiter, decoder: jsontext.NewDecoder(limiter), rowShape: &jsonShape{}}
}

func (s *jsonFile) read(emit func(Row) error) error {
	s.rowShape.addColumns(s.columns, "")
	if s.file.Envelope != "" {
		return s.readChanges(emit)
	}
	return s.rows(func(line int, row jsonValue) error {
		return emit(Row{Line: line, Values: s.recordOf(s.columns, row, line)})
	})
}

// rows passes each row to emit.
func (s *jsonFile) rows(emit func(line int, row jsonValue) error) error {
	s.emit = emit
	var within []string
	if s.file.Within != "" {
		within = strings.Split(s.file.Within, ".")
	}
	return s.eachTopValue(func() error { return s.list(within) }, func() error { return s.object(within) })
}

// eachTopValue reads the file's values, each with the function for its kind.
func (s *jsonFile) eachTopValue(list, other func() error) error {
	for isFirst := true; ; isFirst = false {
		var err error
		switch s.decoder.PeekKind() {
		case '[':
			err = list()
		case 0:
			_, err = s.decoder.ReadToken()
			if errors.Is(err, io.EOF) && isFirst {
				return s.emptyFileError()
			} else if errors.Is(err, io.EOF) {
				return nil
			}
			err = s.explain(err)
		default:
			err = other()
		}
		if err != nil {
			return err
		}
	}
}

// each reads an array or an object, which the token end closes. It calls read for each item or member.
func (s *jsonFile) each(end jsontext.Kind, read func() error) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return s.explain(err)
	}
	for s.decoder.PeekKind() != end {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return s.explain(err)
}

// list reads an array of rows.
func (s *jsonFile) list(within []string) error {
	return s.each(']', func() error { return s.object(within) })
}

// beginRow starts a row at the next value, and returns its line.
func (s *jsonFile) beginRow() int {
	unread := s.decoder.UnreadBuffer()
	s.line = s.limiter.beginRow(s.decoder.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n"))))
	return s.line
}

// object reads a row, or an object that has a list of rows at the path within.
func (s *jsonFile) object(within []string) error {
	line := s.beginRow()
	s.hadNestedRows = false
	if kind := s.decoder.PeekKind(); kind != '{' {
		if err := s.decoder.SkipValue(); err != nil {
			return s.explain(err)
		}
		return s.errorf(line, "expected a JSON object, and found %s", describeKind(kind))
	}
	row, err := s.value(s.rowShape, within)
	if err != nil || s.hadNestedRows {
		return err
	}
	return s.emit(line, row)
}

// value reads what a shape asks for of the next value, and checks the rest.
func (s *jsonFile) value(sh *jsonShape, within []string) (n jsonValue, err error) {
	n.kind = s.decoder.PeekKind()
	switch {
	case n.kind == '{':
		n.members, err = s.members(sh, within)
		return n, err
	case n.kind == '[' && sh.items != nil:
		err = s.each(']', func() error {
			item, err := s.value(sh.items, nil)
			n.items = append(n.items, item)
			return err
		})
		return n, err
	case n.kind == '[':
		err = s.decoder.SkipValue()
	default:
		var raw jsontext.Value
		if raw, err = s.decoder.ReadValue(); err == nil {
			n.text = string(s.unquote(raw))
		}
	}
	return n, s.explain(err)
}

func (s *jsonFile) members(sh *jsonShape, within []string) ([]jsonValue, error) {
	members := make([]jsonValue, len(sh.keys))
	err := s.each('}', func() error {
		raw, err := s.decoder.ReadValue()
		if err != nil {
			return s.explain(err)
		}
		key := s.unquote(raw)
		i, exact := sh.find(key)
		if i == len(members) { // the shape has just learnt it
			members = append(members, jsonValue{})
		}
		onPath := len(within) > 0 && bytes.EqualFold(key, []byte(within[0]))
		var rest []string
		if onPath {
			rest = within[1:]
		}
		hasRows := onPath && len(rest) == 0 && s.decoder.PeekKind() == '['
		switch {
		case hasRows && s.hadNestedRows:
			err = s.errorf(s.line, "the object has two lists at %s, in different letter cases; keep one", input.Quote(s.file.Within))
		case hasRows:
			err = s.list(nil)
			s.hadNestedRows = true
		case i >= 0 && !members[i].exactCase:
			ambiguous := members[i].kind != 0 && !exact
			members[i], err = s.value(sh.members[i], rest)
			members[i].exactCase, members[i].ambiguous = exact, ambiguous
		case len(rest) > 0:
			_, err = s.value(&jsonShape{}, rest)
		default:
			err = s.explain(s.decoder.SkipValue())
		}
		return err
	})
	return members, err
}

// unquote returns a scalar's text, which lasts until the decoder is next called.
func (s *jsonFile) unquote(raw jsontext.Value) []byte {
	switch {
	case raw[0] != '"':
		return raw
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	s.scratch, _ = jsontext.AppendUnquote(s.scratch[:0], raw) // the decoder has checked it
	return s.scratch
}

// explain puts a decoder's error in the user's terms.
func (s *jsonFile) explain(err error) error {
	if err == nil {
		return nil
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return s.errorf(max(s.line, 1), "the JSON does not end; the file may be cut short")
	case !ok:
		return s.textError(s.limiter, max(s.line, 1), err)
	}
	line := s.limiter.beginRow(syntax.ByteOffset)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		if key := syntax.JSONPointer.LastToken(); s.rowShape.has(key) { // any other may be personal
			return s.errorf(line, "the key %s is repeated; keep one", input.Quote(key))
		}
		return s.errorf(line, "a key is repeated in its object; keep one")
	}
	if slices.Contains(s.decoder.UnreadBuffer(), 0) {
		return s.notUTF8Error(line)
	}
	return s.errorf(line, "this is not valid JSON: %v", syntax.Err)
}

func describeKind(kind jsontext.Kind) string {
	kinds := map[jsontext.Kind]string{'{': "an object", '[': "a list", '"': "a string", '0': "a number", 'n': "null"}
	return cmp.Or(kinds[kind], "true or false")
}
