package backtest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const entriesPerStep = 512

// A ruleset is the schema and the policies that decide a request.
type ruleset struct {
	schema   *schema.Schema
	policies *rules.PolicySet
}

// laterRuleset compiles policies against a later schema, for deciding an earlier request. Actions keep the arguments that
// they had then, and sources their fresh_for, unless it is the later schema that changes them from the head's.
// withLaterChanges gives an action its later changes too, which a draft's rules rely on, where its arguments are still the same.
func laterRuleset(later, head, then *schema.Schema, policies []*storedv1.Policy, withLaterChanges bool) (ruleset, error) {
	if later == then {
		return ruleset{then, rules.NewPolicySet(then, policies)}, nil
	}
	decl := proto.CloneOf(later.Decl)
	for i, action := range decl.GetActions() {
		old := namesake(then.Decl.GetActions(), action)
		if old != nil && input.EqualIgnoringPlaces(action, namesake(head.Decl.GetActions(), action)) {
			decl.Actions[i] = proto.CloneOf(old)
			if withLaterChanges && input.EqualIgnoringPlaces(&storedv1.Action{Args: old.GetArgs()}, &storedv1.Action{Args: action.GetArgs()}) {
				decl.Actions[i].Changes, decl.Actions[i].RunsWithin = action.GetChanges(), action.RunsWithin
			}
		}
	}
	for _, source := range decl.GetSources() {
		old := namesake(then.Decl.GetSources(), source)
		if old != nil && sameFreshness(source, namesake(head.Decl.GetSources(), source)) {
			source.FreshFor = old.FreshFor
		}
	}
	s, err := schema.New(decl)
	if err != nil {
		return ruleset{}, err
	}
	return ruleset{s, rules.NewPolicySet(s, policies)}, nil
}

// namesake returns the declaration that has the same name as decl, or nil.
func namesake[T interface{ GetName() *storedv1.Text }](all []T, decl T) (none T) {
	if i := slices.IndexFunc(all, func(other T) bool { return other.GetName().GetText() == decl.GetName().GetText() }); i >= 0 {
		return all[i]
	}
	return none
}

func sameFreshness(a, b *storedv1.Source) bool {
	return a.GetFreshFor() == b.GetFreshFor() && (a.FreshFor == nil) == (b.FreshFor == nil)
}

// A run decides recorded requests again with one thing changed: their rules, or what is known about their time.
type run struct {
	*Runner
	head       graph.View
	isLookBack bool                   // it has the head's facts, and takes only ALLOWs
	masked     bool                   // the report is for someone who may not see personal values
	since      *timestamppb.Timestamp // the start of the selection; may be nil

	// substitute returns the ruleset to use in place of some past definitions.
	substitute  func(then *graph.Definitions) (ruleset, error)
	mu          sync.Mutex
	substitutes map[*graph.Definitions]ruleset // its recent results
}

func (r *run) rulesetFor(then *graph.Definitions) (ruleset, error) {
	const maxCached = 16
	r.mu.Lock()
	defer r.mu.Unlock()
	if cached, found := r.substitutes[then]; found {
		return cached, nil
	}
	set, err := r.substitute(then)
	if err != nil {
		return set, err
	}
	if len(r.substitutes)%maxCached == 0 { // a run goes through the log in order, so it is done with the old ones
		r.substitutes = map[*graph.Definitions]ruleset{}
	}
	r.substitutes[then] = set
	return set, nil
}

// A Request selects decisions, and a page of their flips.
type Request interface {
	GetSelection() *preceptv1.Selection
	GetPageSize() uint32
	GetPageToken() string
}

