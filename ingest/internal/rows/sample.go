package rows

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// How much of a file [File.Sample] looks at.
const (
	maxSampledRows  = 5000
	maxSampledKeys  = 200 // of one object
	maxSampledDepth = 5
)

// Sample guesses a file's columns from its first rows.
func (f File) Sample() ([]Column, error) {
	r, err := f.newReader(nil)
	if err != nil {
		return nil, err
	}
	r.lookedAhead = true // a guess needs no look ahead
	s := &sampler{reader: r, byName: map[string]*columnGuess{}}
	if err := r.open(s.sampleTable, s.sampleJSON); err != nil && !errors.Is(err, errStop) {
		return nil, err
	}
	var columns []Column
	taken := map[string]bool{}
	for _, g := range s.guesses {
		if g.notScalar {
			continue
		}
		base := Identifier(g.from)
		name := base
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		taken[name] = true
		c := Column{Name: name, From: []string{g.from}, Kind: s.kind(g, base), Optional: g.filled < s.rows || s.rows == 0}
		c.Personal = c.Kind != schema.Bool && s.isPersonal(g, base, c.Kind)
		if r.isJSON && g.present < s.rows {
			c.Missing = MissingIsBlank
		}
		columns = append(columns, c)
	}
	if len(columns) == 0 {
		return nil, r.errorf(0, "there are no columns to be seen; give a file that has a row or two of data")
	}
	return columns, nil
}

type sampler struct {
	*reader
	rows    int
	guesses []*columnGuess
	byName  map[string]*columnGuess
}

// A columnGuess is what the cells of one column have had in common so far.
type columnGuess struct {
	from            string
	present, filled int           // in how many rows it is there, and is not blank
	kinds           []schema.Kind // that they could all be, the likeliest first
	emails, phones  int
	notScalar       bool // in JSON, it is sometimes a list or an object
}

func (s *sampler) guessFor(from string) *columnGuess {
	if s.byName[from] == nil {
		s.byName[from] = &columnGuess{from: from, kinds: []schema.Kind{schema.Bool, schema.Int, schema.Decimal, schema.Date, schema.Timestamp}}
		s.guesses = append(s.guesses, s.byName[from])
	}
	return s.byName[from]
}

func (s *sampler) countRow() error {
	s.rows++
	if s.rows == maxSampledRows {
		return errStop
	}
	return nil
}

func (s *sampler) sampleTable(t *table) error {
	if t.headerIndex >= 0 && slices.ContainsFunc(t.names, s.isData) {
		return t.errorf(t.headerLine(), "this row looks like data, not a header; add a header row, or if one comes later, %s",
			setAdvice("skip_rows", "the number of lines before it"))
	}
	positions, seen := map[*columnGuess]int{}, map[string]int{}
	for _, name := range t.names {
		seen[foldName(name)]++
	}
	for i, name := range t.names {
		if foldName(name) != "" && seen[foldName(name)] == 1 {
			positions[s.guessFor(name)] = i
		} else if name != "" {
			t.notef(t.headerLine(), "passed over column %d, which has no name of its own", i+1)
		}
	}
	return t.records(func(rec record) error {
		for g, i := range positions {
			if i < len(rec.cells) {
				s.addCell(g, rec.cells[i])
			}
		}
		return s.countRow()
	})
}

// isData reports whether a text is unlike any header. A year may be one.
func (s *sampler) isData(text string) bool {
	c := cell{text: text}
	return emailPattern.MatchString(text) || s.fits(schema.Timestamp, c) || len(text) != 4 && s.fits(schema.Decimal, c)
}

func (s *sampler) sampleJSON(in *jsonFile) error {
	in.rowShape.learnDepth = maxSampledDepth
	return in.rows(func(_ int, row jsonValue) error {
		s.addObject(in.rowShape, row, "")
		return s.countRow()
	})
}

func (s *sampler) addObject(sh *jsonShape, object jsonValue, prefix string) {
	for i, n := range object.members {
		if n.kind == 0 || sh.keys[i] == "" || prefix != "" && strings.Contains(sh.keys[i], ".") { // no path names such a key
			continue
		}
		g := s.guessFor(prefix + sh.keys[i])
		g.present++
		switch n.kind {
		case '[':
			if !g.notScalar && len(s.guesses) < maxSampledKeys {
				s.notef(0, "passed over the list %s; if it holds the rows, give it as within in the map", input.Quote(g.from))
			}
			g.notScalar = true
		case '{':
			g.notScalar = true
			if !strings.Contains(sh.keys[i], ".") {
				s.addObject(sh.members[i], n, g.from+".")
			}
		case 'n':
		default:
			s.addCell(g, n.cell())
		}
	}
}

