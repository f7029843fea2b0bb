package graph

import (
	"cmp"
	"slices"
)

// merge returns a node's facts as the decision has them: its answers', in place of those that live sources have loaded.
func (l *liveReader) merge(n *Node, loaded *nodeFacts, keys *keyInterner) *nodeFacts {
	if n.Type == nil || len(loaded.all) == 0 && len(l.byNode[string(n.Ref)]) == 0 {
		return loaded
	}
	merged := &nodeFacts{all: loaded.all}
	answered := l.datedFacts(n, merged, keys)
	for _, h := range loaded.fields {
		f := cmp.Or(n.Type.Fields[h.field], n.Type.Existence)
		isReplaced := slices.ContainsFunc(answered, func(other fieldHistory) bool { return *other.fieldKey == *h.fieldKey })
		if !isReplaced && !l.IsLive(h.source, f) {
			merged.fields = append(merged.fields, h)
		}
	}
	merged.fields = append(merged.fields, answered...)
	slices.SortFunc(merged.fields, func(a, b fieldHistory) int { return compareKeys(a.fieldKey, b.fieldKey) })
	for i := range loaded.all {
		f := &loaded.all[i]
		if f.Covers() != nil {
			merged.coverage = cmp.Or(merged.coverage, &coverage{})
			merged.coverage.addExcept(f, l.fields)
		} else if !l.IsLive(f.Source, n.Type.Existence) {
			merged.noteDecision(f)
		}
	}
	for _, naming := range merged.byDecision {
		slices.SortStableFunc(naming, func(a, b *Fact) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	return merged
}

// datedFacts returns what the answers say of each of a node's fields. It adds their covers lines, and the decisions that they name, to facts.
func (l *liveReader) datedFacts(n *Node, facts *nodeFacts, keys *keyInterner) []fieldHistory {
	answered := l.byNode[string(n.Ref)]
	dated := make([]Fact, len(answered))
	var keyed []keyedValue
	var nodeRetractions []*Fact
	for i, from := range answered {
		f := &dated[i]
		*f = from.datedBy(from.read)
		if f.Covers() != nil {
			facts.coverage = cmp.Or(facts.coverage, &coverage{})
			facts.coverage.add(f)
			continue
		} else if own := l.answered[Question{f.Source, n.Type.Name, f.Node}]; own.Answer != nil && own.saysNone() && !from.values[0].key.isEdge() {
			continue // another row only mentions it
		}
		facts.noteDecision(f)
		for _, v := range from.values {
			keyed = append(keyed, keyedValue{v.key, fieldValue{f, v.value}})
		}
		if f.retract && !f.hasProps && !from.values[0].key.isEdge() {
			nodeRetractions = append(nodeRetractions, f)
		}
	}
	return groupByKey(keyed, keys, nodeRetractions)
}
