package commit

import (
	"cmp"
	"context"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// caseInBatch returns a case as it is at the end of a batch. A vote ends its batch, so the store has all the votes.
func (w *Writer) caseInBatch(ctx context.Context, b *ledger.Batch, e *record.Entry) (*Case, error) {
	c, err := w.Case(ctx, e, b.Now())
	if err == nil && b.Pointer(record.MilestoneKey(e.GetRevision(), record.ApprovalUsed)) > 0 {
		c.Status = Used
	}
	return c, err
}

// addApproval adds the approval of an attempt's case to the input, or says there why it is void.
// It returns the case's status, or zero if the case is for another request or an erasure has voided it.
func (w *Writer) addApproval(ctx context.Context, b *ledger.Batch, a *attempt, in *decisionInput) (Status, error) {
	in.Approval = &storedv1.Approval{ReviewRevision: a.Case.GetRevision(), Id: a.Case.ID()}
	if !a.isSameRequest(a.Case.GetDecision()) {
		in.Approval.WhyVoid = "it was for another request"
		return 0, nil
	}
	c, err := w.caseInBatch(ctx, b, a.Case)
	if err != nil {
		return 0, err
	}
	if c.Status == Rejected {
		in.caller.Refusal = cmp.Or(in.caller.GetRefusal(), rejectedReason(c.Entry))
	}
	if c.Status != Approved {
		in.Approval.WhyVoid = "the case " + c.Status.phrase()
		return c.Status, nil
	}
	if a.Case.EncodedSize() > 0 { // its reads are needed, and are too large to decode under the lock
		return 0, errPutOff
	}
	in.Approval.WhyVoid, err = w.whyVoidedByErasure(ctx, c.GetRevision(), c.GetDecision())
	if err != nil || in.Approval.GetWhyVoid() != "" {
		return 0, err
	}
	for _, vote := range c.approvals {
		in.Reviewed = c.GetDecision()
		in.Approval.Approvers = append(in.Approval.Approvers, vote.GetActor())
		in.approvedAt = vote.GetRevision()
	}
	return Approved, nil
}

// whyApprovalEnded returns the refusal of an approved ALLOW once too few of its reviewers still have their grants, or else nil.
func (w *Writer) whyApprovalEnded(ctx context.Context, allow *record.Entry, now value.Instant) (*storedv1.Reason, error) {
	d := allow.GetDecision()
	if len(d.GetLifted()) == 0 {
		return nil, nil
	}
	e, err := w.entrySummary(ctx, d.GetApproval().GetReviewRevision())
	if err != nil {
		return nil, err
	}
	c, err := w.Case(ctx, e, now)
	if err != nil || meetsQuorums(c.Needs, w.approvalsAt(c, allow.GetRevision(), value.Instant(allow.GetTime()), now)) {
		return nil, err
	}
	return access.Refusal(storedv1.Code_CODE_PERMIT_REFUSED,
		"The ALLOW %s rests on the approval of a reviewer whose grant has ended. Ask again.", allow.ID()), nil
}

// whyVoidedByErasure says why a case's approval is void if one of its nodes has since been erased, or else returns "".
// Erased values all look alike, so nothing would show that one had changed after the approval.
func (w *Writer) whyVoidedByErasure(ctx context.Context, revision uint64, approved *storedv1.Decision) (void string, _ error) {
	for e, err := range record.LinkedEntries(ctx, w.Store, record.LinkErases, record.TenantTarget, store.Range{From: record.Order(revision)}) {
		if err != nil {
			return "", err
		}
		erased := func(node string) bool {
			_, found := slices.BinarySearch(e.GetErasure().GetNodes(), node)
			return found
		}
		if slices.ContainsFunc(approved.GetAbout(), erased) || slices.ContainsFunc(approved.GetNodes(), erased) {
			return "personal values that it was given on have been erased", nil
		}
	}
	return "", nil
}
