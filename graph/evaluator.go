package graph

import (
	"cmp"

	"github.com/precept-graph/precept/graph/schema"
)

// LatestEvaluator is the version of the code that makes new decisions. It goes up with any change that could alter one.
// Code that differs from an earlier version asks [Reader.Evaluator], so that a stored decision replays as it was made.
const LatestEvaluator = 4

// oldestEvaluator is the earliest version whose behaviour is kept. Those before it were never released.
const oldestEvaluator = 3

// EvaluateAs makes the reader behave as an earlier evaluator did. Call it before anything is read.
func (r *Reader) EvaluateAs(version uint32) {
	r.evaluator = min(max(version, oldestEvaluator), LatestEvaluator)
}

// Evaluator returns the version of the evaluator that the reader serves.
func (r *Reader) Evaluator() uint32 { return cmp.Or(r.evaluator, LatestEvaluator) }

// CheckVisible fails for an id in a request that has an invisible character. Evaluators before version 4 took any.
func (r *Reader) CheckVisible(id string) error {
	if r.Evaluator() < 4 {
		return nil
	}
	return schema.CheckVisible(id)
}
