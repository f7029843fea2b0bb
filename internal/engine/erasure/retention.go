package erasure

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An expiry is an erasure of a range of the log that has outlived the retention period. Each range starts after the last one.

const (
	day = 24 * time.Hour
	// betweenExpiries spares the tenant, since each one empties the caches and may rewrite the store's files.
	betweenExpiries = day
	// betweenSearches is how long a search that found nothing to erase holds.
	betweenSearches = time.Hour
)

// Retention holds a tenant's retention period, and when to look for what has outlived it. The zero value is that of an empty log.
type Retention struct {
	setting      atomic.Pointer[record.Entry]
	latestExpiry atomic.Uint64 // the revision that began the last one since this process started

	mu          sync.Mutex    // lets one [Eraser.EraseExpired] run at a time, and guards the rest
	nextSearch  value.Instant // before which nothing is due,
	searchedFor *record.Entry // under this setting
	cleanTo     uint64        // the revision up to which a search found nothing to erase
}

// Follow applies an entry of the log.
func (r *Retention) Follow(e *record.Entry) {
	if e.GetRetention() != nil {
		r.setting.Store(e)
	} else if beginsExpiry(e) {
		r.latestExpiry.Store(e.GetRevision())
	}
}

// Period returns the period, and the revision that set it or zero.
func (r *Retention) Period() (Period, uint64) {
	setting := r.setting.Load()
	if setting == nil {
		return Forever, 0
	}
	return Period(setting.GetRetention().GetDays()), setting.GetRevision()
}

func beginsExpiry(e *record.Entry) bool {
	return e.GetErasure().GetLastExpired() > 0 && e.GetErasure().GetCompletes() == 0
}

var errOvertaken = errors.New("the log has changed what is due")

// EraseExpired erases the values that have outlived the retention period, at most once a day across all replicas.
// Until something may be due, it does not touch the store.
func (er *Eraser) EraseExpired(ctx context.Context) error {
	r := er.Retention
	r.mu.Lock()
	defer r.mu.Unlock()
	setting, now := r.setting.Load(), er.Ledger.Now()
	if setting == nil || setting.GetRetention().GetDays() == 0 || setting == r.searchedFor && now < r.nextSearch {
		return nil
	} else if er.Access.RestoreStop() != nil { // the log may lack a later, longer period
		return nil
	}
	next, err := er.expire(ctx, setting, now)
	if errors.Is(err, errOvertaken) {
		return nil
	} else if err == nil {
		r.nextSearch, r.searchedFor = next, setting
	}
	return err
}

