package show

import (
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

// approval returns the case that an ALLOW rests on, with what it lifted.
func (t *tree) approval() []branch {
	d := t.decision
	if len(d.GetLifted()) == 0 {
		return nil
	}
	b := branch{head: "✓ approved by " + strings.Join(d.GetApprovers(), ", ") + ", in case " + d.GetReviewId()}
	for _, r := range d.GetLifted() {
		b.details = append(b.details, "lifts "+r.GetRule())
	}
	return []branch{b}
}

// approvers tells, of a rule or a policy that asked for review, who must approve it or that they have.
func (t *tree) approvers(rule string) []string {
	named := func(r *preceptv1.Reason) bool { return r.GetRule() == rule }
	if slices.ContainsFunc(t.decision.GetLifted(), named) {
		return []string{"lifted by the approval"}
	}
	if i := slices.IndexFunc(t.decision.GetReasons(), named); i >= 0 {
		return labelled("approvers:", t.decision.GetReasons()[i].GetApprovers())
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
		labelled("record", o.GetRecord()), labelled("cost", o.GetCost()), labelled("digest", o.GetResultDigest()),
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
