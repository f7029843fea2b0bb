package mapping

import (
	"cmp"
	"errors"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules"
)

// A filling writes one template's line. The first error stays in err, and makes the rest do nothing.
type filling struct {
	*converter
	*template
	err error
}

// fill emits a template's line for the row, if it has one.
func (c *converter) fill(t *template) error {
	if wanted, err := c.test(t.when, true); err != nil || !wanted {
		return err
	}
	retract, err := c.test(t.retract, false)
	f, l := &filling{c, t, err}, c.line.reset()
	if !f.subject(l) {
		return f.err
	} else if retract {
		l.add("retract", true)
	} else if !f.properties(l) {
		return f.err
	}
	if t.always {
		l.add("valid_from", "always")
	}
	l.addAny("valid_from", f.ifSaid(t.validFrom))
	l.addAny("valid_to", f.value(t.validTo))
	if t.correction {
		l.add("correction", true)
	}
	if t.moves {
		l.add("moves", true)
	}
	if ref := f.ifSaid(t.ref); ref != nil {
		l.add("ref", value.Text(ref))
	}
	asOf := f.ifSaid(t.asOf)
	if f.err != nil {
		return f.err
	}
	c.noteDate(asOf)
	c.sign(l, asOf)
	return c.emit(l)
}

// sign ends a line with who says it, and when.
func (c *converter) sign(l *line, asOf any) *line {
	l.add("source", c.Job.Source)
	if asOf == nil && c.AsOf != nil {
		asOf = c.AsOf.Time()
	}
	if asOf == nil {
		l.add("export", true)
	}
	l.addAny("as_of", asOf)
	l.close()
	return l
}

func (f *filling) value(formula *rules.Formula) (v any) {
	if f.err == nil {
		v, f.err = f.eval(formula)
	}
	return v
}

// ifSaid returns nil for a formula that needs a missing column.
func (f *filling) ifSaid(formula *rules.Formula) any {
	v, _ := f.said(formula)
	return v
}

func (f *filling) said(formula *rules.Formula) (v any, said bool) {
	if f.err != nil {
		return nil, false
	}
	v = f.value(formula)
	if f.err == nil {
		v, f.err = settled(v)
	}
	if errors.Is(f.err, rules.ErrUnsaid) {
		f.err = nil
		return nil, false
	}
	return v, true
}

// subject writes what the line is about. It reports whether there is anything.
func (f *filling) subject(l *line) bool {
	switch {
	case f.edge != nil:
		l.add("edge", f.edge.GetText())
		l.add("from", f.nodeAt(f.node, false))
		l.add("to", f.nodeAt(f.to, true))
		if key := f.value(f.key); key != nil {
			f.checkNotNull(f.key, key)
			l.add("key", value.Text(key))
		}
	case f.covers != nil:
		names := f.covered(f.template)
		if len(names) == 0 {
			return false
		}
		l.add("covers", names)
		l.add("of", f.nodeAt(f.node, false))
		if f.snapshot {
			l.add("snapshot", true)
		}
	default:
		l.add("node", f.nodeAt(f.node, false))
	}
	return true
}

// nodeAt returns the node at an end. It is nil for a blank id, where that is allowed.
func (f *filling) nodeAt(e *end, mayBeBlank bool) any {
	v := f.value(e.id)
	if f.err != nil || v == nil && mayBeBlank {
		return nil
	}
	if v == nil {
		f.err = f.blame(e.id, `the id of the %s is blank; fill it in, or pass over such rows with "when"`, e.typ.GetText())
	} else if err := cmp.Or(schema.CheckID(value.Text(v)), schema.CheckVisible(value.Text(v))); err != nil {
		f.err = f.blame(e.id, "%v", err)
	} else {
		f.checkNotNull(e.id, v)
	}
	return e.typ.GetText() + "/" + value.Text(v)
}

// properties writes those that the row speaks of. It reports whether the line has anything to say.
func (f *filling) properties(l *line) bool {
	written := 0
	for i, p := range f.props {
		v, said := f.said(p.value)
		if f.err == nil && !said && f.edge != nil {
			f.err = f.blame(p.value, `the file lacks a column for %s, and an edge is replaced whole; add the column, or give it "missing: blank"`, p.name.GetText())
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

// settled returns a value without the blank fields of its records, or the first error among their cells.
func settled(v any) (any, error) {
	var err error
	switch v := v.(type) {
	case error:
		return nil, v
	case []any:
		items := make([]any, len(v))
		for i := 0; err == nil && i < len(v); i++ {
			items[i], err = settled(v[i])
		}
		return items, err
	case *value.Map:
		m := &value.Map{}
		for i := 0; err == nil && i < len(v.Keys); i++ {
			var field any
			if field, err = settled(v.Values[i]); field != nil {
				m.Keys, m.Values = append(m.Keys, v.Keys[i]), append(m.Values, field)
			}
		}
		return m, err
	}
	return v, nil
}
