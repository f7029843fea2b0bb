package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const defaultApprovalTTL = 24 * time.Hour

// An Answer is what a reviewer says to a case. One that neither approves nor withdraws rejects.
type Answer struct {
	Approves, Withdraws bool
	Note                string
	TTL                 time.Duration // zero for the default
}

// isRejection reports whether an entry is the rejection of a case.
func isRejection(e *record.Entry) bool {
	v := e.GetVote()
	return v != nil && !v.GetApproves() && v.GetWithdraws() == 0
}

// Answer records a reviewer's answer, and returns the case after it. Repeating an answer changes nothing.
func (c *Writer) Answer(ctx context.Context, by *access.Identity, e *record.Entry, a Answer) (*Case, error) {
	_, err := c.commitAndEndBatch(ctx, by, []string{record.MilestoneKey(e.GetRevision(), record.ApprovalUsed)}, func(b *ledger.Batch) (*record.Entry, error) {
		k, err := c.caseInBatch(ctx, b, e)
		if err != nil || k.hasSameAnswer(by, a) {
			return nil, err
		}
		vote := &storedv1.Vote{
			Decision: e.GetRevision(), Approves: a.Approves, Note: a.Note, Expires: int64(b.Now().Add(cmp.Or(a.TTL, defaultApprovalTTL))),
			Groups: by.GetGroups(), Grants: by.Grants, Principal: by.GetPrincipal(), Aliases: by.Aliases(),
		}
		switch {
		case a.Withdraws:
			vote.Withdraws, err = k.answerToWithdraw(by)
		case a.Approves:
			err = c.mayApprove(ctx, b, k, by)
		default:
			err = k.mayReject(by)
		}
		if err != nil {
			return nil, err
		}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Vote{Vote: vote}})
	})
	if err != nil {
		return nil, err
	}
	return c.Case(ctx, e, c.Ledger.Now())
}

// hasSameAnswer reports whether the same person's same answer already counts, under whichever of their tokens.
func (k *Case) hasSameAnswer(by *access.Identity, a Answer) bool {
	has := func(votes []*record.Entry, is func(*record.Entry) bool) bool {
		return slices.ContainsFunc(votes, func(e *record.Entry) bool { return by.IsVoter(e.Entry) && is(e) })
	}
	inForce := func(e *record.Entry) bool { return e.GetVote().GetApproves() && k.Withdrawal(e) == nil }
	switch {
	case a.Withdraws:
		return !has(k.approvals, inForce) && !has(k.Votes, k.isRejectionInForce) && k.Status != Used && has(k.Votes, func(e *record.Entry) bool { return e.GetVote().GetWithdraws() > 0 })
	case !a.Approves:
		return has(k.Votes, k.isRejectionInForce)
	case k.Status == Used:
		return has(k.Votes, inForce)
	}
	return k.Status != Rejected && has(k.approvals, inForce)
}

func (c *Writer) mayApprove(ctx context.Context, b *ledger.Batch, k *Case, by *access.Identity) error {
	reader := b.View().Reader(ctx, b.Now())
	defer reader.Release()
	var principal value.Ref
	then := b.View().At(k.GetRevision()).Definitions().Schema
	if named := k.GetDecision().GetRequest().GetPrincipal(); named != "" {
		principal, _ = then.ParseRef(named, then.Principal) // one that cannot be read is denied, and opens no case
	}
	unknown := by.PrincipalErr
	if unknown == nil && !by.StandIn {
		unknown = by.CheckStaff(principal, reader)
	}
	switch {
	case reader.Err() != nil:
		return reader.Err()
	case k.Status == NeedsFacts:
		return fmt.Errorf("%w: nobody can approve case %s, since a floor, an obligation or what it is about is in doubt; load the facts that it lacks", ErrState, k.ID())
	case k.Status != Open:
		return k.closedError()
	case by.IsRequester(k.GetDecision().GetCaller().GetAgent(), principal):
		return fmt.Errorf("%w: nobody approves their own request; ask another reviewer", access.ErrForbidden)
	case unknown != nil:
		return fmt.Errorf("%w: only a known person can approve, and %w", access.ErrForbidden, unknown)
	}
	return k.checkGroups(by)
}

func (k *Case) mayReject(by *access.Identity) error {
	if k.Status == Used || k.Status == Rejected || k.Status == Expired {
		return k.closedError()
	} else if by.Is(access.Admin) {
		return nil
	}
	return k.checkGroups(by)
}

// answerToWithdraw returns the revision of a person's rejection, or of their approval if they can still take it back.
func (k *Case) answerToWithdraw(by *access.Identity) (uint64, error) {
	if i := slices.IndexFunc(k.Votes, func(e *record.Entry) bool { return by.IsVoter(e.Entry) && k.isRejectionInForce(e) }); i >= 0 {
		return k.Votes[i].GetRevision(), nil
	}
	switch i := slices.IndexFunc(k.approvals, func(e *record.Entry) bool { return by.IsVoter(e.Entry) }); {
	case k.Status == Used:
		return 0, fmt.Errorf("%w; if the action has not run yet, have an admin stop its task or its agent", k.closedError())
	case k.Status != Open && k.Status != Approved:
		return 0, k.closedError()
	case i < 0:
		return 0, fmt.Errorf("%w: %s has no approval of case %s to withdraw; to end the case, reject it", ErrState, by.GetName(), k.ID())
	default:
		return k.approvals[i].GetRevision(), nil
	}
}

func (k *Case) closedError() error {
	return fmt.Errorf("%w: case %s %s", ErrState, k.ID(), k.Status.phrase())
}

func (k *Case) checkGroups(by *access.Identity) error {
	var groups []string
	for _, n := range k.Needs {
		if n.Group == "" || slices.Contains(by.GetGroups(), n.Group) {
			return nil
		}
		groups = append(groups, n.Group)
	}
	return fmt.Errorf("%w: case %s is for %s, and %s is in no such group", access.ErrForbidden, k.ID(), strings.Join(groups, " and "), by.GetName())
}
