package rows

import (
	"bytes"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// A jsonShape is the part of a JSON value that columns are read from.
type jsonShape struct {
	keys       []string
	members    []*jsonShape // by key
	items      *jsonShape
	learnDepth int // when sampling, for how many levels it adds each key that it meets
}

// A jsonPath leads to a column's value, by the index of each member in its shape.
type jsonPath struct {
	steps  []int
	column *column // as it is named there, with its own paths for its fields
}

// addColumns adds the columns to the shape, and gives each its paths.
func (sh *jsonShape) addColumns(columns []*column, prefix string) {
	for _, c := range columns {
		var names []string
		for _, from := range c.From {
			names = append(names, input.Quote(prefix+from))
			sh.addPath(c, strings.Split(from, "."), prefix+from)
			if strings.Contains(from, ".") { // a flattened object has the whole path as one key
				sh.addPath(c, []string{from}, prefix+from)
			}
		}
		c.setLabel("key " + strings.Join(names, " or "))
	}
}

func (sh *jsonShape) addPath(c *column, keys []string, name string) {
	p := jsonPath{column: c.clone()}
	p.column.setLabel("key " + input.Quote(name))
	for _, key := range keys {
		i := slices.Index(sh.keys, key)
		if i < 0 {
			i = sh.add(key)
		}
		p.steps = append(p.steps, i)
		sh = sh.members[i]
	}
	if c.List {
		if sh.items == nil {
			sh.items = &jsonShape{}
		}
		sh, name = sh.items, name+"[]"
	}
	sh.addColumns(p.column.fields, name+".")
	c.paths = append(c.paths, p)
}

// clone returns a column that has no paths yet.
func (c *column) clone() *column {
	d := &column{Column: c.Column, currency: c.currency, currencyLabel: c.currencyLabel}
	for _, field := range c.fields {
		d.fields = append(d.fields, field.clone())
	}
	return d
}

func (sh *jsonShape) add(key string) int {
	sh.keys, sh.members = append(sh.keys, key), append(sh.members, &jsonShape{learnDepth: sh.learnDepth - 1})
	return len(sh.keys) - 1
}

// find returns the index of a key, or else of one in another case, or -1.
func (sh *jsonShape) find(key []byte) (index int, exact bool) {
	index = -1
	for i, k := range sh.keys {
		switch {
		case len(k) != len(key):
		case k == string(key):
			return i, true
		case bytes.EqualFold([]byte(k), key):
			index = i
		}
	}
	if index < 0 && sh.learnDepth > 0 && len(sh.keys) < maxSampledKeys {
		return sh.add(string(key)), true
	}
	return index, false
}

// has reports whether a key is wanted at any depth.
func (sh *jsonShape) has(key string) bool {
	return sh != nil && (slices.Contains(sh.keys, key) || sh.items.has(key) ||
		slices.ContainsFunc(sh.members, func(m *jsonShape) bool { return m.has(key) }))
}

// recordOf takes the values of columns from an object.
func (r *reader) recordOf(columns []*column, object jsonValue, line int) Record {
	return makeRecord(columns, func(c *column, currency any) any {
		for _, p := range c.paths {
			switch n := object.follow(p.steps); {
			case n.ambiguous:
				return r.errorf(line, "%s is there twice, in other letter cases; keep one", p.column.label)
			case n.unavailable:
				return Unsaid{}
			case n.kind == 'n':
				return r.blankValue(p.column, line)
			case n.kind != 0 && c.List:
				return r.listOf(cellAt{p.column, line}, n, currency)
			case n.kind != 0:
				return r.itemOf(cellAt{p.column, line}, n, currency)
			}
		}
		return r.missingValue(c, line)
	})
}

// follow returns the value at the end of the steps, or the null, the stand-in or the ambiguous key that stops them.
func (n jsonValue) follow(steps []int) jsonValue {
	for _, i := range steps {
		switch {
		case n.kind == 'n' || n.ambiguous || n.unavailable:
			return n
		case i >= len(n.members):
			return jsonValue{}
		}
		n = n.members[i]
	}
	return n
}

func (r *reader) listOf(at cellAt, n jsonValue, currency any) any {
	if n.kind != '[' {
		return r.errorf(at.line, "%s is %s, and the map expects a list", at.label, describeKind(n.kind))
	}
	items := make([]any, len(n.items))
	for i, item := range n.items {
		if item.kind != 'n' {
			items[i] = r.itemOf(at, item, currency)
		}
		switch v := items[i].(type) {
		case nil:
			return r.errorf(at.line, "%s has a blank as item %d", at.label, i+1)
		case error:
			return v
		}
	}
	return items
}

func (r *reader) itemOf(at cellAt, n jsonValue, currency any) any {
	switch {
	case at.Kind == schema.Record && n.kind == '{':
		return r.recordOf(at.fields, n, at.line)
	case at.Kind == schema.Record:
		return r.errorf(at.line, "%s has %s, where the map expects an object", at.label, describeKind(n.kind))
	case n.kind == '{' || n.kind == '[':
		return r.errorf(at.line, "%s has %s, where the map expects a single value", at.label, describeKind(n.kind))
	}
	if r.file.Envelope == "" || n.text == "" || slices.Contains(r.nulls, n.text) {
		return r.cellValue(at, n.cell(), currency)
	}
	decoded, err := decodedCell(n, at.column)
	if err != nil {
		return r.errorf(at.line, "%s %v", at.label, err)
	}
	return r.cellValue(at, decoded, currency)
}

func (n jsonValue) cell() cell {
	if n.kind == '0' {
		return cell{text: n.text, form: formNumber}
	}
	return cell{text: n.text}
}
