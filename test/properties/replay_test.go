package properties

import (
	"cmp"
	"maps"
	"slices"
)

// This file is the first half of the naive model: it replays every assertion, in
// order, onto a row of days for each thing that a source can assert.

// A slot is one thing that an assertion can be about. field is empty for a node's
// existence, and to and key are set only for an edge of a list.
type slot struct{ source, node, field, to, key string }

// A cell is what a source last said of a slot on one day.
type cell struct {
	holds bool
	value string // JSON, or an edge's far end
	asOf  int    // of the assertion that set or cleared it; zero if there was none
}

type row [days]cell

func (r *row) fill(from, to int, c cell) {
	for d := from; d < to; d++ {
		r[d] = c
	}
}

// A model is the graph after some loads.
type model struct {
	schemaSpec
	rows map[slot]*row
	// existenceRows say whether a node exists: those of its properties,
	// ignoring their retraction, and that of the node as a whole.
	existenceRows map[slot]*row
	// started has, on each day after a line's start, when that was last asserted.
	started map[slot]*row
	covers  []line // in the order in which they apply
}

func rowIn(rows map[slot]*row, s slot) *row {
	if rows[s] == nil {
		rows[s] = &row{}
	}
	return rows[s]
}

func replay(s schemaSpec, loads [][]line) *model {
	m := &model{schemaSpec: s, rows: map[slot]*row{}, existenceRows: map[slot]*row{}, started: map[slot]*row{}}
	for asOf := 1; asOf < days; asOf++ {
		for _, load := range loads {
			m.apply(asOf, slices.DeleteFunc(normalize(s, load), func(l line) bool { return l.asOf != asOf }))
		}
	}
	return m
}

// normalize gives each property a line of its own, each line the as_of of the
// latest snapshot over it, and then a start.
func normalize(s schemaSpec, load []line) (lines []line) {
	for _, l := range load {
		if l.covers == nil && l.edge == "" && len(l.props) > 0 {
			for _, name := range slices.Sorted(maps.Keys(l.props)) {
				one := l
				one.props = map[string]string{name: l.props[name]}
				lines = append(lines, one)
			}
		} else {
			lines = append(lines, l)
		}
	}
	for i, l := range lines {
		latest := 0
		for _, c := range load {
			if c.snapshot && l.covers == nil && s.spans(c, l.slot(), l.to) {
				latest = max(latest, c.asOf)
			}
		}
		lines[i].asOf = cmp.Or(latest, l.asOf)
		if l.from == unset {
			lines[i].from = lines[i].asOf
		}
	}
	return lines
}

// apply applies the lines that one load has at one as_of: first what they
// displace, then what they say, so that the later start is written last.
func (m *model) apply(asOf int, lines []line) {
	last := map[bool]int{true: 1} // of two covers lines with one start, the retraction stands
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Or(a.from-b.from, last[a.retract]-last[b.retract]) })
	cleared := cell{asOf: asOf}
	for _, l := range lines {
		m.displace(l, cleared)
	}
	for _, l := range lines {
		said := cell{holds: !l.retract, value: l.value(), asOf: asOf}
		switch {
		case l.covers != nil:
			m.covers = append(m.covers, l)
		case l.isWholeNode() && l.retract:
			for _, field := range append(propertyNames(), "") {
				s := slot{source: l.source, node: l.node, field: field}
				rowIn(m.rows, s).fill(l.from, l.until, cleared)
				rowIn(m.existenceRows, s).fill(l.from, l.until, cleared)
			}
		default:
			rowIn(m.rows, l.slot()).fill(l.from, l.until, said)
			if l.edge == "" && !l.retract {
				rowIn(m.existenceRows, l.slot()).fill(l.from, l.until, cell{true, "alive", asOf})
				rowIn(m.started, l.slot()).fill(l.from, days, said)
			}
		}
	}
}

// displace clears what a line replaces of earlier assertions, beyond its own interval.
func (m *model) displace(l line, cleared cell) {
	switch {
	case l.snapshot:
		for d := l.asOf; d < days; d++ {
			for s, r := range m.rows {
				if m.spans(l, s, r[d].value) {
					r[d] = cleared
				}
			}
			for s, r := range m.existenceRows {
				if r[d].value != "" && m.spans(l, slot{source: s.source, node: s.node}, "") {
					r[d] = cell{value: r[d].value, asOf: l.asOf}
				}
			}
		}
	case l.covers != nil || l.retract || l.correction:
	case l.isWholeNode():
		for _, field := range append(propertyNames(), "") {
			rowIn(m.existenceRows, slot{source: l.source, node: l.node, field: field}).fill(l.from, days, cleared)
		}
	default:
		rowIn(m.rows, l.slot()).fill(l.from, days, cleared)
		if l.edge == "" {
			rowIn(m.existenceRows, l.slot()).fill(l.from, days, cleared)
		}
	}
}
