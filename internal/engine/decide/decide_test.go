package decide_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	schema = `
sources: {s: {feeds: ["*"]}}
records: {Part: {order: Order}}
nodes:
  Customer: {vip: bool}
  Order: {placed_on: date, held: bool}
edges: {placed_by: {from: Order, to: Customer, one: true, optional: true}}
principal: Customer
actions:
  act: {effect: read, args: {order: Order, parts: {type: list<Part>, optional: true}}}
  linked: {effect: read, args: {order: Order}, about: [args.order.placed_by]}
`
	facts = `
{"node":"Customer/c","valid_from":"always","source":"s"}
{"node":"Order/1","props":{"placed_on":"2026-02-15","held":true},"valid_from":"always","source":"s"}
{"node":"Order/2","valid_from":"always","source":"s"}
{"node":"Order/guest","valid_from":"always","source":"s"}
{"edge":"placed_by","from":"1","to":"c","valid_from":"always","source":"s"}
{"edge":"placed_by","from":"guest","to":null,"valid_from":"always","source":"s"}`
	permitAll = "{policy: all, version: 1, permits: [act, linked]}\n"
)

func newTenant(t *testing.T, policies string) *tenanttest.Tenant {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(schema, policies)
	tt.Facts(facts)
	return tt
}

func on(action, order string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: action, ArgsJson: `{"order":"` + order + `"}`, Principal: "c"}
}

func TestRefusalsComeBeforePoliciesAndAreRecorded(t *testing.T) {
	tt := newTenant(t, permitAll)
	tt.Expect(on("akt", "1"), tenanttest.Deny, "UNKNOWN_ACTION")
	tt.Expect(on("act", "Customer/c"), tenanttest.Deny, "INVALID_ARGUMENTS", "args.order", "expected Order")
	if res := tt.Expect(on("act", "9"), tenanttest.Deny, "UNKNOWN_ENTITY", "Order/9"); !res.GetReasons()[0].GetRetryable() {
		t.Error("an unknown entity is not marked as worth a retry")
	}
	req := on("act", "1")
	for principal, code := range map[string]string{"nobody": "UNKNOWN_ENTITY", "Order/1": "INVALID_ARGUMENTS"} {
		req.Principal = principal
		tt.Expect(req, tenanttest.Deny, code)
	}
	req.Principal, req.ArgsJson = "", `{"order":"1","parts":[`+strings.Repeat(`{"order":"2"},`, 1000)+`{"order":"2"}]}`
	tt.Expect(req, tenanttest.Deny, "more than 1000 nodes")

	res, err := tt.ValidateAction(t.Context(), tt.Agent("a", "linked"), on("act", "1"))
	if err != nil || res.GetVerdict() != tenanttest.Deny || res.GetReasons()[0].GetCode() != preceptv1.ReasonCode_REASON_CODE_NOT_GRANTED {
		t.Errorf("an action that was not granted gave %v, %v", res, err)
	}
	tt.Replays(res.GetDecisionId())
}

func TestADecisionIsLinkedToItsNodesOrIsNoAllow(t *testing.T) {
	tt := newTenant(t, permitAll)
	nested, anonymous, guest := on("act", "1"), on("linked", "1"), on("linked", "guest")
	nested.ArgsJson, anonymous.Principal, guest.Principal = `{"order":"1","parts":[{"order":"2"}]}`, "", ""
	for req, want := range map[*preceptv1.ValidateActionRequest]string{
		nested: "Agent/admin Customer/c Order/1 Order/2", anonymous: "Agent/admin Customer/c Order/1", guest: "Agent/admin Order/guest",
	} {
		if got := strings.Join(tt.Expect(req, tenanttest.Allow).GetTrace().GetAbout(), " "); got != want {
			t.Errorf("linked to %s, want %s", got, want)
		}
	}
	tt.Expect(on("linked", "2"), tenanttest.Review, "ABOUT_UNKNOWN", "Order/2.placed_by")
}

