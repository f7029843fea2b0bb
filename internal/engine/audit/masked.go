package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// What an agent is told in place of a personal value, and of a confidential rule.
const (
	Masked             = "(personal)"
	confidentialDeny   = "This action cannot go ahead."
	confidentialReview = "This action needs a review."
)

// ForAgent returns a decision as an agent or an executor may see it: with no trace,
// no verdict but the one that was given, and no personal value. Of a confidential rule it shows only that there is a reason.
func (a *Auditor) ForAgent(e *record.Entry) *preceptv1.Decision {
	out := &preceptv1.Decision{} // as in Summary
	a.fillForAgent(e, out)
	return out
}

func (a *Auditor) fillForAgent(e *record.Entry, out *preceptv1.Decision) {
	if slices.ContainsFunc(slices.Collect(record.SealedValues(e.GetDecision())), (*storedv1.Value).GetPersonal) {
		e = WithDecision(e, a.Mask(e))
	}
	d := e.GetDecision()
	a.fillSummary(e, out)
	out.Lifted, out.Approvers, out.RedeemedBy, out.Observed, out.Shadow = nil, nil, "", nil, nil // none of these is for an agent
	out.ConfirmedBy, out.Personal = "", false
	for i, o := range d.GetObligations() {
		if o.GetConfidential() {
			out.Obligations[i].Rule = ""
		}
	}
	if len(d.GetReasons()) > 0 {
		out.Reasons = withoutConfidential(a.policiesOf(e), d.GetVerdict(), d.GetReasons(), out.GetReasons())
	}
}

// ReasonsForAgent describes some of the reasons of a decision that is in no log, as [Auditor.ForAgent] would. It masks d's own messages.
func ReasonsForAgent(policies *rules.PolicySet, d *storedv1.Decision, reasons []*storedv1.Reason) []*preceptv1.Reason {
	if len(reasons) == 0 {
		return nil
	}
	maskMessages(d)
	return withoutConfidential(policies, d.GetVerdict(), reasons, DescribeReasons(policies, d, reasons))
}

// withoutConfidential replaces the described reasons that come from confidential rules with a neutral one.
func withoutConfidential(policies *rules.PolicySet, v storedv1.Verdict, reasons []*storedv1.Reason, described []*preceptv1.Reason) []*preceptv1.Reason {
	shown := described[:0]
	for i, r := range reasons {
		if !slices.ContainsFunc(policies.RulesBehind(r), (*storedv1.Rule).GetConfidential) {
			shown = append(shown, described[i])
		}
	}
	if len(shown) == len(reasons) {
		return shown
	}
	neutral := &preceptv1.Reason{Code: preceptv1.ReasonCode_REASON_CODE_RULE_FAILED, Message: confidentialDeny}
	if v == storedv1.Verdict_VERDICT_REVIEW {
		neutral.Message = confidentialReview
	}
	return append(shown, neutral)
}

func maskMessages(d *storedv1.Decision) {
	for v := range record.Messages(d) {
		if v.GetPersonal() {
			v.Text, v.Seal = Masked, nil
		}
	}
}

// Mask returns a copy of a decision without its personal values.
func (a *Auditor) Mask(e *record.Entry) *storedv1.Decision {
	d := proto.CloneOf(e.GetDecision())
	request := d.GetRequest()
	s := a.viewOf(e).Definitions().Schema
	action := s.Actions[request.GetAction()]
	for _, r := range d.GetReasons() {
		// The agent should still hear what is wrong with its arguments, without the values that the message quotes.
		if r.GetCode() == storedv1.Code_CODE_INVALID_ARGUMENTS && action != nil && r.GetMessage().GetPersonal() && !record.Erased(r.GetMessage()) {
			r.Message = &storedv1.Value{Text: maskQuotedValues(r.GetMessage().GetText(), action.Args)}
		}
	}
	maskMessages(d)
	if request.GetArgs().GetPersonal() {
		request.Args.Text, request.Args.Seal = publicArgs(s, request), nil
	}
	return d
}

// publicArgs returns personal arguments without their personal parts. Their free text stays, unless it was erased.
func publicArgs(s *schema.Schema, r *storedv1.Request) string {
	action := s.Actions[r.GetAction()]
	if action == nil || record.Erased(r.GetArgs()) || !strings.Contains(r.GetArgsAfterErasure(), record.ErasedText) {
		return r.GetArgsAfterErasure()
	}
	args, err := s.ParseStoredArgs(action, r.GetArgs().GetText(), false)
	if err != nil {
		return r.GetArgsAfterErasure()
	}
	return action.Public(args)
}

var quotedOrNumber = regexp.MustCompile(`(such as |did you mean )?"(?:\\.|[^"\\])*"…?|: -?\d[\d.eE+-]* is not`)

// maskQuotedValues masks each value that a message quotes, except for the names of fields and the message's own examples.
func maskQuotedValues(message string, args *schema.Type) string {
	return quotedOrNumber.ReplaceAllStringFunc(message, func(match string) string {
		name, _ := strconv.Unquote(match)
		switch {
		case match[0] == ':':
			return ": " + Masked + " is not"
		case !strings.HasPrefix(match, `"`) || declares(args, name):
			return match
		}
		return Masked
	})
}

func declares(t *schema.Type, name string) bool {
	return slices.ContainsFunc(t.Leaf().Fields, func(f *schema.Field) bool { return f.Name == name || declares(f.Type, name) })
}
