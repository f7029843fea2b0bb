package graph

import (
	"cmp"

	"github.com/precept-graph/precept/graph/schema"
)

// The evaluator is all the code that can affect a verdict. Its version goes up with any change that could alter one.
// Each decision records it, and code that has changed since asks the reader, so that the decision replays as it was made.
const (
	// LatestEvaluatorVersion makes new decisions.
	LatestEvaluatorVersion = 4
	firstReleaseEvaluator  = 3
)

// UseEvaluatorVersion makes the reader behave as an earlier version of the evaluator did. Call it before anything is read.
func (r *Reader) UseEvaluatorVersion(version uint32) {
	r.evaluatorVersion = min(max(version, firstReleaseEvaluator), LatestEvaluatorVersion)
}

// EvaluatorVersion returns the version that the reader behaves as.
func (r *Reader) EvaluatorVersion() uint32 { return cmp.Or(r.evaluatorVersion, LatestEvaluatorVersion) }

// ReplaysFirstRelease reports whether the reader is replaying a decision of Precept's
// first release, and so must skip the checks that were added after it.
func (r *Reader) ReplaysFirstRelease() bool { return r.evaluatorVersion == firstReleaseEvaluator }

// CheckNoInvisibleChars fails for an id in a request that has an invisible character.
func (r *Reader) CheckNoInvisibleChars(id string) error {
	if r.ReplaysFirstRelease() {
		return nil
	}
	return schema.CheckNoInvisibleChars(id)
}
