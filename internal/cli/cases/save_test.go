package cases

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/grpc"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

var every = flag.Int("every", 16, "save the decision of every `n`th case of the example packs")

func TestMain(m *testing.M) {
	debug.SetGCPercent(300) // most of the time goes to compiling policies, which makes much garbage and keeps little
	m.Run()
}

type localLog struct{ *tenant.Tenant }

func (l localLog) GetDecision(ctx context.Context, req *preceptv1.GetDecisionRequest, _ ...grpc.CallOption) (*preceptv1.GetDecisionResponse, error) {
	return l.Tenant.GetDecision(ctx, tenant.Admin(), req)
}

func (l localLog) ListDecisions(ctx context.Context, req *preceptv1.ListDecisionsRequest, _ ...grpc.CallOption) (*preceptv1.ListDecisionsResponse, error) {
	req.PageSize = 2
	return l.Tenant.ListDecisions(ctx, tenant.Admin(), req)
}

func (l localLog) GetReview(ctx context.Context, req *preceptv1.GetReviewRequest, _ ...grpc.CallOption) (*preceptv1.GetReviewResponse, error) {
	return l.Tenant.GetReview(ctx, tenant.Admin(), req)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// answers lists what a decision's questions to the graph gave, without the ids of earlier decisions.
func answers(trace *preceptv1.Trace) (all []string) {
	for _, r := range readings(trace) {
		answer := fmt.Sprint(r.GetNode(), " ", r.GetField(), r.GetQuery(), " ", r.GetState(), " ", r.GetValue(), " ", r.GetCause())
		all = append(all, regexp.MustCompile(`\d+-[0-9a-f]{8}`).ReplaceAllString(answer, "id"))
	}
	return append(slices.Compact(slices.Sorted(slices.Values(all))), changesRead(trace)...)
}

func offTheMillisecond() time.Time {
	return time.Now().Truncate(time.Millisecond).Add(-time.Microsecond)
}

func TestTheExamplePacksDecisionsReadTheSameAsCases(t *testing.T) {
	tenanttest.Slow(t)
	for _, name := range seed.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pack := seed.Pack(name)
			files := must(ingest.PackFiles(pack))
			s := must(schemaOf(files))
			open := func() *tenant.Tenant {
				tt := must(tenant.InMemory(t.Context(), tenant.Options{Offline: true, Clock: offTheMillisecond}))
				must(tt.OfferPack(t.Context(), files))
				return tt
			}
			shared := open() // each tenant compiles the pack again
			defer func() { check(t, shared.Close()) }()
			for i, c := range must(read(pack, "*", s)) {
				if i%*every != 0 && !c.withApproval && !strings.HasSuffix(c.place.GetFile(), "sequences.yaml") {
					continue
				}
				tt := shared
				if c.needsOwnTenant() {
					tt = open()
				}
				original := must(c.runOn(t.Context(), tt)).Response
				recorded := must(Fetch(t.Context(), localLog{tt}, original.GetDecisionId()))
				if tt != shared {
					check(t, tt.Close())
				}
				saved, err := recorded.Save(t.Context(), pack, SaveOptions{File: "cases/saved.yaml", KeepPersonal: true})
				if err != nil {
					t.Errorf("%s: %v", c.name, err)
					continue
				}
				again := saved.result.Response
				was, is := answers(original.GetTrace()), answers(again.GetTrace())
				if len(saved.Differences) > 0 || again.GetVerdict() != original.GetVerdict() || !slices.Equal(was, is) {
					t.Errorf("%s: %v\n%s\nread\n%s\nin place of\n%s", c.name, saved.Differences, saved.Text, strings.Join(is, "\n"), strings.Join(was, "\n"))
				}
			}
		})
	}
}

func packOf(schema, policies string) fs.FS {
	return fstest.MapFS{
		"schema.yaml": {Data: []byte(schema)}, "policies/p.yaml": {Data: []byte(policies)},
		"facts/f.jsonl": {Data: []byte(`{"node":"Order/1","props":{"total":"9999.00 EUR"},"valid_from":"always","source":"erp"}`)},
	}
}

