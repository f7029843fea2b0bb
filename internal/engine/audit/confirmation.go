package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ConfirmationText returns what a case's principal is shown: the message of each rule that asks them, one to a line.
// It has their personal values, and is not for an agent.
func (a *Auditor) ConfirmationText(e *record.Entry) (text string, isErased bool) {
	d := e.GetDecision()
	var lines []string
	for i, r := range a.reasons(e, d.GetReasons()) {
		if r.GetConfirm() {
			lines = append(lines, strings.Join(strings.Fields(r.GetMessage()), " ")) // so that no value can pose as a line of its own
			isErased = isErased || slices.ContainsFunc(decide.MessageValues(d.GetPolicies(), d.GetReasons()[i]), record.Erased)
		}
	}
	return strings.Join(lines, "\n"), isErased
}

// confirmerOf returns who relayed the yes that a decision rests on, or "".
func confirmerOf(d *storedv1.Decision) string {
	if !decide.AsksPrincipal(d.GetLifted()) {
		return ""
	}
	return d.GetApproval().GetConfirmedBy()
}

// addConfirmedText adds to a decision that rests on a yes the text of that yes.
func (a *Auditor) addConfirmedText(ctx context.Context, to *preceptv1.Decision) error {
	if to.GetConfirmedBy() == "" {
		return nil
	}
	asked, err := a.FindSummary(ctx, to.GetReviewId())
	if err == nil {
		to.ConfirmedText, _ = a.ConfirmationText(asked)
	}
	return err
}

// withWhyUnconfirmable adds to a remedy, where nobody can confirm a reason, why not.
func withWhyUnconfirmable(remedy string, d *storedv1.Decision, r *storedv1.Reason) string {
	switch {
	case !r.GetUnconfirmable():
		return remedy
	case d.GetRequest().GetPrincipal() == "":
		return "Nobody can confirm this, since the request has no principal. Name one."
	}
	return "Nobody can confirm this, since a part of its text is unknown, in doubt or too long. Ask again once the facts or the outcomes that it lacks have arrived."
}
