package graph

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// nodeFacts is every fact about one node, arranged for reading. It is never modified.
type nodeFacts struct {
	all        []Fact             // in the order of loading
	fields     []fieldHistory     // one for each field and source, and for each edge of a list; in order of key
	coverage   *coverage          // the covers lines that are of this node; nil for most
	byDecision map[string][]*Fact // the facts that name a decision; nil for most
}

// A fieldHistory is all that one source has said of one field.
type fieldHistory struct {
	*fieldKey
	values []fieldValue // the most recent first; among equally recent ones, the latest start first
}

// A fieldValue is what one fact says of one field.
type fieldValue struct {
	*Fact
	value any // a property's value, or an edge's target
}

type keyedValue struct {
	key fieldKey
	fieldValue
}

// newNodeFacts puts each kind of part in one array, since both reading them and garbage collection mostly wait for memory.
func newNodeFacts(s *schema.Schema, keys *keyInterner, node string, stored []committedFact) (*nodeFacts, error) {
	slices.SortFunc(stored, func(a, b committedFact) int {
		return cmp.Or(cmp.Compare(a.load.revision, b.load.revision), cmp.Compare(a.GetSeq(), b.GetSeq()))
	})
	var totalBytes, totalProps int
	for _, f := range stored {
		totalBytes, totalProps = totalBytes+len(f.Body), totalProps+len(f.GetProps())
	}
	var bodies strings.Builder
	bodies.Grow(totalBytes)
	props := make([]Prop, totalProps)

	facts := &nodeFacts{all: make([]Fact, len(stored))}
	keyed := make([]keyedValue, 0, 8)
	var nodeRetractions []*Fact
	for i, from := range stored {
		f := &facts.all[i]
		bodies.Write(from.Body)
		*f = newFact(from.Fact, bodies.String()[bodies.Len()-len(from.Body):], from.load)
		if n := len(from.GetProps()); n > 0 && !f.retract {
			f.Props, props = props[:n:n], props[n:]
		}
		f.Node = node
		if err := f.parseProps(s, from.Fact, from.Personal); err != nil {
			return nil, err
		}
		if f.Covers() != nil {
			facts.coverage = cmp.Or(facts.coverage, &coverage{})
			facts.coverage.add(f)
			continue
		}
		facts.noteDecision(f)
		keyed = f.appendValues(keyed, s, from.Fact)
		if f.retract && !f.hasProps && from.GetEdge() == "" {
			nodeRetractions = append(nodeRetractions, f)
		}
	}
	facts.fields = groupByKey(keyed, keys, nodeRetractions)
	return facts, nil
}

// noteDecision lists a fact under the decision that it names, if any.
func (facts *nodeFacts) noteDecision(f *Fact) {
	if f.rare == nil || f.rare.decision == "" {
		return
	} else if facts.byDecision == nil {
		facts.byDecision = map[string][]*Fact{}
	}
	facts.byDecision[f.rare.decision] = append(facts.byDecision[f.rare.decision], f)
}

// appendValues appends what a fact says of each field. It must not be a covers line.
func (f *Fact) appendValues(keyed []keyedValue, s *schema.Schema, stored *storedv1.Fact) []keyedValue {
	key := fieldKey{field: stored.GetEdge(), source: f.Source}
	if edge := s.Edges[key.field]; edge != nil {
		key.field = edge.Name
		if edge.One && stored.GetTo() == "" {
			return append(keyed, keyedValue{key, fieldValue{f, value.Null{}}})
		} else if !edge.One {
			key.to, key.edgeKey = stored.GetTo(), f.Key()
		}
		return append(keyed, keyedValue{key, fieldValue{f, value.Ref(stored.GetTo())}})
	} else if !f.hasProps {
		return append(keyed, keyedValue{key, fieldValue{Fact: f}})
	}
	for i, p := range stored.GetProps() {
		prop := Prop{Name: p.GetName()}
		if !f.retract {
			prop = f.Props[i]
		}
		key.field, key.isProperty = prop.Name, true
		keyed = append(keyed, keyedValue{key, fieldValue{f, prop.Value}})
	}
	return keyed
}

