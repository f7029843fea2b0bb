package commit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// OpenFor is how long a case takes answers, and the most that an approval lasts.
const OpenFor = 7 * 24 * time.Hour

// A Status is where a case stands. The numbers are those of precept.v1.ReviewStatus.
type Status uint8

// The statuses.
const (
	Open Status = iota + 1
	Approved
	Rejected
	Expired
	Used
	NeedsFacts
)

// A Case is a REVIEW with what has come of it.
type Case struct {
	*record.Entry
	Status  Status
	Needs   []RequiredApprovals
	Votes   []*record.Entry
	Expires value.Instant
	UsedBy  *record.Entry

	approvals []*record.Entry // the votes that still count
}

// Withdrawal returns the vote that took an answer back, or nil.
func (k *Case) Withdrawal(answer *record.Entry) *record.Entry {
	if i := slices.IndexFunc(k.Votes, func(e *record.Entry) bool { return e.GetVote().GetWithdraws() == answer.GetRevision() }); i >= 0 {
		return k.Votes[i]
	}
	return nil
}

// isRejectionInForce reports whether a vote is a rejection that has not been withdrawn.
func (k *Case) isRejectionInForce(vote *record.Entry) bool {
	return isRejection(vote) && k.Withdrawal(vote) == nil
}

// IsCase reports whether a decision opened a case.
func IsCase(d *storedv1.Decision) bool {
	return d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && record.IsAttempt(d)
}

// Case returns the case that a decision opened, as the store has it now.
func (c *Writer) Case(ctx context.Context, e *record.Entry, now value.Instant) (*Case, error) {
	k := &Case{Entry: e, Needs: c.requiredApprovals(e)}
	for later, err := range record.FollowUps(ctx, c.Store, e.GetRevision()) {
		switch {
		case err != nil:
			return nil, err
		case later.GetVote() != nil:
			k.Votes = append(k.Votes, later)
		default:
			k.UsedBy = later
		}
	}
	c.setStatus(k, now)
	return k, nil
}

// requiredApprovals lists whom the rules that asked for review name, each group with the highest quorum.
func (c *Writer) requiredApprovals(e *record.Entry) (needs []RequiredApprovals) {
	policies := c.Catalog.Of(c.Graph.Head().At(e.GetRevision() - 1))
	for _, r := range e.GetDecision().GetReasons() {
		for _, rule := range policies.Asking(r) {
			i := slices.IndexFunc(needs, func(n RequiredApprovals) bool { return n.Group == rule.GetApprovers() })
			if i < 0 {
				i, needs = len(needs), append(needs, RequiredApprovals{Group: rule.GetApprovers(), Quorum: 1})
			}
			needs[i].Quorum = max(needs[i].Quorum, rule.GetQuorum())
		}
	}
	if len(needs) == 0 {
		return []RequiredApprovals{{Quorum: 1}}
	}
	slices.SortFunc(needs, func(a, b RequiredApprovals) int { return cmp.Compare(a.Group, b.Group) })
	return needs
}

// setStatus works out a case's status. An approval counts until it runs out or is withdrawn, or its reviewer's grant ends.
func (c *Writer) setStatus(k *Case, now value.Instant) {
	closes, lasts := value.Instant(k.GetTime()).Add(OpenFor), value.Forever
	k.approvals = c.approvalsAt(k, math.MaxUint64, now, now)
	for _, e := range k.approvals {
		lasts = min(lasts, value.Instant(e.GetVote().GetExpires()))
	}
	switch met := meetsQuorums(k.Needs, k.approvals); {
	case k.UsedBy != nil:
		k.Status = Used
	case slices.ContainsFunc(k.Votes, k.isRejectionInForce):
		k.Status = Rejected
	case slices.ContainsFunc(k.Votes, isRejection): // withdrawing a rejection brings back no approval
		k.Status = Expired
	case !decide.Approvable(k.GetDecision()):
		k.Status = NeedsFacts
	case met:
		k.Status, k.Expires = Approved, lasts
	case now >= closes || c.wasEverApproved(k, now):
		k.Status = Expired
	default:
		k.Status, k.Expires = Open, closes
	}
}

// approvalsAt returns the approvals that had been given by a revision, and had not run out at a time.
// Those that were withdrawn, or whose reviewers' grants have ended by now, are left out. So are those
// from a backup, which may have been used since it was made.
func (c *Writer) approvalsAt(k *Case, revision uint64, at, now value.Instant) []*record.Entry {
	return slices.DeleteFunc(slices.Clone(k.Votes), func(e *record.Entry) bool {
		v := e.GetVote()
		return !v.GetApproves() || e.GetRevision() > revision || value.Instant(v.GetExpires()) <= at || k.Withdrawal(e) != nil ||
			!c.Access.AllInForce(v.GetGrants(), now) || k.UsedBy == nil && c.Access.BeforeRestore(e.GetRevision())
	})
}

// wasEverApproved reports whether the case had all its approvals at some time, from reviewers who still stand by them.
func (c *Writer) wasEverApproved(k *Case, now value.Instant) bool {
	return slices.ContainsFunc(k.Votes, func(then *record.Entry) bool {
		return meetsQuorums(slices.Clone(k.Needs), c.approvalsAt(k, then.GetRevision(), value.Instant(then.GetTime()), now))
	})
}
