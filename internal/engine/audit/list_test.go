package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestDecisionsAreListedNewestFirstPageByPage(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1, 2)
	tt.Expect(Refund(1, 60), Allow) // revision 3
	tt.Expect(Refund(2, 60), Allow)
	tt.Facts(Order(3))
	tt.Expect(Refund(1, 60), Deny)
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "odd\x00\"name"}, Deny)
	tt.Expect(Refund(1, 40), Allow)

	for want, req := range map[string]*preceptv1.ListDecisionsRequest{
		"[8 7][6 4][3]": {},
		"[8 6][3]":      {Node: "Order/1"},
		"[8 4][3]":      {Verdict: Allow},
		"[6]":           {Action: "refund", Verdict: Deny},
		"[7]":           {Node: "Agent/admin", Action: "odd\x00\"name"},
		"[]":            {Node: "Order/3"},
	} {
		var got string
		for req.PageSize = 2; got == "" || req.GetPageToken() != ""; {
			res, err := tt.ListDecisions(t.Context(), tenant.Admin(), req)
			if err != nil {
				t.Fatal(err)
			}
			var revisions []uint64
			for _, d := range res.GetDecisions() {
				revisions = append(revisions, d.GetRevision())
			}
			got, req.PageToken = got+fmt.Sprint(revisions), res.GetNextPageToken()
		}
		if got != want {
			t.Errorf("%v: got %s, want %s", req, got, want)
		}
	}
}

func TestADecisionKeepsItsTraceAndIsFoundOnlyByItsID(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1)
	res := tt.Expect(Refund(1, 200), Deny)
	tt.Facts(`{"node":"Order/1","props":{"total":"900.00 EUR","buyer":"Other"},"valid_from":"always","source":"erp"}`)

	tt = Open(t, tt.Store, "2030-01-01")
	got, err := tt.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()})
	if err != nil || !proto.Equal(got.GetDecision().GetTrace(), res.GetTrace()) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, id := range []string{"", "3", "3-00000000", "2", "0", "99-00000000", "-1", res.GetDecisionId() + "0"} {
		if _, err := tt.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: id}); tenant.Code(err) != codes.NotFound {
			t.Errorf("%q gave %v", id, err)
		}
	}
}

func TestASearchShowsOnlyThePropertyThatItRead(t *testing.T) {
	tt := New(t, "2026-06-01")
	tt.Pack(`{sources: {s: {feeds: ["*"]}}, actions: {act: {effect: read}},
  nodes: {Order: {state: {type: string, indexed: true}, other: {type: string, indexed: true}}}}`,
		`{policy: p, version: 1, permits: [act], rules: [{id: r, require: 'find("Order", "state", "open").exists(o, true)'}]}`)
	tt.Facts(`{"node":"Order/1","props":{"state":"open","other":"unread"},"source":"s"}`)
	if trace := tt.Expect(&preceptv1.ValidateActionRequest{Action: "act"}, Allow).GetTrace().String(); strings.Contains(trace, "unread") {
		t.Error(trace)
	}
}
