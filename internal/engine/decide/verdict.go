package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxSearchSteps bounds the search through the outcomes of the unknowns.
// Past it the unknowns are taken to matter, which gives REVIEW.
const maxSearchSteps = 20_000

// verdict returns the verdict that every outcome of the unknowns gives. Where they differ, it is REVIEW.
func (e *evaluation) verdict() storedv1.Verdict {
	mildest, strictest := e.verdictRange(e.branches)
	if mildest == strictest {
		return mildest
	}
	if !slices.ContainsFunc(e.permitting, e.mayAvoidDeny) {
		return deny
	}
	for _, v := range []storedv1.Verdict{deny, allow} {
		stepsLeft := maxSearchSteps
		if mildest <= v && v <= strictest && e.allBranchesGive(e.branches, v, &stepsLeft) {
			return v
		}
	}
	return review
}

// verdictRange returns a lower and an upper bound for the verdict, over all the open branches. With nothing
// unknown they are equal, and this is the whole rule: some policy must permit the action, and DENY beats REVIEW beats ALLOW.
func (e *evaluation) verdictRange(open openBranches) (mildest, strictest storedv1.Verdict) {
	mildest, strictest = allow, allow
	include := func(applies value.Truth, v storedv1.Verdict) {
		if applies != value.No {
			strictest = max(strictest, v)
		}
		if applies == value.Yes {
			mildest = max(mildest, v)
		}
	}
	include(e.permitted(open).Not(), deny)
	for i := range e.rules {
		r := &e.rules[i]
		include(open.applies(r), r.verdict)
		if open.matches(r) == value.Yes {
			mildest = max(mildest, r.mildestVerdict())
		}
	}
	return mildest, strictest
}

// permitted tells whether any version that permits the action governs. On a [value.Truth], max is "or".
func (e *evaluation) permitted(open openBranches) value.Truth {
	t := value.No
	for _, version := range e.permitting {
		t = max(t, open.governs(version))
	}
	return t
}

// mayAvoidDeny reports whether a version, if it governs, has no rule that is sure to deny.
func (e *evaluation) mayAvoidDeny(v candidateVersion) bool {
	for i := range e.rules {
		if r := &e.rules[i]; r.versionResult == v.versionResult && r.guard == always && r.mildestVerdict() == deny {
			return false
		}
	}
	return true
}

// mildestVerdict returns the best that can come of a rule that matches the request:
// either it applies, or one of the rules that override it matches too.
func (r *candidateRule) mildestVerdict() storedv1.Verdict {
	if r.mildest == storedv1.Verdict_VERDICT_UNSPECIFIED {
		r.mildest = allow // ends the recursion should overrides form a cycle, which only versions that are no longer in force can
		mildest := r.verdict
		for _, other := range r.overriders {
			mildest = min(mildest, other.mildestVerdict())
		}
		r.mildest = mildest
	}
	return r.mildest
}

// allBranchesGive reports whether every combination of open branches gives a verdict. It evaluates no expression.
//
// It first rules out each branch that gives the verdict by itself, which is enough for any number
// of unknowns that do not depend on each other. Only then does it split on a branch, and search both sides.
func (e *evaluation) allBranchesGive(open openBranches, v storedv1.Verdict, stepsLeft *int) bool {
	gives := func(open openBranches) value.Truth {
		*stepsLeft--
		switch mildest, strictest := e.verdictRange(open); {
		case v < mildest || v > strictest:
			return value.No
		case mildest == strictest:
			return value.Yes
		}
		return value.Maybe
	}
	for {
		if t := gives(open); t != value.Maybe || *stepsLeft < 0 {
			return t == value.Yes
		}
		var undecided []branch
		ruledOutSome := false
		for unknown := range open {
			for outcome := range open[unknown] {
				b := branch{unknown, outcome}
				if open.taken(b) != value.Maybe {
					continue
				}
				switch t := gives(open.assuming(b)); {
				case t == value.No || *stepsLeft < 0:
					return false
				case t == value.Yes:
					open, ruledOutSome = open.without(b), true
				default:
					undecided = append(undecided, b)
				}
			}
		}
		if !ruledOutSome {
			split := undecided[0]
			return e.allBranchesGive(open.assuming(split), v, stepsLeft) && e.allBranchesGive(open.without(split), v, stepsLeft)
		}
	}
}
