package decide

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// reasons lists what the verdict turns on.
func (h *hearing) reasons(v storedv1.Verdict) []*storedv1.Reason {
	switch v {
	case deny:
		if sure := h.denials(yes); len(sure) > 0 {
			return sure
		}
		return h.denials(maybe) // one of them applies, whichever way the doubts turn out
	case review:
		return h.openQuestions()
	default:
		return nil
	}
}

// denials lists the grounds for DENY that are at least so sure.
func (h *hearing) denials(sure truth) (reasons []*storedv1.Reason) {
	if yes-h.permitted(h.doubts) >= sure {
		reasons = append(reasons, &storedv1.Reason{Code: storedv1.Code_CODE_NO_POLICY})
	}
	for i := range h.demands {
		if d := &h.demands[i]; d.verdict == deny && h.doubts.applies(d) >= sure {
			reasons = append(reasons, d.reason(storedv1.Code_CODE_RULE_FAILED))
		}
	}
	return reasons
}

// openQuestions lists the rules that ask for review, and the doubts on which something turns.
func (h *hearing) openQuestions() (reasons []*storedv1.Reason) {
	add := func(of *demand, found ...*storedv1.Reason) {
		for _, r := range found {
			i := slices.IndexFunc(reasons, func(old *storedv1.Reason) bool {
				return old.GetCode() == r.GetCode() && old.GetPolicy() == r.GetPolicy() && old.GetVersion() == r.GetVersion() && old.GetRule() == r.GetRule()
			})
			if i < 0 {
				i, reasons = len(reasons), append(reasons, r)
			}
			if of != nil {
				reasons[i].Floor, reasons[i].NeedsFacts = reasons[i].GetFloor() || of.rule.Decl.GetFloor(), reasons[i].GetNeedsFacts() || of.needsFacts
			}
		}
	}
	for i := range h.demands {
		d := &h.demands[i]
		if d.verdict == allow || h.doubts.applies(d) == no {
			continue
		}
		if d.result.GetResult() == storedv1.Result_RESULT_UNKNOWN {
			add(d, d.reason(storedv1.Code_CODE_RULE_UNKNOWN))
		} else if d.verdict == review {
			add(d, d.reason(storedv1.Code_CODE_RULE_FAILED))
		}
		for _, party := range append([]*demand{d}, d.overriders...) {
			add(d, party.questions()...)
			if party.guard.doubt != certain {
				add(d, party.reason(storedv1.Code_CODE_RULE_UNKNOWN))
			}
		}
	}
	if h.permitted(h.doubts) == maybe {
		for _, p := range h.permits {
			add(nil, p.questions()...)
		}
	}
	return reasons
}

func (d *demand) reason(code storedv1.Code) *storedv1.Reason {
	return &storedv1.Reason{
		Code: code, Policy: d.policy.GetPolicy(), Version: d.version.GetVersion(), Rule: new(d.result.GetRule()),
		RuleId: d.rule.Decl.GetId().GetText(), Floor: d.rule.Decl.GetFloor(),
	}
}

// questions lists what keeps a version from governing for certain: its policy's clock, and its scope.
func (s standing) questions() (reasons []*storedv1.Reason) {
	if s.clock.doubt != certain {
		reasons = append(reasons, &storedv1.Reason{Code: storedv1.Code_CODE_POLICY_UNKNOWN, Policy: s.policy.GetPolicy()})
	}
	if s.scope.doubt != certain {
		reasons = append(reasons, &storedv1.Reason{Code: storedv1.Code_CODE_POLICY_UNKNOWN, Policy: s.policy.GetPolicy(), Version: s.version.GetVersion()})
	}
	return reasons
}