func (s *sampler) addCell(g *columnGuess, c cell) {
	c.text = trim(c.text)
	if c.text == "" || c.form == formLost || slices.Contains(s.nulls, c.text) {
		return
	}
	g.filled++
	g.kinds = slices.DeleteFunc(g.kinds, func(kind schema.Kind) bool { return !s.fits(kind, c) })
	if strings.Contains(c.text, "@") && emailPattern.MatchString(c.text) {
		g.emails++
	}
	if c.form == formText && phonePattern.MatchString(c.text) {
		g.phones++
	}
}

// fits reports whether a cell looks like a kind, even if reading it will take an option.
func (s *sampler) fits(kind schema.Kind, c cell) bool {
	switch kind {
	case schema.Bool:
		return equalsAnyFold(c.text, "true", "false", "yes", "no")
	case schema.Date, schema.Timestamp:
		rest := scanner(toASCII(c.text))
		d, err := rest.date()
		if d.separator != 0 && !d.exists() {
			d.day, d.month = d.month, d.day
		}
		mayBeVersion := d.shortYear && d.separator != 0 && d.separator != '/' // such as 1.2.10
		isDay := err == nil && d.exists() && !allDigits(c.text) && !mayBeVersion
		if !isDay || rest == "" {
			return isDay
		}
		_, ok := rest.clock()
		return ok && kind == schema.Timestamp
	}
	n, err := scanNumber(c)
	if err != nil {
		return false
	}
	unit := n.units[0] + n.units[1]
	isCode := len(n.whole) > 1 && n.whole[0] == '0' || len(n.whole) > 15 && allDigits(n.whole) ||
		c.form == formText && (c.text[0] == '+' || isRoundedNumber(c.text) || n.exponent != 0 && n.fraction == "")
	return !isCode && (unit == "" || c.form == formNumber && unit != "%") &&
		(kind == schema.Decimal || n.fraction == "" && n.exponent >= 0)
}

func (s *sampler) kind(g *columnGuess, name string) schema.Kind {
	if g.filled == 0 || len(g.kinds) == 0 {
		return schema.String
	}
	kind := g.kinds[0]
	switch isNumber := kind == schema.Int || kind == schema.Decimal; {
	case isNumber && codePattern.MatchString(name):
		return schema.String
	case isNumber && !s.isJSON && amountPattern.MatchString(name): // whole so far, but not bound to stay so
		return schema.Decimal
	}
	return kind
}

func (s *sampler) isPersonal(g *columnGuess, name string, kind schema.Kind) bool {
	return g.emails > 0 || 2*g.phones > g.filled || IsPersonalName(name, kind == schema.String)
}

// IsPersonalName reports whether a column's [Identifier] suggests personal data.
func IsPersonalName(name string, isText bool) bool {
	return birthPattern.MatchString(name) || isText && personalPattern.MatchString(name) && !impersonalPattern.MatchString(name)
}

// Identifier returns a name in snake case that CEL can use.
func Identifier(from string) string {
	name := accentPattern.ReplaceAllString(norm.NFKD.String(strings.ReplaceAll(from, "ß", "ss")), "")
	name = camelCasePattern.ReplaceAllString(name, "${1}${3}_${2}${4}")
	name = nonWordPattern.ReplaceAllString(strings.ToLower(name), "_")
	name = strings.Trim(name[:min(len(name), 60)], "_")
	reserved := "as break const continue else false for function if import in let loop namespace null package return true var void while " +
		"bool bytes double dyn int list map string type uint"
	switch {
	case name == "":
		return "column"
	case isDigit(name[0]):
		return "column_" + name
	case slices.Contains(strings.Fields(reserved), name):
		return name + "_value"
	}
	return name
}

var (
	// In headers:
	accentPattern    = regexp.MustCompile(`\pM`)
	camelCasePattern = regexp.MustCompile(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	nonWordPattern   = regexp.MustCompile(`[^a-z\d]+`)

	// In identifiers:
	codePattern     = regexp.MustCompile(`(^|_)(id|no|nr|sku|ssn|iban|zip|last4|ref|reference)(_|$)|(number|code|phone|mobile|fax)$`)
	amountPattern   = regexp.MustCompile(`amount|price|total|cost|fee|revenue|balance`)
	personalPattern = regexp.MustCompile(`e_?mail|phone|mobile|address|street|post_?(al_?)?code|zip|city$|passport|surname|` +
		`(^|_)(fax|ssn|iban|ip|tel|tax_id|national_id)(_|$)|^name$|` +
		`(first|last|middle|full|given|family|user|customer|contact|person|buyer|owner|holder|employee|billing|shipping|card|details)_?name`)
	impersonalPattern = regexp.MustCompile(`capacity|_(status|check|type)$`)
	birthPattern      = regexp.MustCompile(`birth|(^|_)(dob|born)(_|$)`)

	// In cells:
	emailPattern = regexp.MustCompile(`[^\s@]+@[^\s@]+\.\pL{2,}`)
	phonePattern = regexp.MustCompile(`^'?(\+\d[\d ().-]{7,18}|\(\d{3}\) ?\d{3}[ .-]\d{4}|\d{3}[.-]\d{3}[.-]\d{4})$`)
)
