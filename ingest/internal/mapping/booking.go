package mapping

import "slices"

// Writes reports whether the map gives a topic, such as "Order.total" or an edge's name.
func (m *Map) Writes(topic string) bool {
	return slices.ContainsFunc(m.facts, func(t *template) bool { return slices.Contains(t.topics(), topic) })
}

// NamesDecision reports whether a line that gives the topic may name the decision that it came from.
func (m *Map) NamesDecision(topic string) bool {
	return slices.ContainsFunc(m.facts, func(t *template) bool { return t.decision != nil && slices.Contains(t.topics(), topic) })
}

// DatesByLoad reports whether the topic can take its date from its load, as in an export, and not only from its row, as in an event.
func (m *Map) DatesByLoad(topic string) bool {
	return slices.Contains(m.snapshotTopics(), topic) ||
		slices.ContainsFunc(m.facts, func(t *template) bool { return t.asOf == nil && slices.Contains(t.topics(), topic) })
}
