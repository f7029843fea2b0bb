package mapping

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/rules"
)

// emitLine emits a template's line for the row, if it has one.
func (c *converter) emitLine(t *template) {
	if !c.holds(t.when, true) {
		return
	}
	retract, l := c.holds(t.retract, t.isEnding), c.line.reset()
	if !c.writeSubject(l, t) || !retract && !c.writeProperties(l, t) {
		return
	}
	l.addFlag("retract", retract)
	if t.validAlways {
		l.add("valid_from", "always")
	}
	validFrom, _ := c.evalIfSaid(t.validFrom)
	l.addIfSet("valid_from", validFrom)
	l.addIfSet("valid_to", c.eval(t.validTo))
	l.addFlag("correction", t.correction)
	l.addFlag("moves", t.moves)
	if ref, _ := c.evalIfSaid(t.ref); ref != nil {
		l.add("ref", value.Text(ref))
	}
	l.addIfSet("decision", c.namedDecision(t.decision))
	asOf, _ := c.evalIfSaid(t.asOf)
	if sequence, _ := c.evalIfSaid(t.sequence); sequence != nil {
		l.add("sequence", value.Text(sequence))
	}
	if c.change != nil {
		asOf = c.change.At
	}
	if c.change != nil && c.change.Sequence != "" {
		l.add("sequence", c.change.Sequence)
	}
	if c.err == nil {
		c.noteDate(asOf)
		c.err = c.emit(l, asOf)
	}
}

// evalIfSaid returns a formula's value as a fact holds it. If it needs a missing column, that is no error, and said is false.
func (c *converter) evalIfSaid(formula *rules.Formula) (v any, said bool) {
	if c.err != nil {
		return nil, false
	}
	v = c.eval(formula)
	if c.err == nil {
		v, c.err = withoutBlanks(v)
	}
	if errors.Is(c.err, rules.ErrUnsaid) {
		c.err = nil
		return nil, false
	}
	return v, true
}

// writeSubject writes the node, edge or topics that the line is about. It reports whether there are any.
func (c *converter) writeSubject(l *jsonLine, t *template) bool {
	switch {
	case t.edge != nil:
		l.add("edge", t.edge.GetText())
		l.add("from", c.nodeID(t.node, false))
		l.add("to", c.nodeID(t.to, true))
		if key := c.eval(t.key); key != nil {
			c.checkNotNull(t.key, key)
			l.add("key", value.Text(key))
		}
	case t.covers != nil:
		names := c.coveredNames(t)
		if len(names) == 0 {
			return false
		}
		l.add("covers", names)
		l.add("of", c.nodeID(t.node, false))
		l.addFlag("snapshot", t.snapshot)
	default:
		l.add("node", c.nodeID(t.node, false))
	}
	return true
}

// nodeID returns a node's id with its type. It is nil for a blank id, if that is allowed.
func (c *converter) nodeID(e *nodeTemplate, mayBeBlank bool) any {
	v := c.eval(e.id)
	if c.err != nil || v == nil && mayBeBlank {
		return nil
	}
	if v == nil {
		c.failf(e.id, `the id of the %s is blank; fill it in, or pass over such rows with "when"`, e.typ.GetText())
	} else if err := cmp.Or(schema.CheckID(value.Text(v)), schema.CheckNoInvisibleChars(value.Text(v))); err != nil {
		c.failf(e.id, "%v", err)
	} else {
		c.checkNotNull(e.id, v)
	}
	return e.typ.GetText() + "/" + value.Text(v)
}

// writeProperties writes those that the row has columns for. It reports whether the line has anything to say.
func (c *converter) writeProperties(l *jsonLine, t *template) bool {
	written := 0
	for i, p := range t.props {
		v, said := c.evalIfSaid(p.value)
		if !said && t.edge != nil {
			c.failf(p.value,
				`the file lacks a column for %s, and an edge is replaced whole; add the column, or give it "missing: blank"`, p.name.GetText())
		}
		if c.err != nil {
			return false
		}
		if !said {
			c.leaveUnsaid(t, t.topics()[i+1])
			continue
		}
		written++
		if written == 1 {
			l.open("props")
		}
		l.add(p.name.GetText(), v)
	}
	if written > 0 {
		l.close()
	}
	// A snapshot would end a node that has no line, so write one even if the row has none of its columns.
	return written > 0 || len(t.props) == 0 || c.Snapshot && slices.Contains(c.snapshotTopics(), t.topics()[0])
}

