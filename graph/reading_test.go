package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	now       = "2026-06-10"
	permitAll = "policy: p\nversion: 1\npermits: [act]\n"
	shop      = `
sources:
  erp:  {rank: 20, feeds: ["*"]}
  crm:  {rank: 10, feeds: [frozen_by]}
  risk: {rank: 10, feeds: [Flag, Order.score], fresh_for: 1d}
nodes:
  Order: {score: int, state: {type: string, indexed: true}}
  Flag: {a: int, b: int}
  Case: {}
edges:
  frozen_by: {from: Order, to: Case, one: true, optional: true, inverse: freezes}
  flags:     {from: Order, to: Flag, inverse: flagged}
actions:
  act: {effect: read, args: {order: Order}}
`
	basics = `
{"node":"Order/1","source":"erp","valid_from":"always"}
{"node":"Case/1","source":"erp","valid_from":"always"}
{"node":"Case/2","source":"erp","valid_from":"always"}`
	covered = `
{"covers":["*"],"source":"erp","valid_from":"always"}
{"covers":["*"],"source":"crm","valid_from":"always"}`
)

func open(t *testing.T, loads ...string) *tenanttest.Tenant {
	t.Helper()
	tt := tenanttest.New(t, now)
	tt.Pack(shop, permitAll)
	for _, load := range append([]string{basics}, loads...) {
		tt.Facts(load)
	}
	return tt
}

// expect checks a field's state and value, and returns its evidence as "role source" pairs.
func expect(t *testing.T, tt *tenanttest.Tenant, node, field, want string) string {
	t.Helper()
	res, err := tt.GetNodeHistory(t.Context(), tenant.Admin(), &preceptv1.GetNodeHistoryRequest{Node: node})
	if err != nil {
		t.Fatal(err)
	}
	r := res.GetFields()[slices.IndexFunc(res.GetFields(), func(r *preceptv1.Reading) bool { return r.GetField() == field })]
	if got := strings.TrimSpace(strings.TrimPrefix(r.GetState().String(), "READING_STATE_") + " " + r.GetValue()); got != want {
		t.Errorf("%s.%s: got %s (%s), want %s", node, field, got, r.GetCause(), want)
	}
	var evidence []string
	for _, e := range r.GetEvidence() {
		evidence = append(evidence, strings.TrimPrefix(e.GetRole().String(), "EVIDENCE_ROLE_")+" "+e.GetFact().GetSource())
	}
	return strings.Join(evidence, ", ")
}

func frozenBy(source, to string) string {
	return fmt.Sprintf(`{"edge":"frozen_by","from":"1","to":"%s","source":"%s"}`, to, source)
}

func TestCoversOfOneLoadApplyByStart(t *testing.T) {
	const cover = `{"covers":["flags"],"source":"erp","valid_from":"2026-03-01"}`
	for start, want := range map[string]string{"2026-02-01": "KNOWN []", "2026-03-01": "UNKNOWN []", "2026-04-01": "UNKNOWN []"} {
		for _, of := range []string{``, `"of":"Order/1",`} {
			retraction := `{"covers":["flags"],` + of + `"retract":true,"source":"erp","valid_from":"` + start + `"}`
			expect(t, open(t, cover+"\n"+retraction), "Order/1", "flags", want)
			expect(t, open(t, retraction+"\n"+cover), "Order/1", "flags", want)
		}
	}
}

func TestARetractedCoverRefreshesNothing(t *testing.T) {
	for _, retraction := range []string{`"valid_from":"always"`, `"valid_from":"2026-06-01"`, `"of":"Order/1"`} {
		tt := open(t, `{"node":"Order/1","props":{"score":1},"source":"risk","as_of":"2026-01-01"}`, `{"covers":["*"],"source":"risk","valid_from":"always"}`)
		expect(t, tt, "Order/1", "score", "KNOWN 1")
		tt.Facts(`{"covers":["*"],"retract":true,"source":"risk",` + retraction + `}`)
		expect(t, tt, "Order/1", "score", "UNKNOWN")
	}
}

