package record

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A step of a plan is logged as a dry run. The later steps of that plan read it as an assumed entry, which is never
// stored. Its revision comes after all that a log can reach, and its id is its position in the plan, as in "step-1".
const (
	firstAssumed = 1 << 62
	stepPrefix   = "step-"
)

// IsAssumed reports whether a revision is that of an assumed entry.
func IsAssumed(revision uint64) bool { return revision >= firstAssumed }

func assumedRevision(step uint32) uint64 { return firstAssumed + 2*uint64(step) }

// AssumedRevisionOf is [RevisionOf], and takes the id of an assumed step too.
func AssumedRevisionOf(id string) (uint64, bool) {
	if text, isStep := strings.CutPrefix(id, stepPrefix); isStep {
		step, err := strconv.ParseUint(text, 10, 32)
		return assumedRevision(uint32(step)), err == nil
	}
	return RevisionOf(id)
}

// SplitSteps names the assumed steps among some ids, as in "step 1 of this plan", and returns the other ids.
func SplitSteps(ids []string) (steps string, others []string) {
	var numbers []string
	for _, id := range ids {
		if number, isStep := strings.CutPrefix(id, stepPrefix); isStep {
			numbers = append(numbers, number)
		} else {
			others = append(others, id)
		}
	}
	switch len(numbers) {
	case 0:
		return "", others
	case 1:
		return "step " + numbers[0] + " of this plan", others
	}
	return "steps " + strings.Join(numbers, ", ") + " of this plan", others
}

// AssumedEntries returns what running a step would add to the log: its decision and, for an ALLOW, a success at the same time.
func AssumedEntries(step *storedv1.Decision) []*Entry {
	d := summarize(step)
	d.Request = proto.CloneOf(d.GetRequest())
	d.Request.DryRun = false
	revision := assumedRevision(d.GetRequest().GetStep().GetNumber())
	decision := &Entry{Entry: &storedv1.Entry{Revision: revision, Time: d.GetNow(), Kind: &storedv1.Entry_Decision{Decision: d}}}
	if !IsCountedAllow(d) {
		return []*Entry{decision}
	}
	success := &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, At: d.GetNow()}
	SetAllow(success, decision)
	return []*Entry{decision, {Entry: &storedv1.Entry{Revision: revision + 1, Time: d.GetNow(), Kind: &storedv1.Entry_Settlement{Settlement: success}}}}
}

// FirstStepOf returns the revision of the first entry of a step's plan. For any other entry, that is its own.
func FirstStepOf(e *Entry) uint64 {
	step := e.GetDecision().GetRequest().GetStep()
	return e.GetRevision() - uint64(len(step.GetDone())+len(step.GetRefused()))
}

// EarlierSteps returns the summaries of the steps that came before one in its plan.
func EarlierSteps(ctx context.Context, s store.Store, step *Entry) (earlier []*storedv1.Decision, _ error) {
	first := FirstStepOf(step)
	for e, err := range ScanSummaries(ctx, s, first, step.GetRevision()-1) {
		if err != nil {
			return nil, err
		} else if e.GetDecision().GetRequest().GetStep() != nil && FirstStepOf(e) == first {
			earlier = append(earlier, e.GetDecision())
		}
	}
	if first+uint64(len(earlier)) != step.GetRevision() {
		return nil, fmt.Errorf("the log lacks a step that decision %s assumed; run precept verify", step.ID())
	}
	return earlier, nil
}
