package commit

import (
	"context"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func rejectedReason(k *record.Entry) *storedv1.Reason {
	return access.Refusal(storedv1.Code_CODE_REJECTED, "A reviewer rejected this request, in case %s.", k.ID())
}

// earlierRejection returns the refusal of a request that the rules do not allow by themselves, if people have rejected
// the same request on the same facts. Otherwise an agent could ask until it met a milder reviewer. It takes the
// decision's own reader. An approval that was given after the rejection is the later word.
func (c *Writer) earlierRejection(ctx context.Context, reader *graph.Reader, d *storedv1.Decision, q decisionInput) (*storedv1.Reason, error) {
	needsPeople := d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW || len(d.GetLifted()) > 0 || d.GetObserved() != nil
	if !needsPeople || q.Redemption != nil {
		return nil, nil
	}
	for r, err := range c.rejectionsLike(ctx, d) {
		if err != nil {
			return nil, err
		}
		if len(d.GetLifted()) > 0 && r.Vote.GetRevision() < q.approvedAt {
			break
		}
		if !sameByValue(reader.Schema(), r.Case.GetDecision().GetRequest(), q.request) {
			continue
		}
		rejected, err := c.fullEntry(ctx, r.Case.GetRevision())
		if err != nil {
			return nil, err
		} else if reader.SameFacts(rejected.GetDecision(), rejected.GetRevision()) {
			return rejectedReason(rejected), reader.Err()
		}
	}
	return nil, reader.Err()
}

// sameByValue reports whether two requests for one action have the same principal and arguments, however they spell them.
// What was erased may have been the same. That says too little where the request is for nobody and names no node.
func sameByValue(s *schema.Schema, recorded, r *storedv1.Request) bool {
	principal := func(r *storedv1.Request) (ref value.Ref) {
		if r.GetPrincipal() != "" && s.Principal != nil {
			ref, _ = s.ParseRef(r.GetPrincipal(), s.Principal)
		}
		return ref
	}
	action := s.Actions[r.GetAction()]
	if action == nil || principal(recorded) != principal(r) {
		return false
	}
	erased := record.Erased(recorded.GetArgs())
	was, err := s.ParseStoredArgs(action, record.Args(recorded), erased)
	if err != nil {
		return false
	}
	is, named, err := s.ParseArgs(action, r.GetArgs().GetText())
	return err == nil && value.MayBeSame(was, is) && (!erased || len(named) > 0 || principal(r) != "")
}