// groupByKey makes a history for each key. A source that retracts a node retracts each property that it gave it.
func groupByKey(keyed []keyedValue, keys *keyInterner, nodeRetractions []*Fact) []fieldHistory {
	slices.SortStableFunc(keyed, func(a, b keyedValue) int { return compareKeys(&a.key, &b.key) })
	values, fields, start := make([]fieldValue, len(keyed)), make([]fieldHistory, 0, 16), 0
	for i, v := range keyed {
		values[i] = v.fieldValue
		if i+1 < len(keyed) && keyed[i+1].key == v.key {
			continue
		}
		h := fieldHistory{keys.intern(v.key), values[start : i+1 : i+1]}
		for _, retraction := range nodeRetractions {
			if h.isProperty && retraction.Source == h.source {
				h.values = append(h.values, fieldValue{Fact: retraction})
			}
		}
		slices.SortStableFunc(h.values, func(a, b fieldValue) int {
			return cmp.Or(compareRecency(b.Fact, a.Fact), cmp.Compare(b.From, a.From))
		})
		fields, start = append(fields, h), i+1
	}
	return append(make([]fieldHistory, 0, len(fields)), fields...) // with no spare capacity in the cache
}

// size estimates the bytes. A value is taken to be as large as its text.
func (facts *nodeFacts) size() (n int) {
	for i := range facts.all {
		n += 160 + 2*len(facts.all[i].encoded) + 64*len(facts.all[i].Props)
	}
	n += 160 * len(facts.byDecision)
	if facts.coverage != nil {
		n += facts.coverage.size()
	}
	for _, h := range facts.fields {
		n += 32 + 24*len(h.values)
		if h.to != "" {
			n += 80
		}
	}
	return n
}

// field returns the histories of the property or the edges of one name, from every source.
func (facts *nodeFacts) field(name string) []fieldHistory {
	fields := facts.fields
	if len(fields) > maxLinearSearch {
		fields = fields[sort.Search(len(fields), func(i int) bool { return fields[i].field >= name }):]
	} else {
		for len(fields) > 0 && fields[0].field != name {
			fields = fields[1:]
		}
	}
	n := 0
	for n < len(fields) && fields[n].field == name {
		n++
	}
	return fields[:n]
}

// edgesTo returns the histories of the edges of one name to one node, without going over those to other nodes.
func (facts *nodeFacts) edgesTo(name string, to value.Ref) []fieldHistory {
	fields := facts.fields
	compare := func(i int) int {
		return cmp.Or(strings.Compare(fields[i].field, name), strings.Compare(fields[i].to, string(to)))
	}
	first := sort.Search(len(fields), func(i int) bool { return compare(i) >= 0 })
	return fields[first:sort.Search(len(fields), func(i int) bool { return compare(i) > 0 })]
}

// firstField splits some histories into those of the first field, from every source, and the rest.
func firstField(fields []fieldHistory) (first, rest []fieldHistory) {
	n := 1
	for n < len(fields) && fields[n].sameField(fields[0].fieldKey) {
		n++
	}
	return fields[:n], fields[n:]
}

// An assertion is what one source says of one field for one valid time.
type assertion struct {
	*fieldValue         // the value that holds, or else one that explains why none does; nil if the source has said nothing
	holds          bool // it gives the field a value at that time
	endsOlderFacts bool // it retracts or replaces whatever the source said before, and gives no value for that time
}

// assertionAt finds the most recent fact that bears on a valid time, among those up to a revision. skip may be nil.
func (h *fieldHistory) assertionAt(revision uint64, t value.Instant, skip func(*Fact) bool) assertion {
	var a assertion
	for i := range h.values {
		v := &h.values[i]
		if a.endsOlderFacts && compareRecency(v.Fact, a.Fact) != 0 {
			break
		}
		switch {
		case v.Revision > revision || skip != nil && skip(v.Fact): // the view lacks it
		case v.holdsAt(t):
			return assertion{fieldValue: v, holds: !v.retract, endsOlderFacts: v.retract}
		case a.endsOlderFacts: // a fact that is as recent has already ended the value
		case v.From <= t && !v.retract && !v.correction:
			a = assertion{fieldValue: v, endsOlderFacts: true} // unless an equally recent fact with an earlier start still holds
		case v.retract: // of another time
		case a.fieldValue == nil || a.From > t && v.From <= t: // keep one to explain why there is no value
			a.fieldValue = v
		}
	}
	return a
}
