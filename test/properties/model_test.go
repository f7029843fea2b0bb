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

// A moment is a model at a valid day, with the day by which freshness is judged.
type moment struct {
	*model
	day, now int
	reached  map[string]int
}

// A voice is a source's cell that holds.
type voice struct {
	source
	value string
	fresh bool
}

func (m moment) coversOver(s slot, far string) []line {
	return slices.DeleteFunc(slices.Clone(m.covers), func(c line) bool { return !m.spans(c, s, far) })
}

// fresh reports whether a word is recent, by its own date or by that of a covers line that still stands.
func (m moment) fresh(src source, asOf int, covers []line) bool {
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
func (m moment) covered(sources []source, node, field, far string) (all, freshly bool) {
	all, freshly = true, true
	for _, src := range sources {
		var told row
		covers := m.coversOver(slot{source: src.name, node: node, field: field}, far)
		for _, c := range covers {
			told.fill(c.from, c.until, cell{holds: !c.retract, asOf: c.asOf})
		}
		all, freshly = all && told[m.day].holds, freshly && m.fresh(src, told[m.day].asOf, covers)
	}
	return all, all && freshly
}

func (m moment) complete(sources []source, node, field, far string) bool {
	_, freshly := m.covered(sources, node, field, far)
	return freshly
}

func (m moment) voices(s slot) (voices []voice) {
	for _, src := range m.feeders(s.node, s.field) {
		s.source = src.name
		if c := rowIn(m.rows, s)[m.day]; c.holds {
			voices = append(voices, voice{src, c.value, m.fresh(src, c.asOf, m.coversOver(s, c.value))})
		}
	}
	return voices
}

func highest[T any](all []T, rank func(T) int) []T {
	top := rank(slices.MaxFunc(all, func(a, b T) int { return cmp.Compare(rank(a), rank(b)) }))
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return rank(v) < top })
}

func winners(voices []voice) []voice { return highest(voices, func(v voice) int { return v.rank }) }

func anyFresh(voices []voice) bool {
	return slices.ContainsFunc(voices, func(v voice) bool { return v.fresh })
}

// settled returns the value of the highest rank, or "" if it is disputed or stale.
func (m moment) settled(voices []voice) string {
	top := winners(voices)
	switch {
	case slices.ContainsFunc(top, func(v voice) bool { return v.value != top[0].value }):
		m.reached["dispute"]++
	case !anyFresh(top):
		m.reached["stale winner"]++
	default:
		if slices.ContainsFunc(voices, func(v voice) bool { return v.value != top[0].value }) {
			m.reached["outranked value"]++
		}
		return top[0].value
	}
	return ""
}

// life says whether a node exists, whether it is gone with its edges, and what reading its existence gives.
func (m moment) life(node string) (exists, gone bool, state string) {
	var fresh, ended, staleEnd, heardOf bool
	feeders := m.feeders(node, "")
	for _, src := range feeders {
		held, over, outlived := 0, 0, 0
		for _, field := range append(propertyNames(), "") {
			s := slot{source: src.name, node: node, field: field}
			passed := rowIn(m.passed, s)
			if c := rowIn(m.lives, s)[m.day]; c.holds {
				held = max(held, c.asOf)
			} else {
				over, outlived = max(over, c.asOf), max(outlived, passed[m.day].asOf)
			}
			heardOf = heardOf || passed[days-1].holds
		}
		covers := m.coversOver(slot{source: src.name, node: node}, "")
		if held > 0 {
			exists, fresh = true, fresh || m.fresh(src, held, covers)
		} else if over = cmp.Or(over, outlived); over > 0 {
			ended, staleEnd = true, staleEnd || !m.fresh(src, over, covers)
		}
	}
	covered := m.complete(feeders, node, "", "")
	state = unknown
	if fresh {
		state = known
	} else if !exists && covered {
		state = absent
	}
	return exists, !exists && (ended && !staleEnd || !ended && heardOf && covered), state
}

func (m moment) exists(node string) bool {
	exists, _, _ := m.life(node)
	return exists
}

func (m moment) gone(node string) bool {
	_, gone, _ := m.life(node)
	return gone
}

