package show

import (
	"cmp"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Explanation returns what would change a decision, and what it would be now.
func Explanation(res *preceptv1.ExplainDecisionResponse) []string {
	lines := []string{res.GetSentence()}
	for _, o := range res.GetObstacles() {
		if details := obstacle(o); len(details) > 0 {
			lines = append(append(lines, "", cmp.Or(o.GetRule(), "the request")), indent(details)...)
		}
	}
	if res.GetInHindsight() == nil {
		return append(lines, "", "Its arguments were erased, so it cannot be decided again.")
	}
	today := []string{"today: that takes a live read; to find out, ask again as a dry run"}
	if res.GetToday() != nil {
		today = rerun("today", res.GetToday())
	}
	return slices.Concat(lines, []string{""}, rerun("in hindsight", res.GetInHindsight()), today)
}

func obstacle(o *preceptv1.Obstacle) (lines []string) {
	for _, c := range o.GetComparisons() {
		lines = append(append(lines, c.GetResult()+": "+c.GetText()), indent(operands(c.GetOperands()))...)
	}
	for _, m := range o.GetMissing() {
		what := strings.Trim(m.GetNode()+"."+m.GetField(), ".")
		lines = append(lines, strings.Join(append([]string{"missing: " + what + ": " + m.GetCause()}, labelled("ask", m.GetSources()...)...), "; "))
	}
	for _, p := range o.GetPrecedents() {
		d := p.GetDecision()
		result := Verdict(d.GetVerdict())
		if p.GetStatus() != preceptv1.ReviewStatus_REVIEW_STATUS_UNSPECIFIED {
			result += ", " + ReviewStatus(p.GetStatus())
		}
		lines = append(lines, "precedent: "+d.GetDecisionId()+"  "+result+"  "+requestText(d))
		for _, a := range p.GetAnswers() {
			verb := map[bool]string{true: " approved", false: " rejected"}[a.GetApproves()]
			lines = append(lines, "  "+strings.TrimSuffix(a.GetReviewer()+verb+": "+a.GetNote(), ": "))
		}
	}
	return lines
}

func operands(all []*preceptv1.Operand) (lines []string) {
	for _, o := range all {
		switch {
		case o.GetUnknown():
			lines = append(lines, o.GetText()+" is unknown")
		case strings.Trim(o.GetText(), `"`) != o.GetValue(): // a literal speaks for itself
			lines = append(lines, o.GetText()+" = "+o.GetValue())
		}
		lines = append(lines, indent(operands(o.GetTerms()))...)
	}
	return lines
}

func rerun(when string, r *preceptv1.Rerun) []string {
	var details []string
	for _, reason := range record.BriefReasons(r.GetReasons()) {
		details = append(details, strings.TrimPrefix(reason.GetRule()+": ", ": ")+strings.TrimSpace(reason.GetMessage()))
	}
	return append([]string{when + ": " + Verdict(r.GetVerdict())}, indent(append(details, loadedSince(r.GetLearnt())...))...)
}
