package properties

import (
	"slices"
)

func (t trial) setting() setting {
	s := setting{optionalOwner: t.chance(60), byRank: map[string]bool{"owner": t.chance(25), "links": t.chance(40)}}
	for _, name := range []string{"a", "b", "c"}[:t.upTo(3)] {
		src := source{name: name, rank: pick(t, 10, 10, 20, 30), freshFor: pick(t, 0, 0, 1, 3), feeds: []string{"*"}}
		if name != "a" && t.chance(60) {
			src.feeds = pick(t, []string{"Item", "owner"}, []string{"Acct.hold", "Item.tier", "links"}, []string{"owner", "links"})
		}
		s.sources = append(s.sources, src)
	}
	return s
}

// groundwork returns a load that makes most nodes exist and covers much, so that later lines have something to change.
func (t trial) groundwork(s setting) (load []line) {
	for _, node := range nodes() {
		if l := (line{source: "a", node: node, asOf: 1, until: days}); t.chance(85) {
			if t.chance(70) {
				l.props = map[string]string{"tier": pick(t, "1", "2")}
			}
			load = append(load, l)
		}
	}
	for _, src := range s.sources {
		if t.chance(65) {
			load = append(load, line{source: src.name, covers: []string{"*"}, asOf: pick(t, 1, 4, 6), until: days})
		}
	}
	return load
}

// loads returns loads that are sound. Many lines return to an earlier line's subject, since that is where words meet.
func (t trial) loads(s setting, most int) [][]line {
	loads := [][]line{t.groundwork(s)}
	var earlier []line
	for range t.upTo(most) {
		var load []line
		asOf := t.upTo(days - 1)
		for range t.upTo(6) {
			l := t.subject(s)
			if len(earlier) > 0 && t.chance(45) {
				l = t.rephrase(s, pick(t, earlier...))
			}
			l.asOf = asOf
			if t.chance(15) {
				l.asOf = t.upTo(days - 1)
			}
			if l = t.timed(l); sound(s, append(slices.Clip(load), l)) {
				load, earlier = append(load, l), append(earlier, l)
			}
		}
		loads = append(loads, load)
	}
	return slices.DeleteFunc(loads, func(load []line) bool { return len(load) == 0 })
}

func (t trial) subject(s setting) line {
	l := line{source: pick(t, s.sources...).name, node: pick(t, nodes()...)}
	leaving, inverse, _ := edgesOf(l.node)
	switch t.below(10) {
	case 0:
	case 1, 2, 3:
		l.props = map[string]string{pick(t, propertyNames()...): "", pick(t, propertyNames()...): ""}
	case 4, 5, 6, 7:
		l.edge, l.to = leaving, pick(t, nodesOf(map[string]string{"owner": "Acct", "links": "Item"}[leaving])...)
		if leaving == "links" {
			l.key = pick(t, "", "", "k")
		}
	case 8:
		l.covers = []string{pick(t, "*", typeOf(l.node), typeOf(l.node)+".hold", leaving, inverse, inverse)}
	default:
		l.covers, l.node = []string{pick(t, "*", typeOf(l.node), typeOf(l.node)+".hold", leaving)}, ""
	}
	return t.rephrase(s, l)
}

// rephrase keeps a line's subject, and draws its values and perhaps its source anew.
func (t trial) rephrase(s setting, l line) line {
	if t.chance(35) {
		l.source = pick(t, s.sources...).name
	}
	if old := l.props; old != nil {
		l.props = map[string]string{}
		for _, name := range propertyNames() {
			if _, given := old[name]; given {
				l.props[name] = pick(t, "1", "2", map[string]string{"hold": "null", "tier": "1"}[name])
			}
		}
	}
	if l.edge == "owner" {
		l.to = pick(t, nodesOf("Acct")...)
		if s.optionalOwner && t.chance(15) {
			l.to = ""
		}
	}
	return l
}

func (t trial) timed(l line) line {
	l.from, l.until = pick(t, unset, 0, t.below(days), t.below(days)), days
	l.snapshot = l.covers != nil && t.chance(40)
	l.retract = !l.snapshot && t.chance(20)
	l.correction = l.covers == nil && t.chance(15)
	if !l.snapshot && t.chance(35) {
		l.until = t.upTo(days)
	}
	return l
}

// sound reports whether a load must be accepted: each source feeds what it speaks
// of, no interval is empty, and no word has two values for one start.
func sound(s setting, load []line) bool {
	type start struct {
		slot
		asOf, from int
	}
	said := map[start]string{}
	agrees := func(l line, about slot, value string) bool {
		old, seen := said[start{about, l.asOf, l.from}]
		said[start{about, l.asOf, l.from}] = value
		return !seen || old == value
	}
	for _, l := range settle(s, load) {
		switch {
		case l.from >= l.until:
			return false
		case l.covers != nil:
			if !coversSomething(s, l) {
				return false
			}
		case !s.feeds(l.source, l.node, l.slot().field) && (!l.whole() || !l.retract):
			return false
		case !agrees(l, l.slot(), l.value()):
			return false
		case l.edge == "" && !l.retract && !agrees(l, slot{source: l.source, node: l.node}, ""):
			return false
		}
	}
	return true
}

func coversSomething(s setting, c line) bool {
	for _, node := range nodes() {
		leaving, _, _ := edgesOf(node)
		for _, field := range append(propertyNames(), "", leaving) {
			if s.spans(c, slot{source: c.source, node: node, field: field}, c.node) {
				return true
			}
		}
	}
	return false
}
