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

// A rowLimiter passes text to a parser. It knows the line of each byte that the parser
// has yet to finish with, and refuses to give more than one row may hold.
type rowLimiter struct {
	text        io.Reader
	offset      int64
	rowStart    int64   // where the row in hand began
	linesBefore int     // that ended before those in ends
	lineEnds    []int64 // where each later one did
	afterCR     bool
}

func (m *rowLimiter) Read(p []byte) (int, error) {
	const most = 16 << 10 // so that a parser's reading ahead counts for little
	if m.offset-m.rowStart > maxRow+most {
		return 0, errLongRow
	}
	n, err := m.text.Read(p[:min(len(p), most)])
	if p = p[:n]; m.afterCR || bytes.IndexByte(p, '\r') >= 0 {
		for i, c := range p {
			if c == '\r' || c == '\n' && !m.afterCR {
				m.lineEnds = append(m.lineEnds, m.offset+int64(i))
			}
			m.afterCR = c == '\r'
		}
	} else {
		at := m.offset
		for line := range bytes.Lines(p) {
			at += int64(len(line))
			if line[len(line)-1] == '\n' {
				m.lineEnds = append(m.lineEnds, at-1)
			}
		}
	}
	m.offset += int64(n)
	return n, err
}

// beginRow starts a row at an offset, and returns its line. Offsets may not go back.
func (m *rowLimiter) beginRow(offset int64) int {
	for m.rowStart = offset; len(m.lineEnds) > 0 && m.lineEnds[0] < offset; m.lineEnds = m.lineEnds[1:] {
		m.linesBefore++
	}
	return m.linesBefore + 1
}

// textError explains why the text of the row that starts at a line could not be read.
func (r *reader) textError(m *rowLimiter, line int, err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return r.errorf(m.beginRow(m.offset), "these bytes are not UTF-8; save the file as UTF-8, or %s", setAdvice("encoding", "what it is in, such as windows-1252"))
	case errors.Is(err, errLongRow) && r.isJSON:
		return r.errorf(line, "the object is longer than %d bytes; if it holds a list of rows, give that list's path as within in the map", maxRow)
	case errors.Is(err, errLongRow):
		return r.errorf(line, "the row is longer than %d bytes; look for a quote that is never closed", maxRow)
	}
	return fmt.Errorf("read %s: %w", r.file.Name, err)
}
