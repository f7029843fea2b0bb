package decide

import (
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// evaluateObligations evaluates those of a rule that may yet be part of an ALLOW, if only after an approval.
// An obligation that is unknown could not be met, so it gives a REVIEW that nobody can approve.
func (e *evaluation) evaluateObligations(r *candidateRule) {
	if r.verdict == deny && e.branches.applies(r) == value.Yes {
		return
	}
	for i, expression := range r.rule.Obligations {
		result, whyUnknown := e.interpreter.EvalObligation(expression)
		if whyUnknown != nil {
			r.unknownObligation = true
			if r.verdict == allow {
				r.setUnknown(whyUnknown)
			}
			return
		}
		r.obligations = append(r.obligations, &storedv1.Obligation{
			Name: r.rule.Stored.GetObligations()[i].GetName().GetText(), Json: result.GetText(), FreeText: result.GetFreeText(),
			Rule: r.rule.Name, Confidential: r.rule.Stored.GetConfidential(),
		})
	}
}

// obligations returns those of each rule that may apply: an unknown never drops an obligation.
func (e *evaluation) obligations() (all []*storedv1.Obligation) {
	for i := range e.rules {
		if r := &e.rules[i]; len(r.obligations) > 0 && e.branches.applies(r) != value.No {
			all = append(all, r.obligations...)
		}
	}
	return all
}
