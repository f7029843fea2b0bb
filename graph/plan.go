package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// WithStep returns the view as if a step of a plan had been run: attempted and, if it was allowed, done.
// Only the view that is returned has it, and no cache does. It is not safe for concurrent use.
func (v View) WithStep(step *storedv1.Decision) View {
	v.uncommitted = slices.Clip(v.uncommitted)
	for _, e := range record.AssumedEntries(step) {
		v.uncommitted = append(v.uncommitted, &history.Uncommitted{Entry: e})
	}
	return v
}

// WithInputsOf returns the view on which to decide a recorded request again: with its reads and, for a step of a plan,
// with the log as the plan saw it and the steps before it. A view from after the decision, as for a look-back, keeps its facts.
func (v View) WithInputsOf(e *record.Entry) View {
	step := e.GetDecision().GetRequest().GetStep()
	if step == nil {
		return v.WithReadsOf(e)
	}
	if v.revision < e.GetRevision() {
		v = v.At(step.GetJudgedOn())
	}
	v = v.WithDecisionsBefore(step.GetJudgedOn() + 1).WithReadsOf(e)
	if record.FirstStepOf(e) < e.GetRevision() {
		v.step = e
	}
	return v
}

func (r *Reader) fetchEarlierSteps() {
	var steps []*storedv1.Decision
	steps, r.err = record.EarlierSteps(r.ctx, r.view.graph.store, r.view.step)
	r.view.step = nil
	for _, step := range steps {
		r.view = r.view.WithStep(step)
	}
}

// isAssumed reports whether an earlier decision is a step of the reader's plan. It never ran, so no source holds its changes.
func isAssumed(d *Prior) bool { return record.IsAssumed(d.Revision()) }