// withoutBlanks returns a value without the blank fields of its records, or the first error among their cells.
func withoutBlanks(v any) (any, error) {
	var err error
	switch v := v.(type) {
	case error:
		return nil, v
	case []any:
		items := make([]any, len(v))
		for i := 0; err == nil && i < len(v); i++ {
			items[i], err = withoutBlanks(v[i])
		}
		return items, err
	case *value.Map:
		m := &value.Map{}
		for i := 0; err == nil && i < len(v.Keys); i++ {
			var field any
			if field, err = withoutBlanks(v.Values[i]); field != nil {
				m.Keys, m.Values = append(m.Keys, v.Keys[i]), append(m.Values, field)
			}
		}
		return m, err
	}
	return v, nil
}

// A jsonLine is a JSON object that is being written.
type jsonLine struct{ text []byte }

func (l *jsonLine) reset() *jsonLine {
	l.text = append(l.text[:0], '{')
	return l
}

// key starts a member. Its name needs no escaping.
func (l *jsonLine) key(name string) {
	if l.text[len(l.text)-1] != '{' {
		l.text = append(l.text, ',')
	}
	l.text = append(append(append(l.text, '"'), name...), '"', ':')
}

// add writes a member, whose value is null where v is nil.
func (l *jsonLine) add(name string, v any) {
	l.key(name)
	if v == nil {
		v = value.Null{}
	}
	l.text = value.AppendJSON(l.text, v)
}

// addIfSet writes a member unless v is nil.
func (l *jsonLine) addIfSet(name string, v any) {
	if v != nil {
		l.add(name, v)
	}
}

// addFlag writes a member that is true, and leaves out one that is false.
func (l *jsonLine) addFlag(name string, flag bool) {
	if flag {
		l.add(name, true)
	}
}

func (l *jsonLine) open(name string) {
	l.key(name)
	l.text = append(l.text, '{')
}

func (l *jsonLine) close() { l.text = append(l.text, '}') }

// isRepeat reports whether a line is among the last ones, so that a customer on a thousand rows is one fact.
func (c *converter) isRepeat(l *jsonLine) bool {
	const maxLines = 1 << 17
	hash := [2]uint64{maphash.Bytes(c.seeds[0], l.text), maphash.Bytes(c.seeds[1], l.text)}
	if _, seen := c.recent[hash]; seen {
		return true
	}
	if len(c.recent) == maxLines {
		clear(c.recent)
	}
	c.recent[hash] = struct{}{}
	return false
}

const nullAdvice = "if it stands for a blank, list it under nulls in the map, and if it is a real value, under not_nulls"

// isNullMark reports whether a text is one that exports write for "no value". As an id,
// it would make one node of all the rows that have none.
func (m *Map) isNullMark(text string) bool {
	return rows.IsNullMark(text) && !slices.ContainsFunc(m.notNulls, func(real string) bool { return strings.EqualFold(real, text) })
}

// refusingNulls returns a hash function that makes no id of a null mark.
func (m *Map) refusingNulls(hash func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		if m.isNullMark(strings.TrimSpace(text)) {
			return "", errors.New("hash() was given a mark for no value, such as NULL or N/A; " + nullAdvice)
		}
		return hash(text)
	}
}

// checkNotNull refuses an id or a key that was made of a null mark in the row.
func (c *converter) checkNotNull(formula *rules.Formula, id any) {
	text, _ := id.(string)
	if mark := c.nullMarkIn(formula, text); mark != "" {
		c.failf(formula, "%s is no id; %s", input.Quote(mark), nullAdvice)
	}
}

// nullMarkIn returns the null mark that an id is, or that a cell put in it, as in "customer-NULL".
func (c *converter) nullMarkIn(formula *rules.Formula, id string) string {
	if c.isNullMark(id) && mentions(c.cells, id) {
		return id
	}
	for i, cell := range c.cells.Values {
		mark, _ := cell.(string)
		if c.isNullMark(mark) && containsFold(id, mark) && c.dependsOn(formula, id, i) {
			return mark
		}
	}
	return ""
}

// dependsOn reports whether a formula gives another id if one cell of the row is changed.
func (c *converter) dependsOn(formula *rules.Formula, id string, column int) bool {
	cell := c.cells.Values[column].(string)
	c.cells.Values[column] = cell + "'"
	c.interpreter.SetItem(c.item)
	other, err := c.interpreter.Eval(formula)
	c.cells.Values[column] = cell
	c.interpreter.SetItem(c.item) // to forget the definitions that were computed from the changed cell
	text, _ := other.(string)
	return err == nil && text != id && containsFold(text, cell+"'")
}

// mentions reports whether a text is in some cell, and so is no constant of the map.
func mentions(cell any, text string) bool {
	within := func(cell any) bool { return mentions(cell, text) }
	switch cell := cell.(type) {
	case string:
		return containsFold(cell, text)
	case []any:
		return slices.ContainsFunc(cell, within)
	case *value.Map:
		return slices.ContainsFunc(cell.Values, within)
	}
	return false
}

func containsFold(s, part string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(part))
}
