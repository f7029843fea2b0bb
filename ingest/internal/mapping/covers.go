package mapping

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/rules"
)

// topicsWritten returns what the map writes of a name in its "snapshot". A type's name stands only
// for the properties that this map writes, since another map may give the others.
func (m *Map) topicsWritten(name string) (topics []string) {
	for _, t := range m.facts {
		for _, topic := range t.topics() {
			if (topic == name || strings.HasPrefix(topic, name+".")) && !slices.Contains(topics, topic) {
				topics = append(topics, topic)
			}
		}
	}
	return topics
}

func (p *parser) checkSnapshot(m *Map) {
	var known []string
	for _, t := range m.facts {
		for _, topic := range t.topics() {
			known = append(known, strings.TrimSuffix(topic, ".id"))
		}
	}
	for _, name := range m.snapshot {
		if len(m.topicsWritten(name.GetText())) == 0 {
			p.problems.Errorf(name.GetPlace(), "the map writes no %s, so a snapshot would end it all%s",
				input.Quote(name.GetText()), input.Hint(name.GetText(), known))
		}
	}
}

// snapshotTopics returns what a full export lists, if it has every column.
func (m *Map) snapshotTopics() (topics []string) {
	for _, name := range m.snapshot {
		topics = append(topics, m.topicsWritten(name.GetText())...)
	}
	return topics
}

// emitSnapshot emits the covers line of a full export. It leaves out what some row had no column for.
func (c *converter) emitSnapshot() error {
	var topics []any
	for _, topic := range c.snapshotTopics() {
		if !c.unsaid[topic] && !slices.Contains(topics, any(topic)) {
			topics = append(topics, topic)
		}
	}
	if len(topics) == 0 {
		return &input.Error{File: c.File.Name, Message: "the file has no column for anything in the map's \"snapshot\"; load it without --snapshot"}
	}
	l := c.line.reset()
	l.add("covers", topics)
	l.add("snapshot", true)
	if c.newestAsOf != nil {
		return c.emit(l, c.newestAsOf.Time())
	}
	return c.emit(l, nil)
}

// noteDate keeps the latest of the rows' dates that are after the one given for a full export, which cannot
// be older than its rows. A bare date is midnight, so that day's rows would otherwise lose to its earlier events.
func (c *converter) noteDate(asOf any) {
	if !c.Snapshot || c.AsOf == nil || asOf == nil {
		return
	}
	if at, err := value.ParseInstant(value.Text(asOf)); err == nil && at > *cmp.Or(c.newestAsOf, c.AsOf) {
		c.newestAsOf = &at
	}
}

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
		if !slices.ContainsFunc(c.rowUnsaid, func(unsaid unsaidTopic) bool { return c.mayAffect(unsaid, of, name) }) {
			names = append(names, text.GetText())
		}
	}
	return names
}

// mayAffect reports whether an unsaid topic may be the named field of a node type. Only the schema knows
// an edge's inverse, so any name that the map does not write is taken to be that.
func (m *Map) mayAffect(u unsaidTopic, nodeType, name string) bool {
	qualified := nodeType + "." + name
	if u.node.typ.GetText() == nodeType && (name == "*" || u.topic == name || u.edge == nil && (name == nodeType || u.topic == qualified)) {
		return true
	}
	leadsToType := u.edge != nil && u.to.typ.GetText() == nodeType
	return leadsToType && (u.topic == name || len(m.topicsWritten(name))+len(m.topicsWritten(qualified)) == 0)
}
