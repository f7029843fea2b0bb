package commit_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestACaseWhoseActionRanUnderObserveIsClosed(t *testing.T) {
	for name, run := range map[string]func(d contractFixture, id string) *request{
		"asked anew":        func(contractFixture, string) *request { return renewal(12, "") },
		"asked with its id": func(_ contractFixture, id string) *request { return renewal(12, id) },
		"approved, and spelt another way": func(d contractFixture, id string) *request {
			d.expectError(d.approve(d.lawyer, id), codes.OK, "")
			req := renewal(12, "")
			req.ArgsJson = `{"months":12, "contract":"Contract/1"}`
			return req
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newContractFixture(t)
			id, other := d.ask(d.bot, renewal(12, ""), review).GetReviewId(), d.ask(d.bot, renewal(11, ""), review).GetReviewId()
			req := run(d, id)
			d.Observe(true, "renew")
			dry := renewal(11, "")
			dry.DryRun = true
			d.ask(tenant.Admin(), dry, allow)
			ran := d.ask(d.bot, req, allow).GetDecisionId()
			d.Observe(false, "renew")

			d.fixture = d.reopened(noon)
			d.expectStatus(other, "OPEN")
			if got := d.expectStatus(id, "RAN"); got.GetUsedBy() != ran || got.GetRights().GetReject() {
				t.Errorf("got %v, want it closed by %s", got, ran)
			}
			_, err := d.AnswerReview(t.Context(), d.lawyer, &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true})
			d.expectError(err, codes.FailedPrecondition, "its action has run")
			d.expectStatus(d.ask(d.bot, renewal(12, id), review, "its action has run").GetReviewId(), "OPEN")
			own, err := d.GetReview(t.Context(), d.bot, &preceptv1.GetReviewRequest{ReviewId: id})
			if err != nil || own.GetReview().GetStatus() != preceptv1.ReviewStatus_REVIEW_STATUS_USED {
				t.Errorf("its agent gets %v, %v", own, err)
			}
		})
	}
}

func TestRightsSayWhatEachAnswerWouldGet(t *testing.T) {
	for answer := range 3 {
		d := newContractFixture(t)
		callers := []*tenant.Caller{tenant.Admin(), d.reviewer("fay", "", "finance"), d.reviewer("asker", "User/ana", "legal"), d.lawyer}
		for i, by := range append(callers, d.lawyer) {
			req := renewal(1+i, "")
			req.Principal = "User/ana"
			id := d.ask(d.bot, req, review).GetReviewId()
			if i == len(callers) && answer > 0 {
				d.expectError(d.approve(by, id), codes.OK, "")
			}
			res, err := d.GetReview(t.Context(), by, &preceptv1.GetReviewRequest{ReviewId: id})
			d.expectError(err, codes.OK, "")
			r := res.GetReview().GetRights()
			can := []bool{r.GetApprove(), r.GetReject(), r.GetWithdraw()}[answer]
			whyNot := []string{r.GetWhyNotApprove(), r.GetWhyNotReject(), r.GetWhyNotWithdraw()}[answer]
			_, err = d.AnswerReview(t.Context(), by, &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: answer == 0, Reject: answer == 1, Withdraw: answer == 2})
			if can != (err == nil) || can != (whyNot == "") || !can && !strings.HasSuffix(err.Error(), whyNot) {
				t.Errorf("answer %d of %s: the rights are %v, and it got %v", answer, by.GetName(), r, err)
			}
		}
	}
}

func TestAnApprovalEndsWithItsGrant(t *testing.T) {
	d := newContractFixture(t)
	end := timestamppb.New(tenanttest.Time(t, noon).AsTime().Add(time.Minute))
	id := d.ask(d.bot, renewal(12, ""), review).GetReviewId()
	temp, err := d.CreateGrant(t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{
		Grant: &preceptv1.Grant{Name: "temp", Roles: []string{"reviewer"}, Groups: []string{"legal"}}, Ttl: durationpb.New(time.Minute),
	})
	d.expectError(err, codes.OK, "")
	d.expectError(d.approve(d.Recognise(temp.GetToken()), id), codes.OK, "")
	got := d.expectStatus(id, "APPROVED")
	if !got.GetExpiresAt().AsTime().Equal(end.AsTime()) || !got.GetAnswers()[0].GetExpiresAt().AsTime().Equal(end.AsTime()) {
		t.Errorf("got %v, want it to end at %v", got, end.AsTime())
	}
}
