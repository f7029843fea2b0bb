package rules_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review

	succeeded = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	failed    = preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED
	undone    = preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE

	historySchema = `
sources: {erp: {feeds: ["*"]}}
records:
  Terms: {wait: duration, rate: {type: decimal, signed: true}}
nodes: {Customer: {}, Contract: {}}
principal: Customer
actions:
  pay:    {effect: irreversible, args: {amount: money}}
  search: {effect: read, args: {text: {type: string, personal: true}, pages: {type: list<int>, optional: true}, budget: {type: money, optional: true}}}
  vet:    {effect: reversible, args: {contract: Contract}}
  renew:  {effect: irreversible, args: {contract: Contract}}
  lend:   {effect: irreversible, args: {amount: money, n: {type: int, optional: true}, terms: Terms}}
`
	historyFacts = `{"node":"Customer/7","valid_from":"always","source":"erp"}
{"node":"Contract/1","valid_from":"always","source":"erp"}
{"node":"Contract/2","valid_from":"always","source":"erp"}`
)

// A historyTenant is a tenant in which all is permitted but for what one policy restricts.
type historyTenant struct {
	*tenanttest.Tenant
	t   *testing.T
	bot *tenant.Caller
	now time.Time
}

func newHistoryTenant(t *testing.T, policy string) *historyTenant {
	b := &historyTenant{Tenant: tenanttest.New(t, "2026-06-01"), t: t, now: tenanttest.Time(t, "2026-06-01").AsTime()}
	b.Pack(historySchema, "{policy: all, version: 1, permits: [pay, search, vet, renew, lend]}\n---\npolicy: p\nversion: 1\n"+policy)
	b.Facts(historyFacts)
	b.bot = b.Agent("bot", "*")
	return b
}

func (b *historyTenant) wait(d time.Duration) {
	b.now = b.now.Add(d)
	b.SetClock(b.now.Format(time.RFC3339Nano))
}

func (b *historyTenant) restart() {
	b.Tenant = tenanttest.Open(b.t, b.Store, b.now.Format(time.RFC3339Nano))
}

// task returns the bot at work on a task.
func (b *historyTenant) task(id string, actions ...string) *tenant.Caller {
	b.t.Helper()
	res, err := b.CreateTaskCredential(b.t.Context(), b.bot, &preceptv1.CreateTaskCredentialRequest{Task: id, Principal: "7", Actions: actions})
	if err != nil {
		b.t.Fatal(err)
	}
	return b.Recognise(res.GetToken())
}

// ask checks a verdict, what its reasons mention, and that it replays. It returns the decision's id.
func (b *historyTenant) ask(by *tenant.Caller, action, args string, want preceptv1.Verdict, mentions ...string) string {
	b.t.Helper()
	res, err := b.ValidateAction(b.t.Context(), by, &preceptv1.ValidateActionRequest{Action: action, ArgsJson: args, Principal: "7"})
	reasons := fmt.Sprint(res.GetReasons())
	if err != nil || res.GetVerdict() != want || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(reasons, m) }) {
		b.t.Fatalf("%s %s: got %s %s, %v; want %s mentioning %q", action, args, res.GetVerdict(), reasons, err, want, mentions)
	}
	b.Replays(res.GetDecisionId())
	return res.GetDecisionId()
}

func (b *historyTenant) pay(by *tenant.Caller, euros int, want preceptv1.Verdict, mentions ...string) string {
	b.t.Helper()
	return b.ask(by, "pay", fmt.Sprintf(`{"amount":"%d EUR"}`, euros), want, mentions...)
}

func (b *historyTenant) report(id string, status preceptv1.OutcomeStatus, cost, record string) {
	b.t.Helper()
	if _, err := b.ReportOutcome(b.t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: status, Cost: cost, Record: record}); err != nil {
		b.t.Fatal(err)
	}
}

