package commit

import (
	"context"
	"fmt"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxClockAhead is how far past the present an outcome's time may be.
const maxClockAhead = 5 * time.Minute

const (
	succeeded = storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	failed    = storedv1.OutcomeStatus_OUTCOME_STATUS_FAILED
	undone    = storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
)

func outcomeStatuses() []storedv1.OutcomeStatus {
	return []storedv1.OutcomeStatus{undone, succeeded, failed, storedv1.OutcomeStatus_OUTCOME_STATUS_LAPSED, storedv1.OutcomeStatus_OUTCOME_STATUS_REFUSED}
}

func describeStatus(f storedv1.OutcomeStatus) string {
	return map[storedv1.OutcomeStatus]string{
		succeeded: "the action was done", failed: "the action failed", undone: "the action was undone",
		storedv1.OutcomeStatus_OUTCOME_STATUS_LAPSED: "it was not redeemed in time", storedv1.OutcomeStatus_OUTCOME_STATUS_REFUSED: "its redemption was refused",
	}[f]
}

func fateKey(allow *record.Entry, f storedv1.OutcomeStatus) string {
	return record.OutcomeKey(allow.GetRevision(), f)
}

func outcomeKeys(allow *record.Entry) (keys []string) {
	for _, f := range outcomeStatuses() {
		keys = append(keys, fateKey(allow, f))
	}
	return keys
}

// outcomeStatus returns what last became of an ALLOW.
func (c *Writer) outcomeStatus(ctx context.Context, allow *record.Entry) (fate storedv1.OutcomeStatus, _ error) {
	for e, err := range record.FollowUps(ctx, c.Store, allow.GetRevision()) {
		if err != nil {
			return fate, err
		} else if e.GetSettlement() != nil {
			fate = e.GetSettlement().GetStatus()
		}
	}
	return fate, nil
}

// A preparedSettlement is one that is ready for the log.
type preparedSettlement struct {
	entry *record.PreparedEntry
	key   string
}

func prepareSettlement(actor string, allow *record.Entry, s *storedv1.Settlement) (preparedSettlement, error) {
	s.Decision, s.Action, s.About = allow.GetRevision(), allow.GetDecision().GetRequest().GetAction(), allow.GetDecision().GetAbout()
	draft, err := record.Prepare(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Settlement{Settlement: s}})
	return preparedSettlement{draft, fateKey(allow, s.GetStatus())}, err
}

func (s preparedSettlement) addTo(b *ledger.Batch) *record.Entry {
	e := b.Add(s.entry)
	b.SetPointer(s.key, e)
	return e
}

// Report records what became of an ALLOW, which may be named by its redemption. at may be nil.
// A success counts even after the ALLOW was released, since what was done is done.
func (c *Writer) Report(ctx context.Context, by *access.Identity, allow *record.Entry, s *storedv1.Settlement, at *value.Instant) (_ *record.Entry, err error) {
	if d := allow.GetDecision(); d.GetRedemption() != nil && d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW {
		if allow, err = c.entrySummary(ctx, d.GetRedemption().GetRevision()); err != nil {
			return nil, err
		}
	}
	now := c.Ledger.Now()
	switch {
	case !record.IsCountedAllow(allow.GetDecision()):
		return nil, fmt.Errorf("%w: decision %s allowed nothing, so it has no outcome; give the id of an ALLOW", ErrState, allow.ID())
	case at != nil && *at > now.Add(maxClockAhead) && !c.AnyTime:
		return nil, input.Errorf("at: %s is more than five minutes ahead; report an outcome once it has happened", at)
	case at != nil:
		now = *at
	}
	s.At = max(int64(now), allow.GetDecision().GetNow()) // the reporter's clock may be behind
	ready, err := prepareSettlement(by.GetName(), allow, s)
	if err != nil {
		return nil, err
	}
	var first uint64
	e, err := c.commit(ctx, by, ledger.Write{PointerKeys: outcomeKeys(allow)}, func(b *ledger.Batch) (*record.Entry, error) {
		switch first = b.Pointer(ready.key); {
		case first > 0:
			return nil, nil
		case b.Pointer(fateKey(allow, undone)) > 0:
			return nil, fmt.Errorf("%w: decision %s was undone, which is final", ErrState, allow.ID())
		case s.GetStatus() == failed && b.Pointer(fateKey(allow, succeeded)) > 0:
			return nil, fmt.Errorf("%w: decision %s is known to have succeeded; if it was reversed, report it as undone", ErrState, allow.ID())
		}
		return ready.addTo(b), nil
	})
	if err != nil || first == 0 {
		return e, err
	}
	return c.sameEarlierReport(ctx, first, s)
}

// sameEarlierReport returns an earlier report of the same fate, if it said the same.
func (c *Writer) sameEarlierReport(ctx context.Context, revision uint64, s *storedv1.Settlement) (*record.Entry, error) {
	e, err := c.entrySummary(ctx, revision)
	if err != nil {
		return nil, err
	}
	if was := e.GetSettlement(); was.GetDigest() != s.GetDigest() || was.GetCost() != s.GetCost() || was.GetRecord() != s.GetRecord() {
		return nil, fmt.Errorf("%w: that outcome was reported at revision %d with another digest, cost or record, and a report never changes", ErrConflict, revision)
	}
	return e, nil
}
