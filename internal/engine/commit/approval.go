package commit

import (
	"cmp"
	"context"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// caseInBatch returns a case as it stands at the end of a batch. A vote ends its batch, so the store has them all.
func (c *Writer) caseInBatch(ctx context.Context, b *ledger.Batch, e *record.Entry) (*Case, error) {
	k, err := c.Case(ctx, e, b.Now())
	if err == nil && b.Pointer(record.MilestoneKey(e.GetRevision(), record.ApprovalUsed)) > 0 {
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

// addApproval puts to a question what an attempt's case has come to. It returns the case's status, or zero for another request's.
func (c *Writer) addApproval(ctx context.Context, b *ledger.Batch, a *attempt, q *decisionInput) (Status, error) {
	q.Approval = &storedv1.Approval{Revision: a.Case.GetRevision(), Id: a.Case.ID()}
	if !a.isSameRequest(a.Case.GetDecision()) {
		q.Approval.Void = "it was for another request"
		return 0, nil
	}
	k, err := c.caseInBatch(ctx, b, a.Case)
	if err != nil {
		return 0, err
	}
	if k.Status == Approved && a.Case.EncodedSize() > 0 { // what it read is needed, and is too much to decode under the lock
		return 0, errPutOff
	} else if k.Status != Approved {
		q.Approval.Void = "the case " + k.Status.phrase()
	} else if q.Approval.Void, err = c.whyVoidedByErasure(ctx, k.GetRevision(), k.GetDecision()); err != nil || q.Approval.GetVoid() != "" {
		return 0, err
	}
	if k.Status == Rejected {
		q.caller.Refusal = cmp.Or(q.caller.GetRefusal(), rejectedReason(k.Entry))
	}
	for i := 0; k.Status == Approved && i < len(k.approvals); i++ {
		q.Reviewed, q.Approval.Approvers = k.GetDecision(), append(q.Approval.Approvers, k.approvals[i].GetActor())
		q.approvedAt = k.approvals[i].GetRevision()
	}
	return k.Status, nil
}

// whyApprovalEnded returns the refusal of an ALLOW that rests on approvals, once too few of their reviewers still have their grants.
func (c *Writer) whyApprovalEnded(ctx context.Context, allow *record.Entry, now value.Instant) (*storedv1.Reason, error) {
	d := allow.GetDecision()
	if len(d.GetLifted()) == 0 {
		return nil, nil
	}
	e, err := c.entrySummary(ctx, d.GetApproval().GetRevision())
	if err != nil {
		return nil, err
	}
	k, err := c.Case(ctx, e, now)
	if err != nil || meetsQuorums(k.Needs, c.approvalsAt(k, allow.GetRevision(), value.Instant(allow.GetTime()), now)) {
		return nil, err
	}
	return access.Refusal(storedv1.Code_CODE_PERMIT_REFUSED, "The ALLOW %s rests on the approval of a reviewer whose grant has ended. Ask again.", allow.ID()), nil
}
