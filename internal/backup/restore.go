package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/audit"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Restore fills a tenant that has no log from a backup, and returns its head.
//
// Until the records are in and verified, the head holds a mark at which no
// server opens the tenant. A restore that fails empties it again, and one that
// finds the mark of another starts over.
func Restore(ctx context.Context, s store.Store, name string, from io.Reader) (*preceptv1.TreeHead, error) {
	mark := ledger.Restoring + rand.Uint64N(ledger.Restoring)
	err := s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		if head > 0 && head < ledger.Restoring {
			return nil, 0, fmt.Errorf("the tenant already has %d entries, and a restore replaces nothing; choose a new tenant or a new store", head)
		}
		return nil, mark, nil
	})
	if err != nil {
		return nil, err
	}
	var head *preceptv1.TreeHead
	if err = empty(ctx, s); err == nil {
		head, err = fill(ctx, s, name, from)
	}
	if err == nil {
		return head, replaceMark(ctx, s, mark, head.GetSize())
	}
	// Another restore may have taken the tenant over, and then it is that one's to empty.
	if ctx = context.WithoutCancel(ctx); replaceMark(ctx, s, mark, mark) == nil && empty(ctx, s) == nil {
		err = errors.Join(err, replaceMark(ctx, s, mark, 0))
	}
	return nil, err
}

func replaceMark(ctx context.Context, s store.Store, mark, with uint64) error {
	return s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		if head != mark {
			return nil, 0, errors.New("another restore has taken the tenant over; run only one")
		}
		return nil, with, nil
	})
}

func empty(ctx context.Context, s store.Store) error {
	for from := ""; ; {
		var keys []string
		for rec, err := range s.Scan(ctx, store.Range{From: from, Limit: pageRecords}) {
			if err != nil {
				return err
			}
			keys, from = append(keys, rec.Key), rec.Key
		}
		if err := s.Purge(ctx, keys); err != nil || len(keys) == 0 {
			return err
		}
	}
}

func fill(ctx context.Context, s store.Store, name string, from io.Reader) (head *preceptv1.TreeHead, _ error) {
	var policies []*storedv1.Policy
	for page, err := range pages(name, from) {
		var recs []store.Record
		if err == nil {
			recs, policies, err = recordsOf(page, policies)
		}
		// A decision has many links, so a page is too much for one transaction.
		for ; err == nil && len(recs) > 0; recs = recs[min(len(recs), stageRecords):] {
			err = s.Stage(ctx, recs[:min(len(recs), stageRecords)])
		}
		if err != nil {
			return nil, err
		}
		head = page.GetHead()
	}
	result, err := audit.Verify(ctx, s, head.GetSize(), head)
	if err == nil && len(result.GetFaults()) > 0 {
		err = fmt.Errorf("%s does not verify, so nothing was restored:\n%s", name, strings.Join(result.GetFaults(), "\n"))
	}
	return head, err
}

const stageRecords = 500

// recordsOf returns a page's records with their links, and those of the policy
// versions in its entries, which it adds to policies.
func recordsOf(page *preceptv1.ExportRecordsResponse, policies []*storedv1.Policy) (recs []store.Record, _ []*storedv1.Policy, _ error) {
	for _, r := range page.GetRecords() {
		rec, err := record.Relink(store.Record{Key: r.GetKey(), Label: r.GetLabel(), Body: r.GetBody()})
		if recs = append(recs, rec); err == nil && rec.Label == record.LabelEntry {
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
