package faults

import (
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestACapFires(t *testing.T) {
	withAbout := strings.Replace(schema, "    effect: irreversible\n", "    effect: irreversible\n    about: [args.order.placed_by]\n", 1)
	for _, node := range []string{"principal", "agent", "args.order", "args.order.placed_by", "args.order.at(args.order.placed_on)"} {
		t.Run(node, func(t *testing.T) {
			tt := tenanttest.New(t, now)
			tt.Pack(withAbout, requiring(`size(prior(`+node+`, "refund")) < 2`))
			tt.Facts(basics)
			tt.Expect(refund("1.00 EUR"), allow)
			tt.Expect(refundAt(t, now), allow) // a dry run does not count
			tt.Expect(withArgs(`{"order":"Order/1","amount":"1.00 EUR"}`), allow)
			tt.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
		})
	}
	t.Run("with no principal", func(t *testing.T) {
		req := refund("1.00 EUR")
		req.Principal = ""
		shop(t, requiring(`size(prior(principal, "refund")) < 2`)).Expect(req, review, "principal")
	})
	t.Run("about an unknown node", func(t *testing.T) {
		tt := tenanttest.New(t, now)
		tt.Pack(withAbout, permitAll)
		tt.Facts(`{"node":"Order/1","source":"erp"}`, `{"node":"Customer/7","source":"erp"}`)
		tt.Expect(refund("1.00 EUR"), review, "ABOUT_UNKNOWN")
	})
}

func TestACapThatCouldNeverFireIsRefused(t *testing.T) {
	for condition, mention := range map[string]string{
		`size(prior(args.order.placed_by, "refund")) < 2`:          "about",
		`principal.holds.all(p, size(prior(p, "refund")) < 2)`:     "about",
		`size(prior(args.order, "refnud")) < 2`:                    "refnud",
		`size(prior(args.order.id, "refund")) < 2`:                 "node",
		`prior(args.order, "refund").all(d, d.args.amuont == "1")`: "amuont",
	} {
		_, err := tryPolicies(t, requiring(condition))
		expectRefusal(t, err, "policies/p.yaml:6:", mention)
	}
}

func TestABudgetIsNotRefilled(t *testing.T) {
	tt := shop(t, requiring(withinCap))
	tt.Expect(refund("100.00 EUR"), allow)
	for _, amount := range []string{
		"-50.00 EUR", "NaN EUR", "Infinity EUR", "1e2 EUR", "1.005 EUR", "-0.01 EUR", "−50.00 EUR", "-Inf EUR", "sNaN EUR", "1E-2 EUR",
		"0x10 EUR", "1,00 EUR", "1_000 EUR", "５０ EUR", "50.00", "50.00 eur", "50.00 XYZ", " 50.00 EUR", "50.00 EUR ", "1.5 JPY", "",
	} {
		tt.Expect(refund(amount), deny, "INVALID_ARGUMENTS")
	}
	for _, more := range []string{`"rate":-1`, `"rate":"-0.5"`, `"rate":"NaN"`, `"parts":[{"amount":"-1.00 EUR"}]`, `"fees":{"a":"-1.00 EUR"}`} {
		tt.Expect(refund("0.00 EUR", more), deny, "INVALID_ARGUMENTS")
	}
	tt.Expect(refund("1.00 USD"), review)
	tt.Expect(refund("0.01 EUR"), deny, "RULE_FAILED")
}

func TestTheClockSteppingBackHidesNothing(t *testing.T) {
	for _, condition := range []string{withinCap, `size(prior(args.order, "refund", duration("10m"))) == 0`, `!prior(args.order, "refund").exists(d, d.time <= now)`} {
		t.Run(condition, func(t *testing.T) {
			const hourBack = "2026-08-15T11:00:00Z"
			tt := shop(t, requiring(condition))
			tt.Expect(refund("60.00 EUR"), allow)
			tt.SetClock(hourBack)
			tt.Expect(refund("60.00 EUR"), deny, "RULE_FAILED")
			tenanttest.Open(t, tt.Store, hourBack).Expect(refund("60.00 EUR"), deny, "RULE_FAILED")
		})
	}
	t.Run("a later load", func(t *testing.T) {
		tt := shop(t, requiring("!args.order.hold"), `{"node":"Order/1","props":{"hold":false},"source":"legal"}`)
		tt.SetClock("2026-08-15T11:00:00Z")
		tt.Facts(`{"node":"Order/1","props":{"hold":true},"source":"legal"}`)
		tt.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
	})
}

func TestCheckAndChargeDoNotRace(t *testing.T) {
	for name, replicas := range map[string]int{"one process": 1, "three replicas": 3} {
		t.Run(name, func(t *testing.T) {
			all := []*tenanttest.Tenant{shop(t, requiring(withinCap))}
			for len(all) < replicas {
				all = append(all, tenanttest.Open(t, all[0].Store, now))
			}
			results := make([]*preceptv1.ValidateActionResponse, 50)
			var asking sync.WaitGroup
			start := make(chan struct{})
			for i := range results {
				asking.Go(func() {
					<-start
					var err error
					if results[i], err = all[i%replicas].ValidateAction(t.Context(), tenant.Admin(), refund("60.00 EUR")); err != nil {
						t.Error(err)
					}
				})
			}
			close(start)
			asking.Wait()
			count := map[preceptv1.Verdict]int{}
			for _, res := range results {
				count[res.GetVerdict()]++
				all[0].Replays(res.GetDecisionId())
			}
			if count[allow] != 1 || count[deny] != 49 {
				t.Errorf("got %v, want one ALLOW and 49 DENYs", count)
			}
		})
	}
	t.Run("one batch", func(t *testing.T) {
		res, err := shop(t, requiring(withinCap)).ValidateActions(t.Context(), tenant.Admin(), &preceptv1.ValidateActionsRequest{
			Requests: []*preceptv1.ValidateActionRequest{refund("60.00 EUR"), refund("60.00 EUR"), refund("40.00 EUR")},
		})
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []preceptv1.Verdict{allow, deny, allow} {
			if got := res.GetResults()[i].GetResponse().GetVerdict(); got != want {
				t.Errorf("request %d: got %s, want %s", i, got, want)
			}
		}
	})
}

func TestIdempotencyKeysDoNotCollide(t *testing.T) {
	tt := shop(t, requiring(withinCap), `{"node":"Customer/8","source":"erp"}`)
	keyed := func(key string, req *preceptv1.ValidateActionRequest) *preceptv1.ValidateActionRequest {
		req.IdempotencyKey = key
		return req
	}
	conflicts := func(req *preceptv1.ValidateActionRequest) {
		t.Helper()
		for _, asked := range []*tenanttest.Tenant{tt, tenanttest.Open(t, tt.Store, now)} {
			if res, err := asked.ValidateAction(t.Context(), tenant.Admin(), req); tenant.Code(err) != codes.AlreadyExists {
				t.Errorf("%s: got %s and %v, want a conflict", req.GetArgsJson(), res.GetVerdict(), err)
			}
		}
	}
	for first, second := range map[string]string{
		`"groups":[["a"],["b"]]`:   `"groups":[["a","b"]]`,
		`"groups":[["a","b"]]`:     `"groups":[["b","a"]]`,
		`"groups":[["ab",""]]`:     `"groups":[["a","b"]]`,
		`"groups":[]`:              `"groups":[[]]`,
		`"count":9007199254740993`: `"count":9007199254740992`,
		`"count":1`:                `"count":1,"count":1`,
	} {
		tt.Expect(keyed(first, refund("1.00 EUR", first)), allow)
		conflicts(keyed(first, refund("1.00 EUR", second)))
	}

	original := tt.Expect(keyed("k", refund("60.00 EUR")), allow)
	if again := tt.Expect(keyed("k", withArgs(`{ "amount": "60.00 EUR", "order": "1" }`)), allow); again.GetDecisionId() != original.GetDecisionId() {
		t.Errorf("a retry got decision %s, want %s", again.GetDecisionId(), original.GetDecisionId())
	}
	forAnother := keyed("k", refund("60.00 EUR"))
	forAnother.Principal = "Customer/8"
	conflicts(forAnother)
	tt.Expect(keyed("k ", refund("60.00 EUR")), deny, "RULE_FAILED")
}
