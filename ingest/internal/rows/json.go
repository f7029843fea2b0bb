package rows

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

// A stream is JSON values, one after another.
type stream struct {
	*reading
	meter   *meter
	decoder *jsontext.Decoder
	line    int    // of the row in hand
	text    []byte // scratch

	row    *shape
	within []string
	emit   func(line int, row node) error
	opened bool // the object in hand had rows within, and so is none itself
}

// A node is the part of a JSON value that a [shape] asks for.
type node struct {
	kind    jsontext.Kind // zero if it is absent
	text    string
	members []node // of an object, in its shape's order
	items   []node // of an array

	exact bool // its key is in the case that was asked for
	twice bool // two keys are in other cases
}

func (r *reading) openJSON(text io.Reader) *stream {
	s := &stream{reading: r, meter: &meter{text: text}, row: &shape{}}
	s.decoder = jsontext.NewDecoder(s.meter)
	if r.file.Within != "" {
		s.within = strings.Split(r.file.Within, ".")
	}
	return s
}

func (s *stream) read(emit func(Row) error) error {
	s.row.want(s.columns, "")
	return s.rows(func(line int, row node) error {
		return emit(Row{Line: line, Values: s.record(s.columns, row, line)})
	})
}

// rows passes each row to emit.
func (s *stream) rows(emit func(line int, row node) error) error {
	s.emit = emit
	for some := false; ; some = true {
		var err error
		switch s.decoder.PeekKind() {
		case '[':
			err = s.list(s.within)
		case 0:
			if _, err = s.decoder.ReadToken(); errors.Is(err, io.EOF) && some {
				return nil
			} else if errors.Is(err, io.EOF) {
				return s.empty()
			}
			err = s.explain(err)
		default:
			err = s.object(s.within)
		}
		if err != nil {
			return err
		}
	}
}

// list reads an array of rows.
func (s *stream) list(within []string) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return s.explain(err)
	}
	for s.decoder.PeekKind() != ']' {
		if err := s.object(within); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return s.explain(err)
}

// object reads a row, or an object that has rows within.
func (s *stream) object(within []string) error {
	unread := s.decoder.UnreadBuffer()
	line := s.meter.begin(s.decoder.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n"))))
	s.line, s.opened = line, false
	if kind := s.decoder.PeekKind(); kind != '{' {
		if err := s.decoder.SkipValue(); err != nil {
			return s.explain(err)
		}
		return s.errorf(line, "expected a JSON object, and found %s", describe(kind))
	}
	row, err := s.value(s.row, within)
	if err != nil || s.opened {
		return err
	}
	return s.emit(line, row)
}

// value reads what a shape asks for of the next value, and checks the rest.
func (s *stream) value(sh *shape, within []string) (n node, err error) {
	switch n.kind = s.decoder.PeekKind(); {
	case n.kind == '{':
		n.members, err = s.members(sh, within)
		return n, err
	case n.kind == '[' && sh.items != nil:
		_, err = s.decoder.ReadToken()
		for err == nil && s.decoder.PeekKind() != ']' {
			item, err := s.value(sh.items, nil)
			if err != nil {
				return n, err
			}
			n.items = append(n.items, item)
		}
		if err == nil {
			_, err = s.decoder.ReadToken()
		}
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

func (s *stream) members(sh *shape, within []string) ([]node, error) {
	if _, err := s.decoder.ReadToken(); err != nil {
		return nil, s.explain(err)
	}
	members := make([]node, len(sh.keys))
	for s.decoder.PeekKind() != '}' {
		raw, err := s.decoder.ReadValue()
		if err != nil {
			return nil, s.explain(err)
		}
		key := s.unquote(raw)
		i, exact := sh.find(key)
		if i == len(members) { // the shape has just learnt it
			members = append(members, node{})
		}
		onPath := len(within) > 0 && bytes.EqualFold(key, []byte(within[0]))
		var rest []string
		if onPath {
			rest = within[1:]
		}
		switch opens := onPath && len(rest) == 0 && s.decoder.PeekKind() == '['; {
		case opens && s.opened:
			err = s.errorf(s.line, "the object has two lists at %s, in different letter cases; keep one", input.Quote(s.file.Within))
		case opens:
			err = s.list(nil)
			s.opened = true
		case i >= 0 && !members[i].exact:
			twice := members[i].kind != 0 && !exact
			members[i], err = s.value(sh.members[i], rest)
			members[i].exact, members[i].twice = exact, twice
		case len(rest) > 0:
			_, err = s.value(&shape{}, rest)
		default:
			err = s.explain(s.decoder.SkipValue())
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := s.decoder.ReadToken()
	return members, s.explain(err)
}

// unquote returns a scalar's text, which lasts until the decoder is next called.
func (s *stream) unquote(raw jsontext.Value) []byte {
	switch {
	case raw[0] != '"':
		return raw
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	s.text, _ = jsontext.AppendUnquote(s.text[:0], raw) // the decoder has checked it
	return s.text
}

// explain puts a decoder's error in the user's terms.
func (s *stream) explain(err error) error {
	if err == nil {
		return nil
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return s.errorf(max(s.line, 1), "the JSON does not end; the file may be cut short")
	case !ok:
		return s.textError(s.meter, max(s.line, 1), err)
	}
	line := s.meter.begin(syntax.ByteOffset)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		if key := syntax.JSONPointer.LastToken(); s.row.has(key) { // any other may be personal
			return s.errorf(line, "the key %s is repeated; keep one", input.Quote(key))
		}
		return s.errorf(line, "a key is repeated in its object; keep one")
	}
	if slices.Contains(s.decoder.UnreadBuffer(), 0) {
		return s.errorf(line, "this is not UTF-8 text; if it is UTF-16 with no byte order mark, %s", set("encoding", "utf-16le or utf-16be"))
	}
	return s.errorf(line, "this is not valid JSON: %v", syntax.Err)
}

func describe(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "a string"
	case '0':
		return "a number"
	case 'n':
		return "null"
	}
	return "true or false"
}
