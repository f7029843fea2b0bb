package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Unanswered is a question that a reader's reads do not answer.
type Unanswered struct {
	Question
	Key string // the id or the value for its query
}

// A Gap is something of a live source that a reader needed, and that none of the source's reads gives.
// Its true value may forbid the action, so it weighs as much as a source that is down.
type Gap struct{ Source, What string }

// Gaps returns the first gap that the reader met in each source.
func (r *Reader) Gaps() []Gap {
	if r.live == nil {
		return nil
	}
	return r.live.gaps
}

func (l *liveReader) noteGap(source, what string) {
	if !slices.ContainsFunc(l.gaps, func(g Gap) bool { return g.Source == source }) {
		l.gaps = append(l.gaps, Gap{source, what})
	}
}

// noteUnknownChange notes that nothing tells how an earlier ALLOW changed a field. Where that is live, the
// ALLOW's own read may only have lacked what it takes to tell.
func (r *Reader) noteUnknownChange(owner *schema.Node, f *schema.Field) {
	if source := r.liveSourceOf(owner, f); source != nil {
		r.live.noteGap(source.Name, "what an earlier ALLOW does to "+LiveName(owner, f))
	}
}

// Unanswered returns the questions for live sources that the reader lacked an answer to, in the order in which it met them.
func (r *Reader) Unanswered() []Unanswered {
	if r.live == nil {
		return nil
	}
	return r.live.unanswered
}

// has reports whether a question was answered, and notes it if not.
func (l *liveReader) has(q Question, key string) bool {
	if _, isAnswered := l.answered[q]; isAnswered {
		return true
	}
	if l.isListed == nil {
		l.isListed = map[Question]bool{}
	}
	if !l.isListed[q] {
		l.isListed[q] = true
		l.unanswered = append(l.unanswered, Unanswered{q, key})
	}
	return false
}

// takeUnanswered notes the questions of another reader, which worked for this one on the same reads.
func (r *Reader) takeUnanswered(other *Reader) {
	for _, q := range other.Unanswered() {
		r.live.has(q.Question, q.Key)
	}
	for _, gap := range other.Gaps() {
		r.live.noteGap(gap.Source, gap.What)
	}
}

// isAnswered reports whether each live source has given one of the node's fields, or its existence. If not, it marks out as unknown.
func (n *Node) isAnswered(f *schema.Field, out *Reading) bool {
	l := n.reader.live
	if l == nil || n.Type == nil || n.created != nil {
		return true
	}
	all := true
	for _, source := range f.Feeders {
		if !l.IsLive(source.Name, n.Type, f) {
			continue
		}
		read := n.readThatGives(source.Name, f)
		isAsked := read == "" || l.has(Question{source.Name, read, string(n.Ref)}, n.Ref.ID())
		if isAsked && n.isGivenBy(source.Name, f) {
			continue
		} else if isAsked && (n.existence == nil || n.existence == out || !n.existence.IsUnanswered()) {
			l.noteGap(source.Name, n.nameOf(f))
		}
		out.markUnknown(storedv1.State_STATE_UNANSWERED, source.Name)
		all = false
	}
	return all
}

func (n *Node) nameOf(f *schema.Field) string {
	if f.Name == "" {
		return string(n.Ref)
	}
	return string(n.Ref) + "." + f.Name
}

// readThatGives returns the name of the source's read that one of the node's live fields needs, or "" for none.
func (n *Node) readThatGives(source string, f *schema.Field) string {
	l := n.reader.live
	switch {
	case f.IsList() && l.HasRead(source, n.Type.Name+"."+f.Name):
		return n.Type.Name + "." + f.Name
	case !l.HasRead(source, n.Type.Name):
		return ""
	case l.members[[2]string{source, string(n.Ref)}] && n.isGivenBy(source, f): // a mere mention in another node's row would not do
		return ""
	}
	return n.Type.Name
}

// isGivenBy reports whether a source's answers say what one of the node's live fields is, if only that it has no value.
func (n *Node) isGivenBy(source string, f *schema.Field) bool {
	facts := n.facts()
	switch {
	case facts.coverage != nil && len(facts.coverage.get(coverKey{source, f.QualifiedName}, false)) > 0:
		return true
	case f == n.Type.Existence: // another source may say that it exists, too
		return slices.ContainsFunc(facts.fields, func(h fieldHistory) bool {
			return !h.isEdge() && f.Feeder(h.source) != nil && (h.source != source || h.values[0].isLive)
		})
	}
	return !f.IsList() && slices.ContainsFunc(facts.field(f.Name), func(h fieldHistory) bool { return h.source == source })
}

// AskForWhole asks the live sources for all that they have of some nodes' properties, and of the edges from them. It adds no reading.
func (r *Reader) AskForWhole(nodes []value.Ref) {
	for i := 0; r.live != nil && i < len(nodes); i++ {
		n := r.Node(nodes[i])
		if n.Type == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(n.Type.Fields)) {
			f := n.Type.Fields[name]
			if source := r.liveSourceOf(n.Type, f); source != nil && (f.Edge == nil || f == f.Edge.Forward) {
				if read := n.readThatGives(source.Name, f); read != "" {
					r.live.has(Question{source.Name, read, string(n.Ref)}, n.Ref.ID())
				}
			}
		}
	}
}

// IsUnanswered reports whether the reading is unknown because a live source gave no answer on it.
func (r *Reading) IsUnanswered() bool { return r.state == storedv1.State_STATE_UNANSWERED }

// answeredSearch returns the covers lines of the answers to a search. It marks out as unknown if one is lacking.
func (r *Reader) answeredSearch(t *schema.Node, f *schema.Field, want any, target string, out *Reading) (covers *coverage) {
	l := r.live
	for i := 0; l != nil && i < len(f.Feeders); i++ {
		q := Question{f.Feeders[i].Name, f.QualifiedName, target}
		switch a := l.answered[q]; {
		case !l.IsLive(q.Source, t, f) && !l.IsLive(q.Source, t, t.Existence):
			continue
		case a.Answer != nil && len(a.facts[0].Covers().GetQualifiedNames()) > 0:
			covers = cmp.Or(covers, &coverage{})
			covers.add(new(a.facts[0].datedBy(a.read)))
			continue
		case !l.HasRead(q.Source, q.Read) || l.has(q, value.Text(want)):
			l.noteGap(q.Source, "this search by "+f.QualifiedName)
		}
		out.markUnknown(storedv1.State_STATE_UNANSWERED, q.Source)
	}
	return covers
}
