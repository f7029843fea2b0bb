package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// shadow hears the request again with the versions that are in shadow. It comes after the
// hearing that counts, and has limits of its own, so nothing in it can change the verdict.
func shadow(h *hearing, reader *graph.Reader, policies *rules.Set, admitted *admission, d *storedv1.Decision) {
	plan := policies.ShadowPlan(d.GetRequest().GetAction(), reader.Now())
	if plan == nil {
		return
	}
	reader.Aside(func() {
		f := strictest(h, reader, admitted, plan, false)
		d.Shadow = &storedv1.Unenforced{Verdict: f.verdict, Reasons: f.reasons, Policies: f.results, Differs: f.verdict != d.GetVerdict()}
	})
}

// observe lets an observed action go ahead and keeps its true verdict, provided that every
// floor is sure to hold and every cap will count it. f is nil where no policy saw the request.
func observe(d *storedv1.Decision, plan *rules.Plan, f *finding) {
	switch {
	case d.GetVerdict() == allow:
		return
	case f == nil:
		if d.GetReasons()[0].GetCode() != storedv1.Code_CODE_UNKNOWN_ENTITY || len(plan.About) > 0 || mayHaveFloor(plan, value.Instant(d.GetNow())) {
			return
		}
	case f.firm:
		if d.GetVerdict() == deny && !slices.ContainsFunc(d.GetReasons(), (*storedv1.Reason).GetFloor) { // its reasons are not what stops it
			d.Reasons = slices.Concat(f.doubts, d.GetReasons())
		}
		return
	}
	d.Observed = &storedv1.Unenforced{Verdict: d.GetVerdict(), Reasons: d.GetReasons()}
	d.Verdict, d.Reasons = allow, nil
}

func (h *hearing) floorMayFail(d demand) bool {
	return d.rule.Decl.GetFloor() && d.verdict != allow && h.doubts.applies(&d) != no
}

func mayHaveFloor(plan *rules.Plan, now value.Instant) bool {
	return slices.ContainsFunc(plan.Policies, func(p *rules.Policy) bool {
		live := p.History.Live(now)
		return slices.ContainsFunc(p.Versions, func(v *rules.Version) bool { return v != nil && hasFloor(v) && slices.Contains(live, v.Decl) })
	})
}
