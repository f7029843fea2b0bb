package model

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// This file has the steps of agents, reviewers and executors. Agents try anything; executors are honest.

func (c call) request() *preceptv1.ValidateActionRequest {
	args := fmt.Sprintf(`{"order":"%d"}`, c.order)
	if c.action == "refund" {
		args = fmt.Sprintf(`{"order":"%d","amount":%d}`, c.order, c.amount)
	}
	return &preceptv1.ValidateActionRequest{Action: c.action, ArgsJson: args, IdempotencyKey: c.key, WantPermit: c.wantsPermit}
}

func (s *story) newCall(agent string) call {
	c := call{agent: agent, action: "refund", order: s.IntN(orders), amount: pick(s, 10, 20, 30, 30, 40, 50), wantsPermit: s.chance(60)}
	if s.chance(15) {
		c.action, c.order, c.amount = "inspect", guardedOrder, 0
	}
	if s.chance(70) {
		c.key = fmt.Sprint("key", s.Uint32())
	}
	s.calls = append(s.calls, c)
	return c
}

// ask sends a batch of new requests.
func (s *story) ask() {
	agent := pick(s, s.agents...)
	var calls []call
	for range pick(s, 1, 1, 1, 3) {
		calls = append(calls, s.newCall(agent))
	}
	if s.chance(10) {
		calls = append(calls, calls[0])
	}
	s.send(calls, "")
}

// retry sends an earlier request again, with its key or as a new one.
func (s *story) retry() {
	if len(s.calls) == 0 {
		return
	}
	c := pick(s, s.calls[max(0, len(s.calls)-12):]...)
	if s.chance(25) {
		c.key = ""
	}
	s.send([]call{c}, "")
}

// askWithCase offers a case, whatever has become of it.
func (s *story) askWithCase() {
	if r, ok := pickRecent(s, s.reviewsWhere(func(r review) bool { return len(r.approvals) > 0 || s.chance(20) })); ok {
		s.send([]call{r.call}, r.id)
	}
}

func (s *story) send(calls []call, reviewID string) {
	batch := &preceptv1.ValidateActionsRequest{}
	for _, c := range calls {
		req := c.request()
		req.ReviewId = reviewID
		if c.wantsPermit && s.chance(30) {
			req.PermitTtl = durationpb.New(longPermit)
		}
		batch.Requests = append(batch.Requests, req)
	}
	server := s.server()
	res, err := server.ValidateActions(s.Context(), s.callers[calls[0].agent], batch)
	if err != nil && s.revoked[calls[0].agent] {
		return
	}
	s.must(err)
	for i, result := range res.GetResults() {
		s.note("%v with case %q: %v", calls[i], reviewID, summarize(result))
		if result.GetResponse() != nil {
			s.handleAnswer(server, calls[i], reviewID, result.GetResponse())
		} else if codes.Code(result.GetFailure().GetCode()) != codes.NotFound {
			s.fail("the request failed")
		}
	}
}

func summarize(result *preceptv1.ValidateActionResult) string {
	res := result.GetResponse()
	text := fmt.Sprint(res.GetDecisionId(), " ", res.GetVerdict(), " repeated=", res.GetRepeated(), " ", result.GetFailure())
	for _, r := range res.GetReasons() {
		text += " " + r.GetCode().String() + " " + r.GetRule()
	}
	return text
}

// handleAnswer checks an answer, enters it in the model, and acts on it as a guard would.
func (s *story) handleAnswer(server *tenanttest.Tenant, c call, reviewID string, res *preceptv1.ValidateActionResponse) {
	id := res.GetDecisionId()
	for _, r := range res.GetReasons() {
		s.reach(r.GetCode().String() + " " + r.GetRule())
	}
	if _, known := s.reviews[id]; res.GetVerdict() == tenanttest.Review && !known {
		s.checkRejections(c, 0)
		s.reviews[id] = review{call: c, id: id, facts: s.changes[c.order]}
	}
	if res.GetVerdict() != tenanttest.Allow {
		return
	}
	s.checkNotRevokedOrStopped(c)
	if a, known := s.allows[id]; known {
		s.reach("a repeated ALLOW")
		if !res.GetRepeated() || a.released || a.done || a.void || a.observed && !s.observed[c.action] && !s.redeemedObserved(a) {
			s.fail("%s was given again, with repeated=%t: %+v", id, res.GetRepeated(), a)
		}
		return
	}
	d := s.recorded(server, id)
	a := allow{
		call: c, id: id, revision: res.GetRevision(), observed: d.GetObserved() != nil, hourly: s.pack.hourlyCap(),
		permit: res.GetPermit(), expires: res.GetPermitExpiresAt().AsTime(), lapses: res.GetRedeemRequired(),
	}
	a.offline = a.permit != "" && !a.lapses && !res.GetRepeated() && s.chance(25)
	if len(d.GetLifted()) > 0 {
		r := s.reviews[reviewID]
		s.reach("an approved ALLOW")
		if r.used || r.rejectedAt > 0 || r.call != c {
			s.fail("%s rests on %+v", id, r)
		}
		s.checkRejections(c, r.approvedAt)
		r.used = true
		s.reviews[reviewID] = r
		a.review = &r
	}
	if a.observed && !s.observed[c.action] {
		s.fail("%s is observed, though its action is enforced", id)
	} else if !a.observed {
		s.checkRules(a)
	}
	s.allows[id] = a
	if a.permit == "" && !res.GetRepeated() {
		s.run(a)
	}
}

