package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Scratch is memory that one decision after another reuses, which makes deciding a
// quarter faster. It has no bearing on any verdict. The zero value is ready for use.
type Scratch struct {
	decision         storedv1.Decision
	request          parsedRequest
	enforced, shadow evaluation
	arena            record.Arena
}

// newDecision starts a decision that has no verdict yet, in the input's scratch or in a new one.
func newDecision(reader *graph.Reader, in Input) (*storedv1.Decision, *Scratch) {
	s := in.Scratch
	if s == nil {
		s = &Scratch{}
	}
	s.arena.Reset()
	s.enforced.arena, s.shadow.arena = &s.arena, &s.arena
	s.decision = storedv1.Decision{
		Caller: in.Caller, Now: int64(reader.Now()), EvaluatorVersion: reader.EvaluatorVersion(),
		Approval: in.FollowUp.Approval, Redemption: in.FollowUp.Redemption,
	}
	return &s.decision, s
}

// recordTrace gives the decision all that the reader read, and the nodes that it is about:
// those that its request names, and the extra ones from its action's "about".
func (s *Scratch) recordTrace(reader *graph.Reader, named, extra []value.Ref) error {
	about := s.arena.Texts.Empty(len(named) + len(extra))
	for _, nodes := range [][]value.Ref{named, extra} {
		for _, node := range nodes {
			about = append(about, string(node))
		}
	}
	slices.Sort(about)
	s.decision.About = slices.Compact(about)
	return reader.RecordReads(&s.decision, &s.arena)
}
