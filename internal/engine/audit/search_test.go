package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func revisions(all []*preceptv1.Decision) string {
	numbers := make([]uint64, len(all))
	for i, d := range all {
		numbers[i] = d.GetRevision()
	}
	return fmt.Sprint(numbers)
}

func TestAnyMixOfFiltersFindsWhatGoingOverAllFinds(t *testing.T) {
	random, tt := rand.New(rand.NewPCG(2, 2)), New(t, "2026-06-01").Refunds(0, 1, 2, 3, 4, 5, 6, 7)
	agents := []*tenant.Caller{tt.Agent("a0", "refund", "note"), tt.Agent("a1", "refund"), tt.Agent("a2", "refund")}
	dayOf := func(n int) string { return fmt.Sprintf("2026-06-%02d", 1+n) }
	for day := range 20 {
		tt.SetClock(dayOf(day))
		if day%7 == 6 {
			tt.Facts(Hold(day / 7))
		}
		batch := &preceptv1.ValidateActionsRequest{}
		for range 12 {
			req := Refund(random.IntN(8), 1+random.IntN(8))
			if random.IntN(10) == 0 {
				req.Action, req.ArgsJson = "note", fmt.Sprintf(`{"order":"%d","text":"private","n":1}`, random.IntN(8))
			}
			batch.Requests = append(batch.Requests, req)
		}
		if _, err := tt.ValidateActions(t.Context(), agents[random.IntN(3)], batch); err != nil {
			t.Fatal(err)
		}
	}
	all, found := ListAll(t, tt, &preceptv1.ListDecisionsRequest{PageSize: 1000}), 0
	sometimes := func(among ...string) string { return append(among, "", "", "")[random.IntN(len(among)+3)] }
	for range 60 {
		order, since := sometimes("0", "5"), random.IntN(10)
		req := &preceptv1.ListDecisionsRequest{
			Agent: sometimes("a0", "a1"), Action: sometimes("refund", "note"), Rule: sometimes("refunds#hold", "refunds"),
			Verdict: preceptv1.Verdict(random.IntN(3)), PageSize: uint32(1 + random.IntN(30)),
			Since: Time(t, dayOf(since)), Until: Time(t, dayOf(since+random.IntN(20))),
		}
		if order != "" {
			req.Node = "Order/" + order
		}
		want := slices.DeleteFunc(slices.Clone(all), func(d *preceptv1.Decision) bool {
			at := d.GetRecordedAt().AsTime()
			return !strings.HasPrefix(d.GetAgent(), req.GetAgent()) || !strings.HasPrefix(d.GetAction(), req.GetAction()) ||
				req.GetVerdict() != 0 && d.GetVerdict() != req.GetVerdict() || at.Before(req.GetSince().AsTime()) || !at.Before(req.GetUntil().AsTime()) ||
				order != "" && !strings.Contains(d.GetArgsJson(), `"order":"`+order) ||
				req.GetRule() != "" && !slices.ContainsFunc(d.GetReasons(), func(r *preceptv1.Reason) bool { return strings.HasPrefix(r.GetRule(), req.GetRule()) })
		})
		if got := revisions(ListAll(t, tt, req)); got != revisions(want) {
			t.Errorf("%v: got %s, want %s", req, got, revisions(want))
		}
		req.Count, req.PageToken = true, ""
		if res, err := tt.ListDecisions(t.Context(), tenant.Admin(), req); err != nil || int(res.GetTotal()) != len(want) || res.GetTotalIsLowerBound() {
			t.Errorf("%v: the total is %d, %v; want %d", req, res.GetTotal(), err, len(want))
		}
		found += len(want)
	}
	if found < 300 {
		t.Errorf("the filters found only %d", found)
	}
}

func TestDecisionsAreFoundByWhatTheyReliedOn(t *testing.T) {
	tt := New(t, "2026-03-10")
	schema := strings.Replace(ReturnsSchema, "sources: {", "sources: {carrier: {rank: 9, feeds: [Order.delivered_on]}, ", 1)
	tt.Pack(schema, Returns(1, "always", 30))
	tt.Facts(Delivered(1, "2026-03-01"), Delivered(2, "2026-03-01")) // revision 2
	tt.Expect(Refund(1, 1), Allow)
	tt.Expect(Refund(2, 1), Allow)
	tt.Facts(`{"node":"Order/1","props":{"delivered_on":"2026-03-02"},"valid_from":"always","source":"carrier"}`) // 5
	tt.Expect(Refund(1, 1), Allow)
	tt.Pack(schema, Returns(2, "always", 20))
	tt.Expect(Refund(2, 1), Allow) // 8
	tt.Expect(Refund(9, 1), Deny)

	for _, c := range []struct {
		on   *preceptv1.Reliance
		want string
	}{
		{&preceptv1.Reliance{Node: "Order/1"}, "[6 3]"},
		{&preceptv1.Reliance{Node: "Order/9"}, "[9]"},
		{&preceptv1.Reliance{Node: "Order/1", Field: "buyer"}, "[]"},
		{&preceptv1.Reliance{Node: "Order/1", Field: "delivered_on", Revision: 2}, "[3]"}, // later it was outranked
		{&preceptv1.Reliance{Revision: 2, Line: 2}, "[8 4]"},
		{&preceptv1.Reliance{Source: "carrier"}, "[6]"},
		{&preceptv1.Reliance{Policy: "returns"}, "[8 6 4 3]"},
		{&preceptv1.Reliance{Policy: "returns", Version: 1, Node: "Order/2"}, "[4]"},
		{&preceptv1.Reliance{Policy: "returns", Version: 2}, "[8]"},
	} {
		if got := revisions(ListAll(t, tt, &preceptv1.ListDecisionsRequest{ReliedOn: c.on})); got != c.want {
			t.Errorf("%v: got %s, want %s", c.on, got, c.want)
		}
	}
	for _, on := range []*preceptv1.Reliance{{Source: "carier"}, {Policy: "returns", Version: 3}, {Version: 1}, {Node: "Odrer/1"}, {Node: "Order/1", Field: "x"}, {Field: "x"}, {Line: 1}} {
		if _, err := tt.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{ReliedOn: on}); tenant.Code(err) != codes.InvalidArgument {
			t.Errorf("%v gave %v", on, err)
		}
	}
	for rule, want := range map[string]codes.Code{"returns#widow": codes.InvalidArgument, "window": codes.InvalidArgument, "returns#cap": codes.OK, "returns": codes.OK, "NO_POLICY": codes.OK} {
		if _, err := tt.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{Rule: rule}); tenant.Code(err) != want {
			t.Errorf("the rule %s gave %v", rule, err)
		}
	}
}

