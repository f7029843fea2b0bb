package changes

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
)

const schema = `
sources:
  core:  {rank: 10, feeds: ["*"], lag: 1h, fresh_for: 48h}
  cards: {rank: 20, feeds: [Account.balance, Account.status], lag: 2h, fresh_for: ever}
nodes:
  Person: {}
  Account:
    balance: int
    status: {type: string, enum: [open, frozen, closed], indexed: true}
    iban: {type: string, personal: true}
    refunded: {type: money, optional: true}
    seats: map<int>
  Entry: {amount: int, tag: {type: string, indexed: true}}
edges:
  owner:    {from: Account, to: Person, one: true, inverse: accounts}
  entry_of: {from: Entry, to: Account, one: true, inverse: entries}
actions:
  withdraw:
    effect: irreversible
    args: {account: Account, n: int}
    changes: [{node: args.account, subtract: {balance: args.n}}]
  quick_withdraw:
    effect: irreversible
    args: {account: Account, n: int}
    runs_within: 10m
    changes: [{node: args.account, subtract: {balance: args.n}}]
  deposit:
    effect: reversible
    args: {account: Account, n: int}
    changes: [{node: args.account, add: {balance: args.n}}]
  reset:
    effect: reversible
    args: {account: Account, n: int}
    changes: [{node: args.account, set: {balance: args.n}}]
  empty:
    effect: irreversible
    args: {account: Account}
    changes: [{node: args.account, subtract: {balance: args.account.balance}}]
  pay:
    effect: irreversible
    args: {accounts: list<Account>, n: int}
    changes: [{each: args.accounts, when: item.status != "closed", node: item, subtract: {balance: args.n}}]
  refund:
    effect: irreversible
    args: {account: Account, amount: money}
    changes: [{node: args.account, add: {refunded: args.amount}}]
  seat:
    effect: irreversible
    args: {account: Account, cabin: {type: string, enum: [first, coach, roof]}, n: int}
    changes: [{node: args.account, subtract: {seats: '{args.cabin: args.n}'}}]
  mark:
    effect: reversible
    args: {account: Account, status: {type: string, enum: [open, frozen, closed]}}
    changes: [{node: args.account, set: {status: args.status}}]
  set_iban:
    effect: reversible
    args: {account: Account, iban: {type: string, personal: true}}
    changes: [{node: args.account, set: {iban: args.iban}}]
  give:
    effect: reversible
    args: {account: Account, to: Person}
    changes: [{node: args.account, set: {owner: args.to}}]
  post:
    effect: reversible
    args: {account: Account, n: int}
    record: entry.id
    changes: [{create: Entry, set: {amount: args.n, entry_of: args.account, tag: '"agent"'}}]
  check: {effect: read, args: {account: Account}}
`

const policies = `
policy: bank
version: 1
permits: [deposit, reset, empty, pay, refund, seat, mark, set_iban, give, post, check]
---
policy: withdrawals
version: 1
permits: [withdraw, quick_withdraw]
rules:
  - {id: funds, require: args.account.balance >= args.n, because: "Only ${args.account.balance} is left."}
`

// A bank is a tenant with one account of 100. Its clock moves on by a second with each step.
type bank struct {
	*tenanttest.Tenant
	t      *testing.T
	now    time.Time
	checks int // the version of the policy that [bank.rule] last loaded
}

func newBank(t *testing.T) *bank { return newBankWith(t, schema) }

func newBankWith(t *testing.T, schema string) *bank {
	t.Helper()
	b := &bank{Tenant: tenanttest.New(t, "2026-03-10T12:00:00Z"), t: t, now: time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)}
	b.load(schema, policies)
	b.says("core", `"node":"Person/ann"`, `"node":"Person/bob"`, `"edge":"owner","from":"Account/1","to":"Person/ann"`,
		`"node":"Account/1","props":{"balance":100,"status":"open","iban":"DE01","seats":{"first":1,"coach":9}}`,
		`"covers":["Account","Entry","owner","entry_of"]`)
	b.says("cards", `"covers":["Account.status"]`)
	return b
}

func (b *bank) load(schema, policies string) {
	b.t.Helper()
	b.Pack("pack: bank\n"+schema, policies)
}

func (b *bank) wait(d time.Duration) {
	b.now = b.now.Add(d)
	b.SetClock(b.now.Format(time.RFC3339))
}

// says loads some lines, without their braces, as a source knows them now.
func (b *bank) says(source string, lines ...string) {
	b.t.Helper()
	b.wait(time.Second)
	b.saidAt(source, b.now.Format(time.RFC3339), lines...)
}