func TestASpendCapHoldsAcrossTasksAndRestarts(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: [pay]
let: {day: 'prior(principal, "pay", duration("24h"))', spent: 'day.sum(d, d.args.amount)'}
rules: [{id: cap, require: 'spent + args.amount <= money("100 EUR")', because: '${spent} in ${size(day)}'}]`)
	first := b.pay(b.task("t1", "pay"), 60, allow)
	b.wait(time.Hour)
	b.restart()
	refused := b.pay(b.task("t2", "pay"), 41, deny, "60.00 EUR in 1")
	b.report(first, failed, "", "")
	second := b.pay(b.bot, 100, allow)
	b.report(first, succeeded, "", "") // it went through after all
	b.restart()
	b.pay(b.bot, 0, deny, "160.00 EUR in 2")
	b.wait(23 * time.Hour)
	b.pay(b.bot, 0, deny, "160.00 EUR in 2")
	b.wait(time.Microsecond)
	b.pay(b.bot, 1, deny, "100.00 EUR in 1")
	b.report(second, undone, "", "")
	b.pay(b.bot, 100, allow)
	b.restart()
	b.Replays(second)
	b.Replays(refused)
}

func TestACostCapIsNeverSilentlyEmpty(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: [pay]
let: {spent: 'attempts(agent, "*", duration("1h")).sum(d, d.cost)'}
rules: [{id: cap, require: 'spent < money("1 USD")', because: 'It cost ${spent}.'}]`)
	first, second := b.pay(b.task("t1", "pay"), 1, allow), b.ask(b.task("t2", "vet"), "vet", `{"contract":"1"}`, allow)
	b.report(b.pay(b.bot, 1, allow), failed, "", "")
	b.report(first, failed, "0.0001 USD", "")
	b.report(first, succeeded, "0.5 USD", "")
	b.report(second, succeeded, "0.4998 USD", "")
	b.report(second, undone, "", "")
	b.restart()
	b.report(b.pay(b.bot, 1, allow), succeeded, "0.00011 USD", "")
	b.pay(b.bot, 1, deny, "It cost 1.00001 USD.")
	b.pay(b.Agent("other", "pay"), 1, allow)

	b.wait(2 * time.Hour)
	silent := b.pay(b.bot, 1, allow)
	b.report(silent, succeeded, "", "")
	b.pay(b.bot, 1, review, "cost has no value", silent)

	b.wait(2 * time.Hour)
	twice := b.pay(b.bot, 1, allow)
	b.report(twice, failed, "0.01 EUR", "")
	b.report(twice, succeeded, "0.01 USD", "")
	b.pay(b.bot, 1, review, "different currencies")
}

func TestARateCapCountsEachActionsAttempts(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: ["*"]
rules: [{id: rate, require: 'attempts(agent, action.name, duration("1m")).size() < 3'}]`)
	b.report(b.pay(b.task("t1", "pay"), 1, allow), failed, "", "")
	b.pay(b.task("t2", "pay"), -1, deny, "INVALID_ARGUMENTS")
	b.wait(30 * time.Second)
	b.pay(b.bot, 1, allow)
	b.restart()
	b.pay(b.bot, 1, deny, "p#rate")
	b.ask(b.bot, "vet", `{"contract":"1"}`, allow)
	b.wait(31 * time.Second)
	b.pay(b.bot, 1, allow)
	b.pay(b.bot, 1, deny, "p#rate")

	// A batch sees its own decisions, but no dry run.
	batch := &preceptv1.ValidateActionsRequest{}
	for i := range 6 {
		batch.Requests = append(batch.Requests, &preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"amount":"1 EUR"}`, DryRun: i < 2})
	}
	res, err := b.ValidateActions(t.Context(), tenant.Admin(), batch)
	for i, want := range []preceptv1.Verdict{allow, allow, allow, allow, allow, deny} {
		if err != nil || res.GetResults()[i].GetResponse().GetVerdict() != want {
			t.Fatalf("request %d of the batch should be %s: %v, %v", i, want, res, err)
		}
	}
}

