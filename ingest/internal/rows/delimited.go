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
		return nil, r.errorf(1, "this is not UTF-8 text; if it is UTF-16 with no byte order mark, %s", setAdvice("encoding", "utf-16le or utf-16be"))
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
		trial, _ := r.newTable(r.delimitedSource(bytes.NewReader(start), d, declared != 0), false) // the real one reports errors
		if rank := []int{trial.matches, trial.usualRows, trial.usualWidth}; slices.Compare(rank, best) > 0 {
			delimiter, best = d, rank
		}
	}
	return r.newTable(r.delimitedSource(text, delimiter, declared != 0), false)
}

// declaredDelimiter reads the first line that Excel takes for one: sep=;
func declaredDelimiter(start []byte) rune {
	line := string(start[:max(0, bytes.IndexAny(start, "\r\n"))])
	s := scanner(strings.TrimPrefix(line, `"`))
	var declared settings
	if !s.takeWord("sep=") || s == "" || declared.parseDelimiter(string([]rune(string(s))[0])) != nil || strings.Trim(string(s), `",; `+string(declared.delimiter)) != "" {
		return 0
	}
	return declared.delimiter
}

func (r *reader) delimitedSource(text io.Reader, delimiter rune, declared bool) recordSource {
	m := &rowLimiter{text: text}
	parser := csv.NewReader(transform.NewReader(m, &csvNormalizer{delimiter: []byte(string(delimiter))}))
	parser.Comma, parser.FieldsPerRecord, parser.ReuseRecord = delimiter, -1, true
	var cells []cell
	line := 0
	return func() (record, error) {
		m.beginRow(m.offset)
		fields, err := parser.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			line = syntax.StartLine
			return record{line: line, err: r.errorf(line, `a quote is out of place or never closed; put the whole cell in quotes, and double each one inside it: "5"" nail"`)}, nil
		}
		switch {
		case errors.Is(err, io.EOF):
			return record{}, io.EOF
		case err != nil:
			return record{}, r.textError(m, line+1, err)
		}
		if line, _ = parser.FieldPos(0); line == 1 && declared {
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

// A csvNormalizer makes RFC 4180 of what spreadsheets and people write, and moves no line.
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
	const sight = 4 // the most bytes that one step looks at
	for read < len(src) {
		if !atEOF && len(src)-read < sight {
			return written, read, transform.ErrShortSrc
		}
		if len(dst)-written < sight {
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
			for _, c = range t.delimiter[:len(t.delimiter)-1] {
				dst[written] = c
				written, read = written+1, read+1
			}
			c, t.state = t.delimiter[len(t.delimiter)-1], beforeCell
		case c == 0x1a && len(rest) == 1:
			continue
		case t.state == inBareCell:
		case c == '"' && t.state == afterPadding: // two quoted texts in one cell, which must not become one
			dst[written] = ' '
			written, t.state = written+1, inBareCell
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
