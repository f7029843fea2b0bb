package tenant

import (
	"context"
	"fmt"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/decide"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ConfirmReview records the yes or no of a case's principal, as a confirmer relays it.
func (t *Tenant) ConfirmReview(ctx context.Context, caller *Caller, req *preceptv1.ConfirmReviewRequest) (*preceptv1.ConfirmReviewResponse, error) {
	if !caller.Is(access.Confirmer) {
		return nil, fmt.Errorf("%w: only a confirmer relays a principal's answer", access.ErrForbidden)
	}
	e, err := t.findCase(ctx, caller, req.GetReviewId())
	if err != nil {
		return nil, err
	}
	principal := t.principalAt(e, e.GetDecision().GetRequest().GetPrincipal())
	switch text, isErased := t.auditor.ConfirmationText(e); {
	case !decide.AsksPrincipal(e.GetDecision().GetReasons()):
		return nil, fmt.Errorf("%w: case %s asks nothing of its principal; a reviewer answers it", commit.ErrState, e.ID())
	case principal == "" || !decide.Approvable(e.GetDecision()) && !req.GetDecline():
		return nil, fmt.Errorf("%w: nobody can confirm case %s, since it lacks facts or a principal; its reasons say which", commit.ErrState, e.ID())
	case req.GetPrincipal() == "":
		return nil, input.Errorf("principal: say who answered, such as Customer/7")
	case t.principalAt(e, req.GetPrincipal()) != principal:
		return nil, fmt.Errorf("%w: case %s is not for %s to answer", access.ErrForbidden, e.ID(), input.Quote(req.GetPrincipal()))
	case req.GetDecline(): // a no stands, whatever text it was said to
	case isErased:
		return nil, fmt.Errorf("%w: the text of case %s has been erased; have the agent ask again", commit.ErrState, e.ID())
	case req.GetText() != "" && req.GetText() != text:
		return nil, input.Errorf("text: it is not that of case %s; show the principal the confirmation's text as it is", e.ID())
	}
	c, err := t.writer.Confirm(ctx, caller, e, string(principal), !req.GetDecline())
	if err != nil {
		return nil, err
	}
	return &preceptv1.ConfirmReviewResponse{Review: t.reviewOf(caller, c)}, nil
}

// principalAt writes out a principal by the schema of a decision: "7" becomes "Customer/7". One that cannot be read is empty.
func (t *Tenant) principalAt(e *record.Entry, named string) value.Ref {
	s := t.graph.Head().At(e.GetRevision()).Definitions().Schema
	if ref, err := s.ParseRef(named, s.Principal); err == nil {
		return ref
	}
	return ""
}

// confirmationOf returns a case's question to its principal, or nil where there is none to put.
func (t *Tenant) confirmationOf(c *commit.Case) *preceptv1.Confirmation {
	if !c.AsksPrincipal() || !decide.Approvable(c.GetDecision()) {
		return nil
	}
	out := &preceptv1.Confirmation{Principal: string(t.principalAt(c.Entry, c.GetDecision().GetRequest().GetPrincipal()))}
	out.Text, _ = t.auditor.ConfirmationText(c.Entry)
	if reply := c.Reply(); reply != nil {
		out.Answer = answerOf(reply)
	}
	return out
}
