package audit

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxExpected is how many links and pointers are collected before they are looked up.
const maxExpected = 50_000

// An indexChecker looks for the links and the pointers that a log's records imply.
type indexChecker struct {
	verifier
	links    map[store.Link]*expectedLinks // by type, target, and the start of their orders
	pointers map[string]uint64             // the revision that needs each
	expected int
}

// expectedLinks are some records that must link to one target.
type expectedLinks struct {
	keys        map[string]bool
	first, last string // of their orders
}

// VerifyIndexes adds a fault to the result of [Verify] for each missing link or pointer that a verdict depends on. Without its
// link, a cap would miss a decision, a list an edge, or a restart a revocation. Without its pointer, a permit could be spent again.
func VerifyIndexes(ctx context.Context, s store.Store, result *preceptv1.VerifyLogResponse) error {
	c := &indexChecker{
		verifier: verifier{store: s, result: result}, links: map[store.Link]*expectedLinks{}, pointers: map[string]uint64{},
	}
	loaded := map[string]bool{}
	for e, err := range record.ScanSummaries(ctx, s, 1, result.GetHead().GetSize()) {
		if err != nil {
			return err
		}
		if e.GetLoad() != nil {
			loaded[string(e.GetLoad().GetId())] = true
		}
		c.expectPointers(e)
		links := record.LinksOf(e)
		if e.GetVote() == nil { // a verdict uses this link only to find rejections
			links = slices.DeleteFunc(links, func(l store.Link) bool { return l.Type == record.LinkAccess })
		}
		if err := c.expectLinks(ctx, record.EntryKey(e.GetRevision()), links); err != nil {
			return err
		}
	}
	err := logread.Each(s.Scan(ctx, store.Prefix(record.FactPrefix)), func(owner record.WithPersonal, f *storedv1.Fact) error {
		if !loaded[string(f.GetLoad())] {
			return nil
		}
		return c.expectLinks(ctx, owner.Key, record.Fact(f).Links)
	})
	if err != nil {
		return err
	}
	return c.lookUp(ctx)
}

func (c *indexChecker) expectPointers(e *record.Entry) {
	d := e.GetDecision()
	switch {
	case e.GetSettlement() != nil:
		c.pointers[record.OutcomeKey(e.GetSettlement().GetDecision(), e.GetSettlement().GetStatus())] = e.GetRevision()
	case d.GetRedemption() != nil && d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW:
		c.pointers[record.MilestoneKey(d.GetRedemption().GetRevision(), record.PermitRedeemed)] = e.GetRevision()
	case record.IsCountedAllow(d) && len(d.GetLifted()) > 0:
		c.pointers[record.MilestoneKey(d.GetApproval().GetRevision(), record.ApprovalUsed)] = e.GetRevision()
	}
	if key := d.GetRequest().GetIdempotencyKey(); key != "" && record.IsCountedAllow(d) {
		c.pointers[record.IdempotencyKey(d.GetCaller().GetAgent(), key)] = e.GetRevision()
	}
}

func (c *indexChecker) expectLinks(ctx context.Context, key string, links []store.Link) error {
	for _, l := range links {
		switch l.Type {
		case record.LinkVerdict, record.LinkRule, record.LinkObserved, record.LinkShadowed: // only searches use these
			continue
		}
		list := store.Link{Type: l.Type, To: l.To, Order: record.ListOf(l)}
		if c.links[list] == nil {
			c.links[list] = &expectedLinks{keys: map[string]bool{}, first: l.Order}
		}
		x := c.links[list]
		x.keys[key] = true
		x.first, x.last = min(x.first, l.Order), max(x.last, l.Order)
		c.expected++
	}
	if c.expected+len(c.pointers) < maxExpected {
		return nil
	}
	return c.lookUp(ctx)
}

func (c *indexChecker) lookUp(ctx context.Context) error {
	if err := c.removeFoundLinks(ctx); err != nil {
		return err
	}
	for list, x := range c.links {
		for key := range x.keys {
			c.faultf("record %q: its link %s to %q is missing; a backup and restore makes links anew", key, list.Type, list.To)
		}
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(c.pointers)), 1000) {
		found, err := c.store.Get(ctx, keys)
		if err != nil {
			return err
		}
		for _, rec := range found {
			delete(c.pointers, rec.Key)
		}
	}
	for _, revision := range slices.Sorted(maps.Values(c.pointers)) {
		c.faultf("revision %d: a pointer that keeps its key, permit, approval or outcome from being used again is missing", revision)
	}
	clear(c.links)
	clear(c.pointers)
	c.expected = 0
	return nil
}

// removeFoundLinks leaves only the links that are missing. A store is asked about one target at a time, so it asks in parallel.
func (c *indexChecker) removeFoundLinks(ctx context.Context) error {
	var lookUps errgroup.Group
	lookUps.SetLimit(8)
	for list, x := range c.links {
		lookUps.Go(func() error {
			for rec, err := range c.store.Linked(ctx, list.Type, list.To, store.Range{From: x.first, To: x.last + "\x01"}) {
				if err != nil {
					return err
				}
				delete(x.keys, rec.Key)
			}
			return nil
		})
	}
	return lookUps.Wait()
}
