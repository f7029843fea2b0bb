package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxClockAhead is how far past the present an outcome's time may be.
const maxClockAhead = 5 * time.Minute

const (
	succeeded         = storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	failed            = storedv1.OutcomeStatus_OUTCOME_STATUS_FAILED
	undone            = storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
	lapsed            = storedv1.OutcomeStatus_OUTCOME_STATUS_LAPSED
	redemptionRefused = storedv1.OutcomeStatus_OUTCOME_STATUS_REFUSED
)

func outcomeStatuses() []storedv1.OutcomeStatus {
	return []storedv1.OutcomeStatus{undone, succeeded, failed, lapsed, redemptionRefused}
}

func describeStatus(status storedv1.OutcomeStatus) string {
	return map[storedv1.OutcomeStatus]string{
		succeeded: "the action was done", failed: "the action failed", undone: "the action was undone",
		lapsed: "it was not redeemed in time", redemptionRefused: "its redemption was refused",
	}[status]
}

func outcomeKeys(allow *record.Entry) (keys []string) {
	for _, status := range outcomeStatuses() {
		keys = append(keys, record.OutcomeKey(allow.GetRevision(), status))
	}
	return keys
}

// outcomeStatus returns an ALLOW's latest outcome, or zero.
func (w *Writer) outcomeStatus(ctx context.Context, allow *record.Entry) (status storedv1.OutcomeStatus, _ error) {
	for e, err := range record.FollowUps(ctx, w.Store, allow.GetRevision()) {
		if err != nil {
			return status, err
		} else if e.GetSettlement() != nil {
			status = e.GetSettlement().GetStatus()
		}
	}
	return status, nil
}

// A preparedSettlement is an outcome's entry, encoded, with the key of its pointer.
type preparedSettlement struct {
	entry *record.PreparedEntry
	key   string
}

func prepareSettlement(actor string, allow *record.Entry, s *storedv1.Settlement) (preparedSettlement, error) {
	record.SetAllow(s, allow)
	prepared, err := record.Prepare(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Settlement{Settlement: s}})
	return preparedSettlement{prepared, record.OutcomeKey(allow.GetRevision(), s.GetStatus())}, err
}

func (s preparedSettlement) addTo(b *ledger.Batch) *record.Entry {
	e := b.Add(s.entry)
	b.SetPointer(s.key, e)
	return e
}

// Report records the outcome of an ALLOW, which its redemption may stand for. at is nil for the present.
// A success counts even after the ALLOW was released, since the action has happened.
func (w *Writer) Report(
	ctx context.Context, by *access.Identity, allow *record.Entry, s *storedv1.Settlement, at *value.Instant,
) (_ *record.Entry, err error) {
	if d := allow.GetDecision(); d.GetRedemption() != nil && d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW {
		if allow, err = w.entrySummary(ctx, d.GetRedemption().GetRevision()); err != nil {
			return nil, err
		}
	}
	now := w.Ledger.Now()
	switch {
	case !record.IsCountedAllow(allow.GetDecision()):
		return nil, fmt.Errorf("%w: decision %s allowed nothing, so it has no outcome; give the id of an ALLOW", ErrState, allow.ID())
	case at != nil && *at > now.Add(maxClockAhead) && !w.AnyTime:
		return nil, input.Errorf("at: %s is more than five minutes ahead; report an outcome once it has happened", at)
	case at != nil:
		now = *at
	}
	s.At = max(int64(now), allow.GetDecision().GetNow()) // the reporter's clock may be behind
	s.TimeAsStated = w.AnyTime
	settlement, err := prepareSettlement(by.GetName(), allow, s)
	if err != nil {
		return nil, err
	}
	var earlier uint64
	e, err := w.commit(ctx, by, ledger.Write{PointerKeys: outcomeKeys(allow)}, func(b *ledger.Batch) (*record.Entry, error) {
		isReported := func(status storedv1.OutcomeStatus) bool {
			return b.Pointer(record.OutcomeKey(allow.GetRevision(), status)) > 0
		}
		switch earlier = b.Pointer(settlement.key); {
		case earlier > 0:
			return nil, nil
		case isReported(undone):
			return nil, undoneIsFinal(allow)
		case s.GetStatus() == failed && isReported(succeeded):
			return nil, fmt.Errorf("%w: decision %s is known to have succeeded; if it was reversed, report it as undone", ErrState, allow.ID())
		}
		return settlement.addTo(b), nil
	})
	if err != nil || earlier == 0 {
		return e, err
	}
	return w.reportAgain(ctx, by, allow, earlier, s)
}