func save(t *testing.T, tt *tenanttest.Tenant, id string, pack fs.FS, keep bool) (*Saved, error) {
	return must(Fetch(t.Context(), localLog{tt.Tenant}, id)).Save(t.Context(), pack, SaveOptions{File: "cases/saved.yaml", KeepPersonal: keep})
}

func TestACaseHasHistoryAsItWasThen(t *testing.T) {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Refunds(1)
	report := func(id string, status preceptv1.OutcomeStatus) {
		must(tt.ReportOutcome(t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: status}))
	}
	report(tt.Expect(tenanttest.Refund(1, 90), tenanttest.Allow).GetDecisionId(), preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED)
	counted := tt.Expect(tenanttest.Refund(1, 80), tenanttest.Allow).GetDecisionId()
	tt.SetClock("2026-06-02")
	// Judged again on this total, neither earlier refund would be allowed.
	tt.Facts(`{"node":"Order/1","props":{"total":"50.00 EUR"},"valid_from":"always","source":"erp"}`)
	denied := tt.Expect(tenanttest.Refund(1, 10), tenanttest.Deny).GetDecisionId()
	report(counted, preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED)
	tt.Expect(tenanttest.Refund(1, 10), tenanttest.Allow)

	saved, err := save(t, tt, denied, packOf(tenanttest.RefundSchema, tenanttest.RefundPolicy), false)
	if err != nil || saved.Earlier != 2 || strings.Count(saved.Text, "status: failed") != 1 || strings.Contains(saved.Text, "Buyer") {
		t.Fatal(saved, err)
	}
	_, err = save(t, tt, denied, packOf(tenanttest.RefundSchema, "{policy: refunds, version: 1, permits: [refund]}"), false)
	if err == nil || !strings.Contains(err.Error(), "refunds#within-total of v1: recorded as failed, and not evaluated in the case") {
		t.Errorf("under another policy: %v", err)
	}
}

func TestAnUndatedLineStaysUndated(t *testing.T) {
	const policy = `{policy: p, version: 1, permits: [refund], rules: [{id: dated, require: 'has(args.order.fact("total").as_of)'}]}`
	for _, now := range []string{"2026-06-01", "2026-06-01T00:00:00.000001Z"} {
		for asOf, verdict := range map[string]preceptv1.Verdict{"": tenanttest.Deny, `,"as_of":"` + now + `"`: tenanttest.Allow} {
			tt := tenanttest.New(t, now)
			tt.Pack(tenanttest.RefundSchema, policy)
			tt.Facts(`{"node":"Order/1","props":{"total":"1.00 EUR"},"source":"erp"` + asOf + `}`)
			if _, err := save(t, tt, tt.Expect(tenanttest.Refund(1, 1), verdict).GetDecisionId(), packOf(tenanttest.RefundSchema, policy), false); err != nil {
				t.Errorf("at %s, with %q: %v", now, asOf, err)
			}
		}
	}
}

