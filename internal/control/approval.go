package control

import (
	"cmp"
	"context"

	"github.com/precept-graph/precept/internal/control/access"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// caseIn returns a case as it stands at the end of a batch. A vote ends its batch, so the store has them all.
func (c *Control) caseIn(ctx context.Context, b *ledger.Batch, e *record.Entry) (*Case, error) {
	k, err := c.Case(ctx, e, b.Now())
	if err == nil && b.Pointer(record.StageKey(e.GetRevision(), record.Used)) > 0 {
		k.Status = Used
	}
	return k, err
}

func (s Status) phrase() string {
	return map[Status]string{
		Open: "is still open", Approved: "already has its approvals", Rejected: "was rejected", Expired: "has run out",
		Used: "has been used", NeedsFacts: "cannot be approved",
	}[s]
}

// offer puts to a question what an attempt's case has come to. It returns the case's status, or zero for another request's.
func (c *Control) offer(ctx context.Context, b *ledger.Batch, a *attempt, q *question) (Status, error) {
	q.Approval = &storedv1.Approval{Revision: a.Case.GetRevision(), Id: a.Case.ID()}
	if !a.asksAgain(a.Case.GetDecision()) {
		q.Approval.Void = "it was for another request"
		return 0, nil
	}
	k, err := c.caseIn(ctx, b, a.Case)
	if err != nil {
		return 0, err
	}
	if k.Status != Approved {
		q.Approval.Void = "the case " + k.Status.phrase()
	} else if q.Approval.Void, err = c.erasedSince(ctx, k.GetRevision(), k.GetDecision()); err != nil || q.Approval.GetVoid() != "" {
		return 0, err
	}
	if k.Status == Rejected {
		q.caller.Barred = cmp.Or(q.caller.GetBarred(), access.Bar(storedv1.Code_CODE_REJECTED, "A reviewer rejected this request, in case %s.", k.ID()))
	}
	for i := 0; k.Status == Approved && i < len(k.approvals); i++ {
		q.Case, q.Approval.Approvers = k.GetDecision(), append(q.Approval.Approvers, k.approvals[i].GetActor())
	}
	return k.Status, nil
}
