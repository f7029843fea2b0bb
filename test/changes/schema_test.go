package changes

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestMistakesInChangesAreRefusedAtTheirLine(t *testing.T) {
	const good = "[{node: args.account, add: {balance: args.n}}]"
	line := 1 + strings.Count(schema[:strings.Index(schema, good)], "\n")
	for change, want := range map[string]string{
		"{node: args.account, add: {balance: args.n}}":                    "changes is a list",
		"[{add: {balance: args.n}}]":                                      `needs one of "node"`,
		"[{node: args.account}]":                                          "does nothing",
		"[{node: args.n, add: {balance: args.n}}]":                        "node must give a node",
		"[{node: '[args.account]', add: {balance: args.n}}]":              `put it under "each"`,
		"[{each: args.n, node: item, add: {balance: args.n}}]":            "each takes a list",
		"[{when: args.n, node: args.account, add: {balance: args.n}}]":    "must be true or false",
		"[{node: args.account, add: {balanc: args.n}}]":                   `did you mean "balance"`,
		"[{node: args.account, add: {refunded: args.n}}]":                 "is of type money, and this is int",
		"[{node: args.account, add: {status: args.n}}]":                   "can be added to",
		"[{node: args.account, set: {status: frozen}}]":                   "needs quotes of its own",
		`[{node: args.account, set: {status: '"shut"'}}]`:                 "not in its enum",
		"[{node: args.account, set: {status: 'null'}}]":                   "needs a value",
		"[{node: args.account, set: {entries: args.account}}]":            "is a list",
		"[{node: args.account, set: {owner: args.account}}]":              "is of type Person",
		"[{create: Entry, set: {tag: args.account.iban}}]":                "is not personal",
		"[{create: Entri, set: {amount: args.n}}]":                        `did you mean "Entry"`,
		"[{create: Entry, add: {amount: args.n}}]":                        "no value to add to",
		`[{create: Entry, set: {amount: 'prior(agent, "post").size()'}}]`: "changes cannot use prior",
	} {
		_, err := tenanttest.New(t, "2026-03-10").TryPack(map[string]string{"schema.yaml": strings.Replace(schema, good, change, 1), "policies/p.yaml": policies})
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, fmt.Sprintf("schema.yaml:%d:", line)) {
			t.Errorf("%s: got %v, want %q on line %d", change, err, want, line)
		}
	}
	_, err := tenanttest.New(t, "2026-03-10").TryPack(map[string]string{"schema.yaml": strings.Replace(schema, "lag: 2h, ", "", 1), "policies/p.yaml": policies})
	if strings.Count(fmt.Sprint(err), "the source cards feeds a field that an action changes, so it must state its lag") != 1 {
		t.Errorf("with no lag: %v", err)
	}
}

var withoutChanges = regexp.MustCompile(`(?m)^    changes: .*\n`).ReplaceAllString(schema, "")

func TestAddingChangesKeepsTheEarlierAllows(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	pending := b.allowed("withdraw", `"n":40`)
	b.did("withdraw", `"n":10`)
	b.report(b.allowed("withdraw", `"n":7`), failed, "")
	b.report(b.allowed("post", `"n":5`), succeeded, "e1")
	b.did("mark", `"status":"frozen"`)
	b.balance(100, 100)

	b.load(schema, policies)
	b.balance(50, 90)
	b.between(total, 5, 5)
	b.status("frozen")
	b.report(pending, succeeded, "")
	b.did("withdraw", `"n":1`)
	b.says("core", entry("e1", 5)...)
	b.Tenant = tenanttest.Open(t, b.Store, b.now.Format(time.RFC3339))
	b.balance(49, 49)
	b.between(total, 5, 5)
}

func TestDerivedChangesReadThoseBeforeThem(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	b.did("withdraw", `"n":40`)
	b.did("empty", "")
	b.did("deposit", `"n":3`)
	b.load(schema, policies)
	b.balance(3, 3)
}

func TestAChangeThatCannotBeDerivedIsUnknownUntilItIsBooked(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	pending := b.allowed("withdraw", `"n":40`)
	b.did("empty", "")
	b.load(schema, policies)
	b.report(pending, succeeded, "")
	b.rule("a.balance >= 0", review, "nothing tells how")
	b.rule("a.balance > 60", deny)
	b.wait(time.Hour)
	b.says("core", account(`"balance":0`))
	b.balance(0, 0)
}

func TestAChangeThatCannotBeDerivedLeavesOtherNodesAlone(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	b.says("core", `"node":"Account/2","props":{"balance":5}`)
	b.did("deposit", `"n":1`)
	b.load(strings.Replace(schema, "[{node: args.account, add: {balance: args.n}}]",
		"[{each: '[int(args.account.refunded.amount)]', node: args.account, add: {balance: item}}]", 1), policies)
	b.rule("a.balance > 0", review, "nothing tells how")
	b.rule(`lookup("Account", "2").value().balance == 5`, allow)
}