func TestTheTraceSaysWhyEachVersionDidOrDidNotGovern(t *testing.T) {
	version := func(n int, rest string) string {
		return fmt.Sprintf("---\n{policy: terms, version: %d, clock: args.order.placed_on, %s}\n", n, rest)
	}
	const window = "{id: window, require: 'false'}"
	tt := newTenant(t, version(1, "permits: [act]")+
		version(2, "valid_from: 2026-01-01, permits: [act], rules: [{id: window, require: 'false'}, {id: vip, when: 'false', require: 'false'}]")+
		version(3, "valid_from: 2026-01-10, valid_to: 2026-01-20, permits: [act], rules: ["+window+"]")+
		version(4, "valid_from: 2026-05-01, permits: [act], rules: ["+window+", {id: hold, floor: true, require: '!args.order.held'}]")+
		version(5, "valid_from: 2027-01-01, permits: [act], rules: ["+window+"]")+`---
{policy: plus, version: 1, amends: [act], rules: [{id: window, require: 'true', overrides: ["terms#window"]}]}
---
{policy: region, version: 1, restricts: ["*"], scope: action.effect != "read"}`)
	var got []string
	for _, p := range tt.Expect(on("act", "1"), tenanttest.Deny, "terms#hold").GetTrace().GetPolicies() {
		got = append(got, fmt.Sprintf("%s v%d: %s", p.GetPolicy(), p.GetVersion(), p.GetExplanation()))
		for _, r := range p.GetRules() {
			got = append(got, strings.TrimSpace(fmt.Sprint(r.GetRule(), " ", r.GetResult(), " ", r.GetOverriddenBy())))
		}
	}
	want := []string{
		"terms v4: only its floors apply: it is in force now, but was not at 2026-02-15", "terms#hold RULE_RESULT_FAILED",
		"plus v1: in force and in scope", "plus#window RULE_RESULT_HELD",
		"region v1: out of scope",
		"terms v2: in force and in scope", "terms#window RULE_RESULT_OVERRIDDEN plus#window", "terms#vip RULE_RESULT_NOT_APPLICABLE",
		"terms v5: not yet in force at 2026-02-15; it starts 2027-01-01", "terms v3: it ended 2026-01-20", "terms v1: superseded by v2",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestADoubtOnWhichAFloorTurnsIsMarked(t *testing.T) {
	for floor, policy := range map[bool]string{
		true:  "{policy: q, version: 1, restricts: [act], scope: principal.vip, rules: [{id: r, floor: true, require: 'false'}]}",
		false: "{policy: q, version: 1, restricts: [act], scope: principal.vip, rules: [{id: r, require: 'false'}, {id: f, floor: true, require: 'true'}]}",
	} {
		res := newTenant(t, permitAll+"---\n"+policy).Expect(on("act", "1"), tenanttest.Review, "POLICY_UNKNOWN q", "Customer/c.vip")
		if len(res.GetReasons()) != 1 || res.GetReasons()[0].GetFloor() != floor {
			t.Errorf("got %v, want one reason whose floor is %t", res.GetReasons(), floor)
		}
	}
}

// With 2^60 ways, these would not end if the ways were tried one by one.
func TestManyDoubtsAreSettledWithoutTryingEachWay(t *testing.T) {
	base := func(require string) string {
		return "{policy: base, version: 1, permits: [act], rules: [{id: r, require: '" + require + "'}]}\n"
	}
	const amendment = `amends: [act], rules: [{id: r, overrides: ["base#r"], `
	for _, c := range []struct {
		first, each string
		want        preceptv1.Verdict
	}{
		{"", "permits: [act], rules: [{id: r, require: 'false'}]", tenanttest.Deny},
		{"", "permits: [act], valid_from: 2026-01-01, clock: 'principal.vip ? now : now', rules: [{id: r, require: 'false'}]", tenanttest.Deny},
		{"", "permits: [act], rules: [{id: r, require: 'true'}]", tenanttest.Review},
		{base("true"), "restricts: [act], rules: [{id: r, require: 'true'}]", tenanttest.Allow},
		{base("false"), amendment + "require: 'false'}]", tenanttest.Deny},
		{base("false"), amendment + "when: principal.vip, require: 'false'}]", tenanttest.Deny},
		{base("false"), amendment + "require: 'true'}]", tenanttest.Review},
	} {
		policies := c.first
		for i := range 60 {
			policies += fmt.Sprintf("---\n{policy: p%d, version: 1, scope: principal.vip, %s}\n", i, c.each)
		}
		newTenant(t, policies).Expect(on("act", "1"), c.want)
	}
}

func TestALinkThroughAnotherTimeIsAnotherLink(t *testing.T) {
	const schema = `
sources: {s: {feeds: ["*"]}}
records: {Part: {order: Order}}
nodes: {Customer: {}, Order: {placed_on: date, closed_on: {type: date, optional: true}}}
edges: {placed_by: {from: Order, to: Customer, one: true}}
actions: {act: {effect: read, args: {order: Order, parts: {type: list<Part>, optional: true}}, about: [%s]}}`
	const now, then = "args.order.placed_by", "args.order.at(args.order.placed_on).placed_by"
	for _, c := range []struct {
		about, counted string
		refused        bool
	}{{now, now + ".at(today)", false}, {then, then, false}, {now, then, true}, {then, now, true}} {
		_, err := tenanttest.New(t, "2026-06-01").TryPack(map[string]string{"schema.yaml": fmt.Sprintf(schema, c.about), "policies/p.yaml": fmt.Sprintf(`
policy: p
version: 1
permits: [act]
clock: args.parts[0].order.placed_on
scope: |
  prior(%s, "act") // a comment in a block is harmless
  == []`, c.counted)})
		if (err != nil) != c.refused {
			t.Errorf("%+v gave %v", c, err)
		}
	}

	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(fmt.Sprintf(schema, "args.order.at(args.order.closed_on).placed_by"), "{policy: p, version: 1, permits: [act]}")
	tt.Facts(`{"node":"Order/1","source":"s"}`, `{"covers":["*"],"source":"s"}`)
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"order":"1"}`}, tenanttest.Review, "ABOUT_UNKNOWN", "closed_on")
}
