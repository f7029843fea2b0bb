package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A flipReport gathers a trial's results.
type flipReport struct {
	pageSize     int    // of its page of flips
	lastRevision uint64 // revision of the trial
	isFirstPage  bool   // it is the first page, which counts them all

	decided, flipped, dryRuns, inconclusive uint64
	groups                                  map[flipKind]*flipGroup
	total                                   Amounts
	flips                                   []*preceptv1.Flip
	next                                    uint64 // the revision of the first flip that the page has no room for
}

// A flipKind is one rule's way of flipping verdicts.
type flipKind struct {
	rule    string
	was, is storedv1.Verdict
}

type flipGroup struct {
	count uint64
	Amounts
}

func (r *flipReport) wantsMore() bool { return r.isFirstPage || r.next == 0 }

// count takes in a result, and reports whether it is a flip that belongs on the page.
func (r *flipReport) count(result rerun) bool {
	if result.isInconclusive {
		r.inconclusive++
		return false
	}
	r.decided++
	if result.decision == nil {
		return false
	} else if r.flipped++; r.groups == nil {
		r.groups, r.total = map[flipKind]*flipGroup{}, Amounts{}
	}
	amounts := result.amounts()
	r.total.AddAll(amounts)
	for _, rule := range result.causes() {
		d := flipKind{rule, result.GetDecision().GetVerdict(), result.decision.GetVerdict()}
		if r.groups[d] == nil {
			r.groups[d] = &flipGroup{Amounts: Amounts{}}
		}
		r.groups[d].count++
		r.groups[d].AddAll(amounts)
	}
	if len(r.flips) == r.pageSize && r.next == 0 {
		r.next = result.GetRevision()
	}
	return r.next == 0
}

func (r *flipReport) finish() (out *preceptv1.FlipReport) {
	out = (&preceptv1.FlipReport{Flips: r.flips})
	if r.next != 0 {
		out.NextPageToken = fmt.Sprintf("%d-%d", r.next, r.lastRevision)
	}
	if !r.isFirstPage {
		return out
	}
	out.Decided, out.Flipped, out.DryRuns, out.Erased = r.decided, r.flipped, r.dryRuns, r.inconclusive
	allows := func(d flipKind) bool { return d.is == storedv1.Verdict_VERDICT_ALLOW }
	for _, d := range slices.SortedFunc(maps.Keys(r.groups), func(a, b flipKind) int {
		return cmp.Or(trueFirst(allows(a), allows(b)), cmp.Compare(r.groups[b].count, r.groups[a].count),
			cmp.Compare(a.rule, b.rule), cmp.Compare(a.was, b.was), cmp.Compare(a.is, b.is))
	}) {
		g := r.groups[d]
		out.Groups = append(out.Groups, &preceptv1.FlipGroup{Rule: d.rule, Was: Verdict(d.was), WouldBe: Verdict(d.is), Count: g.count, AtStake: g.List()})
	}
	out.AtStake = r.total.List()
	return out
}
