package mapping

import (
	"errors"
	"slices"
	"strings"

	"github.com/precept-graph/precept/rules"
)

// An unsaidTopic is one that a template could not write, since the row lacks a column.
type unsaidTopic struct {
	*template
	topic string
}

func (c *converter) leaveUnsaid(t *template, topics ...string) {
	for _, topic := range topics {
		c.unsaid[topic] = true
		c.rowUnsaid = append(c.rowUnsaid, unsaidTopic{t, topic})
	}
}

// skipIfUnsaid turns the error of a missing column into a note that the template says nothing for this row.
func (c *converter) skipIfUnsaid(t *template) {
	if errors.Is(c.err, rules.ErrUnsaid) {
		c.err = nil
		c.leaveUnsaid(t, t.topics()...)
	}
}

// unsaidNames returns the types and edges of which some row gave no fact, for lack of a column.
func (c *converter) unsaidNames() (names []string) {
	for topic := range c.unsaid {
		if name := strings.TrimSuffix(topic, ".id"); !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// coveredNames returns those names in a covers line that the row has given in full. A missing column does not mean "none".
func (c *converter) coveredNames(t *template) (names []any) {
	of := t.node.typ.GetText()
	for _, text := range t.covers {
		name := strings.TrimPrefix(text.GetText(), of+".")
		if !slices.ContainsFunc(c.rowUnsaid, func(g unsaidTopic) bool { return c.mayAffect(g, of, name) }) {
			names = append(names, text.GetText())
		}
	}
	return names
}

// mayAffect reports whether an unsaid topic may be the field name of the type of. Only the schema knows
// an edge's inverse, so any name that the map does not write is taken to be that.
func (m *Map) mayAffect(g unsaidTopic, of, name string) bool {
	if g.node.typ.GetText() == of && (name == "*" || g.topic == name || g.edge == nil && (name == of || g.topic == of+"."+name)) {
		return true
	}
	return g.edge != nil && g.to.typ.GetText() == of && (g.topic == name || len(m.topicsWritten(name))+len(m.topicsWritten(of+"."+name)) == 0)
}
