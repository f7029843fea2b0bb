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
	f, l := &lineBuilder{c, t, err}, c.line.reset()
	if !f.writeSubject(l) {
		return f.err
	} else if retract {
		l.add("retract", true)
	} else if !f.writeProperties(l) {
		return f.err
	}
	if t.validAlways {
		l.add("valid_from", "always")
	}
	l.addIfSet("valid_from", f.valueIfSaid(t.validFrom))
	l.addIfSet("valid_to", f.value(t.validTo))
	if t.correction {
		l.add("correction", true)
	}
	if t.moves {
		l.add("moves", true)
	}
	if ref := f.valueIfSaid(t.ref); ref != nil {
		l.add("ref", value.Text(ref))
	}
	asOf := f.valueIfSaid(t.asOf)
	if f.err != nil {
		return f.err
	}
	c.noteDate(asOf)
	c.finishLine(l, asOf)
	return c.emit(l)
}

// finishLine ends a line with who says it, and when.
func (c *converter) finishLine(l *jsonLine, asOf any) *jsonLine {
	l.add("source", c.Job.Source)
	if asOf == nil && c.AsOf != nil {
		asOf = c.AsOf.Time()
	}
	if asOf == nil {
		l.add("export", true)
	}
	l.addIfSet("as_of", asOf)
	l.close()
	return l
}

func (f *lineBuilder) value(formula *rules.Formula) (v any) {
	if f.err == nil {
		v, f.err = f.eval(formula)
	}
	return v
}

// valueIfSaid returns nil for a formula that needs a missing column.
func (f *lineBuilder) valueIfSaid(formula *rules.Formula) any {
	v, _ := f.storedValue(formula)
	return v
}

func (f *lineBuilder) storedValue(formula *rules.Formula) (v any, said bool) {
	if f.err != nil {
		return nil, false
	}
	v = f.value(formula)
	if f.err == nil {
		v, f.err = withoutBlanks(v)
	}
	if errors.Is(f.err, rules.ErrUnsaid) {
		f.err = nil
		return nil, false
	}
	return v, true
}

// writeSubject writes what the line is about. It reports whether there is anything.
func (f *lineBuilder) writeSubject(l *jsonLine) bool {
	switch {
	case f.edge != nil:
		l.add("edge", f.edge.GetText())
		l.add("from", f.nodeID(f.node, false))
		l.add("to", f.nodeID(f.to, true))
		if key := f.value(f.key); key != nil {
			f.checkNotNull(f.key, key)
			l.add("key", value.Text(key))
		}
	case f.covers != nil:
		names := f.coveredNames(f.template)
		if len(names) == 0 {
			return false
		}
		l.add("covers", names)
		l.add("of", f.nodeID(f.node, false))
		if f.snapshot {
			l.add("snapshot", true)
		}
	default:
		l.add("node", f.nodeID(f.node, false))
	}
	return true
}

// nodeID returns the node at an end. It is nil for a blank id, where that is allowed.
func (f *lineBuilder) nodeID(e *nodeTemplate, mayBeBlank bool) any {
	v := f.value(e.id)
	if f.err != nil || v == nil && mayBeBlank {
		return nil
	}
	if v == nil {
		f.err = f.formulaErrorf(e.id, `the id of the %s is blank; fill it in, or pass over such rows with "when"`, e.typ.GetText())
	} else if err := cmp.Or(schema.CheckID(value.Text(v)), schema.CheckVisible(value.Text(v))); err != nil {
		f.err = f.formulaErrorf(e.id, "%v", err)
	} else {
		f.checkNotNull(e.id, v)
	}
	return e.typ.GetText() + "/" + value.Text(v)
}

// writeProperties writes those that the row speaks of. It reports whether the line has anything to say.
func (f *lineBuilder) writeProperties(l *jsonLine) bool {
	written := 0
	for i, p := range f.props {
		v, said := f.storedValue(p.value)
		if f.err == nil && !said && f.edge != nil {
			f.err = f.formulaErrorf(p.value, `the file lacks a column for %s, and an edge is replaced whole; add the column, or give it "missing: blank"`, p.name.GetText())
		}
		if f.err != nil {
			return false
		} else if !said {
			f.leaveUnsaid(f.template, f.topics()[i+1])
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
	// A snapshot would end a node that its row lists, but has no column for.
	return written > 0 || len(f.props) == 0 || f.Snapshot && slices.Contains(f.snapshotTopics(), f.topics()[0])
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
