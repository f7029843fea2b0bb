package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const defaultApprovalTTL = 24 * time.Hour

// An Answer is a reviewer's answer to a case. One that neither approves nor withdraws is a rejection.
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
func (w *Writer) Answer(ctx context.Context, by *access.Identity, e *record.Entry, a Answer) (*Case, error) {
	usedKey := record.MilestoneKey(e.GetRevision(), record.ApprovalUsed)
	reviewer, err := w.reviewer(ctx, by, a.Approves)
	if err != nil {
		return nil, err
	}
	_, err = w.commitAndEndBatch(ctx, by, []string{usedKey}, func(b *ledger.Batch) (*record.Entry, error) {
		c, err := w.caseInBatch(ctx, b, e)
		if err != nil || c.hasSameAnswer(by, a) {
			return nil, err
		}
		vote := &storedv1.Vote{
			Decision: e.GetRevision(), Approves: a.Approves, Note: a.Note, Expires: int64(b.Now().Add(cmp.Or(a.TTL, defaultApprovalTTL))),
			Groups: by.GetGroups(), Grants: by.Grants, Principal: by.GetPrincipal(), Aliases: by.Aliases(),
		}
		vote.Expires = int64(w.endOf(vote, b.Now()))
		vote.Withdraws, err = reviewer.check(ctx, b.View(), b.Now(), c, a)
		if err != nil {
			return nil, err
		}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Vote{Vote: vote}})
	})
	if err != nil {
		return nil, err
	}
	return w.Case(ctx, e, w.Ledger.Now())
}

// hasSameAnswer reports whether the same person's same answer already counts, under whichever of their tokens.
func (c *Case) hasSameAnswer(by *access.Identity, a Answer) bool {
	has := func(votes []*record.Entry, is func(*record.Entry) bool) bool {
		return slices.ContainsFunc(votes, func(e *record.Entry) bool { return by.IsVoter(e.Entry) && is(e) })
	}
	inForce := func(e *record.Entry) bool { return e.GetVote().GetApproves() && c.Withdrawal(e) == nil }
	switch {
	case a.Withdraws:
		isWithdrawal := func(e *record.Entry) bool { return e.GetVote().GetWithdraws() > 0 }
		return !has(c.approvals, inForce) && !has(c.Votes, c.isRejectionInForce) && c.Status != Used && has(c.Votes, isWithdrawal)
	case !a.Approves:
		return has(c.Votes, c.isRejectionInForce)
	case c.Status == Used:
		return has(c.Votes, inForce)
	}
	return c.Status != Rejected && has(c.approvals, inForce)
}

// A reviewer is someone who answers cases, with what the live sources say of them.
type reviewer struct {
	*access.Identity
	reads *sources.Reads
}

// reviewer reads what an approval needs to know of a person, if they are to approve.
func (w *Writer) reviewer(ctx context.Context, by *access.Identity, approves bool) (reviewer, error) {
	reads, err := w.Sources.Read(ctx, func(reader *graph.Reader) {
		if approves && by.GetPrincipal() != "" && reader.Schema().Staff != nil { // see [access.Identity.CheckStaff]
			reader.Node(value.Ref(by.GetPrincipal())).Exists()
		}
	})
	return reviewer{by, reads}, err
}

// check says why the reviewer cannot give an answer. For a withdrawal it returns the revision of the answer that is taken back.
func (r reviewer) check(ctx context.Context, view graph.View, now value.Instant, c *Case, a Answer) (withdraws uint64, _ error) {
	switch {
	case a.Withdraws:
		return c.answerToWithdraw(r.Identity)
	case a.Approves:
		reader := r.reads.On(view).Reader(ctx, now)
		defer reader.Release()
		return 0, c.mayApprove(r.Identity, principalOf(view.At(c.GetRevision()).Definitions().Schema, c.GetDecision().GetRequest()), reader)
	}
	return 0, c.mayReject(r.Identity)
}

// Rights says why a reviewer cannot give each answer to a case. An error is nil where they can.
type Rights struct{ Approve, Reject, Withdraw error }

