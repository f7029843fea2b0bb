package audit

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"golang.org/x/sync/errgroup"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const maxFaults = 100

// A verifier checks a log up to its head. It collects faults in its result, and returns an error only if the store fails.
type verifier struct {
	store  store.Store
	head   uint64
	tree   ledger.Tree
	time   int64
	loads  map[string]uint32 // the number of facts of each load in the log, by its commit's key
	result *preceptv1.VerifyLogResponse
}

// Verify checks that a log's entries up to head are in order and hash to its tree, and
// that the facts and personal values are those that the entries commit to. If earlier is
// set, the log must also begin with the entries that it commits to.
func Verify(ctx context.Context, s store.Store, head uint64, earlier *preceptv1.TreeHead) (*preceptv1.VerifyLogResponse, error) {
	v := &verifier{store: s, head: head, loads: map[string]uint32{}, result: &preceptv1.VerifyLogResponse{}}
	for owner, err := range record.JoinPersonal(s.Scan(ctx, record.EntryRange(1, v.head))) {
		if err != nil {
			return nil, err
		} else if err := v.checkEntry(ctx, owner); err != nil {
			return nil, err
		}
		if v.tree.Size() == earlier.GetSize() && !strings.EqualFold(v.tree.Head().GetRoot(), earlier.GetRoot()) {
			v.faultf("the first %d entries are not those of the earlier head", earlier.GetSize())
		}
	}
	if expected := max(v.head, earlier.GetSize()); v.tree.Size() < expected {
		v.faultf("the log has %d entries, and should have at least %d", v.tree.Size(), expected)
	}
	v.result.Head = v.tree.Head()
	return v.result, v.checkUnloggedFacts(ctx)
}

func (v *verifier) faultf(format string, args ...any) {
	if len(v.result.GetFaults()) < maxFaults {
		v.result.Faults = append(v.result.Faults, fmt.Sprintf(format, args...))
	}
}

func (v *verifier) checkEntry(ctx context.Context, owner record.WithPersonal) error {
	revision := v.tree.Size() + 1
	e, leaf, err := record.DecodeEntry(owner.Record)
	if err != nil {
		v.faultf("%v", err)
		v.tree.Append(tlog.Hash{})
		return nil
	}
	if e.GetRevision() != revision || owner.Key != record.EntryKey(revision) {
		v.faultf("revision %d: the entry in its place is that of revision %d", revision, e.GetRevision())
	}
	if e.GetTime() < v.time {
		v.faultf("revision %d: its time is before that of the entry before it", revision)
	}
	v.time = e.GetTime()
	if !bytes.Equal(v.tree.Append(e.Hash), leaf.GetHashes()) {
		v.faultf("revision %d: its stored hashes are not those of the entries", revision)
	}
	for _, seal := range record.SealsOf(e) {
		v.checkSeal(owner, seal)
	}
	if e.GetLoad() != nil {
		return v.checkLoad(ctx, e)
	}
	return nil
}

// checkSeal checks a personal value against its seal. A record without its personal values is taken as erased.
func (v *verifier) checkSeal(owner record.WithPersonal, seal []byte) {
	if _, ok := record.Unseal(owner.Personal, seal); !ok && owner.Personal != nil {
		v.faultf("record %q: a personal value is not the one that was sealed", owner.Key)
	}
}

func (v *verifier) checkLoad(ctx context.Context, e *record.Entry) error {
	load := e.GetLoad()
	commit := record.Commit(load, e.GetRevision())
	v.loads[commit.Key] = load.GetFacts()
	stored, err := v.store.Get(ctx, []string{commit.Key})
	if err != nil {
		return err
	} else if len(stored) == 0 || !bytes.Equal(stored[0].Body, commit.Body) {
		v.faultf("revision %d: the record that makes its facts visible is missing or altered", e.GetRevision())
	}
	var chunks []tlog.Hash
	intact := true
	for rec, err := range v.store.Scan(ctx, record.ChunkRange(load.GetId())) {
		var chunk storedv1.Chunk
		var facts []store.Record
		if err == nil && record.Decode(rec, &chunk) == nil {
			facts, err = v.store.Get(ctx, chunk.GetKeys())
		}
		if err != nil {
			return err
		}
		intact = intact && bytes.Equal(rec.Body, record.Chunk(load.GetId(), 0, facts).Body)
		chunks = append(chunks, tlog.RecordHash(rec.Body))
		v.result.Facts += uint64(len(facts))
	}
	if root := record.Root(chunks); !intact || !bytes.Equal(root[:], load.GetRoot()) {
		v.faultf("revision %d: a fact of %s is missing or altered", e.GetRevision(), load.GetFile())
	}
	return nil
}

// checkUnloggedFacts finds facts that are visible although no entry loaded them, and checks the facts' personal values.
func (v *verifier) checkUnloggedFacts(ctx context.Context) error {
	for rec, err := range v.store.Scan(ctx, store.Prefix(record.CommitPrefix)) {
		if err != nil {
			return err
		}
		var commit storedv1.Commit
		if _, logged := v.loads[rec.Key]; !logged && (record.Decode(rec, &commit) != nil || commit.GetRevision() <= v.head) {
			v.faultf("record %q: it makes facts visible that no entry loaded", rec.Key)
		}
	}
	for owner, err := range record.JoinPersonal(v.store.Scan(ctx, store.Prefix(record.FactPrefix))) {
		if err != nil {
			return err
		}
		var f storedv1.Fact
		if err := record.Decode(owner.Record, &f); err != nil {
			v.faultf("%v", err)
		}
		key := record.CommitKey(f.GetLoad())
		if left, logged := v.loads[key]; logged && left == 0 {
			v.faultf("load %q has more facts than its entry pins", key)
		} else if logged {
			v.loads[key]--
		}
		for _, p := range f.GetProps() {
			if p.GetSeal() != nil {
				v.checkSeal(owner, p.GetSeal())
			}
		}
	}
	return nil
}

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
	c := &indexChecker{verifier: verifier{store: s, result: result}, links: map[store.Link]*expectedLinks{}, pointers: map[string]uint64{}}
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
		c.pointers[record.MilestoneKey(d.GetApproval().GetReviewRevision(), record.ApprovalUsed)] = e.GetRevision()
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
		expected := c.links[list]
		expected.keys[key] = true
		expected.first, expected.last = min(expected.first, l.Order), max(expected.last, l.Order)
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
	for list, expected := range c.links {
		for key := range expected.keys {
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
	for list, expected := range c.links {
		lookUps.Go(func() error {
			for rec, err := range c.store.Linked(ctx, list.Type, list.To, store.Range{From: expected.first, To: expected.last + "\x01"}) {
				if err != nil {
					return err
				}
				delete(expected.keys, rec.Key)
			}
			return nil
		})
	}
	return lookUps.Wait()
}
