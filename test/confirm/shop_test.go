package confirm_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review

	open       = v1.ReviewStatus_REVIEW_STATUS_OPEN
	approved   = v1.ReviewStatus_REVIEW_STATUS_APPROVED
	rejected   = v1.ReviewStatus_REVIEW_STATUS_REJECTED
	expired    = v1.ReviewStatus_REVIEW_STATUS_EXPIRED
	needsFacts = v1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS
)

const schema = `
principal: Customer
sources: {erp: {rank: 1, feeds: ["*"], lag: 1h}}
nodes:
  Customer: {card: {type: string, personal: true}, balance: money}
  Item: {price: money, fee: money, days: int, seller: string, tax: money, bought_at: {type: timestamp, optional: true}, ends_on: {type: date, optional: true}}
actions:
  buy:
    effect: irreversible
    args: {item: Item, note: {type: string, optional: true}}
    changes:
      - {node: args.item, set: {bought_at: now, ends_on: today.addDays(args.item.days)}}
      - {node: principal, subtract: {balance: args.item.price + args.item.fee}}
  deposit:
    effect: reversible
    args: {amount: money}
    changes: [{node: principal, add: {balance: args.amount}}]
  raise_fee:
    effect: reversible
    args: {item: Item}
    changes: [{node: args.item, add: {fee: money("1.00 EUR")}}]
  look: {effect: reversible, args: {item: Item, note: {type: string, optional: true}}}
`

const (
	askPrice    = `{id: price, require: "false", else: confirm, because: "Pay ${args.item.price} to ${args.item.seller} with card ${principal.card}?"}`
	priceText   = "Pay 10.00 EUR to Acme with card 4242-1111?"
	askFinance  = `{id: large, require: "false", else: review, approvers: finance}`
	pricePolicy = `{policy: p, version: 1, permits: [buy, look], rules: [%s]}
---
{policy: deposits, version: 1, permits: [deposit, raise_fee]}`
)

// A shop is a tenant with one customer, and one item whose tax nobody has stated.
type shop struct {
	*tenanttest.Tenant
	t                      *testing.T
	agent, host, financier *tenant.Caller
}

func newShop(t *testing.T, rules ...string) *shop {
	s := &shop{Tenant: tenanttest.New(t, "2026-03-01T10:00:00Z"), t: t}
	s.Pack(schema, fmt.Sprintf(pricePolicy, strings.Join(rules, ", ")))
	s.Facts(
		`{"node":"Customer/7","props":{"card":"4242-1111","balance":"100.00 EUR"},"source":"erp","valid_from":"always"}`,
		`{"node":"Customer/8","props":{"card":"5555-2222","balance":"100.00 EUR"},"source":"erp","valid_from":"always"}`,
		`{"node":"Item/1","props":{"price":"10.00 EUR","fee":"1.00 EUR","days":30,"seller":"Acme"},"source":"erp","valid_from":"always"}`)
	s.agent = s.Agent("bot", "*")
	s.host = s.Grant(&v1.Grant{Name: "host", Roles: []string{"executor", "confirmer"}})
	s.financier = s.Grant(&v1.Grant{Name: "ana", Roles: []string{"reviewer"}, Groups: []string{"finance"}})
	return s
}

func (s *shop) setItem(props string) {
	s.Facts(`{"node":"Item/1","props":{` + props + `},"source":"erp","valid_from":"always"}`)
}

func buy(reviewID string) *v1.ValidateActionRequest {
	return &v1.ValidateActionRequest{Action: "buy", Principal: "7", ArgsJson: `{"item":"1"}`, ReviewId: reviewID}
}

// expect sends the agent's request, and checks its verdict, that its reasons mention some texts, and that it replays.
func (s *shop) expect(req *v1.ValidateActionRequest, want v1.Verdict, mentions ...string) *v1.ValidateActionResponse {
	s.t.Helper()
	res, err := s.ValidateAction(s.t.Context(), s.agent, req)
	if err != nil || res.GetVerdict() != want {
		s.t.Fatalf("got %v, %v; want %v", res, err, want)
	}
	for _, text := range mentions {
		if !strings.Contains(fmt.Sprint(res.GetReasons()), text) {
			s.t.Errorf("the reasons lack %q: %v", text, res.GetReasons())
		}
	}
	s.Replays(res.GetDecisionId())
	return res
}

func (s *shop) opened() string {
	s.t.Helper()
	return s.expect(buy(""), review).GetReviewId()
}

func (s *shop) confirmed() string {
	s.t.Helper()
	id := s.opened()
	s.reply(id, true, approved)
	return id
}

func (s *shop) tryReply(by *tenant.Caller, req *v1.ConfirmReviewRequest) (*v1.Review, error) {
	if err := s.Authorize(s.t.Context(), by, "ConfirmReview"); err != nil {
		return nil, err
	}
	res, err := s.ConfirmReview(s.t.Context(), by, req)
	return res.GetReview(), err
}

func (s *shop) reply(id string, yes bool, want v1.ReviewStatus) {
	s.t.Helper()
	r, err := s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "Customer/7", Decline: !yes})
	if err != nil || r.GetStatus() != want {
		s.t.Fatalf("after the reply: %v, %v; want %v", r, err, want)
	}
}

func (s *shop) answer(id string, approves bool, want v1.ReviewStatus) {
	s.t.Helper()
	res, err := s.AnswerReview(s.t.Context(), s.financier, &v1.AnswerReviewRequest{ReviewId: id, Approve: approves, Reject: !approves})
	if err != nil || res.GetReview().GetStatus() != want {
		s.t.Fatalf("after the answer: %v, %v; want %v", res, err, want)
	}
}

func (s *shop) caseFor(by *tenant.Caller, id string) *v1.Review {
	s.t.Helper()
	res, err := s.GetReview(s.t.Context(), by, &v1.GetReviewRequest{ReviewId: id})
	if err != nil {
		s.t.Fatal(err)
	}
	return res.GetReview()
}

func (s *shop) queue() []*v1.Review {
	s.t.Helper()
	res, err := s.ListReviews(s.t.Context(), s.financier, &v1.ListReviewsRequest{})
	if err != nil {
		s.t.Fatal(err)
	}
	return res.GetReviews()
}

func (s *shop) decision(by *tenant.Caller, id string) *v1.Decision {
	s.t.Helper()
	res, err := s.GetDecision(s.t.Context(), by, &v1.GetDecisionRequest{DecisionId: id})
	if err != nil {
		s.t.Fatal(err)
	}
	return res.GetDecision()
}

func wantError(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if tenant.Code(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %v (%v); want %v with %q", err, tenant.Code(err), code, text)
	}
}
