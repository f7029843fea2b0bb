package server_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A gateway asks in AuthZEN, for a shop in which the order 1 is the customer 7's.
type gateway struct {
	*client
	*tenanttest.Tenant
	token string
}

func newGateway(t *testing.T) gateway {
	tt := tenanttest.New(t, "2026-03-01")
	tt.Pack(`
sources: {erp: {feeds: ["*"]}}
nodes: {Customer: {}, Order: {owner: string}}
principal: Customer
actions:
  refund: {effect: irreversible, args: {order: Order, amount: money}}
  merge: {effect: reversible, args: {from: Order, into: Order}}
  read: {effect: read, args: {order: Order}}
  pay: {effect: irreversible, redeem: required, args: {order: Order}}
  fetch: {effect: read, args: {route: string, n: {type: int, optional: true}}}
`, `
{policy: refunds, version: 1, permits: [refund], rules: [
  {id: own, require: args.order.owner == principal.id, because: It is another's.},
  {id: cap, require: 'prior(args.order, "refund").sum(d, d.args.amount) + args.amount <= money("100.00 EUR")', because: Too much., remedy: Ask for less.},
  {id: large, require: args.amount <= money("50.00 EUR"), else: review, because: It is large.}]}
---
{policy: rest, version: 1, permits: [merge, pay]}
---
{policy: reading, version: 1, permits: [read], rules: [{id: hide, obligations: {redact: '["owner"]'}}]}
---
{policy: routes, version: 1, permits: [fetch], rules: [{id: open, require: 'args.route == "/a" && args.?n.orValue(0) <= 9007199254740992'}]}
`)
	tt.Facts(`{"node":"Customer/7","source":"erp"}`, `{"node":"Customer/8","source":"erp"}`,
		`{"node":"Order/1","props":{"owner":"7"},"source":"erp"}`, `{"node":"Order/2","props":{"owner":"8"},"source":"erp"}`)
	grant := &v1.Grant{Name: "gateway", Roles: []string{"agent"}, Actions: []string{"*"}, Principal: "*", DryRun: true}
	return gateway{serve(t, tt.Tenant), tt, must(t, tt.CreateGrant, tenant.Admin(), &v1.CreateGrantRequest{Grant: grant}).GetToken()}
}

func (g gateway) ask(members ...string) answer {
	return g.route(g.token, http.MethodPost, "/access/v1/evaluation", "{"+strings.Join(members, ",")+"}")
}

const (
	customer = `"subject":{"type":"Customer","id":"7"}`
	order    = `"resource":{"type":"Order","id":"1"}`
	yes, no  = `"decision":true`, `"decision":false`
)

func act(name, properties string) string {
	return fmt.Sprintf(`"action":{"name":%q,"properties":{%s}}`, name, properties)
}

func refundOf(euros int) string { return act("refund", fmt.Sprintf(`"amount":"%d.00 EUR"`, euros)) }

func TestAuthZENGivesTheThreeVerdicts(t *testing.T) {
	g := newGateway(t)
	held := g.ask(customer, order, refundOf(60))
	held.is(t, "a review", codes.OK, no, `"verdict":"REVIEW"`, `"reason":"It is large."`)
	id := regexp.MustCompile(`"review_id":"([^"]+)"`).FindStringSubmatch(held.text)[1]
	must(t, g.AnswerReview, tenant.Admin(), &v1.AnswerReviewRequest{ReviewId: id, Approve: true})
	g.ask(customer, order, refundOf(60), `"context":{"review_id":"`+id+`"}`).is(t, "approved", codes.OK, yes)
	g.ask(customer, order, refundOf(40), `"context":{"time":"2020"}`, `"unheard_of":1`).is(t, "allowed", codes.OK, yes)
	g.ask(customer, order, refundOf(1)).is(t, "past the cap", codes.OK, no, `"reason":"Too much. Ask for less."`, `"rule":"refunds#cap"`)
}