// Rights returns, for each case, what [Writer.Answer] would now say to a reviewer's answers. One that they have given already is refused here.
func (w *Writer) Rights(ctx context.Context, by *access.Identity, cases []*Case) []Rights {
	reviewer, readErr := w.reviewer(ctx, by, slices.ContainsFunc(cases, func(c *Case) bool { return c.Status == Open }))
	view, now := w.Graph.Head(), w.Ledger.Now()
	whyNot := func(c *Case, a Answer) error {
		if c.hasSameAnswer(by, a) {
			return fmt.Errorf("%w: you have given that answer already", ErrState)
		} else if a.Approves && readErr != nil {
			return readErr
		}
		_, err := reviewer.check(ctx, view, now, c, a)
		return err
	}
	rights := make([]Rights, len(cases))
	for i, c := range cases {
		rights[i] = Rights{whyNot(c, Answer{Approves: true}), whyNot(c, Answer{}), whyNot(c, Answer{Withdraws: true})}
	}
	return rights
}

func (c *Case) mayApprove(by *access.Identity, principal value.Ref, reader *graph.Reader) error {
	whyUnidentified := by.PrincipalErr
	if whyUnidentified == nil && !by.IsTestReviewer {
		whyUnidentified = by.CheckStaff(principal, reader)
	}
	switch {
	case reader.Err() != nil:
		return reader.Err()
	case c.Status == NeedsFacts:
		return fmt.Errorf("%w: nobody can approve case %s, since a floor, an obligation, a denial or the action's effect is in doubt; supply the facts or the outcomes that it lacks", ErrState, c.ID())
	case c.Status != Open:
		return c.closedError()
	case len(c.Needs) == 0:
		return c.checkGroups(by)
	case by.IsRequester(c.GetDecision().GetCaller().GetAgent(), principal):
		return fmt.Errorf("%w: nobody approves their own request; ask another reviewer", access.ErrForbidden)
	case whyUnidentified != nil:
		return fmt.Errorf("%w: only a known person can approve, and %w", access.ErrForbidden, whyUnidentified)
	}
	return c.checkGroups(by)
}

func (c *Case) mayReject(by *access.Identity) error {
	if c.Status == Used || c.Status == Rejected || c.Status == Expired || c.Status == Ran {
		return c.closedError()
	} else if by.Is(access.Admin) {
		return nil
	}
	return c.checkGroups(by)
}

// answerToWithdraw returns the revision of a person's rejection, or of their approval if they can still take it back.
func (c *Case) answerToWithdraw(by *access.Identity) (uint64, error) {
	if i := slices.IndexFunc(c.Votes, func(e *record.Entry) bool { return by.IsVoter(e.Entry) && c.isRejectionInForce(e) }); i >= 0 {
		return c.Votes[i].GetRevision(), nil
	}
	switch i := slices.IndexFunc(c.approvals, func(e *record.Entry) bool { return by.IsVoter(e.Entry) }); {
	case c.Status == Used:
		return 0, fmt.Errorf("%w; if the action has not run yet, have an admin stop its task or its agent", c.closedError())
	case c.Status != Open && c.Status != Approved:
		return 0, c.closedError()
	case i < 0:
		return 0, fmt.Errorf("%w: %s has no approval of case %s to withdraw; to end the case, reject it", ErrState, by.GetName(), c.ID())
	default:
		return c.approvals[i].GetRevision(), nil
	}
}

func (c *Case) closedError() error {
	return fmt.Errorf("%w: case %s %s", ErrState, c.ID(), c.Status.phrase())
}

func (c *Case) checkGroups(by *access.Identity) error {
	if len(c.Needs) == 0 {
		return fmt.Errorf("%w: case %s is for its principal to confirm, and no reviewer can answer in their place", access.ErrForbidden, c.ID())
	}
	var groups []string
	for _, n := range c.Needs {
		if n.Group == "" || slices.Contains(by.GetGroups(), n.Group) {
			return nil
		}
		groups = append(groups, n.Group)
	}
	return fmt.Errorf("%w: case %s is for %s, and %s is in no such group", access.ErrForbidden, c.ID(), strings.Join(groups, " and "), by.GetName())
}
