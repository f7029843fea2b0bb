package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Restore fills a tenant that has no log from a backup, and returns the backup's head.
// The tenant is left stopped, with its permits void.
//
// Until the records are in and verified, the head holds a marker, and no server opens such a tenant.
// A restore that fails empties the tenant again. One that finds another restore's marker takes over, and starts again.
func Restore(ctx context.Context, s store.Store, name string, from io.Reader, now time.Time) (*preceptv1.TreeHead, error) {
	return RestorePages(ctx, s, name, now, readPages(name, from))
}

// RestorePages is [Restore] from pages, of which the last has the backup's head. Each is written before the next is asked for.
func RestorePages(ctx context.Context, s store.Store, name string, now time.Time, from pages) (*preceptv1.TreeHead, error) {
	marker := ledger.RestoreMarker + rand.Uint64N(ledger.RestoreMarker)
	err := s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		if head > 0 && head < ledger.RestoreMarker {
			return nil, 0, fmt.Errorf("the tenant already has %d entries, and a restore replaces nothing; choose a new tenant or a new store", head)
		}
		return nil, marker, nil
	})
	if err != nil {
		return nil, err
	}
	lock := restoreLock{s, marker}
	var head *preceptv1.TreeHead
	if err = lock.deleteAll(ctx); err == nil {
		head, err = lock.writePages(ctx, name, from)
	}
	if err == nil {
		return head, lock.finish(ctx, head.GetSize(), now)
	}
	// If another restore has taken over, that is the cause of the error, and the tenant is not ours to empty.
	ctx = context.WithoutCancel(ctx)
	if cleanupErr := lock.deleteAll(ctx); errors.Is(cleanupErr, errTakenOver) {
		err = cleanupErr
	} else if cleanupErr == nil {
		err = errors.Join(err, lock.write(ctx, 0, nil))
	}
	return nil, err
}

var errTakenOver = errors.New("another restore has taken the tenant over; run only one")

// batchRecords is how many records one transaction writes. A decision has many links, so a whole page would be too much.
const batchRecords = 500

// A restoreLock changes a tenant only while the head is locked and still holds its marker.
// So a restore that was taken over cannot spoil the other's work.
type restoreLock struct {
	store  store.Store
	marker uint64
}

func (l restoreLock) write(ctx context.Context, newHead uint64, recs []store.Record) error {
	return l.store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		if head != l.marker {
			return nil, 0, errTakenOver
		}
		return recs, newHead, nil
	})
}

func (l restoreLock) deleteAll(ctx context.Context) error {
	for from := ""; ; {
		var keys []string
		for rec, err := range l.store.Scan(ctx, store.Range{From: from, Limit: batchRecords}) {
			if err != nil {
				return err
			}
			keys = append(keys, rec.Key)
			from = rec.Key
		}
		err := l.store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
			if head != l.marker {
				return nil, 0, errTakenOver
			}
			return nil, head, l.store.Purge(ctx, keys)
		})
		if err != nil || len(keys) == 0 {
			return err
		}
	}
}

func (l restoreLock) writePages(ctx context.Context, name string, from pages) (head *preceptv1.TreeHead, _ error) {
	var policies []*storedv1.Policy
	for page, err := range from {
		if err != nil {
			return nil, err
		}
		var recs []store.Record
		if recs, policies, err = recordsOf(page, policies); err != nil {
			return nil, fmt.Errorf("%s is damaged; use another backup: %w", name, err)
		}
		for batch := range slices.Chunk(recs, batchRecords) {
			if err := l.write(ctx, l.marker, batch); err != nil {
				return nil, err
			}
		}
		head = page.GetHead()
	}
	result, err := audit.Verify(ctx, l.store, head.GetSize(), head)
	if err == nil && len(result.GetFaults()) > 0 {
		err = fmt.Errorf("%s does not verify, so nothing was restored:\n%s", name, strings.Join(result.GetFaults(), "\n"))
	}
	return head, err
}

// recordsOf returns a page's records with their links, and a record for each policy version in its entries.
// It appends those versions to policies.
func recordsOf(page *preceptv1.ExportRecordsResponse, policies []*storedv1.Policy) (recs []store.Record, _ []*storedv1.Policy, _ error) {
	for _, r := range page.GetRecords() {
		rec, err := record.Relink(store.Record{Key: r.GetKey(), Label: r.GetLabel(), Body: r.GetBody()})
		// Verification stops at the head, and an entry past it would take the place of the next one.
		if strings.HasPrefix(rec.Key, record.EntryPrefix) && rec.Key >= record.EntryKey(page.GetHead().GetSize()+1) {
			return nil, nil, fmt.Errorf("record %q is past its head", rec.Key)
		} else if err != nil {
			return nil, nil, err
		}
		recs = append(recs, rec)
		if rec.Label != record.LabelEntry {
			continue
		}
		e, _, err := record.DecodeEntry(rec)
		if err != nil {
			return nil, nil, err
		}
		policies = append(policies, e.GetPack().GetPolicies()...)
		for _, p := range e.GetPack().GetPolicies() {
			recs = append(recs, record.Policy(p, policies))
		}
	}
	return recs, policies, nil
}

// Copy is [Restore] from a store that no server has open, such as what is left of a damaged one.
func Copy(ctx context.Context, to store.Store, name string, from store.Store, now time.Time) (*preceptv1.TreeHead, error) {
	size, err := from.Head(ctx)
	if err != nil {
		return nil, err
	} else if size == 0 || size >= ledger.RestoreMarker {
		return nil, fmt.Errorf("%s has no log of that tenant; check --tenant, or use a backup", name)
	}
	fetch := func(token string) (*preceptv1.ExportRecordsResponse, error) { return Page(ctx, from, size, token) }
	return RestorePages(ctx, to, name, now, fetchPages(fetch))
}

// stopReason is what the server's log, the console and each STOPPED verdict say of a restored tenant.
const stopReason = "It was restored from a backup that ends at %s. Repeat the revocations, stops, erasures and loads that came after that, " +
	"and allow for the later ALLOWs, which no cap counts. Then run: precept resume tenant"

// IsRestore reports whether an entry is the last that a restore wrote.
func IsRestore(e *record.Entry) bool {
	return e.GetSwitch().GetRestored() && !e.GetSwitch().GetLostEntries()
}

// finish voids the restored log's permits, and stops its tenant. The same write removes the
// marker, so no server ever opens the tenant without the stop.
func (l restoreLock) finish(ctx context.Context, size uint64, now time.Time) error {
	_, last, err := ledger.ReadTree(ctx, l.store, size)
	if err != nil {
		return err
	}
	lastTime := cmp.Or(last, &record.Entry{}).GetTime() // zero for an empty log
	reason := fmt.Sprintf(stopReason, time.UnixMicro(lastTime).UTC().Format(time.RFC3339))
	recs, head, err := ledger.StopAfterLoss(ctx, l.store, size, &storedv1.Switch{Reason: reason}, now)
	if err != nil {
		return err
	}
	return l.write(ctx, head, recs)
}
