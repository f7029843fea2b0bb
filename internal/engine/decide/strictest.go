package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A combinedVerdict is what all the policies together give a request, before any approval or observing.
// The zero value is that of a request that was refused before any policy saw it.
type combinedVerdict struct {
	verdict               storedv1.Verdict
	reasons               []*storedv1.Reason
	results               []*storedv1.PolicyResult
	obligations           []*storedv1.Obligation
	extraNodes            []value.Ref // from the action's "about" and its changes
	changes               []*storedv1.Change
	anyRuleReadProvenance bool // a fact's source, valid time or as_of, which an approval is then bound to as well

	// An action that is only observed is still stopped while a floor may fail, or while its "about" or its changes are unknown.
	isObserved       bool
	stopsObserved    bool
	whyStopsObserved []*storedv1.Reason
}

// strictestVerdict evaluates the policies first with stale values unknown, and then under each
// supposition, which is another state that things may really be in:
//
//   - A stale value may still be what it last was.
//   - An earlier ALLOW's action may have run as late as its permit allows, and so fall within a cap's window of time.
//   - An earlier ALLOW that only observing gave may not deserve to count.
//
// The strictest of the verdicts stands, so uncertainty can forbid an action, and can never permit one.
func strictestVerdict(e *evaluation, reader *graph.Reader, request *parsedRequest, plan *rules.ActionPlan, observed bool) combinedVerdict {
	p := strictestUnderSuppositions(e, reader, request, plan, observed)
	p.requireAnswers(reader, request)
	p.requirePrincipal(request)
	return p
}

func strictestUnderSuppositions(e *evaluation, reader *graph.Reader, request *parsedRequest, plan *rules.ActionPlan, observed bool) combinedVerdict {
	search := doubtSearch{reader: reader, request: request, plan: plan, observed: observed}
	strictest := search.strictestVerdict(e)
	if stale := staleNodes(reader, request); len(stale) > 0 && strictest.verdict != deny {
		strictest.verdict = review
		strictest.reasons = append(strictest.reasons, stale...)
	}
	if strictest.isFinal() {
		return strictest
	}
	for supposition := range reader.Suppositions() {
		firstReading := reader.ReadingCount()
		stopSupposing := reader.Suppose(supposition)
		other := search.strictestVerdict(&evaluation{arena: e.arena})
		stopSupposing()

		for _, reason := range slices.Concat(other.reasons, other.whyStopsObserved) {
			reason.Supposition = supposition
		}
		if mattered := strictest.merge(other); !mattered {
			reader.DropFromTraceUnlessCited(firstReading)
		}
		if strictest.isFinal() {
			break
		}
	}
	return strictest
}

// isFinal reports whether no supposition could make the answer stricter.
func (p *combinedVerdict) isFinal() bool {
	return p.verdict == deny && (!p.isObserved || p.stopsObserved)
}

func (e *evaluation) combinedVerdict(observed bool) combinedVerdict {
	p := combinedVerdict{
		verdict: e.verdict(), results: e.results, obligations: e.obligations(), extraNodes: e.extraNodes, changes: e.changes,
		isObserved: observed, anyRuleReadProvenance: e.interpreter.HasReadProvenance(),
	}
	if p.verdict != deny && len(e.unknownEffects) > 0 {
		// An ALLOW that is not linked to its nodes would escape every cap on them, and one without its changes every balance.
		p.verdict = review
		p.reasons = append(e.reasons(review), e.unknownEffects...)
	} else {
		p.reasons = e.reasons(p.verdict)
	}
	p.stopsObserved = observed && p.verdict != allow && (len(e.unknownEffects) > 0 || slices.ContainsFunc(e.rules, e.isFloorThatMayFail))
	if p.stopsObserved {
		floors := slices.DeleteFunc(e.reviewReasons(), func(r *storedv1.Reason) bool { return !r.GetFloor() })
		p.whyStopsObserved = append(floors, e.unknownEffects...)
	}
	return p
}

func (e *evaluation) isFloorThatMayFail(r candidateRule) bool {
	return r.rule.Stored.GetFloor() && r.verdict != allow && e.branches.applies(&r) != value.No
}

// staleNodes returns a reason for each node that a request names, and that only a stale fact says to exist.
func staleNodes(reader *graph.Reader, request *parsedRequest) (reasons []*storedv1.Reason) {
	if reader.ReplaysFirstRelease() || !reader.AnyStale() {
		return nil
	}
	for _, node := range slices.Compact(slices.Sorted(slices.Values(request.nodes))) {
		if node == request.inputs.Agent || node == request.inputs.Task || len(reasons) == maxNodeReasons {
			continue
		}
		if exists := reader.Node(node).Existence(); !exists.KnownPresent() && !exists.IsUnanswered() {
			reasons = append(reasons, reasonf(storedv1.Code_CODE_STALE_ENTITY, "Cannot tell whether %s still exists: %s.", node, exists.Cause())...)
		}
	}
	return reasons
}
