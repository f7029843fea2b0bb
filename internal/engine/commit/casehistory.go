package commit

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// CaseAfter returns the case that a vote answers, as that vote left it.
func (w *Writer) CaseAfter(ctx context.Context, vote *record.Entry) (*Case, error) {
	e, err := w.entrySummary(ctx, vote.GetVote().GetDecision())
	if err != nil {
		return nil, err
	}
	then := value.Instant(vote.GetTime())
	now, err := w.Case(ctx, e, then)
	if err != nil {
		return nil, err
	}
	isLater := func(other *record.Entry) bool { return other.GetRevision() > vote.GetRevision() }
	c := &Case{Entry: e, Needs: now.Needs, Votes: slices.DeleteFunc(now.Votes, isLater), Replies: slices.DeleteFunc(now.Replies, isLater)}
	w.setStatus(c, then)
	return c, nil
}

// CaseAt returns the case that the decision at a revision opened, as it stands.
func (w *Writer) CaseAt(ctx context.Context, revision uint64) (*Case, error) {
	e, err := w.entrySummary(ctx, revision)
	if err != nil {
		return nil, err
	}
	return w.Case(ctx, e, w.Ledger.Now())
}