// saidAt is [bank.says] with an as_of, or with none.
func (b *bank) saidAt(source, asOf string, lines ...string) {
	b.t.Helper()
	b.wait(time.Second)
	if asOf != "" {
		asOf = fmt.Sprintf(`,"as_of":%q`, asOf)
	}
	var whole []string
	for _, line := range lines {
		if !strings.Contains(line, "valid_from") {
			line += `,"valid_from":"always"`
		}
		whole = append(whole, fmt.Sprintf(`{%s,"source":%q%s}`, line, source, asOf))
	}
	b.Facts(whole...)
}

func account(props string) string { return `"node":"Account/1","props":{` + props + `}` }

func request(action, args string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: action, ArgsJson: strings.Replace(`{"account":"1",`+args+`}`, ",}", "}", 1)}
}

// expect checks a request's verdict, and that its decision replays. A full run also exports it, which replays it from a bundle, and explains it.
func (b *bank) expect(req *preceptv1.ValidateActionRequest, want preceptv1.Verdict, mentions ...string) *preceptv1.ValidateActionResponse {
	b.t.Helper()
	b.wait(time.Second)
	res := b.Expect(req, want, mentions...)
	if !tenanttest.FullRun() {
		return res
	}
	_, err := b.ExportDecision(b.t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: res.GetDecisionId()})
	b.must(err)
	_, err = b.ExplainDecision(b.t.Context(), tenant.Admin(), &preceptv1.ExplainDecisionRequest{DecisionId: res.GetDecisionId()})
	b.must(err)
	return res
}

func (b *bank) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// allowed asks for an action on the account, and returns its ALLOW's id.
func (b *bank) allowed(action, args string) string {
	b.t.Helper()
	b.wait(time.Second)
	return b.Expect(request(action, args), allow).GetDecisionId()
}

// did is [bank.allowed], and reports success.
func (b *bank) did(action, args string) string {
	b.t.Helper()
	id := b.allowed(action, args)
	b.report(id, succeeded, "")
	return id
}

func (b *bank) report(id string, status preceptv1.OutcomeStatus, record string) {
	b.t.Helper()
	b.wait(time.Second)
	_, err := b.ReportOutcome(b.t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: status, Record: record})
	b.must(err)
}

// rules gives the action "check" some rules, in place of any others. They can call the account a.
func (b *bank) rules(rules ...string) {
	b.t.Helper()
	b.checks++
	_, err := b.TryPack(map[string]string{
		"schema.yaml": "pack: checks",
		"policies/p.yaml": fmt.Sprintf("{policy: checks, version: %d, valid_from: always, restricts: [check], let: {a: args.account}, rules: [%s]}",
			b.checks, strings.Join(rules, ", ")),
	})
	b.must(err)
}

// rule checks the verdict that a condition gives.
func (b *bank) rule(condition string, want preceptv1.Verdict, mentions ...string) {
	b.t.Helper()
	b.rules(fmt.Sprintf("{id: r, require: '%s'}", condition))
	res := b.expect(request("check", ""), want, mentions...)
	if res.GetVerdict() != want {
		b.t.Errorf("that was for %s", condition)
	}
}

// between checks that a number may be least, may be greatest, and is nothing outside them.
func (b *bank) between(number string, least, greatest int) {
	b.t.Helper()
	b.rule(fmt.Sprintf("%s >= %d && %s <= %d", number, least, number, greatest), allow)
	b.rule(fmt.Sprintf("%s > %d", number, least), deny)
	b.rule(fmt.Sprintf("%s < %d", number, greatest), deny)
}

func (b *bank) balance(least, greatest int) {
	b.t.Helper()
	b.between("a.balance", least, greatest)
}

// status checks which values the account's status may have.
func (b *bank) status(want ...string) {
	b.t.Helper()
	b.rule(`a.status in ["`+strings.Join(want, `", "`)+`"]`, allow)
	for _, one := range want {
		b.rule(`a.status != "`+one+`"`, deny)
	}
}

func (b *bank) approve(id string) {
	b.t.Helper()
	_, err := b.AnswerReview(b.t.Context(), tenanttest.SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: true})
	b.must(err)
}

func (b *bank) redeem(req *preceptv1.ValidateActionRequest, permit string, want preceptv1.Verdict) {
	b.t.Helper()
	b.wait(time.Second)
	res, err := b.Redeem(b.t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: permit, Action: req.GetAction(), ArgsJson: req.GetArgsJson()})
	b.must(err)
	if res.GetVerdict() != want {
		b.t.Errorf("redeeming gave %v %v, want %v", res.GetVerdict(), res.GetReasons(), want)
	}
	b.Replays(res.GetDecisionId())
}