func TestACoverSaysNothingOfWhatTheSchemaGainsLater(t *testing.T) {
	t.Run("a property", func(t *testing.T) {
		tt := open(t, covered)
		tt.Pack("nodes: {Order: {hold: {type: bool, optional: true}}}", permitAll)
		expect(t, tt, "Order/1", "hold", "UNKNOWN")
		expect(t, tt, "Order/1", "flags", "KNOWN []")
	})
	t.Run("an edge's ends", func(t *testing.T) {
		tt := open(t, covered, `{"node":"Flag/1","source":"erp"}`)
		tt.Pack("edges: {flags: {from: Case, to: Flag}}", permitAll)
		expect(t, tt, "Case/1", "flags", "UNKNOWN []")
		expect(t, tt, "Flag/1", "flagged", "UNKNOWN []")
		expect(t, tt, "Order/1", "flags", "KNOWN []")
		tt.Pack("edges: {flags: {from: Order, to: Order}}", permitAll)
		expect(t, tt, "Order/1", "flags", "UNKNOWN []")
		tt.Facts(covered)
		expect(t, tt, "Case/1", "flags", "KNOWN []")
		expect(t, tt, "Order/1", "flagged", "KNOWN []")
	})
	t.Run("an edge's property", func(t *testing.T) {
		tt := open(t, covered, `{"node":"Flag/1","source":"erp"}`, `{"edge":"flags","from":"1","to":"1","source":"erp"}`)
		tt.Pack("edges: {flags: {from: Order, to: Flag, props: {urgent: {type: bool, optional: true}}}}",
			"policy: q\nversion: 1\nrestricts: [act]\nrules: [{id: r, require: 'args.order.edges(\"flags\").all(e, !has(e.urgent))'}]")
		act := &preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"order":"1"}`}
		tt.Expect(act, tenanttest.Review, "urgent")
		tt.Facts(covered)
		tt.Expect(act, tenanttest.Allow)
	})
}

func TestAnEndedWinnerDoesNotHideTheEdgeThatItOutranked(t *testing.T) {
	const closed = `{"node":"Case/1","retract":true,"source":"erp"}`
	expect(t, open(t, covered, frozenBy("erp", "1"), closed), "Order/1", "frozen_by", "ABSENT")

	tt := open(t, covered, frozenBy("erp", "1"), frozenBy("crm", "2"), closed)
	expect(t, tt, "Order/1", "frozen_by", "UNKNOWN")
	expect(t, tt, "Case/2", "freezes", "UNKNOWN []")
}

func TestAnOutrankedEdgeIsNotShownInItsList(t *testing.T) {
	tt := open(t, covered, frozenBy("erp", "1"), frozenBy("crm", "2"))
	expect(t, tt, "Case/1", "freezes", "KNOWN [Order/1]")
	if got, want := expect(t, tt, "Case/2", "freezes", "KNOWN []"), "LAPSED erp, LOSER crm"; !strings.HasPrefix(got, want) {
		t.Errorf("the evidence is %s, want %s", got, want)
	}
}

func TestTheEvidenceSaysWhyAnEarlierFactNoLongerCounts(t *testing.T) {
	tt := open(t, covered, frozenBy("erp", "1"), frozenBy("erp", "2"))
	if got, want := expect(t, tt, "Case/1", "freezes", "KNOWN []"), "LAPSED erp"; !strings.HasPrefix(got, want) {
		t.Errorf("the evidence is %s, want %s", got, want)
	}
	tt.Facts(frozenBy("crm", "1"), `{"edge":"frozen_by","from":"1","retract":true,"source":"erp"}`)
	if got, want := expect(t, tt, "Order/1", "frozen_by", "KNOWN Case/1"), "WINNER crm, LAPSED erp"; got != want {
		t.Errorf("the evidence is %s, want %s", got, want)
	}
}

func TestTheNewestFactDatesANodesEnd(t *testing.T) {
	ended := func(prop, asOf string) string {
		return `{"node":"Flag/1","props":{"` + prop + `":1},"source":"risk","valid_from":"always","valid_to":"2026-02-01","as_of":"` + asOf + `"}`
	}
	for _, props := range [][2]string{{"a", "b"}, {"b", "a"}} {
		tt := open(t, covered, `{"edge":"flags","from":"1","to":"1","source":"erp"}`, ended(props[0], "2026-01-01"))
		expect(t, tt, "Order/1", "flags", "UNKNOWN [Flag/1]")
		tt.Facts(ended(props[1], now))
		expect(t, tt, "Order/1", "flags", "KNOWN []")
	}
}

func TestASearchCitesARetractedPropertyByName(t *testing.T) {
	tt := open(t, covered, `{"node":"Order/1","props":{"state":"open"},"source":"erp"}`, `{"node":"Order/1","props":{"state":null},"retract":true,"source":"erp"}`)
	tt.Pack(shop, "policy: q\nversion: 1\nrestricts: [act]\nrules: [{id: r, require: 'size(find(\"Order\", \"state\", \"open\")) > 0'}]")
	res := tt.Expect(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"order":"1"}`}, tenanttest.Deny)
	if f := res.GetTrace().GetPolicies()[0].GetRules()[0].GetFacts()[0].GetEvidence()[0].GetFact(); !f.GetRetract() || len(f.GetProps()) != 1 {
		t.Errorf("got %v, want the retraction of one property, and not of the node", f)
	}
}

func TestAPackThatWouldBreakStoredFactsIsRefused(t *testing.T) {
	tt := open(t, `{"node":"Order/1","props":{"score":1},"source":"erp"}`)
	_, err := tt.TryPack(map[string]string{"schema.yaml": "nodes:\n  Order: {score: string}", "policies/p.yaml": permitAll})
	if want := "schema.yaml:2:11: Order.score changes from int to string"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	tt.Pack("nodes: {Order: {state: date, score: {type: int, optional: true}}}", permitAll)
	expect(t, tt, "Order/1", "score", "KNOWN 1")
}
