package rows

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/transform"
)

// openDelimited opens CSV or TSV, with the delimiter that suits its first rows best.
func (r *reader) openDelimited(decoded io.Reader, tabs bool) (*table, error) {
	text := bufio.NewReaderSize(decoded, 256<<10)
	start, _ := text.Peek(text.Size()) // an error comes again when the text is read
	if first, _, _ := bytes.Cut(start, []byte("\n")); bytes.Count(first, []byte{0}) > len(first)/3 {
		return nil, r.notUTF8Error(1)
	}
	delimiters := []rune{',', ';', '\t', '|'}
	declared := declaredDelimiter(start)
	switch {
	case r.delimiter != 0:
		delimiters = []rune{r.delimiter}
	case declared != 0:
		delimiters = []rune{declared}
	case tabs:
		delimiters = []rune{'\t', ',', ';', '|'}
	}
	if len(r.file.Header) == 1 { // any delimiter that the file lacks would suit, and hide a second column
		delimiters = delimiters[:1]
	}
	var delimiter rune
	var best []int
	for _, d := range delimiters {
		t, _ := r.newTable(r.delimitedSource(bytes.NewReader(start), d, declared != 0), false) // reading it for real reports any error
		if rank := []int{t.matches, t.usualRows, t.usualWidth}; slices.Compare(rank, best) > 0 {
			delimiter, best = d, rank
		}
	}
	return r.newTable(r.delimitedSource(text, delimiter, declared != 0), false)
}

// declaredDelimiter returns the delimiter of a first line such as "sep=;", which Excel understands, or zero.
func declaredDelimiter(start []byte) rune {
	line := string(start[:max(0, bytes.IndexAny(start, "\r\n"))])
	s := scanner(strings.TrimPrefix(line, `"`))
	var declared settings
	if !s.takeWord("sep=") || s == "" || declared.parseDelimiter(string([]rune(s)[0])) != nil ||
		strings.Trim(string(s), `",; `+string(declared.delimiter)) != "" {
		return 0
	}
	return declared.delimiter
}

func (r *reader) delimitedSource(text io.Reader, delimiter rune, hasSepLine bool) recordSource {
	limiter := &rowLimiter{text: text}
	parser := csv.NewReader(transform.NewReader(limiter, &csvNormalizer{delimiter: []byte(string(delimiter))}))
	parser.Comma, parser.FieldsPerRecord, parser.ReuseRecord = delimiter, -1, true
	var cells []cell
	line := 0
	return func() (record, error) {
		limiter.beginRow(limiter.offset)
		fields, err := parser.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			line = syntax.StartLine
			return record{line: line, err: r.errorf(line, `a quote is out of place or never closed; `+
				`put the whole cell in quotes, and double each one inside it: "5"" nail"`)}, nil
		}
		switch {
		case errors.Is(err, io.EOF):
			return record{}, io.EOF
		case err != nil:
			return record{}, r.textError(limiter, line+1, err)
		}
		line, _ = parser.FieldPos(0)
		if line == 1 && hasSepLine {
			return record{line: line}, nil
		}
		if len(fields) > maxColumns {
			return record{}, r.errorf(line, "the row has more than %d cells", maxColumns)
		}
		cells = cells[:0]
		for _, field := range fields {
			cells = append(cells, cell{text: field})
		}
		rec := record{line: line, cells: cells}
		line, _ = parser.FieldPos(len(fields) - 1)
		line += strings.Count(fields[len(fields)-1], "\n")
		rec.extraLines = line - rec.line
		return rec, nil
	}
}

// A csvNormalizer turns what spreadsheets and people write into RFC 4180, and keeps the line numbers.
// It ends lines with LF, and drops spaces around a quoted cell, the = of ="0012", a
// byte order mark where two files were joined, and the 0x1A with which DOS ends one.
type csvNormalizer struct {
	delimiter []byte
	state     csvState
}

type csvState uint8

const (
	beforeCell csvState = iota
	inBareCell
	inQuotes
	afterQuote
	afterPadding
)

func (t *csvNormalizer) Reset() { t.state = beforeCell }

func (t *csvNormalizer) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const lookAhead = 4 // the most bytes that one step looks at
	for read < len(src) {
		if !atEOF && len(src)-read < lookAhead {
			return written, read, transform.ErrShortSrc
		}
		if len(dst)-written < lookAhead {
			return written, read, transform.ErrShortDst
		}
		rest := src[read:]
		c := rest[0]
		read++
		switch {
		case c == '\r' && len(rest) > 1 && rest[1] == '\n':
			continue
		case c == '\r' || c == '\n':
			c = '\n'
			if t.state != inQuotes {
				t.state = beforeCell
			}
		case t.state == inQuotes:
			if c == '"' {
				t.state = afterQuote
			}
		case c == t.delimiter[0] && (len(t.delimiter) == 1 || bytes.HasPrefix(rest, t.delimiter)):
			last := len(t.delimiter) - 1
			written += copy(dst[written:], t.delimiter[:last])
			read += last
			c = t.delimiter[last]
			t.state = beforeCell
		case c == 0x1a && len(rest) == 1:
			continue
		case t.state == inBareCell:
		case c == '"' && t.state == afterPadding: // two quoted texts in one cell, which must not become one
			dst[written] = ' '
			written++
			t.state = inBareCell
		case c == '"':
			t.state = inQuotes
		case c == ' ' || c == '\t':
			if t.state == afterQuote {
				t.state = afterPadding
			}
			continue
		case t.state == beforeCell && bytes.HasPrefix(rest, []byte(`="`)):
			continue
		case t.state == beforeCell && bytes.HasPrefix(rest, []byte("\ufeff")):
			read += len("\ufeff") - 1
			continue
		default:
			t.state = inBareCell
		}
		dst[written] = c
		written++
	}
	return written, read, nil
}
