package commit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// declineTTL is how long after a principal's no the same request is denied. After that they may be asked again.
const declineTTL = 10 * time.Minute

// isReply reports whether an entry is a principal's yes or no, as a confirmer relayed it.
func isReply(e *record.Entry) bool { return e.GetVote().GetRelayedFor() != "" }

// AsksPrincipal reports whether the case needs its principal's confirmation.
func (c *Case) AsksPrincipal() bool { return decide.AsksPrincipal(c.GetDecision().GetReasons()) }

// IsForPrincipalAlone reports whether the case never needed a reviewer, or is open and needs no more of them.
func (c *Case) IsForPrincipalAlone() bool {
	lacksReviewers := slices.ContainsFunc(c.Needs, func(n RequiredApprovals) bool { return n.Approved < n.Quorum })
	return len(c.Needs) == 0 && c.Status != NeedsFacts || c.Status == Open && !lacksReviewers
}

// Reply returns the principal's last answer, or nil. While the case is open, a yes that no longer counts is none.
func (c *Case) Reply() *record.Entry {
	if len(c.Replies) == 0 || c.Status == Open && c.lacksConfirmation() {
		return nil
	}
	return c.Replies[len(c.Replies)-1]
}

func (c *Case) lacksConfirmation() bool { return c.AsksPrincipal() && len(c.confirmations) == 0 }

func (c *Case) isDeclined() bool { return slices.ContainsFunc(c.Replies, isRejection) }

// Confirm records the yes or no of a case's principal, and returns the case after it. Repeating an answer changes nothing.
func (w *Writer) Confirm(ctx context.Context, by *access.Identity, e *record.Entry, principal string, yes bool) (*Case, error) {
	usedKey := record.MilestoneKey(e.GetRevision(), record.ApprovalUsed)
	_, err := w.commitAndEndBatch(ctx, by, []string{usedKey}, func(b *ledger.Batch) (*record.Entry, error) {
		c, err := w.caseInBatch(ctx, b, e)
		switch {
		case err != nil:
			return nil, err
		case by.IsRequester(c.GetDecision().GetCaller().GetAgent(), ""):
			return nil, fmt.Errorf("%w: nobody confirms their own request; give the agent a token of its own", access.ErrForbidden)
		case yes && c.Status != Rejected && len(c.confirmations) > 0, !yes && c.isDeclined():
			return nil, nil
		case c.Status != Open && c.Status != Approved && (yes || c.Status != NeedsFacts):
			return nil, c.closedError()
		}
		vote := &storedv1.Vote{
			Decision: e.GetRevision(), Approves: yes, RelayedFor: principal, Grants: by.Grants, Expires: int64(b.Now().Add(defaultApprovalTTL)),
		}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Vote{Vote: vote}})
	})
	if err != nil {
		return nil, err
	}
	return w.Case(ctx, e, w.Ledger.Now())
}