// reportAgain answers a report whose status was already reported, at a revision. It returns that first report, unless this one
// adds the record that the first lacks. Then it need not repeat the digest and the cost.
func (w *Writer) reportAgain(ctx context.Context, by *access.Identity, allow *record.Entry, revision uint64, s *storedv1.Settlement) (*record.Entry, error) {
	e, err := w.entrySummary(ctx, revision)
	if err != nil {
		return nil, err
	}
	first := e.GetSettlement()
	digest, cost := s.GetDigest(), s.GetCost()
	if s.GetRecord() != "" {
		digest, cost = cmp.Or(digest, first.GetDigest()), cmp.Or(cost, first.GetCost())
	}
	switch {
	case digest != first.GetDigest() || cost != first.GetCost() || s.GetEnding() != "" && s.GetEnding() != first.GetEnding():
		return nil, changedReport(revision)
	case s.GetRecord() == first.GetRecord():
		return e, nil
	case first.GetRecord() != "":
		return nil, changedReport(revision)
	}
	return w.addRecord(ctx, by, allow, &storedv1.Settlement{
		Status: succeeded, Record: s.GetRecord(), At: first.GetAt(), TimeAsStated: first.GetTimeAsStated(),
	})
}

// addRecord logs a second success that has only a record, or returns the one that did so before.
// It ends its batch, so that the next addition finds it in the store.
func (w *Writer) addRecord(ctx context.Context, by *access.Identity, allow *record.Entry, s *storedv1.Settlement) (*record.Entry, error) {
	addition, err := prepareSettlement(by.GetName(), allow, s)
	if err != nil {
		return nil, err
	}
	undoneKey := record.OutcomeKey(allow.GetRevision(), undone)
	var earlier *record.Entry
	e, err := w.commitAndEndBatch(ctx, by, []string{undoneKey}, func(b *ledger.Batch) (_ *record.Entry, err error) {
		if earlier, err = w.reportWithRecord(ctx, allow); err != nil || earlier != nil {
			return nil, err
		}
		if b.Pointer(undoneKey) > 0 {
			return nil, undoneIsFinal(allow)
		}
		return b.Add(addition.entry), nil // the status's pointer stays with the first report
	})
	if err != nil || earlier == nil {
		return e, err
	}
	if earlier.GetSettlement().GetRecord() != s.GetRecord() {
		return nil, changedReport(earlier.GetRevision())
	}
	return earlier, nil
}

// reportWithRecord returns the settlement that gave an ALLOW its record, or nil.
func (w *Writer) reportWithRecord(ctx context.Context, allow *record.Entry) (*record.Entry, error) {
	for e, err := range record.FollowUps(ctx, w.Store, allow.GetRevision()) {
		if err != nil || e.GetSettlement().GetRecord() != "" {
			return e, err
		}
	}
	return nil, nil
}

func undoneIsFinal(allow *record.Entry) error {
	return fmt.Errorf("%w: decision %s was undone, which is final", ErrState, allow.ID())
}

func changedReport(revision uint64) error {
	return fmt.Errorf("%w: that outcome was reported at revision %d with another ending, digest, cost or record, and a report never changes; "+
		"only a missing record can be added", ErrConflict, revision)
}

// LapsePermits releases each ALLOW whose permit had to be redeemed, and has run out
// unspent. Any replica may call it at any time, from one goroutine.
func (w *Writer) LapsePermits(ctx context.Context) error {
	const page = 256
	now := w.Ledger.Now()
	for {
		expired := store.Range{From: max(w.lapseCursor, record.DuePrefix), To: record.DueKey(int64(now)+1, 0), Limit: page}
		due, err := logread.Collect(w.Store.Scan(ctx, expired))
		if err != nil {
			return err
		}
		if err := w.lapse(ctx, due); err != nil {
			return err
		} else if len(due) < page {
			// Starting here next time skips the deleted keys. A permit that is being written now runs out later than this.
			w.lapseCursor = record.DueKey(int64(now.Add(-time.Minute)), 0)
			return nil
		}
	}
}

func (w *Writer) lapse(ctx context.Context, due []store.Record) error {
	if len(due) == 0 {
		return nil
	}
	var writes []ledger.Write
	var keys []string
	for _, rec := range due {
		var p storedv1.Pointer
		if err := record.Decode(rec, &p); err != nil {
			return err
		}
		keys = append(keys, rec.Key)
		if w.Access.BeforeRestore(p.GetRevision()) { // it may have been spent after the backup, so it goes on counting
			continue
		}
		allow, err := w.entrySummary(ctx, p.GetRevision())
		if err != nil {
			return err
		}
		expires := allow.GetDecision().GetPermit().GetExpires()
		settlement, err := prepareSettlement(access.Host, allow, &storedv1.Settlement{Status: lapsed, At: expires})
		if err != nil {
			return err
		}
		milestones := append(outcomeKeys(allow), record.MilestoneKey(allow.GetRevision(), record.PermitRedeemed))
		writes = append(writes, ledger.Write{PointerKeys: milestones, Build: func(b *ledger.Batch) error {
			if !slices.ContainsFunc(milestones, func(key string) bool { return b.Pointer(key) > 0 }) {
				settlement.addTo(b)
			}
			return nil
		}})
	}
	if err := errors.Join(w.Ledger.Commit(ctx, writes...)...); err != nil {
		return err
	}
	return w.Store.Purge(ctx, keys)
}
