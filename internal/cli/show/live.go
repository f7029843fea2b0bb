package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// hidesUnknowns reports whether the tree leaves out what is unknown, as a brief one does where a live source gave no answer.
func (t *tree) hidesUnknowns() bool {
	return !t.all && slices.ContainsFunc(t.decision.GetReasons(), record.IsSourceUnavailable)
}

// unavailableSource returns the branch of a reason for which [record.IsSourceUnavailable] holds.
func unavailableSource(r *preceptv1.Reason) branch {
	return branch{"? SOURCE_UNAVAILABLE: " + r.GetMessage(), []string{"worth a retry once the source answers"}}
}

// unjudged counts the rules that the tree hides.
func (t *tree) unjudged() []branch {
	n := 0
	for _, r := range t.decision.GetReasons() {
		if r.GetCode() == preceptv1.ReasonCode_REASON_CODE_RULE_UNKNOWN && t.hidesUnknowns() {
			n++
		}
	}
	if n == 0 {
		return nil
	}
	return []branch{{head: "? " + Count(n, "rule") + " could not be judged"}}
}

// sourceReads says when each live source was read, and with which queries.
func (t *tree) sourceReads() (branches []branch) {
	for _, read := range t.decision.GetTrace().GetSourceReads() {
		b := branch{fmt.Sprintf("• read %s live at %s", read.GetSource(), t.time(read.GetBeganAt())), t.queries(read.GetQueries())}
		if len(read.GetQueries()) == 0 {
			b.head = fmt.Sprintf("• asked %s at %s", read.GetSource(), t.time(read.GetBeganAt()))
		}
		if read.GetFailure() != "" {
			b.details = append(b.details, "failed: "+read.GetFailure())
		}
		if len(read.GetQueries()) > 0 || !t.hidesUnknowns() { // else the first branch has said it all
			branches = append(branches, b)
		}
	}
	return branches
}

// queries returns a line for each query. In a brief tree, those of one read share a line.
func (t *tree) queries(all []*preceptv1.SourceQuery) (lines []string) {
	times := map[string]int{}
	for _, q := range all {
		times[q.GetRead()]++
	}
	for _, q := range all {
		subject := cmp.Or(q.GetNode(), "a search of "+q.GetRead())
		if _, list, isOfList := strings.Cut(q.GetRead(), "."); isOfList && q.GetNode() != "" {
			subject += "." + list
		}
		switch n := times[q.GetRead()]; {
		case t.all:
		case n == 0:
			continue
		case n > 1:
			subject += fmt.Sprintf(" and %d more", n-1)
		}
		times[q.GetRead()] = 0
		lines = append(lines, subject+": "+t.shorten(strings.Join(strings.Fields(q.GetQuery()), " ")))
	}
	if !t.all && len(lines) > briefReadings+1 {
		return append(lines[:briefReadings], moreLine(len(lines)-briefReadings, "read"))
	}
	return lines
}

// awaited says what a case that nobody can approve is waiting for.
func awaited(reasons []*preceptv1.Reason) string {
	if slices.ContainsFunc(reasons, record.IsSourceUnavailable) {
		return "the source answers"
	}
	return "the facts have arrived"
}
