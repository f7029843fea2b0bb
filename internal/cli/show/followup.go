package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// obligations are never shortened, since whoever acts must meet them in full.
func (t *tree) obligations() (branches []branch) {
	for _, o := range t.decision.GetObligations() {
		branches = append(branches, branch{"! obligation " + o.GetName() + ": " + o.GetValueJson(), labelled("from", o.GetRule())})
	}
	return branches
}

// approval returns the case that an ALLOW rests on, with what its reviewers and its principal lifted.
func (t *tree) approval() []branch {
	d := t.decision
	approved := branch{head: "✓ approved by " + strings.Join(d.GetApprovers(), ", ") + ", in case " + d.GetReviewId()}
	confirmed := branch{head: fmt.Sprintf("✓ confirmed by %s, as %s relayed, in case %s",
		cmp.Or(d.GetTrace().GetPrincipal(), d.GetPrincipal()), d.GetConfirmedBy(), d.GetReviewId())}
	if d.GetConfirmedText() != "" {
		confirmed.details = quoted(d.GetConfirmedText())
	}
	for _, r := range d.GetLifted() {
		if r.GetConfirm() {
			confirmed.details = append(confirmed.details, "lifts "+r.GetRule())
		} else {
			approved.details = append(approved.details, "lifts "+r.GetRule())
		}
	}
	return slices.DeleteFunc([]branch{approved, confirmed}, func(b branch) bool { return len(b.details) == 0 })
}

// whoAnswers tells who can lift a reason, where that is not any reviewer.
func whoAnswers(r *preceptv1.Reason) []string {
	if r.GetConfirm() && !r.GetNeedsFacts() {
		return []string{"for the principal to confirm"}
	}
	return labelled("approvers:", r.GetApprovers())
}

// approvers tells, of a rule or a policy that asked for review, who must approve it or that they have.
func (t *tree) approvers(rule string) []string {
	named := func(r *preceptv1.Reason) bool { return r.GetRule() == rule }
	if i := slices.IndexFunc(t.decision.GetLifted(), named); i >= 0 && t.decision.GetLifted()[i].GetConfirm() {
		return []string{"lifted by the confirmation"}
	} else if i >= 0 {
		return []string{"lifted by the approval"}
	}
	if i := slices.IndexFunc(t.decision.GetReasons(), named); i >= 0 {
		return whoAnswers(t.decision.GetReasons()[i])
	}
	return nil
}

// followUps returns what ties a decision to others, and its outcomes.
func (t *tree) followUps() (branches []branch) {
	d := t.decision
	add := func(words ...string) { branches = append(branches, branch{head: "→ " + strings.Join(words, " ")}) }
	if d.GetReviewId() != "" && len(d.GetLifted()) == 0 && d.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW {
		add("asked with the approval of case", d.GetReviewId())
	}
	if d.GetRedeems() != "" {
		add(append([]string{"on the permit of decision", d.GetRedeems()}, labelled("· offered by", d.GetRedeemedBy())...)...)
	}
	if d.GetRedemption() != "" {
		add("its permit was spent in decision", d.GetRedemption())
	}
	for _, o := range d.GetOutcomes() {
		add(Outcome(o))
	}
	return branches
}

// Outcome tells what became of an ALLOW.
func Outcome(o *preceptv1.Outcome) string {
	if o.GetAddsRecord() {
		parts := slices.Concat(labelled("record", o.GetRecord()), labelled("added by", o.GetReportedBy()))
		return fmt.Sprintf("%s · revision %d", strings.Join(parts, " · "), o.GetRevision())
	}
	parts := slices.Concat([]string{outcomeStatus(o) + " at " + formatTime(o.GetAt())},
		labelled("ended:", o.GetEnding()), labelled("record", o.GetRecord()), labelled("cost", o.GetCost()), labelled("digest", o.GetResultDigest()),
		labelled("reported by", o.GetReportedBy()))
	text := fmt.Sprintf("%s · revision %d", strings.Join(parts, " · "), o.GetRevision())
	if o.GetStatus() != preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED {
		text += " · released from its caps"
	}
	return text
}

func outcomeStatus(o *preceptv1.Outcome) string {
	return strings.ToLower(strings.TrimPrefix(o.GetStatus().String(), "OUTCOME_STATUS_"))
}