func TestAFurtherChangeOfAnActionIsDerivedAndTheStoredOneCountsOnce(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":40`)
	b.load(strings.Replace(schema, "subtract: {balance: args.n}}]", `subtract: {balance: args.n}, set: {status: '"frozen"'}}]`, 1), policies)
	b.balance(60, 60)
	b.status("frozen")
}

func TestABacktestDerivesTheChangesOfADraft(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	b.allowed("withdraw", `"n":60`)
	second := b.allowed("withdraw", `"n":60`)
	res, err := b.Backtest(t.Context(), tenant.Admin(), &preceptv1.BacktestRequest{Files: []*preceptv1.File{
		{Name: "schema.yaml", Data: []byte("pack: bank\n" + schema)}, {Name: "policies/p.yaml", Data: []byte(policies)},
	}})
	b.must(err)
	if flips := res.GetReport().GetFlips(); len(flips) != 1 || !strings.Contains(flips[0].String(), second) {
		t.Errorf("got %v", flips)
	}
}

func TestABacktestOfARuleUsesTheChangesThatAreLoadedNow(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	b.allowed("withdraw", `"n":60`)
	b.allowed("withdraw", `"n":60`)
	b.load(schema, policies)
	res, err := b.Backtest(t.Context(), tenant.Admin(), &preceptv1.BacktestRequest{Versions: []string{"withdrawals"}})
	b.must(err)
	if flips := res.GetReport().GetFlips(); len(flips) != 1 {
		t.Errorf("got %v", flips)
	}
}

func TestOnlyThePackThatGaveChangesDropsThem(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":40`)
	b.Pack("{pack: other, actions: {withdraw: {effect: irreversible, args: {account: Account, n: int}}}}", "{policy: other, version: 1, restricts: [withdraw]}")
	b.did("withdraw", `"n":10`)
	b.balance(50, 50)
	b.load(withoutChanges, policies)
	b.did("withdraw", `"n":5`)
	b.balance(50, 50) // the earlier ones count until they are booked
	b.wait(3 * time.Hour)
	b.says("core", account(`"balance":45`))
	b.balance(45, 45)
}

func TestALookBackCountsEachChangeOnce(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":60`)
	b.did("withdraw", `"n":40`)
	b.says("core", account(`"balance":0`)+`,"valid_from":"`+b.now.Format(time.RFC3339)+`"`)
	b.wait(2 * time.Hour)
	b.says("core", `"covers":["Account"]`)
	res, err := b.LookBack(t.Context(), tenant.Admin(), &preceptv1.LookBackRequest{})
	b.must(err)
	if flips := res.GetReport().GetFlips(); len(flips) > 0 {
		t.Errorf("got %v", flips)
	}
}

func TestADerivedChangeIsUnknownIfOneOfItsAmountsIs(t *testing.T) {
	b := newBankWith(t, withoutChanges)
	b.did("withdraw", `"n":40`)
	const withFee = `subtract: {balance: args.n}}, {node: args.account, subtract: {balance: 'args.account.seats["fee"]'}}]`
	b.load(strings.Replace(schema, "subtract: {balance: args.n}}]", withFee, 1), policies)
	b.rule("a.balance >= 60", review)
}

func TestNoRuleLooksByAFieldThatACreateLeavesOut(t *testing.T) {
	for leftOut, looks := range map[string][]string{
		`, tag: '"agent"'`:         {`find("Entry", "tag", "x").size() == 0`},
		", entry_of: args.account": {"args.account.entries.size() == 0", `args.account.reachable("entries").size() == 0`, `args.account.edges("entries").size() == 0`},
	} {
		field, _, _ := strings.Cut(leftOut, ":")
		for _, look := range looks {
			files := map[string]string{
				"schema.yaml":     strings.Replace(schema, leftOut, "", 1),
				"policies/p.yaml": "{policy: p, version: 1, permits: [check], rules: [{id: r, require: '" + look + "'}]}",
			}
			if _, err := tenanttest.New(t, "2026-03-10").TryPack(files); !strings.Contains(fmt.Sprint(err), "those that post creates without it") {
				t.Errorf("%s: got %v", look, err)
			}
			files["schema.yaml"] = strings.Replace(schema, leftOut, field+": 'null'", 1)
			if _, err := tenanttest.New(t, "2026-03-10").TryPack(files); err != nil {
				t.Errorf("%s, with null: %v", look, err)
			}
		}
	}
}
