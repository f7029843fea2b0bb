package properties

import (
	"slices"
)

func (t sample) schemaSpec() schemaSpec {
	s := schemaSpec{optionalOwner: t.chance(60), byRank: map[string]bool{"owner": t.chance(25), "links": t.chance(40)}}
	for _, name := range []string{"a", "b", "c"}[:t.upTo(3)] {
		src := source{name: name, rank: pick(t, 10, 10, 20, 30), freshFor: pick(t, 0, 0, 1, 3), feeds: []string{"*"}}
		if name != "a" && t.chance(60) {
			src.feeds = pick(t, []string{"Item", "owner"}, []string{"Acct.hold", "Item.tier", "links"}, []string{"owner", "links"})
		}
		s.sources = append(s.sources, src)
	}
	return s
}

// baseLoad returns a load that makes most nodes exist and covers much, so that later lines have something to change.
func (t sample) baseLoad(s schemaSpec) (load []line) {
	for _, node := range nodes() {
		if t.chance(85) {
			l := line{source: "a", node: node, asOf: 1, until: days}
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

// loads returns valid loads. Many lines return to an earlier line's subject, since that is where assertions interact.
func (t sample) loads(s schemaSpec, maxLoads int) [][]line {
	loads := [][]line{t.baseLoad(s)}
	var earlier []line
	for range t.upTo(maxLoads) {
		var load []line
		asOf := t.upTo(days - 1)
		for range t.upTo(6) {
			l := t.subject(s)
			if len(earlier) > 0 && t.chance(45) {
				l = t.redraw(s, pick(t, earlier...))
			}
			l.asOf = asOf
			if t.chance(15) {
				l.asOf = t.upTo(days - 1)
			}
			l = t.withTimes(l)
			if isValidLoad(s, append(slices.Clip(load), l)) {
				load, earlier = append(load, l), append(earlier, l)
			}
		}
		loads = append(loads, load)
	}
	return slices.DeleteFunc(loads, func(load []line) bool { return len(load) == 0 })
}

func (t sample) subject(s schemaSpec) line {
	l := line{source: pick(t, s.sources...).name, node: pick(t, nodes()...)}
	outgoing, inverse, _ := edgesOf(l.node)
	switch t.below(10) {
	case 0:
	case 1, 2, 3:
		l.props = map[string]string{pick(t, propertyNames()...): "", pick(t, propertyNames()...): ""}
	case 4, 5, 6, 7:
		l.edge, l.to = outgoing, pick(t, nodesOf(map[string]string{"owner": "Acct", "links": "Item"}[outgoing])...)
		if outgoing == "links" {
			l.key = pick(t, "", "", "k")
		}
	case 8:
		l.covers = []string{pick(t, "*", typeOf(l.node), typeOf(l.node)+".hold", outgoing, inverse, inverse)}
	default:
		l.covers, l.node = []string{pick(t, "*", typeOf(l.node), typeOf(l.node)+".hold", outgoing)}, ""
	}
	return t.redraw(s, l)
}

// redraw keeps a line's subject, and draws its values and perhaps its source anew.
func (t sample) redraw(s schemaSpec, l line) line {
	if t.chance(35) {
		l.source = pick(t, s.sources...).name
	}
	if old := l.props; old != nil {
		l.props = map[string]string{}
		for _, name := range propertyNames() {
			if _, present := old[name]; present {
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

func (t sample) withTimes(l line) line {
	l.from, l.until = pick(t, unset, 0, t.below(days), t.below(days)), days
	l.snapshot = l.covers != nil && t.chance(40)
	l.retract = !l.snapshot && t.chance(20)
	l.correction = l.covers == nil && t.chance(15)
	if !l.snapshot && t.chance(35) {
		l.until = t.upTo(days)
	}
	return l
}

// isValidLoad reports whether a load must be accepted: each source feeds what it
// asserts, no interval is empty, and no assertion has two values for one start.
func isValidLoad(s schemaSpec, load []line) bool {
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
	for _, l := range normalize(s, load) {
		switch {
		case l.from >= l.until:
			return false
		case l.covers != nil:
			if !coversSomething(s, l) {
				return false
			}
		case !s.feeds(l.source, l.node, l.slot().field) && (!l.isWholeNode() || !l.retract):
			return false
		case !agrees(l, l.slot(), l.value()):
			return false
		case l.edge == "" && !l.retract && !agrees(l, slot{source: l.source, node: l.node}, ""):
			return false
		}
	}
	return true
}

func coversSomething(s schemaSpec, c line) bool {
	for _, node := range nodes() {
		outgoing, _, _ := edgesOf(node)
		for _, field := range append(propertyNames(), "", outgoing) {
			if s.spans(c, slot{source: c.source, node: node, field: field}, c.node) {
				return true
			}
		}
	}
	return false
}
