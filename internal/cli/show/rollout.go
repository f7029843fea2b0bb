package show

import (
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// observed says that an ALLOW is not the true verdict, and gives the reasons for that one which the trace lacks.
func (t *tree) observed() []branch {
	o := t.decision.GetObserved()
	if o == nil {
		return nil
	}
	return append([]branch{{head: "! observed, not enforced: the true verdict is " + Verdict(o.GetVerdict())}}, t.reasons(o.GetReasons())...)
}

// shadow says what the versions in shadow would have given.
func (t *tree) shadow() []branch {
	s := t.decision.GetShadow()
	if s == nil {
		return nil
	} else if !s.GetDiffers() {
		return []branch{{head: "– in shadow: " + Verdict(s.GetVerdict()) + ", as from the enforced versions"}}
	}
	b := branch{head: "! in shadow, not enforced: " + Verdict(s.GetVerdict())}
	d := &preceptv1.Decision{Verdict: s.GetVerdict(), Reasons: s.GetReasons(), Trace: s.GetTrace()}
	shadowTree := &tree{decision: d, all: t.all, shown: map[string]bool{}}
	for _, inner := range slices.Concat(shadowTree.reasons(s.GetReasons()), shadowTree.objections()) {
		b.details = slices.Concat(b.details, []string{inner.head}, indent(inner.details))
	}
	return []branch{b}
}

// verdicts returns a decision's verdict, with those that differ from it and were not enforced.
func verdicts(d *preceptv1.Decision) string {
	var others []string
	if o := d.GetObserved(); o != nil {
		others = append(others, "observed "+Verdict(o.GetVerdict()))
	}
	if s := d.GetShadow(); s.GetDiffers() {
		others = append(others, "shadow "+Verdict(s.GetVerdict()))
	}
	return strings.TrimSuffix(Verdict(d.GetVerdict())+" ("+strings.Join(others, ", ")+")", " ()")
}
