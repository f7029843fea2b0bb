package decide

import storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"

// weighDuties evaluates the obligations of a rule that may yet be part of an ALLOW, if only by an approval.
// One that is unknown could not be met, so it gives a REVIEW that nobody can approve.
func (h *hearing) weighDuties(d *demand) {
	for i := 0; i < len(d.rule.Duties) && (d.verdict != deny || h.doubts.applies(d) != yes); i++ {
		duty, doubt := h.run.Duty(d.rule.Duties[i])
		if doubt != nil {
			d.needsFacts = true
			if d.verdict == allow {
				d.verdict, d.result.Result, d.result.WhyUnknown = review, storedv1.Result_RESULT_UNKNOWN, doubt
			}
			return
		}
		d.duties = append(d.duties, &storedv1.Obligation{
			Name: d.rule.Decl.GetObligations()[i].GetName().GetText(), Json: duty.GetText(), Erasable: duty.GetErasable(),
			Rule: d.rule.Name, Confidential: d.rule.Decl.GetConfidential(),
		})
	}
}

// obligations returns those of each rule that may apply: a doubt never drops a duty.
func (h *hearing) obligations() (all []*storedv1.Obligation) {
	for i := range h.demands {
		if d := &h.demands[i]; len(d.duties) > 0 && h.doubts.applies(d) != no {
			all = append(all, d.duties...)
		}
	}
	return all
}
