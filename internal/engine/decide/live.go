package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// requireAnswers makes the verdict at best a REVIEW that nobody can approve, and that
// observing does not lift, if the policies needed an answer that a live source did not give.
func (p *combinedVerdict) requireAnswers(reader *graph.Reader) {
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
	return reasons
}

func whyUnanswered(reader *graph.Reader, q graph.Unanswered) []*storedv1.Reason {
	for _, read := range reader.SourceReads() {
		if read.GetSource() == q.Source && read.GetFailure() != "" {
			return reasonf(storedv1.Code_CODE_SOURCE_UNAVAILABLE, "Cannot read %s: %s.", q.Source, read.GetFailure())
		}
	}
	return reasonf(storedv1.Code_CODE_SOURCE_UNAVAILABLE, "%s is read live, and its read %s was not made for this decision.", q.Source, q.Read)
}
