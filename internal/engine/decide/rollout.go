package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// There are two ways to try something out. A policy version in shadow is evaluated, and its verdict is only
// recorded. An action that is observed gets ALLOW, and the verdict that it would have had is recorded.

// shadowVerdict evaluates the request again with the versions that are in shadow, and is nil where there are none.
// It comes after the evaluation that counts, in its own interpreter with its own limit on work,
// so no rule in it can change the verdict. It does share the reader, and its failures.
func shadowVerdict(e *evaluation, reader *graph.Reader, request *parsedRequest, in Input, enforced storedv1.Verdict) *storedv1.Unenforced {
	plan := in.Policies.ShadowPlan(in.Request.GetAction(), reader.Now())
	if plan == nil {
		return nil
	}
	var p combinedVerdict
	// A permit is cut short to the shortest window of any cap that was read. A cap in shadow must not do that.
	reader.WithoutChangingShortestWindow(func() { p = strictestVerdict(e, reader, request, plan, false) })
	return &storedv1.Unenforced{Verdict: p.verdict, Reasons: p.reasons, Policies: p.results, Differs: p.verdict != enforced}
}

// observe turns the DENY or REVIEW of an observed action into an ALLOW, and records the
// true verdict. It does so only where every floor is sure to hold, and every cap will count the action.
func observe(d *storedv1.Decision, plan *rules.ActionPlan, p combinedVerdict) {
	switch {
	case p.verdict == storedv1.Verdict_VERDICT_UNSPECIFIED: // no policy saw the request
		onlyLacksANode := d.GetReasons()[0].GetCode() == storedv1.Code_CODE_UNKNOWN_ENTITY
		if !onlyLacksANode || len(plan.About)+len(plan.Changes) > 0 || mayHaveFloor(plan, value.Instant(d.GetNow())) {
			return
		}
	case p.stopsObserved:
		if d.GetVerdict() == deny && !slices.ContainsFunc(d.GetReasons(), (*storedv1.Reason).GetFloor) {
			d.Reasons = slices.Concat(p.whyStopsObserved, d.GetReasons()) // say first why observing did not let the action through
		}
		return
	}
	d.Observed = &storedv1.Unenforced{Verdict: d.GetVerdict(), Reasons: d.GetReasons()}
	d.Verdict, d.Reasons = allow, nil
}

// mayHaveFloor reports whether any version that a clock could pick has a floor.
func mayHaveFloor(plan *rules.ActionPlan, now value.Instant) bool {
	for _, p := range plan.Policies {
		live := p.History.CanStillGovern(now)
		for _, v := range p.Versions {
			if v != nil && hasFloor(v) && slices.Contains(live, v.Stored) {
				return true
			}
		}
	}
	return false
}
