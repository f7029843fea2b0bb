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

// A jsonFile is JSON values, one after another.
type jsonFile struct {
	*reader
	limiter *rowLimiter
	decoder *jsontext.Decoder
	line    int    // of the row in hand
	scratch []byte // scratch

	rowShape      *jsonShape
	within        []string
	emit          func(line int, row jsonValue) error
	hadNestedRows bool // the object in hand had rows within, and so is none itself
}

// A jsonValue is the part of a JSON value that a [jsonShape] asks for.
type jsonValue struct {
	kind    jsontext.Kind // zero if it is absent
	text    string
	members []jsonValue // of an object, in its shape's order
	items   []jsonValue // of an array

	exactCase bool // its key is in the case that was asked for
	ambiguous bool // two keys are in other cases
}

func (r *reader) openJSON(text io.Reader) *jsonFile {
	s := &jsonFile{reader: r, limiter: &rowLimiter{text: text}, rowShape: &jsonShape{}}
	s.decoder = jsontext.NewDecoder(s.limiter)
	if r.file.Within != "" {
		s.within = strings.Split(r.file.Within, ".")
	}
	return s
}

func (s *jsonFile) read(emit func(Row) error) error {
	s.rowShape.addColumns(s.columns, "")
	return s.rows(func(line int, row jsonValue) error {
		return emit(Row{Line: line, Values: s.recordOf(s.columns, row, line)})
	})
}

// rows passes each row to emit.
func (s *jsonFile) rows(emit func(line int, row jsonValue) error) error {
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
				return s.emptyFileError()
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
func (s *jsonFile) list(within []string) error {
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
func (s *jsonFile) object(within []string) error {
	unread := s.decoder.UnreadBuffer()
	line := s.limiter.beginRow(s.decoder.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n"))))
	s.line, s.hadNestedRows = line, false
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

func (s *jsonFile) members(sh *jsonShape, within []string) ([]jsonValue, error) {
	if _, err := s.decoder.ReadToken(); err != nil {
		return nil, s.explain(err)
	}
	members := make([]jsonValue, len(sh.keys))
	for s.decoder.PeekKind() != '}' {
		raw, err := s.decoder.ReadValue()
		if err != nil {
			return nil, s.explain(err)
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
		switch opens := onPath && len(rest) == 0 && s.decoder.PeekKind() == '['; {
		case opens && s.hadNestedRows:
			err = s.errorf(s.line, "the object has two lists at %s, in different letter cases; keep one", input.Quote(s.file.Within))
		case opens:
			err = s.list(nil)
			s.hadNestedRows = true
		case i >= 0 && !members[i].exactCase:
			twice := members[i].kind != 0 && !exact
			members[i], err = s.value(sh.members[i], rest)
			members[i].exactCase, members[i].ambiguous = exact, twice
		case len(rest) > 0:
			_, err = s.value(&jsonShape{}, rest)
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
		return s.errorf(line, "this is not UTF-8 text; if it is UTF-16 with no byte order mark, %s", setAdvice("encoding", "utf-16le or utf-16be"))
	}
	return s.errorf(line, "this is not valid JSON: %v", syntax.Err)
}

func describeKind(kind jsontext.Kind) string {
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
