package mapping

import (
	"cmp"
	"errors"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules"
)

// A lineBuilder writes one template's line. The first error stays in err, and makes the rest do nothing.
type lineBuilder struct {
	*converter
	*template
	err error
}

// emitLine emits a template's line for the row, if it has one.
func (c *converter) emitLine(t *template) error {
	if wanted, err := c.evalCondition(t.when, true); err != nil || !wanted {
		return err
	}
	retract, err := c.evalCondition(t.retract, false)
	b, l := &lineBuilder{c, t, err}, c.line.reset()
	if !b.writeSubject(l) {
		return b.err
	}
	if retract {
		l.add("retract", true)
	} else if !b.writeProperties(l) {
		return b.err
	}
	if t.validAlways {
		l.add("valid_from", "always")
	}
	l.addIfSet("valid_from", b.valueIfSaid(t.validFrom))
	l.addIfSet("valid_to", b.value(t.validTo))
	l.addFlag("correction", t.correction)
	l.addFlag("moves", t.moves)
	if ref := b.valueIfSaid(t.ref); ref != nil {
		l.add("ref", value.Text(ref))
	}
	asOf := b.valueIfSaid(t.asOf)
	if b.err != nil {
		return b.err
	}
	c.noteDate(asOf)
	c.finishLine(l, asOf)
	return c.emit(l)
}

// finishLine ends a line with its source and its as_of.
func (c *converter) finishLine(l *jsonLine, asOf any) *jsonLine {
	l.add("source", c.Job.Source)
	if asOf == nil && c.AsOf != nil {
		asOf = c.AsOf.Time()
	}
	l.addFlag("export", asOf == nil)
	l.addIfSet("as_of", asOf)
	l.close()
	return l
}

func (b *lineBuilder) value(formula *rules.Formula) (v any) {
	if b.err == nil {
		v, b.err = b.eval(formula)
	}
	return v
}

// valueIfSaid returns nil for a formula that needs a missing column.
func (b *lineBuilder) valueIfSaid(formula *rules.Formula) any {
	v, _ := b.storedValue(formula)
	return v
}

// storedValue returns a formula's value as a fact holds it. said is false if it needs a missing column.
func (b *lineBuilder) storedValue(formula *rules.Formula) (v any, said bool) {
	if b.err != nil {
		return nil, false
	}
	v = b.value(formula)
	if b.err == nil {
		v, b.err = withoutBlanks(v)
	}
	if errors.Is(b.err, rules.ErrUnsaid) {
		b.err = nil
		return nil, false
	}
	return v, true
}

// writeSubject writes the node, edge or topics that the line is about. It reports whether there are any.
func (b *lineBuilder) writeSubject(l *jsonLine) bool {
	switch {
	case b.edge != nil:
		l.add("edge", b.edge.GetText())
		l.add("from", b.nodeID(b.node, false))
		l.add("to", b.nodeID(b.to, true))
		if key := b.value(b.key); key != nil {
			b.checkNotNull(b.key, key)
			l.add("key", value.Text(key))
		}
	case b.covers != nil:
		names := b.coveredNames(b.template)
		if len(names) == 0 {
			return false
		}
		l.add("covers", names)
		l.add("of", b.nodeID(b.node, false))
		l.addFlag("snapshot", b.snapshot)
	default:
		l.add("node", b.nodeID(b.node, false))
	}
	return true
}

// nodeID returns a node's id with its type. It is nil for a blank id, if that is allowed.
func (b *lineBuilder) nodeID(e *nodeTemplate, mayBeBlank bool) any {
	v := b.value(e.id)
	if b.err != nil || v == nil && mayBeBlank {
		return nil
	}
	if v == nil {
		b.err = b.formulaErrorf(e.id, `the id of the %s is blank; fill it in, or pass over such rows with "when"`, e.typ.GetText())
	} else if err := cmp.Or(schema.CheckID(value.Text(v)), schema.CheckVisible(value.Text(v))); err != nil {
		b.err = b.formulaErrorf(e.id, "%v", err)
	} else {
		b.checkNotNull(e.id, v)
	}
	return e.typ.GetText() + "/" + value.Text(v)
}

// writeProperties writes those that the row has columns for. It reports whether the line has anything to say.
func (b *lineBuilder) writeProperties(l *jsonLine) bool {
	written := 0
	for i, p := range b.props {
		v, said := b.storedValue(p.value)
		if b.err == nil && !said && b.edge != nil {
			b.err = b.formulaErrorf(p.value,
				`the file lacks a column for %s, and an edge is replaced whole; add the column, or give it "missing: blank"`, p.name.GetText())
		}
		if b.err != nil {
			return false
		}
		if !said {
			b.leaveUnsaid(b.template, b.topics()[i+1])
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
	return written > 0 || len(b.props) == 0 || b.Snapshot && slices.Contains(b.snapshotTopics(), b.topics()[0])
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
