package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	trialCacheBytes = 128 << 20
	trialStep       = 512 // entries
)

// Terms are the schema and the policies that a request is judged by.
type terms struct {
	schema   *schema.Schema
	policies *rules.Set
}

// A trial decides recorded requests again with one thing changed: their terms, or what was known of their time.
type trial struct {
	*Auditor
	head      graph.View
	hindsight bool // it has the head's facts, and takes only ALLOWs
	masked    bool // the report is for someone who may not see personal values
	// supposing returns the terms to take in place of those of some definitions.
	supposing func(then *graph.Definitions) (terms, error)

	since    *timestamppb.Timestamp // nil for ever
	mu       sync.Mutex
	supposed map[*graph.Definitions]terms
}

func (t *trial) termsFor(then *graph.Definitions) (_ terms, err error) {
	const kept = 16
	t.mu.Lock()
	defer t.mu.Unlock()
	found, made := t.supposed[then]
	if !made {
		if found, err = t.supposing(then); err != nil {
			return found, err
		} else if len(t.supposed)%kept == 0 { // it goes through the log in order, so the old ones are done with
			t.supposed = map[*graph.Definitions]terms{}
		}
		t.supposed[then] = found
	}
	return found, nil
}

// A Paging is the part of a request that picks decisions, and a page of their flips.
type Paging interface {
	GetSelection() *preceptv1.Selection
	GetPageSize() uint32
	GetPageToken() string
}

// run goes through the log, oldest first. A tenant has one under way at a time.
func (t *trial) run(ctx context.Context, req Paging) (*preceptv1.FlipReport, error) {
	within, err := t.spanFor(ctx, req)
	if err != nil {
		return nil, err
	}
	release, err := t.rerunning.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	t.since = req.GetSelection().GetSince()
	r := &report{size: min(cmp.Or(int(req.GetPageSize()), maxPage), maxPage), last: within.last, counting: req.GetPageToken() == ""}
	retrace := t.head.Replay(within.first-1, trialCacheBytes)
	for !within.done() && r.wantsMore() {
		entries, cut, err := collectSome(record.ScanEntries(ctx, t.Store, within.first, min(within.last, within.first+trialStep-1)))
		if err != nil {
			return nil, err
		}
		within.first += trialStep
		if cut {
			within.first = entries[len(entries)-1].GetRevision() + 1
		}
		view := retrace.Advance(entries)
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool { return !t.takes(req.GetSelection(), e.GetDecision(), r) })
		results, err := t.tryAll(ctx, view, entries)
		for i := 0; err == nil && i < len(results); i++ {
			if r.count(results[i]) {
				err = t.list(ctx, r, results[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return r.finish(), nil
}

func (t *trial) spanFor(ctx context.Context, req Paging) (s span, err error) {
	if token := req.GetPageToken(); token != "" {
		if _, err := fmt.Sscanf(token, "%d-%d", &s.first, &s.last); err != nil || s.first == 0 || s.last > t.head.Revision() {
			return s, badPageToken(token)
		}
		return s, nil
	}
	pick, schema := req.GetSelection(), t.head.Definitions().Schema
	if name := pick.GetAction(); name != "" && schema.Actions[name] == nil {
		return s, input.Errorf("the schema has no action %s%s", input.Quote(name), input.Hint(name, actionNames(schema)))
	}
	if node := pick.GetNode(); node != "" {
		found, err := t.FindNodes(ctx, node)
		if err != nil {
			return s, err
		} else if !slices.Contains(found.GetExact(), node) {
			return s, input.Errorf("node: no fact and no decision is about %s; give one with its type, such as Customer/7", input.Quote(node))
		}
	}
	return t.spanOf(ctx, pick.GetSince(), pick.GetUntil(), t.head.Revision())
}

func (t *trial) takes(pick *preceptv1.Selection, d *storedv1.Decision, r *report) bool {
	switch {
	case d == nil || !fits(pick.GetAction(), d.GetRequest().GetAction()) || pick.GetNode() != "" && !slices.Contains(d.GetAbout(), pick.GetNode()):
		return false
	case t.hindsight && (d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW || d.GetObserved() != nil):
		return false
	case d.GetRequest().GetDryRun() && !pick.GetDryRuns():
		r.dryRuns++
		return false
	}
	return true
}

func (t *trial) tryAll(ctx context.Context, view graph.View, entries []*record.Entry) ([]result, error) {
	results, failures := make([]result, len(entries)), make([]error, runtime.GOMAXPROCS(0))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for worker := range failures {
		workers.Go(func() {
			const share = 64
			defer func() { // the server's own guard does not reach this goroutine
				if failure := recover(); failure != nil {
					failures[worker] = fmt.Errorf("deciding again: %v", failure)
				}
			}()
			for err := &failures[worker]; *err == nil; {
				start := int(taken.Add(share)) - share
				if start >= len(entries) {
					return
				}
				mine := entries[start:min(start+share, len(entries))]
				*err = cmp.Or(ctx.Err(), prefetch(ctx, view, mine))
				for i := 0; *err == nil && i < len(mine); i++ {
					results[start+i], *err = t.judge(ctx, view, mine[i])
				}
			}
		})
	}
	workers.Wait()
	return results, errors.Join(failures...)
}
