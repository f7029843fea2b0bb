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

// A meter passes text to a parser. It knows the line of each byte that the parser
// has yet to finish with, and refuses to give more than one row may hold.
type meter struct {
	text   io.Reader
	read   int64
	row    int64   // where the row in hand began
	lines  int     // that ended before those in ends
	ends   []int64 // where each later one did
	lastCR bool
}

func (m *meter) Read(p []byte) (int, error) {
	const most = 16 << 10 // so that a parser's reading ahead counts for little
	if m.read-m.row > maxRow+most {
		return 0, errLongRow
	}
	n, err := m.text.Read(p[:min(len(p), most)])
	if p = p[:n]; m.lastCR || bytes.IndexByte(p, '\r') >= 0 {
		for i, c := range p {
			if c == '\r' || c == '\n' && !m.lastCR {
				m.ends = append(m.ends, m.read+int64(i))
			}
			m.lastCR = c == '\r'
		}
	} else {
		at := m.read
		for line := range bytes.Lines(p) {
			at += int64(len(line))
			if line[len(line)-1] == '\n' {
				m.ends = append(m.ends, at-1)
			}
		}
	}
	m.read += int64(n)
	return n, err
}

// begin starts a row at an offset, and returns its line. Offsets may not go back.
func (m *meter) begin(offset int64) int {
	for m.row = offset; len(m.ends) > 0 && m.ends[0] < offset; m.ends = m.ends[1:] {
		m.lines++
	}
	return m.lines + 1
}

// textError explains why the text of the row that starts at a line could not be read.
func (r *reading) textError(m *meter, line int, err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return r.errorf(m.begin(m.read), "these bytes are not UTF-8; save the file as UTF-8, or %s", set("encoding", "what it is in, such as windows-1252"))
	case errors.Is(err, errLongRow) && r.isJSON:
		return r.errorf(line, "the object is longer than %d bytes; if it holds a list of rows, give that list's path as within in the map", maxRow)
	case errors.Is(err, errLongRow):
		return r.errorf(line, "the row is longer than %d bytes; look for a quote that is never closed", maxRow)
	}
	return fmt.Errorf("read %s: %w", r.file.Name, err)
}
