package graph

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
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
		if !isReplaced && !l.IsLive(h.source, n.Type, f) {
			merged.fields = append(merged.fields, h)
		}
	}
	merged.fields = append(merged.fields, answered...)
	slices.SortFunc(merged.fields, func(a, b fieldHistory) int { return compareKeys(a.fieldKey, b.fieldKey) })
	for i := range loaded.all {
		f := &loaded.all[i]
		merged.noteDecision(f)
		if f.Covers() != nil {
			merged.coverage = cmp.Or(merged.coverage, &coverage{})
			merged.coverage.addExcept(f, func(name string) bool { return l.IsLive(f.Source, n.Type, fieldNamed(n.Type, name)) })
		}
	}
	for _, naming := range merged.byDecision {
		slices.SortStableFunc(naming, func(a, b *Fact) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	return merged
}

// fieldNamed returns the field of a type that has a qualified name, or else its existence.
func fieldNamed(t *schema.Node, qualifiedName string) *schema.Field {
	for _, f := range t.Fields {
		if f.QualifiedName == qualifiedName {
			return f
		}
	}
	return t.Existence
}

// ownAnswer returns a source's answer to the question for the node itself, or nil.
func (n *Node) ownAnswer(source string) *Answer {
	return n.reader.live.answered[Question{source, n.Type.Name, string(n.Ref)}].Answer
}

// saysNothingOfExistence reports whether a fact is from a source that says only by reads whether the node exists, and is
// not from the answer that does. Neither a loaded property nor a mention in another row brings back a deleted node.
func (n *Node) saysNothingOfExistence(f *Fact) bool {
	if n.reader.live == nil || n.Type == nil || !n.reader.live.IsLive(f.Source, n.Type, n.Type.Existence) {
		return false
	}
	own := n.ownAnswer(f.Source)
	return !f.isLive || own != nil && f.load != own.facts[0].load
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
		}
		facts.noteDecision(f)
		own := n.ownAnswer(f.Source)
		for _, v := range from.values {
			field := cmp.Or(n.Type.Fields[v.key.field], n.Type.Existence)
			if own == nil || f.load == own.facts[0].load || !slices.Contains(own.facts[0].Covers().GetQualifiedNames(), field.QualifiedName) {
				keyed = append(keyed, keyedValue{v.key, fieldValue{f, v.value}})
			}
		}
		if f.retract && !f.hasProps && !from.values[0].key.isEdge() {
			nodeRetractions = append(nodeRetractions, f)
		}
	}
	return groupByKey(keyed, keys, nodeRetractions)
}
