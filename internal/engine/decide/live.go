package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// requireAnswers makes the verdict at best a REVIEW that nobody can approve, and that
// observing does not lift, if the policies needed an answer that a live source did not give.
func (p *combinedVerdict) requireAnswers(reader *graph.Reader, request *parsedRequest) {
	if !reader.ReadsLive() {
		return
	} else if len(reader.Unanswered()) == 0 && p.mayBindToWholeNodes() {
		reader.AskForWhole(slices.Concat(request.nodes, p.extraNodes))
	}
	reasons := unavailableSources(reader)
	if len(reasons) == 0 {
		return
	}
	if p.verdict != deny {
		p.verdict, p.reasons = review, slices.Concat(reasons, p.reasons)
	}
	p.stopsObserved, p.whyStopsObserved = p.isObserved, slices.Concat(reasons, p.whyStopsObserved)
}

// unavailableSources returns a reason for each live source from which the reader lacked an answer.
func unavailableSources(reader *graph.Reader) (reasons []*storedv1.Reason) {
	var sources []string
	for _, q := range reader.Unanswered() {
		if !slices.Contains(sources, q.Source) {
			sources = append(sources, q.Source)
			reasons = append(reasons, whyUnanswered(reader, q)...)
		}
	}
	for _, gap := range reader.Gaps() {
		if !slices.Contains(sources, gap.Source) {
			reasons = append(reasons, reasonf(storedv1.Code_CODE_SOURCE_UNAVAILABLE, "%s is read live, and none of its reads gives %s.", gap.Source, gap.What)...)
		}
	}
	return reasons
}

// mayBindToWholeNodes reports whether an approval of the verdict could be bound to all of its nodes; see [FollowUp.whyNotCovered].
func (p *combinedVerdict) mayBindToWholeNodes() bool {
	mayReadMore := func(r *storedv1.Reason) bool { return r.GetCode() != storedv1.Code_CODE_RULE_FAILED }
	isAssumed := func(r *storedv1.Reason) bool { return len(r.GetAssumptions()) > 0 }
	return p.verdict == review && (slices.ContainsFunc(p.reasons, isAssumed) ||
		slices.ContainsFunc(objections(&storedv1.Decision{Reasons: p.reasons, Policies: p.results}), mayReadMore))
}

func whyUnanswered(reader *graph.Reader, q graph.Unanswered) []*storedv1.Reason {
	for _, read := range reader.SourceReads() {
		if read.GetSource() == q.Source && read.GetFailure() != "" {
			return reasonf(storedv1.Code_CODE_SOURCE_UNAVAILABLE, "Cannot read %s: %s.", q.Source, read.GetFailure())
		}
	}
	return reasonf(storedv1.Code_CODE_SOURCE_UNAVAILABLE, "%s is read live, and its read %s was not made for this decision.", q.Source, q.Read)
}