func TestALoopIsFoundByValue(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: ["*"]
rules: [{id: loop, require: 'attempts(agent, "*").count(d, d.repeats) < 2'}]`)
	const same = `{"text":"Ada","pages":[1,2],"budget":"5 EUR"}`
	b.ask(b.task("t1", "search"), "search", same, allow)
	for _, other := range []string{`{"text":"Ada","pages":[2,1],"budget":"5 EUR"}`, `{"text":"Ada","pages":[1,2],"budget":"5 USD"}`, `{"text":"Ada","pages":[1,2]}`} {
		b.ask(b.bot, "search", other, allow)
	}
	b.ask(b.bot, "search", `{"text":"Ada","pages":[1,2],"budget":"5 EUR","more":1}`, deny, "INVALID_ARGUMENTS")
	b.ask(b.task("t2", "search"), "search", `{"budget": "5.00 EUR", "pages": [1, 2], "text": "\u0041da"}`, allow)
	b.restart()
	b.ask(b.bot, "search", same, deny, "p#loop")
	for _, action := range []string{"vet", "vet", "renew", "renew"} {
		b.ask(b.bot, action, `{"contract":"1"}`, allow)
	}
	b.ask(b.bot, "renew", `{"contract":"Contract/1"}`, deny, "p#loop")

	// Once the texts are erased, only the other arguments can tell two searches apart.
	var personal []string
	for rec, err := range b.Store.Scan(t.Context(), store.Prefix(record.EntryPrefix)) {
		if err != nil {
			t.Fatal(err)
		} else if rec.Label == record.LabelPersonal {
			personal = append(personal, rec.Key)
		}
	}
	if err := b.Store.Purge(t.Context(), personal); err != nil {
		t.Fatal(err)
	}
	b.restart()
	b.ask(b.bot, "search", same, review, "p#loop")
	b.ask(b.bot, "search", `{"text":"Ada","pages":[3]}`, allow)
}

func TestOneActionCanWaitForAnother(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: [renew]
rules: [{id: vetted, require: 'completed(args.contract, "vet").exists(d, d.completed_at <= now && d.record != "")'}]`)
	renew := func(contract string, want preceptv1.Verdict) {
		t.Helper()
		b.ask(b.bot, "renew", `{"contract":"`+contract+`"}`, want)
	}
	vetting := b.ask(b.Agent("legal", "vet"), "vet", `{"contract":"1"}`, allow)
	renew("1", deny)
	b.report(vetting, succeeded, "", "opinion-4")
	b.restart()
	b.ask(b.task("t1", "renew"), "renew", `{"contract":"1"}`, allow)
	renew("2", deny)
	b.report(vetting, undone, "", "")
	renew("1", deny)
}