func TestAuthZENDecidesOnTheSubjectAndTheResourceThatItIsGiven(t *testing.T) {
	g := newGateway(t)
	one := refundOf(1)
	for _, c := range []struct {
		subject, resource, action string
		code                      codes.Code
		want                      string
	}{
		{`"subject":{"type":"user","id":"7"}`, `"resource":{"type":"order","id":"1"}`, one, codes.OK, yes},
		{`"subject":{"type":"customer","id":"8"}`, order, one, codes.OK, "It is another's"},
		{`"subject":{"type":"service","id":"7"}`, order, one, codes.InvalidArgument, "write Customer, or agent"},
		{`"subject":{"type":"Order","id":"1"}`, order, one, codes.OK, "INVALID_ARGUMENTS"},
		{`"subject":{"type":"agent","id":"gateway"}`, order, act("merge", `"into":"2"`), codes.OK, yes},
		{`"subject":{"type":"agent","id":"other"}`, order, act("merge", `"into":"2"`), codes.InvalidArgument, "the token is that of the agent gateway"},
		{customer, `"resource":{"type":"Order","id":"2","properties":{"owner":"7"}}`, one, codes.OK, "It is another's"},
		{customer, `"resource":{"type":"Order","id":"1","properties":{"amount":"101.00 EUR"}}`, `"action":{"name":"refund"}`, codes.OK, "Too much"},
		{customer, `"resource":{"type":"Order","id":"1","properties":{"amount":"101.00 EUR"}}`, one, codes.InvalidArgument, "make them agree"},
		{customer, order, act("refund", `"order":"1","amount":"1.00 EUR"`), codes.OK, yes},
		{customer, `"resource":{"type":"Order","id":"2"}`, act("refund", `"order":"1","amount":"1.00 EUR"`), codes.InvalidArgument, "which argument"},
		{customer, `"resource":{"type":"invoice","id":"2"}`, act("refund", `"order":"1","amount":"1.00 EUR"`), codes.OK, "INVALID_ARGUMENTS"},
		{customer, `"resource":{"type":"tool","id":"refund"}`, act("refund", `"order":"1","amount":"1.00 EUR"`), codes.OK, yes},
		{customer, order, act("merge", ""), codes.InvalidArgument, "which argument"},
		{customer, `"resource":{"type":"route","id":"/a"}`, act("fetch", `"n":9007199254740992`), codes.OK, yes},
		{customer, `"resource":{"type":"route","id":"/a"}`, act("fetch", `"n":9007199254740993`), codes.OK, "routes#open"},
		{customer, `"resource":{"type":"route","id":"/b"}`, act("fetch", `"route":"/a"`), codes.InvalidArgument, "make them agree"},
		{customer, order, act("delete", ""), codes.OK, "UNKNOWN_ACTION"},
		{customer, order, act("refund", `"amount":"1.00 EUR","amount":"900.00 EUR"`), codes.InvalidArgument, "duplicate"},
		{`"subject":{"type":"Customer"}`, order, one, codes.InvalidArgument, "subject: give"},
		{`"subject":"7"`, order, one, codes.InvalidArgument, "/subject"},
		{customer, `"context":{}`, one, codes.InvalidArgument, "resource: give"},
		{customer, order, `"action":null`, codes.InvalidArgument, "action: give"},
	} {
		got := g.ask(c.subject, c.resource, c.action)
		got.is(t, c.subject+c.resource+c.action, c.code, c.want)
		if c.want != yes && strings.Contains(got.text, yes) {
			t.Errorf("%v was allowed", c)
		}
	}
}

func TestAuthZENIsTrueOnlyForAGatewayThatMeetsTheConditions(t *testing.T) {
	g := newGateway(t)
	g.ask(customer, order, act("read", "")).is(t, "an obligation", codes.OK, no, "OBLIGATION_UNMET")
	g.ask(customer, order, act("read", ""), `"context":{"obligations":["redact"]}`).is(t, "one that is met", codes.OK, yes, `{"name":"redact","value":["owner"]}`)
	if got := g.ask(customer, order, act("pay", "")); !strings.Contains(got.text, no) || strings.Contains(got.text, `"permit"`) {
		t.Errorf("a permit that must be redeemed gave %s", got.text)
	}
	g.ask(customer, order, act("pay", ""), `"context":{"want_permit":true}`).is(t, "one that will be", codes.OK, yes, `"permit":"ey`)
}

