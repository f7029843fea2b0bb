package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A report gathers a trial's results.
type report struct {
	size     int    // of its page of flips
	last     uint64 // revision of the trial
	counting bool   // it is the first page, which counts them all

	decided, flipped, dryRuns, unjudged uint64
	groups                              map[direction]*group
	total                               stakes
	flips                               []*preceptv1.Flip
	next                                uint64 // the revision of the first flip that the page has no room for
}

// A direction is one rule's way of flipping verdicts.
type direction struct {
	rule    string
	was, is storedv1.Verdict
}

type group struct {
	count uint64
	stakes
}

func (r *report) wantsMore() bool { return r.counting || r.next == 0 }

// count takes in a result, and reports whether it is a flip that belongs on the page.
func (r *report) count(result result) bool {
	if result.unjudged {
		r.unjudged++
		return false
	}
	r.decided++
	if result.is == nil {
		return false
	} else if r.flipped++; r.groups == nil {
		r.groups, r.total = map[direction]*group{}, stakes{}
	}
	amounts := result.stakes()
	r.total.addAll(amounts)
	for _, rule := range result.causes() {
		d := direction{rule, result.GetDecision().GetVerdict(), result.is.GetVerdict()}
		if r.groups[d] == nil {
			r.groups[d] = &group{stakes: stakes{}}
		}
		r.groups[d].count++
		r.groups[d].addAll(amounts)
	}
	if len(r.flips) == r.size && r.next == 0 {
		r.next = result.GetRevision()
	}
	return r.next == 0
}

func (r *report) finish() (out *preceptv1.FlipReport) {
	out = (&preceptv1.FlipReport{Flips: r.flips})
	if r.next != 0 {
		out.NextPageToken = fmt.Sprintf("%d-%d", r.next, r.last)
	}
	if !r.counting {
		return out
	}
	out.Decided, out.Flipped, out.DryRuns, out.Erased = r.decided, r.flipped, r.dryRuns, r.unjudged
	allows := func(d direction) bool { return d.is == storedv1.Verdict_VERDICT_ALLOW }
	for _, d := range slices.SortedFunc(maps.Keys(r.groups), func(a, b direction) int {
		return cmp.Or(decisiveFirst(allows(a), allows(b)), cmp.Compare(r.groups[b].count, r.groups[a].count),
			cmp.Compare(a.rule, b.rule), cmp.Compare(a.was, b.was), cmp.Compare(a.is, b.is))
	}) {
		g := r.groups[d]
		out.Groups = append(out.Groups, &preceptv1.FlipGroup{Rule: d.rule, Was: Verdict(d.was), WouldBe: Verdict(d.is), Count: g.count, AtStake: g.list()})
	}
	out.AtStake = r.total.list()
	return out
}
