package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/internal/control/access"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const defaultApproval = 24 * time.Hour

// An Answer is what a reviewer says to a case.
type Answer struct {
	Approves bool
	Note     string
	TTL      time.Duration // zero for the default
}

// caseIn returns a case as it stands at the end of a batch. A vote ends its batch, so the store has them all.
func (c *Control) caseIn(ctx context.Context, b *ledger.Batch, e *record.Entry) (*Case, error) {
	k, err := c.Case(ctx, e, b.Now())
	if err == nil && b.Pointer(record.StageKey(e.GetRevision(), record.Used)) > 0 {
		k.Status = Used
	}
	return k, err
}

// Answer records a reviewer's answer, and returns the case after it. Repeating an answer changes nothing.
func (c *Control) Answer(ctx context.Context, by *access.Identity, e *record.Entry, a Answer) (*Case, error) {
	_, err := c.write(ctx, by, []string{record.StageKey(e.GetRevision(), record.Used)}, func(b *ledger.Batch) (*record.Entry, error) {
		k, err := c.caseIn(ctx, b, e)
		if err != nil || k.repeats(by, a) {
			return nil, err
		} else if err := k.admit(by, a); err != nil {
			return nil, err
		}
		return add(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Vote{Vote: &storedv1.Vote{
			Decision: e.GetRevision(), Approves: a.Approves, Note: a.Note, Expires: int64(b.Now().Add(cmp.Or(a.TTL, defaultApproval))),
			Groups: by.GetGroups(), Grants: by.Grants, Principal: by.GetPrincipal(),
		}}})
	})
	if err != nil {
		return nil, err
	}
	return c.Case(ctx, e, c.Ledger.Now())
}

// repeats reports whether the same person's same answer already counts, under whichever of their tokens.
func (k *Case) repeats(by *access.Identity, a Answer) bool {
	votes := k.Votes
	if a.Approves && k.Status != Used {
		votes = k.approvals
	}
	return (k.Status != Rejected || !a.Approves) && slices.ContainsFunc(votes, func(e *record.Entry) bool {
		return e.GetVote().GetApproves() == a.Approves && (e.GetActor() == by.GetName() || by.GetPrincipal() != "" && e.GetVote().GetPrincipal() == by.GetPrincipal())
	})
}

func (k *Case) admit(by *access.Identity, a Answer) error {
	d := k.GetDecision()
	switch {
	case k.Status == NeedsFacts && a.Approves:
		return fmt.Errorf("%w: nobody can approve case %s, since a floor, an obligation or what it is about is in doubt; load the facts that it lacks", ErrState, k.ID())
	case k.Status == Used || k.Status == Rejected || k.Status == Expired || k.Status == Approved && a.Approves:
		return fmt.Errorf("%w: case %s %s", ErrState, k.ID(), k.Status.phrase())
	case a.Approves && (by.GetName() == d.GetCaller().GetAgent() || by.GetPrincipal() != "" && actedFor(d, by.GetPrincipal())):
		return fmt.Errorf("%w: nobody approves their own request; ask another reviewer", access.ErrForbidden)
	case a.Approves && by.Unplaced != nil:
		return fmt.Errorf("%w: only a known person can approve, and %w", access.ErrForbidden, by.Unplaced)
	case !slices.ContainsFunc(k.Needs, func(n Need) bool { return n.metBy(by.GetGroups()) }) && (a.Approves || !by.Is(access.Admin)):
		groups := make([]string, len(k.Needs))
		for i, n := range k.Needs {
			groups[i] = n.Group
		}
		return fmt.Errorf("%w: case %s is for %s, and %s is in no such group", access.ErrForbidden, k.ID(), strings.Join(groups, " and "), by.GetName())
	}
	return nil
}

// actedFor reports whether a decision's principal is a node. The request may have left out its type.
func actedFor(d *storedv1.Decision, node string) bool {
	_, id, _ := strings.Cut(node, "/")
	return d.GetRequest().GetPrincipal() == node || d.GetRequest().GetPrincipal() == id && slices.Contains(d.GetAbout(), node)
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
