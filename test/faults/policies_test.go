package faults

import (
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestYAMLDoesNotDropANegation(t *testing.T) {
	for name, text := range map[string]string{
		"a rule":        "rules:\n  - {id: r, else: deny,\n     require: ! args.flagged}\n",
		"a block rule":  "rules:\n  - id: r\n    require: ! args.flagged\n",
		"with no space": "rules:\n  - id: r\n    require: !args.flagged\n",
		"on a new line": "rules:\n  - id: r\n    require:\n      ! args.flagged\n",
		"an anchor":     "rules:\n  - id: r\n    require: &a ! args.flagged\n",
		"a call":        "rules:\n  - id: r\n    require: !has(args.flagged) || true\n",
		"a guard":       rule("false") + "    when: ! args.flagged\n",
		"a scope":       "scope: ! args.flagged\n",
		"a definition":  "let:\n  fine: ! args.flagged\n" + rule("fine"),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryPolicies(t, permitAll+text)
			expectRefusal(t, err, "policies/p.yaml:", "quote")
		})
	}
}

func TestYAMLDoesNotCutATextUnnoticed(t *testing.T) {
	for text, cut := range map[string]bool{
		"    because: Order #7 is closed\n":          true,
		"    remedy: Open ticket #7\n":               true,
		"    cites: Terms #7\n":                      true,
		"    because: 'Order #7 is closed'\n":        false,
		"    because: It is closed. # as of March\n": false,
	} {
		res, err := tryPolicies(t, requiring("false")+text)
		if cut {
			expectRefusal(t, err, `"#7`, "quote")
		} else if err != nil || len(res.GetWarnings()) > 0 {
			t.Errorf("%q: got the warnings %q and %v", text, res.GetWarnings(), err)
		}
	}
}

func TestYAMLLeavesStringsAlone(t *testing.T) {
	tt := tenanttest.New(t, now)
	tt.Pack(`
sources: {NO: {feeds: ["*"]}}
nodes: {Order: {country: {type: string, enum: [NO, off, 0012, 1e3, 1.10, 0x1F, 12:30, 2026-01-01]}}}
actions: {refund: {effect: read, args: {order: Order}}}
`, "policy: 0012\nversion: 1\npermits: [refund]\nrules:\n  - {id: 1.10, require: 'args.order.id != \"0012\"', else: deny, because: NO}\n")
	for _, country := range []string{"NO", "off", "0012", "1e3", "1.10", "0x1F", "12:30", "2026-01-01"} {
		tt.Facts(`{"node":"Order/0012","props":{"country":"` + country + `"},"source":"NO"}`)
	}
	for _, country := range []string{"false", "12", "10", "1.1"} {
		_, err := tt.TryFacts(`{"node":"Order/0012","props":{"country":"` + country + `"},"source":"NO"}`)
		expectRefusal(t, err, "enum")
	}
	for id, reason := range map[string]string{"0012": "0012#1.10: NO", "12": "UNKNOWN_ENTITY"} {
		req := withArgs(`{"order":"` + id + `"}`)
		req.Principal = ""
		tt.Expect(req, deny, reason)
	}
}

func TestRetiringDropsNoFloor(t *testing.T) {
	const (
		head   = "policy: p\npermits: [refund]\nclock: args.order.placed_on\n"
		first  = head + "version: 1\nvalid_from: 2026-01-01\n"
		second = "---\n" + head + "version: 2\nvalid_from: 2026-03-01\n"
		third  = "---\n" + head + "version: 3\nvalid_from: 2026-06-01\nretired: true\n"
	)
	floor := rule(`args.amount <= money("0.50 EUR")`) + "    floor: true\n"
	tt := shop(t, first+second+floor+third)
	tt.Expect(refundAt(t, "2026-02-15"), allow)
	tt.Expect(refundAt(t, "2026-04-01"), deny, "RULE_FAILED")
	tt.Expect(refund("1.00 EUR"), deny, "NO_POLICY")
	tt.Expect(refund("0.10 EUR"), deny, "NO_POLICY")
	tt.Expect(withArgs(`{"order":"2","amount":"1.00 EUR"}`), deny, "NO_POLICY") // whose clock is unknown

	t.Run("in a later pack", func(t *testing.T) {
		tt := shop(t, first+second+floor)
		tt.Pack(schema, third)
		tt.Expect(refund("1.00 EUR"), deny, "NO_POLICY")
		tt.Pack(schema, first)
		tt.Expect(refund("1.00 EUR"), deny, "NO_POLICY")
	})
}

func TestNamesDoNotCollide(t *testing.T) {
	policy := func(name, power, deadline string) string {
		return "---\npolicy: " + name + "\nversion: 1\n" + power + ": [refund]\nlet:\n  deadline: date(\"" + deadline + "\")\n  late: today > deadline\n" +
			rule("!late") + "    because: " + name + " closed on ${deadline}.\n"
	}
	tt := shop(t, policy("a", "permits", "2026-06-01")+policy("b", "restricts", "2026-03-01"))
	tt.Expect(refundAt(t, "2026-02-01"), allow)
	if res := tt.Expect(refundAt(t, "2026-04-01"), deny, "b closed on 2026-03-01"); len(res.GetReasons()) != 1 {
		t.Errorf("got %v, want b's reason alone", res.GetReasons())
	}
	tt.Expect(refundAt(t, "2026-07-01"), deny, "a closed on 2026-06-01", "b closed on 2026-03-01")

	t.Run("one text in two zones", func(t *testing.T) {
		shop(t, policy("a", "permits", "2026-03-31")+"timezone: America/Sao_Paulo\n"+policy("b", "restricts", "2026-03-31")).
			Expect(refundAt(t, "2026-04-01T01:00:00Z"), deny, "b closed")
	})
	t.Run("another policy's name", func(t *testing.T) {
		_, err := tryPolicies(t, requiring("!late")+policy("b", "restricts", "2026-03-01"))
		expectRefusal(t, err, "policies/p.yaml:6:", "late")
	})
}

func TestACycleIsALoadError(t *testing.T) {
	amendment := func(name, target string) string {
		return "---\npolicy: " + name + "\nversion: 1\namends: [refund]\n" + rule("true") + "    overrides: [" + target + "#r]\n"
	}
	for name, c := range map[string]struct{ policies, mention string }{
		"two rules":         {amendment("a", "b") + amendment("b", "a"), "a#r"},
		"three rules":       {amendment("a", "b") + amendment("b", "c") + amendment("c", "a"), "a#r"},
		"one rule":          {amendment("a", "a"), "a#r"},
		"two definitions":   {"let: {one: two, two: one}\n" + rule("one"), "one"},
		"one definition":    {"let: {one: '!one'}\n" + rule("one"), "one"},
		"unused ones":       {"let: {one: two, two: one}\n", "one"},
		"through a closure": {"let: {one: '[1].all(x, two)', two: one}\n" + rule("one"), "one"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryPolicies(t, permitAll+c.policies)
			expectRefusal(t, err, "policies/p.yaml:", c.mention)
		})
	}
	t.Run("across packs", func(t *testing.T) {
		tt := shop(t, requiring("false")+amendment("a", "p")+amendment("b", "a"))
		closing := strings.Replace(amendment("a", "b"), "version: 1", "version: 2\nvalid_from: 2026-01-01", 1)
		_, err := tt.TryPack(map[string]string{"schema.yaml": schema, "policies/q.yaml": closing})
		expectRefusal(t, err, ".yaml:", "a#r")
	})
}
