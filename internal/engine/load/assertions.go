package load

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An assertionKey is what an assertion is about, and whose it is: one property, edge or cover of one node, from one source.
type assertionKey struct {
	kind         assertionKind
	source, node string
	topic        string // as in a covers line
	to, key      string // of an edge in a list
}

type assertionKind uint8

const (
	ofProperty assertionKind = iota
	ofEdge
	ofExistence // every line about a node says that it exists
	ofEnding    // a line that ends or retracts the whole node
	ofCover
)

// An assertion is what one line says about one key. A line with three properties makes four: the last is that the node exists.
type assertion struct {
	assertionKey
	fact    *storedv1.Fact
	file    string
	period  period
	retract bool
}

type period struct{ from, to value.Instant }

func (p period) overlaps(q period) bool { return max(p.from, q.from) < min(p.to, q.to) }

// subtractFrom returns what is left of some periods without p.
func (p period) subtractFrom(all []period) (left []period) {
	for _, q := range all {
		left = append(left, period{q.from, min(q.to, p.from)}, period{max(q.from, p.to), q.to})
	}
	return slices.DeleteFunc(left, func(q period) bool { return q.from >= q.to })
}

// assertionsOf splits a line into its assertions.
func assertionsOf(f *storedv1.Fact, file string, s *schema.Schema) (assertions []assertion) {
	valid := period{value.InstantOr(f.ValidFrom, value.Always), value.InstantOr(f.ValidTo, value.Forever)}
	a := assertion{fact: f, file: file, retract: f.GetRetract(), period: valid}
	add := func(kind assertionKind, topic, to, key string) {
		a.assertionKey = assertionKey{kind, f.GetSource(), f.GetNode(), topic, to, key}
		assertions = append(assertions, a)
	}
	switch e := s.Edges[f.GetEdge()]; {
	case f.GetCovers() != nil:
		for _, topic := range f.GetCovers().GetQualifiedNames() {
			add(ofCover, topic, "", "")
		}
	case e != nil && e.One:
		add(ofEdge, e.Name, "", "")
	case e != nil:
		add(ofEdge, e.Name, f.GetTo(), f.GetKey())
	default:
		typ := value.Ref(f.GetNode()).Type()
		for _, p := range f.GetProps() {
			add(ofProperty, typ+"."+p.GetName(), "", "")
		}
		if !f.GetRetract() {
			add(ofExistence, typ, "", "")
		}
		if len(f.GetProps()) == 0 && !f.GetRetract() && f.ValidTo != nil {
			a.period = period{a.period.to, value.Forever} // the line only ends the node, from valid_to on
			a.retract = true
		}
		if len(f.GetProps()) == 0 && a.retract {
			add(ofEnding, typ, "", "")
		}
	}
	return assertions
}

// replacedPeriod returns the period for which an assertion replaces earlier ones.
func (a assertion) replacedPeriod() period {
	if a.retract || a.fact.GetCorrection() || a.kind == ofCover || a.kind == ofExistence {
		return a.period
	}
	return period{a.period.from, value.Forever}
}

// retraction returns the line that retracts an assertion for a period. It has the same as_of, so any later assertion still holds.
func (a assertion) retraction(p period) *storedv1.Fact {
	f := &storedv1.Fact{
		Source: a.source, Node: a.node, Ref: "deleted from " + a.file, Line: a.fact.GetLine(),
		AsOf: a.fact.GetAsOf(), Dated: a.fact.GetDated(), ValidFrom: p.from.Stored(), ValidTo: p.to.Stored(), Retract: true,
	}
	switch a.kind {
	case ofProperty:
		f.Props = []*storedv1.Prop{{Name: a.topic[strings.Index(a.topic, ".")+1:]}}
	case ofEdge:
		f.Edge, f.To, f.Key = a.topic, a.fact.GetTo(), a.key
	case ofCover:
		f.Covers = &storedv1.Covers{Names: []string{a.topic}, QualifiedNames: []string{a.topic}}
	case ofExistence, ofEnding:
	}
	return f
}

func (k assertionKey) String() string {
	if k.kind == ofCover {
		return strings.TrimSpace("the cover of " + k.topic + " " + k.node)
	}
	return strings.TrimSpace(k.node + " " + k.topic + " " + k.to)
}

// affectedKeys are the keys that some assertions affect.
type affectedKeys struct {
	keys              map[assertionKey]bool // true if one of them is a retraction
	topics, snapshots map[[2]string]bool    // by source and topic
}

func (a assertion) sourceTopic() [2]string {
	return [2]string{a.source, strings.TrimPrefix(a.topic, "<")}
}

func (affected affectedKeys) add(assertions []assertion) {
	for _, a := range assertions {
		affected.keys[a.assertionKey] = affected.keys[a.assertionKey] || a.retract
		if a.fact.GetCovers().GetSnapshot() {
			affected.snapshots[a.sourceTopic()] = true
		} else if a.kind != ofCover {
			affected.topics[a.sourceTopic()] = true
		}
	}
}

// orderMatters reports whether the result depends on whether a is loaded before or after the assertions that were added.
func (affected affectedKeys) orderMatters(a assertion) bool {
	has := func(kind assertionKind) bool {
		key := a.assertionKey
		key.kind = kind
		_, found := affected.keys[key]
		return found
	}
	switch a.kind {
	case ofCover:
		return affected.keys[a.assertionKey] || a.retract && has(ofCover) || a.fact.GetCovers().GetSnapshot() && affected.topics[a.sourceTopic()]
	case ofExistence:
		return has(ofEnding) || affected.snapshots[a.sourceTopic()]
	case ofEnding:
		return has(ofExistence)
	default:
		return has(a.kind) || affected.snapshots[a.sourceTopic()]
	}
}
