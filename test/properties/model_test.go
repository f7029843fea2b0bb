package properties

import (
	"cmp"
	"slices"
	"strings"
)

// This file is the second half of the naive model: it reads one day of the rows.

const (
	known   = "known"
	absent  = "absent"
	unknown = "unknown"
)

// An answer is a field's state, with its value or with the known members of its list.
type answer struct{ state, value string }

// A modelAt is a model at a valid day, with the day by which freshness is judged.
type modelAt struct {
	*model
	day, now int
	reached  map[string]int
}

// A sourceValue is what one source asserts of a slot on the day.
type sourceValue struct {
	source
	value string
	fresh bool
}

func (m modelAt) coversOver(s slot, far string) []line {
	return slices.DeleteFunc(slices.Clone(m.covers), func(c line) bool { return !m.spans(c, s, far) })
}

// fresh reports whether an assertion is recent, by its own date or by that of a covers line that still stands.
func (m modelAt) fresh(src source, asOf int, covers []line) bool {
	for i, c := range covers {
		if !c.retract && !slices.ContainsFunc(covers[i+1:], func(r line) bool {
			return r.retract && (r.from <= m.day && m.day < r.until || r.from <= c.from && c.until <= r.until)
		}) {
			asOf = max(asOf, c.asOf)
		}
	}
	return src.freshFor == 0 || m.now-asOf <= src.freshFor
}

// covered reports whether all the sources cover a field on the day, and whether all do so freshly.
func (m modelAt) covered(sources []source, node, field, far string) (all, freshly bool) {
	all, freshly = true, true
	for _, src := range sources {
		var coverage row
		covers := m.coversOver(slot{source: src.name, node: node, field: field}, far)
		for _, c := range covers {
			coverage.fill(c.from, c.until, cell{holds: !c.retract, asOf: c.asOf})
		}
		all = all && coverage[m.day].holds
		freshly = freshly && m.fresh(src, coverage[m.day].asOf, covers)
	}
	return all, all && freshly
}

func (m modelAt) complete(sources []source, node, field, far string) bool {
	_, freshly := m.covered(sources, node, field, far)
	return freshly
}

func (m modelAt) values(s slot) (values []sourceValue) {
	for _, src := range m.feeders(s.node, s.field) {
		s.source = src.name
		if c := rowIn(m.rows, s)[m.day]; c.holds {
			values = append(values, sourceValue{src, c.value, m.fresh(src, c.asOf, m.coversOver(s, c.value))})
		}
	}
	return values
}

func highest[T any](all []T, rank func(T) int) []T {
	top := rank(slices.MaxFunc(all, func(a, b T) int { return cmp.Compare(rank(a), rank(b)) }))
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return rank(v) < top })
}

func winners(values []sourceValue) []sourceValue {
	return highest(values, func(v sourceValue) int { return v.rank })
}

func anyFresh(values []sourceValue) bool {
	return slices.ContainsFunc(values, func(v sourceValue) bool { return v.fresh })
}

// agreedValue returns the value of the highest rank, or "" if it is disputed or stale.
func (m modelAt) agreedValue(values []sourceValue) string {
	top := winners(values)
	switch {
	case slices.ContainsFunc(top, func(v sourceValue) bool { return v.value != top[0].value }):
		m.reached["dispute"]++
	case !anyFresh(top):
		m.reached["stale winner"]++
	default:
		if slices.ContainsFunc(values, func(v sourceValue) bool { return v.value != top[0].value }) {
			m.reached["outranked value"]++
		}
		return top[0].value
	}
	return ""
}

// existence says whether a node exists, whether it is gone with its edges, and what reading its existence gives.
func (m modelAt) existence(node string) (exists, gone bool, state string) {
	var fresh, ended, staleEnd, everAsserted bool
	feeders := m.feeders(node, "")
	for _, src := range feeders {
		held, over, outlived := 0, 0, 0
		for _, field := range append(propertyNames(), "") {
			s := slot{source: src.name, node: node, field: field}
			started := rowIn(m.started, s)
			if c := rowIn(m.existenceRows, s)[m.day]; c.holds {
				held = max(held, c.asOf)
			} else {
				over, outlived = max(over, c.asOf), max(outlived, started[m.day].asOf)
			}
			everAsserted = everAsserted || started[days-1].holds
		}
		covers := m.coversOver(slot{source: src.name, node: node}, "")
		if held > 0 {
			exists = true
			fresh = fresh || m.fresh(src, held, covers)
		} else if over = cmp.Or(over, outlived); over > 0 {
			ended = true
			staleEnd = staleEnd || !m.fresh(src, over, covers)
		}
	}
	covered := m.complete(feeders, node, "", "")
	state = unknown
	if fresh {
		state = known
	} else if !exists && covered {
		state = absent
	}
	return exists, !exists && (ended && !staleEnd || !ended && everAsserted && covered), state
}

func (m modelAt) exists(node string) bool {
	exists, _, _ := m.existence(node)
	return exists
}

