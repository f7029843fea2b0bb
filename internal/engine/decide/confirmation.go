package decide

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A rule with "else: confirm" gives a REVIEW that only the request's principal can lift, by a yes to the rule's message.
// A yes is worth only what the message told them. So there must be one message, known in full, and the yes is bound to it.

// AsksPrincipal reports whether any of some reasons is for the principal to confirm.
func AsksPrincipal(reasons []*storedv1.Reason) bool {
	return slices.ContainsFunc(reasons, (*storedv1.Reason).GetConfirm)
}

// AsksReviewers reports whether any of a REVIEW's reasons is for reviewers to answer.
func AsksReviewers(reasons []*storedv1.Reason) bool {
	return slices.ContainsFunc(reasons, func(r *storedv1.Reason) bool {
		return !r.GetConfirm() && r.GetCode() != storedv1.Code_CODE_APPROVAL_VOID
	})
}

// isUnconfirmable reports whether a rule asks the principal, and lacks a message that is sure to be the right one.
func (r *candidateRule) isUnconfirmable() bool {
	return r.rule.Stored.GetConfirm() && (!r.hasWholeMessage || r.guard != always || r.clock.unknown != noUnknown)
}

// requirePrincipal leaves nobody able to confirm a request that is made for nobody.
func (p *combinedVerdict) requirePrincipal(request *parsedRequest) {
	for _, r := range p.reasons {
		if r.GetConfirm() && request.inputs.Principal == "" {
			r.Unconfirmable = true
		}
	}
}

// mayTellOtherwise reports whether a reason of another evaluation asks the principal, and not surely in the words that p does.
func (p *combinedVerdict) mayTellOtherwise(other combinedVerdict, r *storedv1.Reason) bool {
	return r.GetConfirm() && (r.GetUnconfirmable() || !sameMessage(p.results, other.results, r))
}

// MessageValues returns the values for the placeholders of the rule that a reason names.
func MessageValues(results []*storedv1.PolicyResult, r *storedv1.Reason) []*storedv1.Value {
	for _, p := range results {
		for _, v := range p.GetVersions() {
			for _, rule := range v.GetRules() {
				if p.GetPolicy() == r.GetPolicy() && v.GetVersion() == r.GetVersion() && rule.GetRule() == r.GetRule() {
					return rule.GetValues()
				}
			}
		}
	}
	return nil
}

// sameMessage reports whether a reason's rule has the same message in two evaluations.
func sameMessage(a, b []*storedv1.PolicyResult, r *storedv1.Reason) bool {
	return slices.EqualFunc(MessageValues(a, r), MessageValues(b, r), sameValue)
}

// sameValue takes an erased value to be like no other.
func sameValue(a, b *storedv1.Value) bool {
	return a.GetText() == b.GetText() && !record.Erased(a) && !record.Erased(b)
}

// whyNotConfirmed says why the principal's yes to the earlier REVIEW does not cover this one, and is empty where it does.
// The same facts are not enough: a price may turn on the time, and an action's changes read facts that no rule does.
func (f FollowUp) whyNotConfirmed(d *storedv1.Decision, changes []*storedv1.Change, changesAt changesAt) string {
	hasOtherText := func(r *storedv1.Reason) bool {
		return r.GetConfirm() && !sameMessage(f.Reviewed.GetPolicies(), d.GetPolicies(), r)
	}
	isNoLongerTold := func(then *storedv1.Reason) bool { // such a line may have been why they agreed, as with a discount
		return then.GetConfirm() && !slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool { return sameOrigin(then, r) })
	}
	confirmed := f.Reviewed.GetProposedChanges()
	switch {
	case f.Approval.GetConfirmedBy() == "":
		return "the principal has not confirmed it"
	case slices.ContainsFunc(d.GetReasons(), hasOtherText), slices.ContainsFunc(f.Reviewed.GetReasons(), isNoLongerTold):
		return "the text that was confirmed has changed"
	case !slices.Equal(d.GetAbout(), f.Reviewed.GetAbout()):
		return "what the action is about has changed"
	case sameChanges(confirmed, changes):
		return ""
	case slices.EqualFunc(confirmed, changes, sameButForTime) && sameChanges(confirmed, changesAt(value.Instant(f.Reviewed.GetNow()))):
		return "" // as with "paid_at: now", only the passing of time has moved a date
	}
	return "what the action would change is no longer what was confirmed"
}

// sameButForTime reports whether two changes are the same, or give the same field two dates or timestamps.
func sameButForTime(a, b *storedv1.Change) bool {
	isTime := func(c *storedv1.Change) bool {
		_, err := value.ParseInstant(strings.Trim(c.GetValue().GetText(), `"`))
		return err == nil
	}
	return a.GetNode() == b.GetNode() && a.GetField() == b.GetField() && a.GetOperation() == b.GetOperation() &&
		(sameValue(a.GetValue(), b.GetValue()) || isTime(a) && isTime(b))
}

// A changesAt gives an action's changes on today's facts, with another time for "now". They are nil where they are unknown.
type changesAt func(now value.Instant) []*storedv1.Change

func changesOf(reader *graph.Reader, request *parsedRequest, plan *rules.ActionPlan) changesAt {
	return func(now value.Instant) []*storedv1.Change {
		changes, whyUnknown := rules.NewInterpreter(reader, request.inputs).EvalChanges(plan.Changes, now)
		if whyUnknown != nil {
			return nil
		}
		return changes
	}
}

// proposed returns as much of some changes as a confirmation is bound to.
func proposed(changes []*storedv1.Change) (all []*storedv1.Change) {
	for _, c := range changes {
		all = append(all, &storedv1.Change{Node: c.GetNode(), Field: c.GetField(), Operation: c.GetOperation(), Value: c.GetValue()})
	}
	return all
}