// redeemedObserved reports whether an ALLOW was a true one, and only its redemption was observed.
func (s *story) redeemedObserved(a allow) bool {
	return s.recorded(s.server(), a.id).GetObserved() == nil
}

func (s *story) recorded(server *tenanttest.Tenant, id string) *preceptv1.Decision {
	res, err := server.GetDecision(s.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: id})
	s.must(err)
	return res.GetDecision()
}

// redeem offers a permit, whatever has become of it. One that its executor checks offline is run without asking.
func (s *story) redeem() {
	a, ok := pickRecent(s, s.allowsWhere(func(a allow) bool {
		_, ran := s.ranAt[a.id]
		return a.permit != "" && (!ran && s.now.Before(a.expires) || s.chance(15))
	}))
	if _, ran := s.ranAt[a.id]; !ok || a.offline && (ran || a.void || a.released || !s.now.Before(a.expires)) {
		return
	}
	if a.offline {
		s.note("%s runs on its signature", a.id)
		s.run(a)
		return
	}
	server, asked := s.server(), a.request()
	res, err := server.Redeem(s.Context(), s.callers["executor"], &preceptv1.RedeemRequest{Permit: a.permit, Action: a.action, ArgsJson: asked.GetArgsJson()})
	s.note("redeeming %s: %s %v %v", a.id, res.GetVerdict(), res.GetReasons(), err)
	if res.GetVerdict() != tenanttest.Allow {
		a.released = a.released || slices.ContainsFunc(s.recorded(server, a.id).GetOutcomes(), func(o *preceptv1.Outcome) bool {
			return o.GetStatus() == preceptv1.OutcomeStatus_OUTCOME_STATUS_REFUSED
		})
		s.allows[a.id] = a
		return
	}
	s.reach("a redemption")
	s.checkNotRevokedOrStopped(a.call)
	if a.void || !s.now.Before(a.expires) {
		s.fail("the permit of %s had ended", a.id)
	}
	if s.recorded(server, res.GetDecisionId()).GetObserved() == nil {
		s.checkRules(a)
	} else {
		a.observed = true
	}
	s.allows[a.id] = a
	s.run(a)
}

// report tells the truth about an ALLOW: that it ran, that it never will, or that it has now been undone.
func (s *story) report() {
	a, ok := pickRecent(s, s.allowsWhere(func(a allow) bool { return !a.released }))
	if !ok {
		return
	}
	status := preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED
	if _, ran := s.ranAt[a.id]; ran && s.chance(70) {
		status = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	} else if ran {
		status = preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
	}
	_, err := s.server().ReportOutcome(s.Context(), s.callers["executor"], &preceptv1.ReportOutcomeRequest{DecisionId: a.id, Status: status})
	s.note("%s is %s: %v", a.id, status, err)
	if err != nil {
		return
	}
	a.done = status == preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	a.released = !a.done
	s.allows[a.id] = a
	s.undone[a.id] = s.undone[a.id] || status == preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
}

// answer has some reviewers approve a case, or one reject it or take an approval back.
func (s *story) answer() {
	r, ok := pickRecent(s, s.reviewsWhere(func(r review) bool { return !r.used && r.rejectedAt == 0 }))
	for i := 0; ok && i < 3 && r.rejectedAt == 0; i++ {
		name, req := pick(s, s.reviewers...), &preceptv1.AnswerReviewRequest{ReviewId: r.id}
		req.Reject = s.chance(12)
		req.Withdraw = !req.GetReject() && s.chance(10)
		req.Approve = !req.GetReject() && !req.GetWithdraw()
		_, err := s.server().AnswerReview(s.Context(), s.callers[name], req)
		s.note("%s answers %v: %v", name, req, err)
		switch {
		case err != nil:
		case s.revoked[name]:
			s.fail("a reviewer answered after being revoked")
		case req.GetReject():
			r.rejectedAt = s.step
		case req.GetWithdraw():
			r.approvals = slices.DeleteFunc(slices.Clone(r.approvals), func(other string) bool { return other == name })
		default:
			r.approvals = append(slices.Clip(r.approvals), name)
			r.approvedAt = s.step
		}
		s.reviews[r.id] = r
	}
}