func (m modelAt) gone(node string) bool {
	_, gone, _ := m.existence(node)
	return gone
}

// read answers for a field of a node, or for its existence if the field is empty.
func (m modelAt) read(node, field string) answer {
	_, inverse, incoming := edgesOf(node)
	switch {
	case field == "":
		_, _, state := m.existence(node)
		return answer{state: state}
	case !m.exists(node):
		return answer{state: unknown}
	case field == "links":
		return m.list(nodesOf("Item"), m.complete(m.decidingSources("links"), node, "links", ""), func(item string) string { return m.link(node, item, item) })
	case field == inverse && incoming == "links":
		return m.list(nodesOf("Acct"), m.complete(m.decidingSources("links"), "Acct/any", "links", node), func(acct string) string { return m.link(acct, node, acct) })
	case field == inverse:
		return m.list(nodesOf("Item"), m.complete(m.decidingSources("owner"), "Item/any", "owner", node), func(item string) string { return m.has(item, "owner", node) })
	}
	return m.single(node, field)
}

func (m modelAt) single(node, field string) answer {
	silence := answer{state: unknown}
	if optional := field == "hold" || field == "owner" && m.optionalOwner; optional && m.complete(m.feeders(node, field), node, field, "") {
		silence.state = absent
	}
	values := m.values(slot{node: node, field: field})
	if len(values) == 0 {
		return silence
	}
	switch v := m.agreedValue(values); {
	case v == "":
	case v == "null":
		m.reached["null"]++
		return answer{state: absent}
	case field != "owner" || m.exists(v):
		return answer{known, v}
	case m.gone(v) && !slices.ContainsFunc(values, func(o sourceValue) bool { return o.value != "null" && !m.gone(o.value) }):
		return silence
	}
	return answer{state: unknown}
}

// list gathers candidates, each of which is known to be a member, absent, or unknown.
func (m modelAt) list(candidates []string, complete bool, member func(string) string) answer {
	var members []string
	for _, c := range candidates {
		state := member(c)
		complete = complete && !strings.Contains(state, unknown)
		if strings.HasPrefix(state, known) {
			members = append(members, c)
		}
	}
	a := answer{known, strings.Join(members, " ")}
	if !complete {
		a.state = unknown
	}
	if len(members) > 0 {
		m.reached[a.state+" list with members"]++
	}
	return a
}

func (m modelAt) decidingSources(edge string) []source {
	all := m.feeders("", edge)
	if m.byRank[edge] {
		return highest(all, func(s source) int { return s.rank })
	}
	return all
}

// edgeState returns the state of an edge, leaving out its own freshness: absent if its end is gone or its rank
// has lost, unknown if it may have lost, and otherwise known.
func (m modelAt) edgeState(values []sourceValue, edge, from, to, member string) string {
	if m.gone(member) {
		m.reached["edge to a node that is gone"]++
		return absent
	}
	if !m.byRank[edge] || winners(values)[0].rank == m.decidingSources(edge)[0].rank {
		return known
	}
	switch covered, freshly := m.covered(m.decidingSources(edge), from, edge, to); {
	case freshly:
		m.reached["outranked edge"]++
		return absent
	case covered:
		m.reached["edge under a stale cover"]++
		return unknown
	}
	return known
}

// link returns the states of the parallel edges between two nodes. One may be known and the other unknown.
func (m modelAt) link(from, to, member string) string {
	var states []string
	for _, key := range []string{"", "k"} {
		values := m.values(slot{node: from, field: "links", to: to, key: key})
		if len(values) == 0 {
			continue
		}
		state := m.edgeState(values, "links", from, to, member)
		if m.byRank["links"] {
			values = winners(values)
		}
		if state == known && (!anyFresh(values) || !m.exists(member)) {
			state = unknown
		}
		if state != absent {
			states = append(states, state)
		}
	}
	if len(states) > 1 {
		m.reached["parallel edges"]++
	}
	slices.Sort(states)
	return strings.Join(states, " ")
}

// has returns whether it is known, absent or unknown that a node's property or "one" edge has a value.
func (m modelAt) has(node, field, want string) string {
	values := m.values(slot{node: node, field: field})
	if !slices.ContainsFunc(values, func(v sourceValue) bool { return v.value == want }) {
		return absent
	}
	if state := m.edgeState(values, field, node, want, node); state != known {
		return state
	}
	switch v := m.agreedValue(values); {
	case v == want && m.exists(node):
		return known
	case v == "" || v == want || field == "owner" && v != "null" && m.gone(v):
		return unknown
	}
	return absent
}

// find searches the items by tier.
func (m modelAt) find(want string) answer {
	const item = "Item/any"
	complete := m.complete(m.feeders(item, ""), item, "", "") && m.complete(m.feeders(item, "tier"), item, "tier", "")
	return m.list(nodesOf("Item"), complete, func(item string) string { return m.has(item, "tier", want) })
}
