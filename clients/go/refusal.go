package precept

import (
	"fmt"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxReasons keeps a refusal's text short. The decisive ones come first.
const maxReasons = 3

const tryAgain = "It may be worth trying again."

// A Refusal is why a tool did not run. Its text is written for the model.
type Refusal struct {
	Action string
	// Verdict is DENY or REVIEW, or UNSPECIFIED where there is a Cause.
	Verdict    preceptv1.Verdict
	Reasons    []*preceptv1.Reason
	DecisionID string
	// ReviewID is the case to offer with [Approval], once people have answered it.
	ReviewID string
	// Cause is why there is no verdict, or why an ALLOW could not be used. A live source's failure is one, and has Reasons too.
	Cause error
	// MayHaveRun is set where an earlier call with the same [CallID] was allowed, and may have acted.
	MayHaveRun bool
	// Declined is set where the customer said no. The Verdict is then DENY.
	Declined bool
}

// NeedsConfirmation reports whether the call waits for the customer, who has not been asked.
func (r *Refusal) NeedsConfirmation() bool {
	return r.Verdict == review && needsConfirmation(r.Reasons)
}

func (r *Refusal) Error() string {
	var text []string
	switch {
	case r.MayHaveRun:
		return fmt.Sprintf("This call of %s was allowed before, so it may have run. It was not run again; check what it did before you make a new call.", r.Action)
	case r.Declined:
		return fmt.Sprintf("The customer declined, so %s did not run.", r.Action)
	case r.NeedsConfirmation() && r.ReviewID != "":
		text = append(text, fmt.Sprintf("%s needs the customer's confirmation (review %s): This host cannot ask for it.", r.Action, r.ReviewID))
	case r.NeedsConfirmation():
		text = append(text, fmt.Sprintf("%s needs the customer's confirmation, so call it again to ask for one.", r.Action))
	case r.Verdict == deny:
		text = append(text, fmt.Sprintf("Precept denied %s:", r.Action))
	case r.Verdict == review && r.ReviewID != "":
		text = append(text, fmt.Sprintf("%s needs a person's approval (review %s):", r.Action, r.ReviewID))
	case r.Verdict == review:
		text = append(text, fmt.Sprintf("%s needs a person's approval, so call it again to ask for one:", r.Action))
	default:
		return fmt.Sprintf("Precept could not decide, so %s did not run: %v", r.Action, r.Cause)
	}
	forModel := slices.DeleteFunc(slices.Clone(r.Reasons), isForCustomer)
	for _, reason := range forModel[:min(len(forModel), maxReasons)] {
		for _, sentence := range []string{reason.GetMessage(), reason.GetRemedy()} {
			if sentence != "" && !slices.Contains(text, sentence) {
				text = append(text, sentence)
			}
		}
	}
	if slices.ContainsFunc(r.Reasons, (*preceptv1.Reason).GetRetryable) {
		text = append(text, tryAgain)
	}
	return strings.Join(text, " ")
}

func isForCustomer(r *preceptv1.Reason) bool { return r.GetConfirm() && !r.GetNeedsFacts() }

// Unwrap returns the Cause.
func (r *Refusal) Unwrap() error { return r.Cause }
