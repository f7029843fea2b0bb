package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"

	"github.com/precept-graph/precept/internal/base/input"
)

// maxRow is the most bytes of one row, in a table or in JSON.
const maxRow = input.MaxLine

var errLongRow = errors.New("the row is too long")

// A rowLimiter passes text to a parser, and refuses to give more than one row may hold.
// It also knows the line of each byte that the parser has yet to finish with.
type rowLimiter struct {
	text        io.Reader
	offset      int64 // how much has been read
	rowStart    int64
	linesBefore int // how many lines ended before those in lineEnds
	lineEnds    []int64
	afterCR     bool
}

func (l *rowLimiter) Read(p []byte) (int, error) {
	const maxRead = 16 << 10 // so that a parser's reading ahead counts for little
	if l.offset-l.rowStart > maxRow+maxRead {
		return 0, errLongRow
	}
	n, err := l.text.Read(p[:min(len(p), maxRead)])
	p = p[:n]
	if l.afterCR || bytes.IndexByte(p, '\r') >= 0 {
		for i, c := range p {
			if c == '\r' || c == '\n' && !l.afterCR {
				l.lineEnds = append(l.lineEnds, l.offset+int64(i))
			}
			l.afterCR = c == '\r'
		}
	} else { // the usual case, which is quicker
		at := l.offset
		for line := range bytes.Lines(p) {
			at += int64(len(line))
			if line[len(line)-1] == '\n' {
				l.lineEnds = append(l.lineEnds, at-1)
			}
		}
	}
	l.offset += int64(n)
	return n, err
}

// beginRow starts a row at an offset, and returns its line. Offsets may not go back.
func (l *rowLimiter) beginRow(offset int64) int {
	for l.rowStart = offset; len(l.lineEnds) > 0 && l.lineEnds[0] < offset; l.lineEnds = l.lineEnds[1:] {
		l.linesBefore++
	}
	return l.linesBefore + 1
}

// textError explains why the text of the row that starts at a line could not be read.
func (r *reader) textError(l *rowLimiter, line int, err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return r.errorf(l.beginRow(l.offset), "these bytes are not UTF-8; save the file as UTF-8, or %s",
			setAdvice("encoding", "what it is in, such as windows-1252"))
	case errors.Is(err, errLongRow) && r.isJSON:
		return r.errorf(line, "the object is longer than %d bytes; "+
			"if it holds a list of rows, give that list's path as within in the map", maxRow)
	case errors.Is(err, errLongRow):
		return r.errorf(line, "the row is longer than %d bytes; look for a quote that is never closed", maxRow)
	}
	return fmt.Errorf("read %s: %w", r.file.Name, err)
}
