package load_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// A fetchCounter notes the scans of facts, and can fail the reads of what a large load touches.
type fetchCounter struct {
	store.Store
	scanned    []store.Range
	failsPages bool
}

func (c *fetchCounter) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	if strings.HasPrefix(ranges[0].From, record.FactPrefix) {
		c.scanned = append(c.scanned, ranges...)
	}
	return c.Store.Scan(ctx, ranges...)
}

func (c *fetchCounter) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	if c.failsPages && len(keys) > 0 && strings.HasPrefix(keys[0], record.TouchedPrefix) {
		return nil, store.ErrUnavailable
	}
	return c.Store.Get(ctx, keys)
}

func TestALargeLoadDropsOnlyWhatItTouchesFromEveryCache(t *testing.T) {
	for _, pages := range []string{"whole", "unreadable at first", "gone"} {
		t.Run(pages, func(t *testing.T) {
			s := NewStore(t)
			counters := []*fetchCounter{{Store: s}, {Store: s}}
			loader := Open(t, counters[0], now).Refunds(1, 2, 3, 4)
			replicas := []*Tenant{loader, Open(t, counters[1], now)}
			for i, tt := range replicas {
				for order := 1; order <= 4; order++ {
					tt.Expect(Refund(order, 1), Allow)
				}
				counters[i].failsPages = pages != "whole"
			}
			loader.Facts(slices.Concat([]string{Hold(1)}, orders(1100), []string{Hold(2)})...) // one on each page
			if pages == "gone" {
				if err := s.Purge(t.Context(), keys(t, s, store.Prefix(record.TouchedPrefix))[:1]); err != nil {
					t.Fatal(err)
				}
			}
			for i, tt := range replicas {
				c := counters[i]
				c.failsPages = pages == "unreadable at first"
				for range 2 {
					tt.Expect(Refund(1, 1), Deny, "refunds#hold")
					tt.Expect(Refund(2, 1), Deny, "refunds#hold")
					c.failsPages = false
				}
				c.scanned = nil
				tt.Expect(Refund(3, 1), Allow)
				tt.Expect(Refund(1, 1), Deny, "refunds#hold")
				if fetched := slices.Contains(c.scanned, record.NodeRange("Order/3")); fetched != (pages == "gone") || len(c.scanned) > 1 {
					t.Errorf("replica %d fetched %v", i, c.scanned)
				}
			}
		})
	}
}
