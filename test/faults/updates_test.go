package faults

import (
	"strconv"
	"strings"
	"testing"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestARestartUndoesNoUpdate(t *testing.T) {
	const (
		free = basics + "\n" + `{"node":"Order/1","props":{"hold":false},"source":"legal"}`
		held = `{"node":"Order/1","props":{"hold":true},"source":"legal"}`
	)
	policy := requiring("!args.order.hold")
	offer := func(tt *tenanttest.Tenant, name, facts string) {
		t.Helper()
		if _, err := tt.OfferPack(t.Context(), []ingest.File{
			ingest.TextFile("schema.yaml", schema), ingest.TextFile("policies/p.yaml", policy), ingest.TextFile(name, facts),
		}); err != nil {
			t.Fatal(err)
		}
	}
	for name, update := range map[string]func(*tenanttest.Tenant){
		"a later load": func(tt *tenanttest.Tenant) { tt.Facts(held) },
		"a later edition of the pack": func(tt *tenanttest.Tenant) {
			if _, err := tt.TryPack(map[string]string{"schema.yaml": schema, "policies/p.yaml": policy, "facts/a.jsonl": lines(basics, held)}); err != nil {
				t.Fatal(err)
			}
		},
	} {
		for change, file := range map[string][2]string{
			"the same file":   {"facts/a.jsonl", free},
			"other line ends": {"facts/a.jsonl", "\ufeff" + strings.ReplaceAll(free, "\n", "\r\n") + "\r\n"},
			"another name":    {"facts/b.jsonl", free},
		} {
			t.Run(name+", "+change, func(t *testing.T) {
				tt := tenanttest.New(t, now)
				offer(tt, "facts/a.jsonl", free)
				tt.Expect(refund("1.00 EUR"), allow)
				tt.SetClock("2026-08-16")
				update(tt)
				for _, day := range []string{"2026-08-17", "2026-08-18"} {
					restarted := tenanttest.Open(t, tt.Store, day)
					offer(restarted, file[0], file[1])
					restarted.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
				}
			})
		}
	}
	t.Run("a changed file does load", func(t *testing.T) {
		tt := tenanttest.New(t, now)
		offer(tt, "facts/a.jsonl", free)
		restarted := tenanttest.Open(t, tt.Store, "2026-08-16")
		offer(restarted, "facts/a.jsonl", lines(basics, held))
		restarted.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
	})
}

func TestNoCacheGoesStale(t *testing.T) {
	const hold = `{"node":"Order/1","props":{"hold":true},"source":"legal"}`
	covered := lines(`{"covers":["*"],"source":"erp"}`, `{"covers":["*"],"source":"legal"}`, `{"covers":["*"],"source":"bank"}`)
	dispute := lines(`{"node":"Dispute/1","props":{"status":"open"},"source":"bank"}`, `{"edge":"disputes","from":"Dispute/1","to":"Order/1","source":"bank"}`)
	var large []string
	for i := range 1200 {
		large = append(large, `{"node":"Plan/`+strconv.Itoa(i)+`","source":"erp"}`)
	}
	for name, c := range map[string]struct{ condition, load string }{
		"a property":      {"!has(args.order.hold)", hold},
		"a large load":    {"!has(args.order.hold)", lines(append(large, hold)...)},
		"a neighbour":     {"principal.orders.all(o, !has(o.hold))", `{"node":"Order/2","props":{"hold":true},"source":"legal"}`},
		"an edge":         {"!" + isMember, membership(`"ref":"new"`)},
		"an inverse edge": {"size(args.order.disputed_in) == 0", dispute},
		"a lookup":        {`!lookup("Dispute", "1").hasValue()`, dispute},
		"a search":        {`size(find("Dispute", "status", "open")) == 0`, dispute},
		"a far end":       {"size(principal.orders) == 2", `{"node":"Order/2","retract":true,"source":"erp"}`},
		"a snapshot":      {"size(principal.orders) == 2", `{"covers":["placed_by"],"snapshot":true,"source":"erp","as_of":"` + now + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			tt := shop(t, requiring(c.condition), covered)
			replica := tenanttest.Open(t, tt.Store, now)
			tt.Expect(refund("1.00 EUR"), allow)
			replica.Expect(refund("1.00 EUR"), allow)
			tt.Facts(c.load)
			replica.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
			tt.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
		})
	}
	t.Run("a policy", func(t *testing.T) {
		tt := shop(t, permitAll)
		replica := tenanttest.Open(t, tt.Store, now)
		replica.Expect(refund("1.00 EUR"), allow)
		tt.Pack(schema, "policy: stop\nversion: 1\nrestricts: ['*']\n"+rule("false"))
		replica.Expect(refundAt(t, now), deny, "RULE_FAILED")
		tt.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
	})
	t.Run("time alone", func(t *testing.T) {
		tt := shop(t, requiring("size(args.order.disputed_in) == 0"), covered)
		tt.SetClock("2026-08-16T12:00:00Z")
		tt.Expect(refund("1.00 EUR"), allow)
		tt.SetClock("2026-08-16T12:00:01Z")
		tt.Expect(refund("1.00 EUR"), review, "stale")
	})
}
