package audit

import (
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// inShadow returns a decision with its shadow's verdict and results in place of its own. It has no reads, and shares the rest.
func inShadow(d *storedv1.Decision) *storedv1.Decision {
	s := d.GetShadow()
	return &storedv1.Decision{
		Request: d.GetRequest(), Now: d.GetNow(), About: d.GetAbout(), Verdict: s.GetVerdict(), Reasons: s.GetReasons(), Policies: s.GetPolicies(),
	}
}

// unenforced returns the verdict of one kind that a decision has beside its own, or nil.
func unenforced(d *storedv1.Decision, kind preceptv1.Rollout) *storedv1.Unenforced {
	if kind == preceptv1.Rollout_ROLLOUT_OBSERVED {
		return d.GetObserved()
	} else if d.GetShadow().GetDiffers() {
		return d.GetShadow()
	}
	return nil
}

// addUnenforced describes the verdicts that a decision recorded, and did not give.
func (a *Auditor) addUnenforced(e *record.Entry, to *preceptv1.Decision) {
	d := e.GetDecision()
	if o := d.GetObserved(); o != nil {
		reasons := DescribeReasons(a.policiesOf(e), record.IfEnforced(d), o.GetReasons())
		to.Observed = &preceptv1.Unenforced{Verdict: Verdict(o.GetVerdict()), Reasons: reasons}
	}
	if s, policies := d.GetShadow(), a.policiesOf(e).Shadow(); s != nil && policies != nil {
		reasons := DescribeReasons(policies, inShadow(d), s.GetReasons())
		to.Shadow = &preceptv1.Unenforced{Verdict: Verdict(s.GetVerdict()), Reasons: reasons, Differs: s.GetDiffers()}
	}
}

// rolloutCounts counts the verdicts of one kind that were not enforced.
type rolloutCounts struct{ total, actions, rules verdictCounts }

func newRolloutCounts() rolloutCounts {
	return rolloutCounts{verdictCounts{}, verdictCounts{}, verdictCounts{}}
}

// add takes a verdict that may be nil.
func (c rolloutCounts) add(action string, u *storedv1.Unenforced) {
	if u == nil {
		return
	}
	c.total.add("", u.GetVerdict(), 1)
	c.actions.add(action, u.GetVerdict(), 1)
	for _, name := range ReasonNames(u.GetReasons()) {
		c.rules.add(name, u.GetVerdict(), 1)
	}
}

func (c rolloutCounts) addAll(more rolloutCounts) {
	c.total.addAll(more.total)
	c.actions.addAll(more.actions)
	c.rules.addAll(more.rules)
}

func (c rolloutCounts) ranked() *preceptv1.RolloutCounts {
	return &preceptv1.RolloutCounts{Total: c.total.row(""), Actions: c.actions.ranked(), Rules: c.rules.ranked()}
}
