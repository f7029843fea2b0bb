package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A branch is one outcome of one unknown. An unknown scope or guard has two
// outcomes, true and false. An unknown clock has one for each version that it may pick.
type branch struct{ unknown, outcome int }

// noUnknown is in the place of an unknown's index, where a clock, a scope or a guard is known.
const noUnknown = -1

// always is the branch of what depends on no unknown.
var always = branch{unknown: noUnknown}

// openBranches holds, for each unknown, which of its outcomes are still possible.
type openBranches [][]bool

// addUnknown adds an unknown with some number of outcomes, and returns its index.
// With fewer than two outcomes nothing is unknown, so it adds nothing and returns noUnknown.
func (o *openBranches) addUnknown(outcomes int) int {
	if outcomes <= 1 {
		return noUnknown
	}
	*o = append(*o, slices.Repeat([]bool{true}, outcomes))
	return len(*o) - 1
}

// addCondition returns the branch on which a scope or a guard is true. whyUnknown is nil where it is known to be.
func (o *openBranches) addCondition(whyUnknown *storedv1.Value) branch {
	if whyUnknown == nil {
		return always
	}
	return branch{o.addUnknown(2), 0}
}

// taken tells whether a branch is the one that is really so.
func (o openBranches) taken(b branch) value.Truth {
	if b.unknown == noUnknown {
		return value.Yes
	}
	outcomes := o[b.unknown]
	switch {
	case !outcomes[b.outcome]:
		return value.No
	case slices.Contains(outcomes[:b.outcome], true) || slices.Contains(outcomes[b.outcome+1:], true):
		return value.Maybe
	}
	return value.Yes
}

// assuming returns the branches that are left once one is taken.
func (o openBranches) assuming(b branch) openBranches {
	o = slices.Clone(o)
	o[b.unknown] = make([]bool, len(o[b.unknown]))
	o[b.unknown][b.outcome] = true
	return o
}

// without returns the branches that are left once one is ruled out.
func (o openBranches) without(b branch) openBranches {
	o = slices.Clone(o)
	o[b.unknown] = slices.Clone(o[b.unknown])
	o[b.unknown][b.outcome] = false
	return o
}

// governs tells whether the clock picks a version, and the request is in its scope. On a [value.Truth], min is "and".
func (o openBranches) governs(v candidateVersion) value.Truth {
	return min(o.taken(v.clock), o.taken(v.scope))
}

// matches tells whether a rule's version governs, and its guard is true.
func (o openBranches) matches(r *candidateRule) value.Truth {
	return min(o.governs(r.candidateVersion), o.taken(r.guard))
}

// applies tells whether a rule matches the request, and no rule that overrides it does.
func (o openBranches) applies(r *candidateRule) value.Truth {
	t := o.matches(r)
	for _, other := range r.overriders {
		t = min(t, o.matches(other).Not())
	}
	return t
}
