package history

import (
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Kind says which earlier decisions a list has. Its value is the name of the function that rules call.
type Kind string

// The kinds. None has a dry run or a redemption.
const (
	CountedAllows   Kind = "prior"     // the ALLOWs that still count: no outcome says that the action failed, was undone or never ran
	CompletedAllows Kind = "completed" // those that were reported done
	AllAttempts     Kind = "attempts"  // every verdict

	// Rules cannot name these. Each has the ALLOWs that still count, and those that were undone.
	FieldChanges   Kind = "changes" // those that change one field
	AllowsOrUndone Kind = "allows"  // those on one action
)

// AnyAction stands for all actions.
const AnyAction = "*"

// A filter picks decisions by everything but their time.
type filter struct {
	kind            Kind
	action          string
	withoutObserved bool // the ALLOWs that only observing gave are taken as refused
}

// apply returns a decision as the filter's list has it, or nil. It takes nil too.
func (f filter) apply(d *Decision) *Decision {
	if d != nil && f.withoutObserved && d.OnlyObserved() {
		d = d.asRefused()
	}
	if d == nil || !f.matches(d) {
		return nil
	}
	return d
}

func (f filter) matches(d *Decision) bool {
	switch {
	case f.action != AnyAction && f.action != d.Action:
		return false
	case f.kind == AllAttempts:
		return true
	case (f.kind == FieldChanges || f.kind == AllowsOrUndone) && d.Report().Status == storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE:
		return true
	case f.kind == CompletedAllows && d.Report().Status != storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		return false
	}
	return d.Verdict == storedv1.Verdict_VERDICT_ALLOW && !record.ReleasesAllow(d.Report().Status)
}