func TestWhatALargeTraversalLeftOutOfItsTraceWasReliedOnToo(t *testing.T) {
	tt := New(t, "2026-03-10")
	tt.Pack(`{sources: {erp: {feeds: ["*"]}}, nodes: {Unit: {}}, edges: {next: {from: Unit, to: Unit}}, actions: {act: {effect: read, args: {a: Unit, b: Unit}}}}`,
		`{policy: p, version: 1, permits: [act], rules: [{id: r, require: '!args.a.reaches("next", args.b)'}]}`)
	lines := []string{CoverAll, `{"node":"Unit/0","source":"erp"}`, `{"node":"Unit/apart","source":"erp"}`}
	for i := 1; i <= 300; i++ {
		lines = append(lines, fmt.Sprintf(`{"node":"Unit/%d","source":"erp"}`, i), fmt.Sprintf(`{"edge":"next","from":"Unit/%d","to":"Unit/%d","source":"erp"}`, i/20*19, i))
	}
	tt.Facts(lines...)
	trace := tt.Expect(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"a":"0","b":"apart"}`}, Allow).GetTrace().String()
	if !strings.Contains(trace, "omitted") || strings.Contains(trace, "Unit/299") {
		t.Fatal("the trace leaves nothing out")
	}
	if got := revisions(ListAll(t, tt, &preceptv1.ListDecisionsRequest{ReliedOn: &preceptv1.Reliance{Node: "Unit/299"}})); got != "[3]" {
		t.Error(got)
	}
}

func TestNodesAreFoundByTheirID(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1, 10, 11, 2, "é")
	tt.Expect(Refund(19, 1), Deny)
	for query, want := range map[string]string{
		"1": "[Order/1] [Order/10 Order/11]", " order/2 ": "[Order/2] []", "19": "[Order/19] []", "admin": "[Agent/admin] []",
		"é": "[Order/é] []", "": "[] []", "a\x00": "[] []", "Other/1": "[] []", "Order/": "[] [Order/1 Order/10 Order/11 Order/2 Order/é]",
	} {
		res, err := tt.FindNodes(t.Context(), tenant.Admin(), &preceptv1.FindNodesRequest{Query: query})
		if got := fmt.Sprint(res.GetExact(), res.GetSimilar()); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", query, got, err, want)
		}
	}
}

func TestANodeIsShownAsItWasKnownAtATime(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1)
	tt.SetClock("2026-06-05")
	tt.Facts(HeldFrom("1", "2026-05-01"))
	for known, want := range map[string]int{"2026-06-04T23:59:59Z": 1, "2026-06-05": 2} {
		res, err := tt.GetNodeHistory(t.Context(), tenant.Admin(), &preceptv1.GetNodeHistoryRequest{Node: "Order/1", KnownAt: Time(t, known)})
		if err != nil || len(res.GetFacts()) != want || len(res.GetLoadedAt()) != want || res.GetLoadedAt()[2].AsTime().Day() != 1 {
			t.Errorf("%s: %v, %v", known, res, err)
		}
	}
}

func TestAnEarlierViewIsReadAtThePresent(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1)
	tt.Facts(HeldFrom("1", "2026-06-03"))
	history := func(req *preceptv1.GetNodeHistoryRequest) (revision uint64, values []string) {
		req.Node = "Order/1"
		res, err := tt.GetNodeHistory(t.Context(), tenant.Admin(), req)
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range res.GetFields() {
			values = append(values, field.GetValue())
		}
		return res.GetRevision(), values
	}
	revision, beforeHold := history(&preceptv1.GetNodeHistoryRequest{})
	tt.SetClock("2026-06-05")
	tt.Ask(Refund(1, 1))
	_, want := history(&preceptv1.GetNodeHistoryRequest{})
	for _, req := range []*preceptv1.GetNodeHistoryRequest{{Revision: revision}, {KnownAt: Time(t, "2026-06-02")}} {
		if _, got := history(req); !slices.Equal(got, want) || slices.Equal(got, beforeHold) {
			t.Errorf("%v gives %q, want %q", req, got, want)
		}
	}
}