func TestADecisionShowsWhatBecameOfIt(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: [renew]
rules:
  - id: show
    require: "false"
    because: >-
      ${attempts(agent, "*").map(d, [d.agent, d.task, d.action, d.verdict, d.record, string(d.time),
      has(d.completed_at) ? string(d.completed_at) : "-", has(d.cost) ? string(d.cost) : "-"].join(" "))}
      ${prior(principal, "*").map(d, d.id)}`)
	done, reversed := b.pay(b.task("t1", "pay"), 1, allow), b.pay(b.bot, 2, allow)
	open := b.ask(b.bot, "vet", `{"contract":"1"}`, allow)
	b.ask(b.bot, "renew", `{"contract":"1"}`, deny)
	b.wait(time.Minute)
	b.report(done, succeeded, "", "r1")
	b.report(reversed, succeeded, "0.125 USD", "r2")
	b.report(reversed, undone, "", "")
	const at = "2026-06-01T00:00:00Z"
	b.ask(b.bot, "renew", `{"contract":"1"}`, deny, "[bot t1 pay ALLOW r1 "+at+" 2026-06-01T00:01:00Z -, bot  pay ALLOW r2 "+at+" - 0.125 USD, "+
		"bot  vet ALLOW  "+at+" - 0, bot  renew DENY  "+at+" - 0] ["+done+", "+open+"]")
}

func TestArgumentsThatWereNeverAcceptedAreUnknown(t *testing.T) {
	b := newHistoryTenant(t, `
restricts: [pay]
rules: [{id: cap, require: 'attempts(agent, "pay", duration("1m")).sum(d, d.args.amount) < money("50 EUR")'}]`)
	ungranted := b.task("t1", "vet")
	b.pay(ungranted, 50, deny, "NOT_GRANTED")
	b.pay(b.bot, 1, deny, "p#cap")
	for _, args := range []string{`{"amount":"-50 EUR"}`, `{"amount":"Ada Lovelace"}`, `{"amount":"1 EUR","Ada Lovelace":1}`} {
		for _, by := range []*tenant.Caller{ungranted, b.bot} {
			b.wait(61 * time.Second)
			b.ask(by, "pay", args, deny)
			id := b.pay(b.bot, 1, review)
			res, err := b.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: id})
			if text := res.String(); err != nil || strings.Contains(text, "Ada") || !strings.Contains(text, "arguments were invalid") {
				t.Errorf("after %s: %v, %v", args, res, err)
			}
		}
	}
}

// Each aggregate is asked for twice: as the running totals can answer it, and behind a filter, which they cannot.
func TestRunningTotalsLeaveTheTraceOfPlainIteration(t *testing.T) {
	const filter = ".filter(d, true)"
	policy := "restricts: [renew]\nlet: {named: 'prior(agent, \"lend\", duration(\"20s\"))', alias: named}\nrules:\n"
	for i, list := range []string{`prior(agent, "lend")`, `completed(agent, "lend", duration("30s"))`, `attempts(agent, "lend", duration("15s"))`, "alias"} {
		for j, aggregate := range []string{
			"%s.size()", "%s.sum(d, d.args.amount)", "%s.sum(d, d.args.amount).amount", "%s.sum(d, d.args.n)",
			"%s.sum(d, d.args.terms.rate)", "%s.map(d, d.args.terms.wait).sum()", "%s.sum(d, d.cost)", "[0].map(i, %s.sum(d, d.cost))[0]",
		} {
			for k, over := range []string{list, list + filter} {
				e := fmt.Sprintf(aggregate, over)
				policy += fmt.Sprintf("  - {id: r%d-%d-%d, require: %q, because: %q}\n", i, j, k, "string("+e+") == ''", "${"+e+"}")
			}
		}
	}
	b, random := newHistoryTenant(t, policy), rand.New(rand.NewPCG(1, 2))
	outcomes := map[preceptv1.RuleResult]int{}
	for round := range 90 {
		// The first rounds are tidy. After them, some sums must fail.
		draw := func(tidy int, all ...string) string {
			if round < 40 || random.IntN(8) > 0 {
				all = all[:tidy]
			}
			return all[random.IntN(len(all))]
		}
		b.wait(time.Second)
		id := b.Ask(&preceptv1.ValidateActionRequest{Action: "lend", ArgsJson: fmt.Sprintf(`{"amount":%q,%s"terms":{"wait":%q,"rate":%s}}`,
			draw(3, "1 EUR", "2.5 EUR", "0.05 EUR", "1 USD", "123456789012345678901234 EUR"),
			draw(2, `"n":3,`, `"n":-8,`, "", `"n":`+strconv.Itoa(math.MaxInt64)+",", `"n":`+strconv.Itoa(math.MinInt64)+","),
			draw(2, "1h", "90s", "2500000h"), draw(4, "1", "-0.250", "1e3", "0", "1e-30", "1e30"),
		)}).GetDecisionId()
		if random.IntN(3) == 0 {
			b.report(id, failed, draw(2, "", "0.1 USD"), "")
		}
		if random.IntN(2) == 0 {
			b.report(id, succeeded, draw(2, "0.0042 USD", "1 USD", "", "1 EUR"), "")
		}
		if round%5 != 0 {
			continue
		}
		seen := map[string]string{}
		for _, p := range b.Ask(&preceptv1.ValidateActionRequest{Action: "renew", ArgsJson: `{"contract":"1"}`, DryRun: true}).GetTrace().GetPolicies() {
			for _, r := range p.GetRules() {
				reasons := []string{r.GetResult().String(), r.GetMessage(), r.GetCause()}
				for _, f := range r.GetFacts() {
					reasons = append(reasons, f.GetQuery()+" = "+f.GetValue())
				}
				pair, text := r.GetRule()[:len(r.GetRule())-2], strings.ReplaceAll(strings.Join(reasons, "\n\t"), filter, "")
				if other, second := seen[pair]; second && other != text {
					t.Errorf("round %d, %s:\n\t%s\nagainst\n\t%s", round, r.GetRequire(), text, other)
				}
				seen[pair] = text
				outcomes[r.GetResult()]++
			}
		}
	}
	if outcomes[preceptv1.RuleResult_RULE_RESULT_FAILED] < 500 || outcomes[preceptv1.RuleResult_RULE_RESULT_UNKNOWN] < 100 {
		t.Errorf("too few sums were known, or too few were not: %v", outcomes)
	}
}
