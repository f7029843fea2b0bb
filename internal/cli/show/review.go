package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ReviewStatus returns a status's word, such as "needs-facts".
func ReviewStatus(s preceptv1.ReviewStatus) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(s.String(), "REVIEW_STATUS_")), "_", "-")
}

// Review tells where a case stands, and what to do next.
func Review(r *preceptv1.Review) []string {
	head := slices.Concat([]string{"case " + r.GetReviewId() + ": " + ReviewStatus(r.GetStatus())},
		labelled("until", formatTime(r.GetExpiresAt())), labelled("by decision", r.GetUsedBy()))
	details := labelled("approvals:", approvalCounts(r)...)
	for _, a := range r.GetAnswers() {
		details = append(details, reviewAnswer(a))
	}
	details = append(details, confirmation(r.GetConfirmation())...)
	for _, s := range r.GetSimilarRejections() {
		d := s.GetDecision()
		details = append(details, fmt.Sprintf("! a similar request was rejected, in case %s: %s", d.GetDecisionId(), requestText(d)),
			"  "+reviewAnswer(s.GetAnswer()))
	}
	switch r.GetStatus() {
	case preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED:
		details = append(details, `the agent may ask again, with "review_id":"`+r.GetReviewId()+`"`)
	case preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS:
		details = append(details, "nobody can approve it; ask again once "+awaited(r.GetDecision().GetReasons()))
	case preceptv1.ReviewStatus_REVIEW_STATUS_RAN:
		details = append(details, "the action ran while it was only observed; the case is closed, and no approval of it allows a second run")
	}
	return append([]string{strings.Join(head, " ")}, indent(details)...)
}

// confirmation tells what a principal is asked, and what they have said.
func confirmation(c *preceptv1.Confirmation) []string {
	if c == nil {
		return nil
	}
	head := c.GetPrincipal() + " is asked to confirm:"
	if a := c.GetAnswer(); a != nil {
		verb := "declined"
		if a.GetApproves() {
			verb = "confirmed"
		}
		head = fmt.Sprintf("%s %s at %s, as %s relayed:", c.GetPrincipal(), verb, formatTime(a.GetAt()), a.GetReviewer())
	}
	return append([]string{head}, quoted(c.GetText())...)
}

// quoted returns each line of a text whole, and marked as a quotation.
func quoted(text string) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, "> "+line)
	}
	return lines
}

func reviewAnswer(a *preceptv1.ReviewAnswer) string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s at %s: %s", a.GetReviewer(), answerVerb(a), formatTime(a.GetAt()), a.GetNote()), ": ")
}

func answerVerb(a *preceptv1.ReviewAnswer) string {
	switch {
	case a.GetWithdrawnAt() != nil && a.GetApproves():
		return "withdrew an approval given"
	case a.GetWithdrawnAt() != nil:
		return "withdrew a rejection given"
	case a.GetApproves():
		return "approved"
	}
	return "rejected"
}

// FullReview is [Review] with the tree of the decision that opened the case, for those who may see it.
func FullReview(r *preceptv1.Review, all bool) []string {
	if r.GetDecision() == nil {
		return Review(r)
	}
	var refusal []string
	if r.GetStatus() == preceptv1.ReviewStatus_REVIEW_STATUS_OPEN {
		refusal = indent(labelled("you cannot approve it:", r.GetRights().GetWhyNotApprove()))
	}
	return slices.Concat(Review(r), refusal, []string{""}, draw(r.GetDecision(), all, nil))
}

// Reviews lists cases, one a line.
func Reviews(res *preceptv1.ListReviewsResponse) []string {
	if len(res.GetReviews()) == 0 {
		return []string{"there are no such cases"}
	}
	rows := [][]string{{"CASE", "STATUS", "APPROVALS", "OPENED", "AGENT", "REQUEST"}}
	for _, r := range res.GetReviews() {
		d := r.GetDecision()
		request := requestText(d)
		if similar := r.GetSimilarRejections(); len(similar) > 0 {
			request += "  (! like the rejected " + similar[0].GetDecision().GetDecisionId() + ")"
		}
		rows = append(rows, []string{
			r.GetReviewId(), ReviewStatus(r.GetStatus()), cmp.Or(strings.Join(approvalCounts(r), ", "), "-"),
			formatTime(d.GetRecordedAt()), d.GetAgent(), request,
		})
	}
	return pagedTable(rows, res.GetNextPageToken())
}

func approvalCounts(r *preceptv1.Review) (parts []string) {
	if r.GetStatus() == preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS {
		return nil
	}
	for _, n := range r.GetNeeds() {
		parts = append(parts, fmt.Sprintf("%s %d of %d", cmp.Or(n.GetGroup(), "any reviewer"), n.GetApproved(), n.GetQuorum()))
	}
	return parts
}