func TestPersonalValuesAreReplaced(t *testing.T) {
	const (
		schema = `
sources: {erp: {feeds: ["*"]}}
records: {Address: {city: string, street: {type: string, personal: true}}}
nodes:
  Order: {total: money, email: {type: string, personal: true}, born: {type: date, personal: true}, home: Address, tags: {type: map<int>, personal: true}}
actions:
  mail: {effect: read, args: {order: Order, to: {type: list<string>, personal: true}}}
  age: {effect: read, args: {order: Order}}
`
		policies = `
{policy: mail, version: 1, permits: [mail], rules: [{id: own, require: 'args.order.email in args.to && args.order.home.city == "Oslo" && args.order.tags.size() == 1'}]}
---
{policy: age, version: 1, permits: [age], rules: [{id: young, require: 'args.order.born > date("1980-01-01")'}]}`
	)
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(schema, policies)
	tt.Facts(`{"node":"Order/1","props":{"email":"ann@secret","born":"1991-02-03","home":{"city":"Oslo","street":"Secret 1"},"tags":{"secret":47114711}},"source":"erp"}`)
	ask := func(action, args string) string {
		return tt.Ask(&preceptv1.ValidateActionRequest{Action: action, ArgsJson: args}).GetDecisionId()
	}
	for args, verdict := range map[string]string{
		`{"order":"1","to":["bob@secret","ann@secret"]}`: "allow", `{"order":"1","to":["bob@secret"]}`: "deny", `{"order":"1","too":"ann@secret"}`: "deny",
	} {
		saved, err := save(t, tt, ask("mail", args), packOf(schema, policies), false)
		if err != nil || !strings.Contains(saved.Text, "expect: "+verdict) || regexp.MustCompile(`(?i)secret|47114711`).MatchString(saved.Text) {
			t.Errorf("%s: %v, %v", args, saved, err)
		}
	}
	id := ask("age", `{"order":"1"}`)
	if _, err := save(t, tt, id, packOf(schema, policies), false); err == nil || !strings.Contains(err.Error(), "turns on personal values") || strings.Contains(err.Error(), "1991") {
		t.Error(err)
	}
	if saved, err := save(t, tt, id, packOf(schema, policies), true); err != nil || !strings.Contains(saved.Text, "1991-02-03") {
		t.Error(saved, err)
	}
}