// report goes through the selected decisions, oldest first. method tells the reader of the report how it was made.
func (r *run) report(ctx context.Context, req Request, method string) (*preceptv1.FlipReport, error) {
	span, err := r.spanFor(ctx, req)
	if err != nil {
		return nil, err
	}
	if err := r.running.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.running.Release(1)
	r.since = req.GetSelection().GetSince()
	report := &flipReport{
		FlipReport: &preceptv1.FlipReport{Method: method},
		pageSize:   min(cmp.Or(int(req.GetPageSize()), audit.MaxPage), audit.MaxPage), isFirstPage: req.GetPageToken() == "",
		lastRevision: span.Last, groups: map[flipKind]*flipGroup{}, total: audit.Amounts{},
	}
	replay := r.head.Replay(span.First-1, audit.ReplayCacheBytes)
	for !span.IsEmpty() && report.wantsMore() {
		last := min(span.Last, span.First+entriesPerStep-1)
		entries, isCut, err := audit.CollectBounded(record.ScanEntries(ctx, r.auditor.Store, span.First, last))
		if err != nil {
			return nil, err
		}
		if isCut {
			last = entries[len(entries)-1].GetRevision()
		}
		span.First = last + 1
		view := replay.Advance(entries)
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool { return !r.selects(req.GetSelection(), e.GetDecision(), report) })
		results, err := r.findFlips(ctx, view, entries)
		for i := 0; err == nil && i < len(results); i++ {
			if report.count(results[i]) {
				err = r.addFlip(ctx, report, results[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return report.finish(), nil
}

func (r *run) spanFor(ctx context.Context, req Request) (span audit.Span, err error) {
	if token := req.GetPageToken(); token != "" {
		if _, err := fmt.Sscanf(token, "%d-%d", &span.First, &span.Last); err != nil || span.First == 0 || span.Last > r.head.Revision() {
			return span, audit.BadPageToken(token)
		}
		return span, nil
	}
	selection := req.GetSelection()
	actions := r.head.Definitions().Schema.Actions
	if name := selection.GetAction(); name != "" && actions[name] == nil {
		return span, input.Errorf("the schema has no action %s%s", input.Quote(name), input.HintFromKeys(name, actions))
	}
	if node := selection.GetNode(); node != "" {
		found, err := r.auditor.FindNodes(ctx, node)
		if err != nil {
			return span, err
		} else if !slices.Contains(found.GetExact(), node) {
			return span, input.Errorf("node: no fact and no decision is about %s; give one with its type, such as Customer/7", input.Quote(node))
		}
	}
	return r.auditor.SpanOf(ctx, selection.GetSince(), selection.GetUntil(), r.head.Revision())
}

// selects reports whether the run takes a decision, which may be nil. It counts in the report the dry runs that it leaves out.
func (r *run) selects(s *preceptv1.Selection, d *storedv1.Decision, report *flipReport) bool {
	switch {
	case d == nil,
		s.GetAction() != "" && s.GetAction() != d.GetRequest().GetAction(),
		s.GetNode() != "" && !slices.Contains(d.GetAbout(), s.GetNode()),
		r.isLookBack && (d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW || d.GetObserved() != nil):
		return false
	case d.GetRequest().GetDryRun() && !s.GetDryRuns(),
		d.GetRequest().GetStep() != nil: // it assumed earlier steps, which the run's change could give other verdicts and changes
		report.DryRuns++
		return false
	}
	return true
}

// findFlips is [run.findFlip] for many decisions, in parallel.
func (r *run) findFlips(ctx context.Context, view graph.View, entries []*record.Entry) ([]rerun, error) {
	const chunkSize = 64
	results := make([]rerun, len(entries))
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), runtime.NumCPU()))
	for start := 0; start < len(entries); start += chunkSize {
		chunk := entries[start:min(start+chunkSize, len(entries))]
		workers.Go(func() (err error) {
			defer func() { // the server's own recovery does not cover this goroutine
				if failure := recover(); failure != nil {
					err = fmt.Errorf("deciding again: %v", failure)
				}
			}()
			err = cmp.Or(ctx.Err(), audit.Prefetch(ctx, view, chunk))
			for i := 0; err == nil && i < len(chunk); i++ {
				results[start+i], err = r.findFlip(ctx, view, chunk[i])
			}
			return err
		})
	}
	return results, workers.Wait()
}
