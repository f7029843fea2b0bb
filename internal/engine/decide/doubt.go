package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// An earlier ALLOW's change may or may not have happened, and a rule must hold either way. The first evaluation reads a
// field in doubt as all that it may be, such as a balance between 70 and 100. That mostly settles every rule. Where it
// leaves one unknown, the search assumes each choice of that doubt in turn, and keeps the strictest verdict.

// The most that one decision spends on such evaluations. Past either limit, a rule that is still in doubt stays unknown,
// and nobody can approve it if it would deny.
const (
	maxDoubtEvaluations = 256
	maxDoubtSteps       = 6_000_000
)

// A doubtSearch evaluates one request's policies under each assumption that matters.
type doubtSearch struct {
	reader   *graph.Reader
	request  *parsedRequest
	plan     *rules.ActionPlan
	observed bool

	evaluations, steps int // spent so far

	unassumed combinedVerdict // of the first evaluation
	strictest combinedVerdict
}

// strictestVerdict returns the strictest verdict over the doubts, under the reader's supposition. e is for the first evaluation.
func (s *doubtSearch) strictestVerdict(e *evaluation) combinedVerdict {
	e.evaluate(s.reader, s.request, s.plan)
	s.unassumed = e.combinedVerdict(s.observed)
	if e.doubt == nil || s.unassumed.verdict == allow {
		return s.unassumed
	}
	defer s.reader.Assume(nil)
	s.strictest = combinedVerdict{}
	s.settle(e, s.unassumed, nil)
	for choice := uint32(0); choice < 2 && s.isSpent() && !s.strictest.isFinal(); choice++ { // as if all had happened, and as if none
		s.tryAssuming(e, []*storedv1.Assumption{{Doubt: graph.AnyDoubt, Choice: choice}})
	}
	return s.strictest
}

func (s *doubtSearch) isSpent() bool {
	return s.evaluations >= maxDoubtEvaluations || s.steps >= maxDoubtSteps
}

// settle takes in an evaluation that left a doubt open, by trying each choice of that doubt. p is its own verdict.
func (s *doubtSearch) settle(e *evaluation, p combinedVerdict, assumed []*storedv1.Assumption) {
	s.markMayDeny(e, p)
	for choice := 0; !s.strictest.isFinal(); choice++ {
		switch {
		case s.strictest.covers(e, p):
			s.strictest.addObligations(p.obligations)
			return
		case !s.isSpent() && e.doubt.HasChoice(choice):
			s.tryAssuming(e, append(slices.Clip(assumed), &storedv1.Assumption{Doubt: e.doubt.Name, Choice: uint32(choice)}))
		case !s.isSpent() && e.doubt.IsComplete():
			return
		default:
			s.strictest.merge(p) // in which what turns on the doubt is unknown
			return
		}
	}
}

// markMayDeny marks each reason that turns on an open doubt, unless it is of a rule that can only ask for review.
// Call it before the next evaluation.
func (s *doubtSearch) markMayDeny(e *evaluation, p combinedVerdict) {
	for _, reason := range p.reasons {
		onlyAsks := slices.ContainsFunc(e.rules, func(r candidateRule) bool {
			return r.rule.Stored.GetReview() && len(r.rule.Overrides) == 0 && sameOrigin(r.reason(reason.GetCode()), reason)
		})
		reason.MayDeny = p.verdict == review && !onlyAsks && s.reader.DoubtIn(ReadsOf(&storedv1.Decision{Policies: p.results}, reason)) != nil
	}
}

// tryAssuming evaluates the policies under some assumptions, and takes in the verdict.
func (s *doubtSearch) tryAssuming(first *evaluation, assumed []*storedv1.Assumption) {
	firstReading := s.reader.ReadingCount()
	e := &evaluation{arena: first.arena}
	s.reader.Assume(assumed)
	e.evaluate(s.reader, s.request, s.plan)
	s.evaluations++
	s.steps += e.interpreter.Steps()

	p := e.combinedVerdict(s.observed)
	for _, reason := range slices.Concat(p.reasons, p.whyStopsObserved) {
		reason.Assumptions = assumed
		failsAnyway := slices.ContainsFunc(s.unassumed.reasons, func(other *storedv1.Reason) bool {
			return sameOrigin(other, reason) && other.GetCode() == storedv1.Code_CODE_RULE_FAILED
		})
		if reason.GetCode() == storedv1.Code_CODE_RULE_FAILED && !failsAnyway {
			reads := ReadsOf(&storedv1.Decision{Policies: p.results}, reason)
			reason.Unreported = s.reader.ChangesIn(reads, storedv1.ChangeState_CHANGE_STATE_PENDING)
			reason.Unclear = s.reader.ChangesIn(reads, storedv1.ChangeState_CHANGE_STATE_UNCLEAR)
		}
	}
	if e.doubt != nil && p.verdict != allow {
		s.settle(e, p, assumed)
	} else if mattered := s.strictest.merge(p); !mattered {
		s.reader.DropFromTraceUnlessCited(firstReading)
	}
}

// covers reports whether p is as strict as anything that an evaluation's open doubts could lead to. other is that evaluation's verdict.
func (p *combinedVerdict) covers(e *evaluation, other combinedVerdict) bool {
	switch {
	case p.verdict <= allow || len(e.unknownEffects) > 0 || !sameChanges(p.changes, other.changes):
		return false
	case slices.ContainsFunc(other.extraNodes, func(n value.Ref) bool { return !slices.Contains(p.extraNodes, n) }):
		return false
	case p.verdict == deny: // the action is observed, or p would be final
		return !other.stopsObserved
	}
	return e.permitted(e.branches) == value.Yes && !slices.ContainsFunc(e.rules, func(r candidateRule) bool {
		if r.verdict == allow || e.branches.applies(&r) == value.No {
			return false
		}
		reason := r.reason(storedv1.Code_CODE_RULE_FAILED)
		isAsked := slices.ContainsFunc(p.reasons, func(old *storedv1.Reason) bool { return sameOrigin(old, reason) })
		return !isAsked || !r.rule.Stored.GetReview() || r.unknownObligation || p.mayTellOtherwise(other, reason)
	})
}
