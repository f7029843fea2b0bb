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
	ReplayCacheBytes = 128 << 20
	entriesPerStep   = 512 // entries
)

// Terms are the schema and the policies that a request is judged by.
type ruleset struct {
	schema   *schema.Schema
	policies *rules.Set
}

// A run decides recorded requests again with one thing changed: their terms, or what was known of their time.
type run struct {
	*Auditor
	head       graph.View
	isLookBack bool // it has the head's facts, and takes only ALLOWs
	masked     bool // the report is for someone who may not see personal values
	// substitute returns the terms to take in place of those of some definitions.
	substitute func(then *graph.Definitions) (ruleset, error)

	since       *timestamppb.Timestamp // nil for ever
	mu          sync.Mutex
	substitutes map[*graph.Definitions]ruleset
}

func (t *run) rulesetFor(then *graph.Definitions) (_ ruleset, err error) {
	const kept = 16
	t.mu.Lock()
	defer t.mu.Unlock()
	found, made := t.substitutes[then]
	if !made {
		if found, err = t.substitute(then); err != nil {
			return found, err
		} else if len(t.substitutes)%kept == 0 { // it goes through the log in order, so the old ones are done with
			t.substitutes = map[*graph.Definitions]ruleset{}
		}
		t.substitutes[then] = found
	}
	return found, nil
}

// A Paging is the part of a request that picks decisions, and a page of their flips.
type Paging interface {
	GetSelection() *preceptv1.Selection
	GetPageSize() uint32
	GetPageToken() string
}

// report goes through the log, oldest first. A tenant has one under way at a time.
func (t *run) report(ctx context.Context, req Paging) (*preceptv1.FlipReport, error) {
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
	r := &flipReport{pageSize: min(cmp.Or(int(req.GetPageSize()), MaxPage), MaxPage), lastRevision: within.Last, isFirstPage: req.GetPageToken() == ""}
	retrace := t.head.Replay(within.First-1, ReplayCacheBytes)
	for !within.IsEmpty() && r.wantsMore() {
		entries, cut, err := collectSome(record.ScanEntries(ctx, t.Store, within.First, min(within.Last, within.First+entriesPerStep-1)))
		if err != nil {
			return nil, err
		}
		within.First += entriesPerStep
		if cut {
			within.First = entries[len(entries)-1].GetRevision() + 1
		}
		view := retrace.Advance(entries)
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool { return !t.selects(req.GetSelection(), e.GetDecision(), r) })
		results, err := t.findFlips(ctx, view, entries)
		for i := 0; err == nil && i < len(results); i++ {
			if r.count(results[i]) {
				err = t.addFlip(ctx, r, results[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return r.finish(), nil
}

func (t *run) spanFor(ctx context.Context, req Paging) (s Span, err error) {
	if token := req.GetPageToken(); token != "" {
		if _, err := fmt.Sscanf(token, "%d-%d", &s.First, &s.Last); err != nil || s.First == 0 || s.Last > t.head.Revision() {
			return s, BadPageToken(token)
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
	return t.SpanOf(ctx, pick.GetSince(), pick.GetUntil(), t.head.Revision())
}

func (t *run) selects(pick *preceptv1.Selection, d *storedv1.Decision, r *flipReport) bool {
	switch {
	case d == nil || !passes(pick.GetAction(), d.GetRequest().GetAction()) || pick.GetNode() != "" && !slices.Contains(d.GetAbout(), pick.GetNode()):
		return false
	case t.isLookBack && (d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW || d.GetObserved() != nil):
		return false
	case d.GetRequest().GetDryRun() && !pick.GetDryRuns():
		r.dryRuns++
		return false
	}
	return true
}

func (t *run) findFlips(ctx context.Context, view graph.View, entries []*record.Entry) ([]rerun, error) {
	results, failures := make([]rerun, len(entries)), make([]error, runtime.GOMAXPROCS(0))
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
				*err = cmp.Or(ctx.Err(), Prefetch(ctx, view, mine))
				for i := 0; *err == nil && i < len(mine); i++ {
					results[start+i], *err = t.findFlip(ctx, view, mine[i])
				}
			}
		})
	}
	workers.Wait()
	return results, errors.Join(failures...)
}