func TestAuthZENBatches(t *testing.T) {
	items := `"evaluations":[{"resource":{"type":"Order","id":"2"}},{},{"subject":{}},{},{}]`
	for semantic, want := range map[string]string{"execute_all": "false true false true false", "deny_on_first_deny": "false", "permit_on_first_permit": "false true"} {
		g := newGateway(t)
		body := strings.Join([]string{customer, order, refundOf(40), items, `"context":{"idempotency_key":"k"}`, `"options":{"evaluations_semantic":"` + semantic + `"}`}, ",")
		res := g.route(g.token, http.MethodPost, "/access/v1/evaluations", "{"+body+"}")
		got := []string{}
		for _, match := range regexp.MustCompile(`"decision":(\w+)`).FindAllStringSubmatch(res.text, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != want || strings.Contains(res.text, `"error":{"status":400`) != (len(got) == 5) {
			t.Errorf("%s gave %s", semantic, res.text)
		}
		if recorded := must(t, g.ListDecisions, tenant.Admin(), &v1.ListDecisionsRequest{}).GetDecisions(); len(recorded) != min(4, len(strings.Fields(want))) {
			t.Errorf("%s recorded %d decisions", semantic, len(recorded))
		}
	}
}

func TestAuthZENEchoesTheRequestIDEvenInARefusal(t *testing.T) {
	g := newGateway(t)
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+g.address+"/access/v1/evaluation", nil)
	req.Header.Set("X-Request-ID", "r-1")
	res, err := g.http.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	_ = res.Body.Close()
	if res.StatusCode != http.StatusUnauthorized || res.Header.Get("X-Request-ID") != "r-1" {
		t.Errorf("got %d with %v", res.StatusCode, res.Header)
	}
}

func TestAuthZENIsTrueOnceForAKey(t *testing.T) {
	const own = `{"context":{"idempotency_key":"own"}}`
	for _, c := range [][2]string{
		{"evaluation", ""}, {"evaluations", `,"evaluations":[{}]`}, {"evaluations", `,"evaluations":[` + own + `,` + own + `]`},
		{"evaluations", `,"evaluations":[{},{}],"options":{"evaluations_semantic":"permit_on_first_permit"}`},
	} {
		g := newGateway(t)
		answers := ""
		body := strings.Join([]string{customer, order, refundOf(50), `"context":{"idempotency_key":"k","want_permit":true}`}, ",")
		g.ask(customer, order, refundOf(50)).is(t, "half of the cap", codes.OK, yes)
		for range 5 {
			answers += g.route(g.token, http.MethodPost, "/access/v1/"+c[0], "{"+body+c[1]+"}").text
		}
		if strings.Count(answers, yes) != 1 || strings.Count(answers, `"permit"`) > 1 || !strings.Contains(answers, "may have run") {
			t.Errorf("%s gave %s", c, answers)
		}
	}
}

func TestAnAuthZENDryRunIsTrueOnlyWhereItCannotBeMeantToAct(t *testing.T) {
	g := newGateway(t)
	g.ask(customer, order, refundOf(1), `"context":{"dry_run":true}`).is(t, "an offer", codes.OK, yes, `"dry_run":true`)
	for _, more := range []string{`"idempotency_key":"k"`, `"want_permit":true`} {
		g.ask(customer, order, refundOf(1), `"context":{"dry_run":true,`+more+`}`).is(t, more, codes.OK, no, "DRY_RUN")
	}
	plain := &v1.Grant{Name: "plain", Roles: []string{"agent"}, Actions: []string{"*"}, Principal: "*"}
	g.token = must(t, g.CreateGrant, tenant.Admin(), &v1.CreateGrantRequest{Grant: plain}).GetToken()
	g.ask(customer, order, refundOf(1), `"context":{"dry_run":true}`).is(t, "a default grant", codes.OK, no, "NOT_GRANTED")
}

func TestAuthZENTakesOnlyJSON(t *testing.T) {
	g := newGateway(t)
	for contentType, want := range map[string]int{
		"Application/JSON; charset=utf-8": 200, "application/x-www-form-urlencoded": 200, "text/plain": 400, "application/xml": 400, "application/jsonx": 400, ";": 400,
	} {
		for _, path := range []string{"/access/v1/evaluation", "/access/v1/evaluations"} {
			body := strings.NewReader("{" + strings.Join([]string{customer, order, refundOf(1)}, ",") + "}")
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+g.address+path, body)
			req.Header = http.Header{"Authorization": {"Bearer " + g.token}, "Content-Type": {contentType}}
			res, err := g.http.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			_ = res.Body.Close()
			if res.StatusCode != want {
				t.Errorf("%s as %s: got %d, want %d", path, contentType, res.StatusCode, want)
			}
		}
	}
}
