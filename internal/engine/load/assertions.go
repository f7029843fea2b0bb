package load

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An assertionKey is one thing that a source can speak of.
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
	ofEnding    // a line that ends or withdraws the node whole
	ofCover
)

// An assertion is what one line says of one subject.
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

// assertionsOf splits a line into its claims.
func assertionsOf(f *storedv1.Fact, file string, s *schema.Schema) (claims []assertion) {
	c := assertion{fact: f, file: file, retract: f.GetRetract(), period: period{value.InstantOr(f.ValidFrom, value.Always), value.InstantOr(f.ValidTo, value.Forever)}}
	add := func(kind assertionKind, topic, to, key string) {
		c.assertionKey = assertionKey{kind, f.GetSource(), f.GetNode(), topic, to, key}
		claims = append(claims, c)
	}
	switch e := s.Edges[f.GetEdge()]; {
	case f.GetCovers() != nil:
		for _, topic := range f.GetCovers().GetTopics() {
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
			c.period, c.retract = period{c.period.to, value.Forever}, true
		}
		if len(f.GetProps()) == 0 && c.retract {
			add(ofEnding, typ, "", "")
		}
	}
	return claims
}

// replacedPeriod returns the period over which a claim takes the place of earlier ones.
func (c assertion) replacedPeriod() period {
	if c.retract || c.fact.GetCorrection() || c.kind == ofCover || c.kind == ofExistence {
		return c.period
	}
	return period{c.period.from, value.Forever}
}

// retraction returns the line that unsays a claim for a period. It has the claim's own date, so whatever was said later stands.
func (c assertion) retraction(p period) *storedv1.Fact {
	f := &storedv1.Fact{
		Source: c.source, Node: c.node, Ref: "deleted from " + c.file, Line: c.fact.GetLine(),
		AsOf: c.fact.GetAsOf(), Dated: c.fact.GetDated(), ValidFrom: p.from.Stored(), ValidTo: p.to.Stored(), Retract: true,
	}
	switch c.kind {
	case ofProperty:
		f.Props = []*storedv1.Prop{{Name: c.topic[strings.Index(c.topic, ".")+1:]}}
	case ofEdge:
		f.Edge, f.To, f.Key = c.topic, c.fact.GetTo(), c.key
	case ofCover:
		f.Covers = &storedv1.Covers{Names: []string{c.topic}, Topics: []string{c.topic}}
	case ofExistence, ofEnding:
	}
	return f
}

func (s assertionKey) String() string {
	if s.kind == ofCover {
		return strings.TrimSpace("the cover of " + s.topic + " " + s.node)
	}
	return strings.TrimSpace(s.node + " " + s.topic + " " + s.to)
}

// An affectedKeys is the subjects that some claims bear on.
type affectedKeys struct {
	keys              map[assertionKey]bool
	topics, snapshots map[[2]string]bool // by source
}

func newAffectedKeys() affectedKeys {
	return affectedKeys{map[assertionKey]bool{}, map[[2]string]bool{}, map[[2]string]bool{}}
}

func (c assertion) sourceTopic() [2]string {
	return [2]string{c.source, strings.TrimPrefix(c.topic, "<")}
}

func (r affectedKeys) add(c assertion) {
	r.keys[c.assertionKey] = r.keys[c.assertionKey] || c.retract
	if c.fact.GetCovers().GetSnapshot() {
		r.snapshots[c.sourceTopic()] = true
	} else if c.kind != ofCover {
		r.topics[c.sourceTopic()] = true
	}
}

// orderMatters reports whether it matters which of a claim and those of the reach is loaded last.
func (r affectedKeys) orderMatters(c assertion) bool {
	has := func(kind assertionKind) bool {
		s := c.assertionKey
		s.kind = kind
		_, found := r.keys[s]
		return found
	}
	switch c.kind {
	case ofCover:
		return r.keys[c.assertionKey] || c.retract && has(ofCover) || c.fact.GetCovers().GetSnapshot() && r.topics[c.sourceTopic()]
	case ofExistence:
		return has(ofEnding) || r.snapshots[c.sourceTopic()]
	case ofEnding:
		return has(ofExistence)
	default:
		return has(c.kind) || r.snapshots[c.sourceTopic()]
	}
}
