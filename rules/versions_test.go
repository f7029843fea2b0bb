package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func expectRefusal(t *testing.T, tt *tenanttest.Tenant, schema, policies string, mentions ...string) {
	t.Helper()
	_, err := tt.TryPack(map[string]string{"schema.yaml": schema, "policies/p.yaml": policies})
	for _, m := range mentions {
		if err == nil || !strings.Contains(err.Error(), m) {
			t.Errorf("got %v, want an error that mentions %q", err, m)
		}
	}
}

func TestAVersionIsItsMeaningAndNotItsLayout(t *testing.T) {
	const policy = "\n---\n{policy: p, version: 1, permits: [act], use: [terms], rules: [{id: r, require: args.n <= most}]}"
	tt := tenanttest.New(t, "2026-06-01")
	first := tt.Pack(shop, "{definitions: terms, let: {most: base + 1, base: '2'}}"+policy)
	tt.Facts(shopFacts)
	tt.Expect(request(), tenanttest.Allow)

	again := tt.Pack(shop, "# a comment\ndefinitions: terms\nlet:\n  base: 2\n  unused: args.nothing\n  most: base + 1"+policy)
	if len(first.GetNewVersions()) != 1 || len(again.GetNewVersions()) != 0 {
		t.Errorf("the new versions were %q, then %q", first.GetNewVersions(), again.GetNewVersions())
	}
	expectRefusal(t, tt, shop, "{definitions: terms, let: {most: base + 1, base: '3'}}"+policy, "policies/p.yaml:3:10", "p v1 differs", "revision 1")
}

func TestASchemaMayOutgrowOnlyVersionsThatNoLongerGovern(t *testing.T) {
	const (
		before = "actions: {pay: {effect: irreversible, args: {n: int}}}"
		after  = "actions: {pay: {effect: irreversible, args: {count: int}}}"
		v1     = "{policy: p, version: 1, permits: [pay], rules: [{id: r, require: args.n < 5}]}"
		v2     = "{policy: p, version: 2, valid_from: %, permits: [pay], rules: [{id: r, require: args.count < 5}]}"
	)
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(before, v1)
	expectRefusal(t, tt, after, strings.Replace(v2, "%", "2026-07-01", 1), "would break p v1", `no argument "n"`)
	tt.Pack(after, strings.Replace(v2, "%", "2026-05-01", 1))

	req := request()
	req.Action, req.Principal, req.ArgsJson = "pay", "", `{"count":1}`
	tt.Expect(req, tenanttest.Allow)
	req.At = tenanttest.Time(t, "2026-04-01")
	tt.Expect(req, tenanttest.Review, "no longer fits the schema")
}

func TestALaterPackCannotLeaveAnOverrideDangling(t *testing.T) {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(shop, `{policy: base, version: 1, permits: [act], rules: [{id: r, require: "true"}]}
---
{policy: plus, version: 1, amends: [act], rules: [{id: r, require: "true", overrides: ["base#r"]}]}`)
	const retired = "{policy: %, version: 2, valid_from: 2026-01-01, retired: true}"
	expectRefusal(t, tt, shop, strings.Replace(retired, "%", "base", 1), "would break plus v1", "base#r")
	expectRefusal(t, tt, shop, `{policy: base, version: 2, valid_from: 2027-01-01, permits: [act], rules: [{id: r, require: "true", floor: true}]}`, "is a floor")
	tt.Pack(shop, strings.Replace(retired, "%", "base", 1)+"\n---\n"+strings.Replace(retired, "%", "plus", 1))
}

func TestANewVersionCannotBreakAnOverrideOrBeHidden(t *testing.T) {
	const clock = "clock: args.order.placed_at, "
	base := func(version int, keys, rule string) string {
		return fmt.Sprintf("---\n{policy: base, version: %d, %s permits: [act], rules: [{id: %s, require: 'true'}]}\n", version, keys, rule)
	}
	plus := func(version int, keys, targets string) string {
		return fmt.Sprintf("---\n{policy: plus, version: %d, %s amends: [act], rules: [{id: r, require: 'true', overrides: [%s]}]}\n", version, keys, targets)
	}
	const past, future = "valid_from: 2026-01-01, ", "valid_from: 2027-01-01, "
	clocked, plain := base(1, clock, "window")+plus(1, "", "base#window"), base(1, "", "window")+plus(1, "", "base#window")
	for name, c := range map[string]struct{ loaded, added, refusal string }{
		"renamed under a clock":     {clocked, base(2, clock+past, "period"), `base v2 has no rule "window", which plus v1 overrides`},
		"renamed later":             {plain, base(2, future, "period"), `base v2 has no rule "window"`},
		"renamed in shadow":         {clocked, base(2, clock+past+"shadow: true, ", "period"), `base v2 has no rule "window"`},
		"renamed in step":           {plain, base(2, future, "period") + plus(2, future, "base#period"), ""},
		"both ids overridden":       {clocked, base(2, clock+past, "period") + plus(2, past, "base#window, base#period"), ""},
		"the old id forgotten":      {clocked, base(2, clock+past, "period") + plus(2, past, "base#period"), "override base#window too"},
		"a rule that came later":    {base(1, clock, "first"), base(2, clock+past, "window") + plus(1, "", "base#window"), ""},
		"hidden":                    {base(4, past, "a"), base(2, future, "a"), "base v2 would never govern"},
		"hidden by two":             {base(3, past+"valid_to: 2027-01-01, ", "a") + base(4, future, "a"), base(2, past, "a"), "would never govern"},
		"partly hidden":             {base(4, future, "a"), base(2, past, "a"), ""},
		"below a shadow":            {base(4, past+"shadow: true, ", "a"), base(2, past, "a"), ""},
		"hidden within one history": {base(1, "", "a"), base(2, past, "a") + base(3, past, "a"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			tt := tenanttest.New(t, "2026-06-01")
			tt.Pack(shop, c.loaded)
			_, err := tt.TryPack(map[string]string{"schema.yaml": shop, "policies/p.yaml": c.loaded + c.added})
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
