package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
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
// Until the records are in and verified, the head holds a mark at which no
// server opens the tenant. A restore that fails empties it again, and one that
// finds the mark of another starts over.
func Restore(ctx context.Context, s store.Store, name string, from io.Reader, now time.Time) (*preceptv1.TreeHead, error) {
	return restore(ctx, s, name, now, readPages(name, from))
}

func restore(ctx context.Context, s store.Store, name string, now time.Time, from iter.Seq2[*preceptv1.ExportRecordsResponse, error]) (*preceptv1.TreeHead, error) {
	mark := ledger.RestoreMarker + rand.Uint64N(ledger.RestoreMarker)
	err := s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		if head > 0 && head < ledger.RestoreMarker {
			return nil, 0, fmt.Errorf("the tenant already has %d entries, and a restore replaces nothing; choose a new tenant or a new store", head)
		}
		return nil, mark, nil
	})
	if err != nil {
		return nil, err
	}
	c := restoreLock{s, mark}
	var head *preceptv1.TreeHead
	if err = c.deleteAll(ctx); err == nil {
		head, err = c.writePages(ctx, name, from)
	}
	if err == nil {
		return head, c.finish(ctx, head.GetSize(), now)
	}
	// If another restore has taken the tenant over, it is that one's to empty, and what went wrong here follows from it.
	ctx = context.WithoutCancel(ctx)
	if undone := c.deleteAll(ctx); errors.Is(undone, errTakenOver) {
		err = undone
	} else if undone == nil {
		err = errors.Join(err, c.write(ctx, 0, nil))
	}
	return nil, err
}

var errTakenOver = errors.New("another restore has taken the tenant over; run only one")

// batchRecords is how many records one transaction takes. A decision has many links, so a page is too much.
const batchRecords = 500

// A restoreLock changes a tenant only with the head locked and still at its mark, so
// that a restore which was taken over cannot spoil the other's work.
type restoreLock struct {
	store  store.Store
	marker uint64
}

func (c restoreLock) write(ctx context.Context, newHead uint64, recs []store.Record) error {
	return c.store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		if head != c.marker {
			return nil, 0, errTakenOver
		}
		return recs, newHead, nil
	})
}

func (c restoreLock) deleteAll(ctx context.Context) error {
	for from := ""; ; {
		var keys []string
		for rec, err := range c.store.Scan(ctx, store.Range{From: from, Limit: batchRecords}) {
			if err != nil {
				return err
			}
			keys, from = append(keys, rec.Key), rec.Key
		}
		err := c.store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
			if head != c.marker {
				return nil, 0, errTakenOver
			}
			return nil, head, c.store.Purge(ctx, keys)
		})
		if err != nil || len(keys) == 0 {
			return err
		}
	}
}

func (c restoreLock) writePages(ctx context.Context, name string, from iter.Seq2[*preceptv1.ExportRecordsResponse, error]) (head *preceptv1.TreeHead, _ error) {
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
			if err := c.write(ctx, c.marker, batch); err != nil {
				return nil, err
			}
		}
		head = page.GetHead()
	}
	result, err := audit.Verify(ctx, c.store, head.GetSize(), head)
	if err == nil && len(result.GetFaults()) > 0 {
		err = fmt.Errorf("%s does not verify, so nothing was restored:\n%s", name, strings.Join(result.GetFaults(), "\n"))
	}
	return head, err
}

// recordsOf returns a page's records with their links, and those of the policy
// versions in its entries, which it adds to policies.
func recordsOf(page *preceptv1.ExportRecordsResponse, policies []*storedv1.Policy) (recs []store.Record, _ []*storedv1.Policy, _ error) {
	for _, r := range page.GetRecords() {
		rec, err := record.Relink(store.Record{Key: r.GetKey(), Label: r.GetLabel(), Body: r.GetBody()})
		// Verification stops at the head, and an entry past it would hold the place of the next one.
		if strings.HasPrefix(rec.Key, record.EntryPrefix) && rec.Key >= record.EntryKey(page.GetHead().GetSize()+1) {
			err = fmt.Errorf("record %q is past its head", rec.Key)
		}
		recs = append(recs, rec)
		if err == nil && rec.Label == record.LabelEntry {
			var e *record.Entry
			if e, _, err = record.DecodeEntry(rec); err == nil {
				policies = append(policies, e.GetPack().GetPolicies()...)
				for _, p := range e.GetPack().GetPolicies() {
					recs = append(recs, record.Policy(p, policies))
				}
			}
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return recs, policies, nil
}
