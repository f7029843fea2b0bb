package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Sentence says who asked for what, what came of it, and why.
func (a *Auditor) Sentence(e *record.Entry) string {
	d := record.IfEnforced(e.GetDecision())
	was, outcome := "was", "denied"
	if d.GetRequest().GetDryRun() {
		was = "would have been"
	} else if d.GetRedemption() != nil {
		was = "was, on redeeming its permit,"
	}
	if d.GetObserved() != nil {
		was += " allowed only because the action was being observed, and would have been"
	}
	var because string
	if reasons := a.reasons(e, d.GetReasons()); len(reasons) == 0 {
		outcome, because = "allowed", a.whyAllowed(e)
	} else if because = shortMessage(reasons[0]); len(reasons) > 1 {
		because = fmt.Sprintf("%s (and %s).", strings.TrimSuffix(because, "."), plural(len(reasons)-1, "more reason"))
	}
	if d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW {
		outcome = "held for review"
	}
	return fmt.Sprintf("%s’s %s %s %s: %s", d.GetCaller().GetAgent(), a.describeRequest(e), was, outcome, because)
}

// shortMessage returns a reason's message. Of a doubt it keeps only the cause, which says enough.
func shortMessage(r *preceptv1.Reason) string {
	switch _, cause, found := strings.Cut(r.GetMessage(), ": "); r.GetCode() {
	case preceptv1.ReasonCode_REASON_CODE_RULE_UNKNOWN, preceptv1.ReasonCode_REASON_CODE_POLICY_UNKNOWN,
		preceptv1.ReasonCode_REASON_CODE_ABOUT_UNKNOWN, preceptv1.ReasonCode_REASON_CODE_STALE_ENTITY:
		if found {
			return strings.ReplaceAll(cause, " is unknown: ", " is unknown, since ")
		}
	default:
	}
	return r.GetMessage()
}

// describeRequest returns the action, with its amount and its node where it has just one of each, or two nodes.
func (a *Auditor) describeRequest(e *record.Entry) string {
	request, s := e.GetDecision().GetRequest(), a.viewOf(e).Definitions().Schema
	action := s.Actions[request.GetAction()]
	if action == nil {
		return fmt.Sprintf("request for %q", request.GetAction())
	}
	text := action.Name
	if amounts := AmountsOf(s, request).List(); len(amounts) == 1 {
		text += " of " + amounts[0].GetAmount()
	}
	var nodes []string
	if args, err := s.ParseStoredArgs(action, record.Args(request), record.Erased(request.GetArgs())); err == nil {
		for _, v := range args.Values {
			if ref, ok := v.(value.Ref); ok {
				nodes = append(nodes, string(ref))
			}
		}
	}
	if len(nodes) == 1 || len(nodes) == 2 {
		text += " on " + strings.Join(nodes, " and ")
	}
	return text
}

// whyAllowed says why an ALLOW was one.
func (a *Auditor) whyAllowed(e *record.Entry) string {
	d, policies := e.GetDecision(), a.Catalog.Of(a.viewOf(e))
	if len(d.GetLifted()) > 0 {
		return fmt.Sprintf("it needed a review, and %s approved it.", strings.Join(d.GetApproval().GetApprovers(), " and "))
	}
	var permits []string
	held := 0
	for _, p := range d.GetPolicies() {
		for _, v := range p.GetVersions() {
			decl := firstMatch(policies.History(p.GetPolicy()), func(decl *storedv1.Policy) bool { return decl.GetVersion() == v.GetVersion() })
			if decl.GetPower() == storedv1.Power_POWER_PERMITS && !v.GetOutOfScope() && !v.GetFloorsOnly() {
				permits = append(permits, rules.Title(decl))
			}
			held += len(slices.DeleteFunc(slices.Clone(v.GetRules()), func(r *storedv1.RuleResult) bool { return r.GetResult() != storedv1.Result_RESULT_HELD }))
		}
	}
	if held == 0 {
		return fmt.Sprintf("%s permitted it.", strings.Join(permits, " and "))
	}
	return fmt.Sprintf("%s permitted it, and %s held.", strings.Join(permits, " and "), plural(held, "rule"))
}

func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
