package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxLine is the longest line of a JSONL file, in bytes.
	MaxLine = 1 << 20
	// maxFileBytes is the largest YAML file, in bytes.
	maxFileBytes = 1 << 20
)

// Decode reads text as UTF-8. A byte order mark says what it is; without one it is
// in the encoding given, or in UTF-8 if that is nil. Bytes that should be UTF-8 and
// are not end it with [encoding.ErrInvalidUTF8].
func Decode(r io.Reader, from encoding.Encoding) io.Reader {
	unmarked := transform.Transformer(transform.Nop)
	if from != nil {
		unmarked = from.NewDecoder()
	}
	// The validator comes last, because BOMOverride checks nothing that follows UTF-8's own mark.
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(unmarked), encoding.UTF8Validator))
}

func readError(file string, line int, err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return &Error{File: file, Line: line, Message: "these bytes are not UTF-8; save the file as UTF-8"}
	case errors.Is(err, bufio.ErrTooLong):
		return &Error{File: file, Line: line, Message: fmt.Sprintf("the line is longer than %d bytes; write one JSON object a line", MaxLine)}
	}
	return fmt.Errorf("read %s: %w", file, err)
}

// A File is a small text file, read whole.
type File struct{ Name, Text string }

// ReadFile reads a file of at most [maxFileBytes] bytes.
func ReadFile(name string, r io.Reader) (File, error) {
	text, err := io.ReadAll(io.LimitReader(Decode(r, nil), maxFileBytes+1))
	if err != nil {
		return File{}, readError(name, bytes.Count(text, []byte("\n"))+1, err)
	}
	if len(text) > maxFileBytes {
		return File{}, &Error{File: name, Message: fmt.Sprintf("the file is larger than %d bytes; split it", maxFileBytes)}
	}
	return File{Name: name, Text: string(text)}, nil
}

// A Line is one line of a file, without the space around it.
type Line struct {
	File   string
	Number int
	Text   []byte // valid until the next line is read
}

// Errorf returns an [Error] at the line.
func (l Line) Errorf(format string, args ...any) error {
	return &Error{File: l.File, Line: l.Number, Message: fmt.Sprintf(format, args...)}
}

// Lines yields the lines of a file that are not blank.
func Lines(name string, r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		s := bufio.NewScanner(Decode(r, nil))
		s.Buffer(nil, MaxLine)
		searched := 0 // bytes of this line that are known not to end it
		s.Split(func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
			atEOF = atEOF && s.Err() == nil // a line that an error cut short is no line
			end := searched + lineEnd(data[searched:])
			switch rest := data[end:]; {
			case bytes.HasPrefix(rest, []byte("\r\n")):
				advance = end + 2
			case len(rest) > 1 || len(rest) == 1 && rest[0] == '\n': // some spreadsheets on a Mac end a line with \r alone
				advance = end + 1
			case atEOF && len(data) > 0:
				advance = len(data)
			default:
				searched = end
				return 0, nil, nil
			}
			searched = 0
			return advance, data[:end], nil
		})
		n := 1
		for ; s.Scan(); n++ {
			if text := bytes.TrimSpace(s.Bytes()); len(text) > 0 && !yield(Line{File: name, Number: n, Text: text}, nil) {
				return
			}
		}
		if s.Err() != nil {
			yield(Line{}, readError(name, n, s.Err()))
		}
	}
}

// lineEnd returns the place of the first \r or \n, or else the length.
func lineEnd(text []byte) int {
	for _, b := range []byte{'\n', '\r'} {
		if i := bytes.IndexByte(text, b); i >= 0 {
			text = text[:i]
		}
	}
	return len(text)
}
