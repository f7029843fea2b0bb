package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/precept-graph/precept/internal/engine/audit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A flipReport collects a run's flips: the decisions whose verdict would change.
type flipReport struct {
	pageSize     int
	lastRevision uint64 // of the run
	isFirstPage  bool   // only the first page has the totals, and so goes through the whole run

	decided, flipped, dryRuns, inconclusive uint64
	groups                                  map[flipKind]*flipGroup
	total                                   audit.Amounts
	flips                                   []*preceptv1.Flip
	next                                    uint64 // the revision of the first flip that the page has no room for
}

// A flipKind is one rule's change of one verdict to another.
type flipKind struct {
	rule    string
	was, is storedv1.Verdict
}

type flipGroup struct {
	count   uint64
	amounts audit.Amounts
}

func (r *flipReport) wantsMore() bool { return r.isFirstPage || r.next == 0 }

// count adds a rerun to the totals, and reports whether it is a flip that belongs on the page.
func (r *flipReport) count(result rerun) bool {
	if result.isInconclusive {
		r.inconclusive++
		return false
	}
	r.decided++
	if result.decision == nil {
		return false
	}
	r.flipped++
	amounts := result.amounts()
	r.total.AddAll(amounts)
	for _, rule := range result.causes() {
		kind := flipKind{rule, result.GetDecision().GetVerdict(), result.decision.GetVerdict()}
		if r.groups[kind] == nil {
			r.groups[kind] = &flipGroup{amounts: audit.Amounts{}}
		}
		r.groups[kind].count++
		r.groups[kind].amounts.AddAll(amounts)
	}
	if len(r.flips) == r.pageSize && r.next == 0 {
		r.next = result.GetRevision()
	}
	return r.next == 0
}

func (r *flipReport) finish(method string) *preceptv1.FlipReport {
	out := &preceptv1.FlipReport{Flips: r.flips, Method: method}
	if r.next != 0 {
		out.NextPageToken = fmt.Sprintf("%d-%d", r.next, r.lastRevision)
	}
	if !r.isFirstPage {
		return out
	}
	out.Decided, out.Flipped, out.DryRuns, out.Erased = r.decided, r.flipped, r.dryRuns, r.inconclusive
	rank := map[storedv1.Verdict]int{storedv1.Verdict_VERDICT_ALLOW: -1} // flips to ALLOW come first, then the most frequent
	order := func(a, b flipKind) int {
		return cmp.Or(cmp.Compare(rank[a.is], rank[b.is]), cmp.Compare(r.groups[b].count, r.groups[a].count),
			cmp.Compare(a.rule, b.rule), cmp.Compare(a.was, b.was), cmp.Compare(a.is, b.is))
	}
	for _, kind := range slices.SortedFunc(maps.Keys(r.groups), order) {
		g := r.groups[kind]
		out.Groups = append(out.Groups, &preceptv1.FlipGroup{
			Rule: kind.rule, Was: audit.Verdict(kind.was), WouldBe: audit.Verdict(kind.is), Count: g.count, AtStake: g.amounts.List(),
		})
	}
	out.AtStake = r.total.List()
	return out
}