func TestWhatACaseCannotStateIsNamed(t *testing.T) {
	const schema = `
sources: {erp: {feeds: ["*"]}}
nodes: {Order: {total: money}}
edges: {replaces: {from: Order, to: Order, one: true}}
actions: {check: {effect: read, args: {order: Order}}, ship: {effect: irreversible, args: {order: Order}}}
`
	about := strings.Replace(schema, "Order}}}", "Order}, about: [args.order.replaces]}}", 1)
	shipping := func(rule string) string {
		return `{policy: shipping, version: 1, permits: [ship], rules: [{id: r, require: '` + rule + `'}]}`
	}
	request := func(action string) *preceptv1.ValidateActionRequest {
		return &preceptv1.ValidateActionRequest{Action: action, ArgsJson: `{"order":"1"}`}
	}
	for cause, before := range map[string]func(*tenanttest.Tenant) (schema, policies string){
		"silent for 30 days": func(tt *tenanttest.Tenant) (string, string) {
			tt.SetClock("2026-08-01")
			return schema, shipping(`args.order.total > money("0 EUR")`)
		},
		"only observing gave": func(tt *tenanttest.Tenant) (string, string) {
			tt.Observe(true, "check")
			tt.Expect(request("check"), tenanttest.Allow)
			return schema, shipping(`size(prior(args.order, "check")) > 0`)
		},
		`had its "about"`: func(tt *tenanttest.Tenant) (string, string) {
			tt.Expect(request("ship"), tenanttest.Allow)
			return about, shipping(`size(prior(args.order.replaces, "ship")) == 0`)
		},
	} {
		tt := tenanttest.New(t, "2026-06-01")
		tt.Pack(schema, shipping("true"))
		tt.Facts(`{"node":"Order/1","props":{"total":"5.00 EUR"},"source":"erp"}`, `{"node":"Order/2","source":"erp"}`,
			`{"edge":"replaces","from":"1","to":"2","source":"erp"}`)
		schema, policies := before(tt)
		policies = strings.Replace(policies, "version: 1", "version: 2, valid_from: always", 1)
		tt.Pack(schema, policies)
		if _, err := save(t, tt, tt.Ask(request("ship")).GetDecisionId(), packOf(schema, policies), false); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestOnlyAnOfflineTenantTakesADecisionAsGiven(t *testing.T) {
	tt := tenanttest.New(t, "2026-06-01").Refunds(1)
	if _, err := tt.Assume(t.Context(), tenant.Admin(), tenanttest.Refund(1, 100), tenant.Given{Verdict: storedv1.Verdict_VERDICT_ALLOW}); err == nil {
		t.Error("it was taken")
	}
}

func TestACaseHasTheChangesThatWereRead(t *testing.T) {
	const (
		schema = `
sources: {erp: {feeds: ["*"], lag: 1h}}
nodes: {Account: {balance: int, email: {type: string, personal: true}}, Tariff: {fee: int}, Payment: {amount: int}}
edges: {paid_from: {from: Payment, to: Account, one: true, inverse: payments}}
actions:
  check: {effect: read, args: {account: Account, balance: int, paid: int}}
  pay:
    effect: irreversible
    args: {account: Account, amount: int, email: {type: string, personal: true}}
    record: id
    changes:
      - {node: args.account, subtract: {balance: 'args.amount + lookup("Tariff", "t").value().fee'}, set: {email: args.email}}
      - {create: Payment, set: {amount: args.amount, paid_from: args.account}}
`
		policy = `
{policy: pay, version: 1, permits: [pay]}
---
{policy: check, version: 1, permits: [check], rules: [
  {id: balance, require: args.account.balance >= args.balance}, {id: paid, require: 'args.account.payments.sum(p, p.amount) <= args.paid'}]}`
	)
	tt := tenanttest.New(t, "2026-06-01T09:00:00Z")
	tt.Pack(schema, policy)
	tt.Facts(`{"covers":["*"],"source":"erp"}`, `{"node":"Account/a","props":{"balance":100},"source":"erp"}`, `{"node":"Tariff/t","props":{"fee":1},"source":"erp"}`)
	pay := func() string {
		req := &preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"account":"a","amount":9,"email":"ann@secret"}`}
		return tt.Expect(req, tenanttest.Allow).GetDecisionId()
	}
	report := func(id string, status preceptv1.OutcomeStatus, record string) {
		must(tt.ReportOutcome(t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: status, Record: record}))
	}
	// expect saves the decisions on either side of the least balance and the greatest sum that there may be.
	expect := func(balance, paid int) {
		t.Helper()
		for args, verdict := range map[[2]int]preceptv1.Verdict{
			{balance, paid}: tenanttest.Allow, {balance + 1, paid}: tenanttest.Deny, {balance, paid - 1}: tenanttest.Deny,
		} {
			req := &preceptv1.ValidateActionRequest{Action: "check", ArgsJson: fmt.Sprintf(`{"account":"a","balance":%d,"paid":%d}`, args[0], args[1])}
			original := tt.Expect(req, verdict)
			saved, err := save(t, tt, original.GetDecisionId(), packOf(schema, policy), false)
			if err != nil {
				t.Fatalf("%v: %v", args, err)
			}
			was, is := changesRead(original.GetTrace()), changesRead(saved.result.Response.GetTrace())
			if !slices.Equal(was, is) || strings.Contains(saved.Text, "secret") {
				t.Errorf("%v: read %q in place of %q\n%s", args, is, was, saved.Text)
			}
		}
	}
	const succeeded = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED

	ids := []string{pay(), pay(), pay(), pay(), pay(), pay()} // more than a trace names
	report(ids[2], preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED, "")
	expect(50, 45)

	tt.SetClock("2026-06-01T09:10:00Z")
	tt.Facts(`{"node":"Account/a","props":{"balance":90},"source":"erp"}`,
		`{"node":"Payment/p","props":{"amount":9},"source":"erp"}`, `{"edge":"paid_from","from":"p","to":"a","source":"erp"}`,
		`{"node":"Payment/q","props":{"amount":9},"source":"erp","decision":"`+ids[1]+`"}`, `{"edge":"paid_from","from":"q","to":"a","source":"erp"}`)
	report(ids[0], succeeded, "")
	report(ids[0], succeeded, "p")
	report(pay(), succeeded, "")
	expect(30, 54)

	tt.SetClock("2026-06-01T11:00:00Z")
	tt.Facts(`{"node":"Account/a","props":{"balance":80},"source":"erp","as_of":"2026-06-01T10:30:00Z"}`)
	report(ids[3], preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED, "")
	expect(50, 45)
}