// read answers for a field of a node, or for its existence if the field is empty.
func (m moment) read(node, field string) answer {
	_, inverse, arriving := edgesOf(node)
	switch {
	case field == "":
		_, _, state := m.life(node)
		return answer{state: state}
	case !m.exists(node):
		return answer{state: unknown}
	case field == "links":
		return m.list(nodesOf("Item"), m.complete(m.deciders("links"), node, "links", ""), func(item string) string { return m.link(node, item, item) })
	case field == inverse && arriving == "links":
		return m.list(nodesOf("Acct"), m.complete(m.deciders("links"), "Acct/any", "links", node), func(acct string) string { return m.link(acct, node, acct) })
	case field == inverse:
		return m.list(nodesOf("Item"), m.complete(m.deciders("owner"), "Item/any", "owner", node), func(item string) string { return m.has(item, "owner", node) })
	}
	return m.single(node, field)
}

func (m moment) single(node, field string) answer {
	silence := answer{state: unknown}
	if optional := field == "hold" || field == "owner" && m.optionalOwner; optional && m.complete(m.feeders(node, field), node, field, "") {
		silence.state = absent
	}
	voices := m.voices(slot{node: node, field: field})
	if len(voices) == 0 {
		return silence
	}
	switch v := m.settled(voices); {
	case v == "":
	case v == "null":
		m.reached["null"]++
		return answer{state: absent}
	case field != "owner" || m.exists(v):
		return answer{known, v}
	case m.gone(v) && !slices.ContainsFunc(voices, func(o voice) bool { return o.value != "null" && !m.gone(o.value) }):
		return silence
	}
	return answer{state: unknown}
}

// list gathers candidates, each of which is known to be a member, absent, or unknown.
func (m moment) list(candidates []string, complete bool, member func(string) string) answer {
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

func (m moment) deciders(edge string) []source {
	all := m.feeders("", edge)
	if m.byRank[edge] {
		return highest(all, func(s source) int { return s.rank })
	}
	return all
}

// standing judges an edge before its own freshness: absent if its end is gone or its rank
// has lost, unknown if it may have lost, and otherwise known.
func (m moment) standing(voices []voice, edge, from, to, member string) string {
	if m.gone(member) {
		m.reached["edge to a node that is gone"]++
		return absent
	}
	if !m.byRank[edge] || winners(voices)[0].rank == m.deciders(edge)[0].rank {
		return known
	}
	switch covered, freshly := m.covered(m.deciders(edge), from, edge, to); {
	case freshly:
		m.reached["outranked edge"]++
		return absent
	case covered:
		m.reached["edge under a stale cover"]++
		return unknown
	}
	return known
}

// link judges the parallel edges between two nodes. One may be known and the other unknown.
func (m moment) link(from, to, member string) string {
	var states []string
	for _, key := range []string{"", "k"} {
		voices := m.voices(slot{node: from, field: "links", to: to, key: key})
		if len(voices) == 0 {
			continue
		}
		state := m.standing(voices, "links", from, to, member)
		if m.byRank["links"] {
			voices = winners(voices)
		}
		if state == known && (!anyFresh(voices) || !m.exists(member)) {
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

// has judges whether a node's property or "one" edge has a value.
func (m moment) has(node, field, want string) string {
	voices := m.voices(slot{node: node, field: field})
	if !slices.ContainsFunc(voices, func(v voice) bool { return v.value == want }) {
		return absent
	}
	if state := m.standing(voices, field, node, want, node); state != known {
		return state
	}
	switch v := m.settled(voices); {
	case v == want && m.exists(node):
		return known
	case v == "" || v == want || field == "owner" && v != "null" && m.gone(v):
		return unknown
	}
	return absent
}

// find searches the items by tier.
func (m moment) find(want string) answer {
	const item = "Item/any"
	complete := m.complete(m.feeders(item, ""), item, "", "") && m.complete(m.feeders(item, "tier"), item, "tier", "")
	return m.list(nodesOf("Item"), complete, func(item string) string { return m.has(item, "tier", want) })
}