// expire erases what is due under a setting, and returns when to look again.
func (er *Eraser) expire(ctx context.Context, setting *record.Entry, now value.Instant) (next value.Instant, _ error) {
	r := er.Retention
	previous, err := er.lastErasure(ctx, beginsExpiry)
	if err != nil {
		return 0, err
	}
	if due := value.Instant(previous.GetTime()).Add(betweenExpiries); previous.GetRevision() > setting.GetRevision() && now < due {
		return due, nil
	}
	first := max(previous.GetErasure().GetLastExpired(), r.cleanTo) + 1
	last, err := er.lastOlderThan(ctx, Period(setting.GetRetention().GetDays()), first)
	if err != nil {
		return 0, err
	}
	for _, err := range er.expiringIn(ctx, first, last) { // one is enough
		if err != nil {
			return 0, err
		}
		began, err := er.begin(ctx, access.Host, &storedv1.Erasure{FirstExpired: first, LastExpired: last}, func(*ledger.Batch) error {
			if r.setting.Load() != setting || r.latestExpiry.Load() > previous.GetRevision() || er.Access.RestoreStop() != nil {
				return errOvertaken
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
		return now.Add(betweenExpiries), er.finish(ctx, began, func() error { return er.completeExpiry(ctx, began) })
	}
	r.cleanTo = last
	return now.Add(betweenSearches), nil
}

// completeExpiry deletes the values in an expiry's range. Nothing is ever added there, so it needs no lock until its second entry.
func (er *Eraser) completeExpiry(ctx context.Context, began *record.Entry) error {
	what := began.GetErasure()
	for first := what.GetFirstExpired(); first <= what.GetLastExpired(); first += keysPerPurge {
		var keys []string
		for e, err := range er.expiringIn(ctx, first, min(first+keysPerPurge-1, what.GetLastExpired())) {
			if err != nil {
				return err
			}
			keys = append(keys, personalKeyOf(e))
		}
		if len(keys) == 0 {
			continue
		} else if err := er.Store.Purge(ctx, keys); err != nil {
			return err
		}
	}
	return er.end(ctx, began, func(*ledger.Batch) error { return nil })
}

// expiringIn yields the decisions and the votes, from one revision to another, that still have sealed values beside them.
func (er *Eraser) expiringIn(ctx context.Context, first, last uint64) iter.Seq2[*record.Entry, error] {
	const entriesPerScan = 10_000 // a long scan would hold up a scrub of the store's files
	return func(yield func(*record.Entry, error) bool) {
		for from := first; from <= last; from += entriesPerScan {
			for owner, err := range record.JoinPersonal(er.Store.Scan(ctx, record.EntryRange(from, min(from+entriesPerScan-1, last)))) {
				var e *record.Entry
				if err == nil && owner.Personal != nil {
					e, _, err = record.DecodeEntry(owner.Record)
				}
				if err != nil {
					yield(nil, err)
					return
				} else if e != nil && record.Expires(e.Entry) && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// lastOlderThan returns the last revision that has outlived a period, or first-1 if none from first on has.
// Time never decreases along the log, so it is a binary search.
func (er *Eraser) lastOlderThan(ctx context.Context, period Period, first uint64) (uint64, error) {
	cutoff := er.Ledger.Now().Add(-time.Duration(period) * day)
	old, young := first-1, er.Graph.Head().Revision()+1
	for old+1 < young {
		middle := old + (young-old)/2
		switch e, err := record.GetSummary(ctx, er.Store, middle); {
		case err != nil:
			return 0, err
		case e == nil:
			return 0, fmt.Errorf("the log lacks the entry at revision %d; run precept verify", middle)
		case value.Instant(e.GetTime()) <= cutoff:
			old = middle
		default:
			young = middle
		}
	}
	return old, nil
}

// lastErasure catches up with the log, and returns its last erasure entry of some kind. With none, that entry is empty.
func (er *Eraser) lastErasure(ctx context.Context, is func(*record.Entry) bool) (*record.Entry, error) {
	if err := er.Ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	for e, err := range record.LinkedEntries(ctx, er.Store, record.LinkErases, record.TenantTarget, store.Range{Reverse: true}) {
		if err != nil || is(e) {
			return e, err
		}
	}
	return &record.Entry{}, nil
}

// ErasedThrough returns the last revision of the latest expiry that is complete, or zero.
func (er *Eraser) ErasedThrough(ctx context.Context) (uint64, error) {
	e, err := er.lastErasure(ctx, func(e *record.Entry) bool { return e.GetErasure().GetLastExpired() > 0 && !beginsExpiry(e) })
	if err != nil {
		return 0, err
	}
	return e.GetErasure().GetLastExpired(), nil
}

// CountExpired counts the decisions and the votes that would lose values now under a period.
func (er *Eraser) CountExpired(ctx context.Context, period Period) (decisions, votes uint64, _ error) {
	erased, err := er.ErasedThrough(ctx)
	if err != nil || period == Forever {
		return 0, 0, err
	}
	last, err := er.lastOlderThan(ctx, period, erased+1)
	if err != nil {
		return 0, 0, err
	}
	for e, err := range er.expiringIn(ctx, erased+1, last) {
		if err != nil {
			return 0, 0, err
		} else if e.GetVote() != nil {
			votes++
		} else {
			decisions++
		}
	}
	return decisions, votes, nil
}
