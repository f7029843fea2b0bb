package console

import (
	"cmp"
	"net/url"
	"slices"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A queue is the cases that have one of some statuses.
type queue struct {
	Name, Title string
	statuses    []v1.ReviewStatus
}

// principalQueue has the cases that wait only for their principal to confirm.
const principalQueue = "principal"

var queues = []queue{
	{"open", "Waiting", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_OPEN}},
	{principalQueue, "With the principal", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_OPEN}},
	{"needs-facts", "Needs facts", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS}},
	{"approved", "Approved", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_APPROVED, v1.ReviewStatus_REVIEW_STATUS_USED}},
	{"rejected", "Rejected", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_REJECTED}},
	{"ran", "Ran while observed", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_RAN}},
	{"expired", "Expired", []v1.ReviewStatus{v1.ReviewStatus_REVIEW_STATUS_EXPIRED}},
}

type reviewsPage struct {
	*v1.ListReviewsResponse
	Queues   []queue
	Queue    string
	Answered *v1.Review // the case that the user has just left
	Problem  string
}

func (h *handler) reviews() (err error) {
	in := parameters{Values: h.query}
	p := reviewsPage{Queues: queues, Queue: cmp.Or(in.text("status"), "open")}
	i := slices.IndexFunc(p.Queues, func(q queue) bool { return q.Name == p.Queue })
	if i < 0 {
		in.reject("status", "open, principal, needs-facts, approved, rejected, ran or expired")
		return in.err
	}
	req := &v1.ListReviewsRequest{
		Statuses: p.Queues[i].statuses, ForPrincipal: p.Queue == principalQueue, Group: in.text("group"), PageToken: in.text("page"), Count: !h.query.Has("page"),
	}
	p.ListReviewsResponse, err = h.api.ListReviews(h.ctx, req)
	if len(p.GetWarnings()) > 0 {
		err = invalid("group: %s", p.GetWarnings()[0])
	}
	p.Problem = message(err)
	if id := in.text("answered"); id != "" {
		res, _ := h.api.GetReview(h.ctx, &v1.GetReviewRequest{ReviewId: id}) // the queue is of use without it
		p.Answered = res.GetReview()
		h.justAnswered = true
		h.query.Del("answered")
	}
	return h.showWithError(err, page{template: "reviews", Title: "Reviews", Section: "reviews", Data: p})
}

// answerReview returns to the queue, or to the decision, whichever had the form.
func (h *handler) answerReview(form url.Values) error {
	id := h.r.PathValue("id")
	answer := form.Get("answer")
	req := &v1.AnswerReviewRequest{
		ReviewId: id, Approve: answer == "approve", Reject: answer == "reject", Withdraw: answer == "withdraw", Note: form.Get("note"),
	}
	if _, err := h.api.AnswerReview(h.ctx, req); err != nil {
		return err
	}
	if from, err := url.Parse(h.cameFrom()); err == nil && from.Path == link("reviews") {
		return h.redirect(linkWithQuery("reviews", from.Query(), "answered", id))
	}
	return h.redirect(decisionLink(id) + "?answered")
}

// lacksApprovals reports whether a case needs more reviewers to approve it.
func lacksApprovals(r *v1.Review) bool {
	return slices.ContainsFunc(r.GetNeeds(), func(n *v1.ReviewNeed) bool { return n.GetApproved() < n.GetQuorum() })
}

// rejectedByUser reports whether the user has rejected a case, and has not taken that back.
func rejectedByUser(r *v1.Review) bool {
	return slices.ContainsFunc(r.GetAnswers(), func(a *v1.ReviewAnswer) bool { return a.GetOwn() && !a.GetApproves() && a.GetWithdrawnAt() == nil })
}
