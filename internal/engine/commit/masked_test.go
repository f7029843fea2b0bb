package commit_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Whatever an agent may not see has "secret" in it, or is the number 4242.
const (
	guardedSchema = `
sources: {erp: {feeds: ["*"]}}
nodes:
  Person: {name: {type: string, personal: true}, born: {type: string, personal: true}, flagged: bool, watched: bool}
actions:
  pay: {effect: irreversible, args: {to: Person, n: int, memo: {type: string, personal: true, optional: true}, kind: {type: string, enum: [a], optional: true}}}
`
	guardedPolicies = `
policy: pay
version: 1
permits: [pay]
rules:
  - {id: small, require: args.n < 10, because: "${args.to.name} may get 9, not ${args.n}.", remedy: 'Ask ${args.to.name} about ${args.?memo.orValue("")}.'}
  - {id: adult, when: args.n == 1, require: date(args.to.born) < today}
  - {id: secret-flag, confidential: true, require: '!args.to.flagged', because: A secret report., remedy: Keep it secret., cites: secret law}
  - {id: secret-look, confidential: true, when: args.n == 2, require: "false", else: review, approvers: secret-unit}
  - {id: secret-duty, confidential: true, obligations: {log: "true"}}
---
policy: secret-watch
version: 1
restricts: [pay]
scope: args.to.watched
rules: [{id: all, confidential: true, floor: true, require: "false", because: secret}]
`
)

func TestNoReplyToAnAgentHoldsAPersonalValueOrAConfidentialRule(t *testing.T) {
	tt := tenanttest.New(t, noon)
	tt.Pack(guardedSchema, guardedPolicies)
	for id, props := range map[string]string{
		"plain": `"flagged":false,"watched":false`, "flagged": `"flagged":true,"watched":true`, "unflagged": `"watched":false`, "unwatched": `"flagged":false`,
	} {
		tt.Facts(`{"node":"Person/` + id + `","props":{"name":"secret name","born":"secret day",` + props + `},"source":"erp"}`)
	}
	d := fixtureOf(t, tt)
	for _, c := range []struct {
		args string
		want preceptv1.Verdict
		told string
	}{
		{`{"to":"plain","n":3,"memo":"secret memo"}`, allow, `name:"log"`},
		{`{"to":"plain","n":10,"memo":"secret memo"}`, deny, "(personal) may get 9, not 10."},
		{`{"to":"plain","n":1}`, review, "pay#adult"},
		{`{"to":"plain","n":2}`, review, "This action needs a review."},
		{`{"to":"flagged","n":3}`, deny, "This action cannot go ahead."},
		{`{"to":"unflagged","n":3}`, review, "This action needs a review."},
		{`{"to":"unwatched","n":3}`, review, "This action needs a review."},
		{`{"to":"plain","n":3,"kind":"secret memo"}`, deny, "args.kind: (personal) is not in its enum"},
		{`{"to":"plain","n":3,"secret memo":1}`, deny, "there is no field (personal)"},
		{`{"to":"plain","n":4242.5}`, deny, "args.n: (personal) is not a whole number"},
		{`{"to":"plain","memo":"secret memo"}`, deny, `\"n\" is missing`},
		{`secret memo`, deny, "INVALID_ARGUMENTS"},
	} {
		req := &request{Action: "pay", ArgsJson: c.args, WantPermit: true, IdempotencyKey: fmt.Sprintf("%x", c.args)}
		res := d.ask(d.bot, req, c.want)
		own, err := d.GetDecision(t.Context(), d.bot, &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()})
		d.expectError(err, codes.OK, "")
		batch, err := d.ValidateActions(t.Context(), d.bot, &preceptv1.ValidateActionsRequest{Requests: []*request{req}})
		d.expectError(err, codes.OK, "")
		replies := []any{res, own, batch}
		switch c.want {
		case review:
			k, err := d.GetReview(t.Context(), d.bot, &preceptv1.GetReviewRequest{ReviewId: res.GetReviewId()})
			d.expectError(err, codes.OK, "")
			replies = append(replies, k)
		case allow:
			claims, err := d.verifyOffline(res.GetPermit())
			d.expectError(err, codes.OK, "")
			replies = append(replies, claims, d.redeem(&preceptv1.RedeemRequest{Permit: res.GetPermit(), Action: "pay", ArgsJson: c.args}, allow))
		}
		res.Permit, batch.GetResults()[0].GetResponse().Permit = "", "" // its claims are among the replies, and its random text might match
		if text := fmt.Sprint(replies...); strings.Contains(text, "secret") || strings.Contains(text, "4242.5") || strings.Contains(text, "floor") || !strings.Contains(text, c.told) {
			t.Errorf("%s: the agent was told %s; want %s", c.args, text, c.told)
		}
		if text := fmt.Sprint(d.recorded(res.GetDecisionId())); !strings.Contains(text, "secret") && !strings.Contains(text, "4242.5") {
			t.Errorf("%s: an analyst is not told all: %s", c.args, text)
		}
	}

	_, err := tt.TryPack(map[string]string{"schema.yaml": guardedSchema, "policies/p.yaml": `{policy: q, version: 1, restricts: [pay], rules: [{id: r, obligations: {tell: args.to.name}}]}`})
	d.expectError(err, codes.InvalidArgument, "may not be made from a personal value")
	_, err = d.GetDecision(t.Context(), d.bot, &preceptv1.GetDecisionRequest{DecisionId: d.ask(tenant.Admin(), &request{Action: "x"}, deny).GetDecisionId()})
	d.expectError(err, codes.NotFound, "")
}
