package plans

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const bankSchema = `
sources: {core: {feeds: ["*"], lag: 1h, fresh_for: ever}}
nodes:
  Account: {balance: int, status: {type: string, indexed: true}}
  Entry: {n: int}
edges: {entry_of: {from: Entry, to: Account, one: true, inverse: entries}}
actions:
  withdraw: {effect: irreversible, args: {a: Account, n: int}, changes: [{node: args.a, subtract: {balance: args.n}}]}
  deposit: {effect: irreversible, redeem: required, args: {a: Account, n: int}, changes: [{node: args.a, add: {balance: args.n}}]}
  double: {effect: irreversible, args: {a: Account, n: int}, changes: [{node: args.a, set: {balance: args.a.balance * 2}}]}
  mark: {effect: reversible, runs_within: 10m, args: {a: Account, n: int}, changes: [{node: args.a, set: {status: 'args.n > 30 ? "frozen" : "open"'}}]}
  book: {effect: irreversible, args: {a: Account, n: int}, changes: [{create: Entry, set: {n: args.n, entry_of: args.a}}]}
  verify: {effect: read, args: {a: Account, n: int}}
`

var (
	bankActions = []string{"withdraw", "deposit", "double", "mark", "book", "verify"}
	conditions  = []string{
		`args.n <= args.a.balance`,
		`args.a.balance != 70`,
		`args.a.balance < 250`,
		`args.a.status == "open"`,
		`size(find("Account", "status", "frozen")) < 2`,
		`args.a.entries.sum(e, e.n) + args.n <= 100`,
		`size(args.a.entries) != 1`,
		`prior(args.a, "withdraw").sum(d, d.args.n) + args.n <= 120`,
		`size(prior(agent, "*", duration("30m"))) < 9`,
		`size(completed(args.a, "verify")) > 0`,
		`completed(args.a, "deposit").all(d, d.completed_at <= now && d.args.n != args.n)`,
		`size(attempts(args.a, action.name, duration("30m"))) < 3`,
		`attempts(args.a, "*").count(d, d.verdict == "DENY") < 4`,
		`attempts(agent, "*", duration("30m")).count(d, d.repeats) < 1`,
	}
)

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func randomPolicies(r *rand.Rand) string {
	var policies []string
	for _, action := range bankActions {
		var rules []string
		for i := range r.IntN(3) {
			rules = append(rules, fmt.Sprintf("{id: r%d, require: '%s', else: %s}", i, pick(r, conditions...), pick(r, "deny", "deny", "review")))
		}
		policies = append(policies, fmt.Sprintf("{policy: %s, version: 1, permits: [%[1]s], rules: [%s]}", action, strings.Join(rules, ", ")))
	}
	return strings.Join(policies, "\n---\n")
}

func randomRequest(r *rand.Rand) *v1.ValidateActionRequest {
	account := pick(r, "1", "1", "1", "1", "2", "2", "2", "missing")
	return &v1.ValidateActionRequest{Action: pick(r, bankActions...), ArgsJson: fmt.Sprintf(`{"a":%q,"n":%d}`, account, pick(r, 10, 30, 60))}
}

func export(r *rand.Rand, asOf string) []string {
	lines := []string{`"covers":["*"]`}
	for account := range 2 {
		lines = append(lines, fmt.Sprintf(`"node":"Account/%d","props":{"balance":%d,"status":"open"}`, account+1, pick(r, 70, 100, 130)))
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf(`{%s,"source":"core","valid_from":"always","as_of":%q}`, line, asOf)
	}
	return lines
}

// Two tenants live through the same exports, outcomes and requests, and one of them is sent plans too.
// Each step gets the answer that running it gets, and no answer ever tells the two tenants apart.
func TestOnRandomPacksAPlanIsJudgedAsRunningItIs(t *testing.T) {
	packs := 25
	if tenanttest.OnSharedStore() {
		packs = 2
	} else if tenanttest.FullRun() {
		packs = 300
	}
	for seed := range packs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			planner, twin := tenanttest.New(t, today), tenanttest.New(t, today)
			policies, observed := randomPolicies(r), pick(r, bankActions...)
			t.Log(policies)
			for _, tt := range []*tenanttest.Tenant{planner, twin} {
				tt.Pack(bankSchema, policies)
				if seed%3 == 0 {
					tt.Observe(true, observed)
				}
			}
			now := tenanttest.Time(t, today).AsTime()
			for round := range 4 {
				now = now.Add(pick(r, time.Second, 20*time.Minute, 2*time.Hour))
				lines, isLoaded := export(r, now.Format(time.RFC3339)), round == 0 || r.IntN(2) == 0
				earlier, outcome := randomRequest(r), pick(r, "", "", "SUCCEEDED", "FAILED", "UNDONE")
				for _, tt := range []*tenanttest.Tenant{planner, twin} {
					tt.SetClock(now.Format(time.RFC3339))
					if err := tt.LapsePermits(t.Context()); err != nil { // or it would happen at some moment of its own in each
						t.Fatal(err)
					}
					if isLoaded {
						tt.Facts(lines...)
					}
					if res := tt.Ask(earlier); res.GetVerdict() == allow && outcome != "" {
						tt.Settle(res.GetDecisionId(), outcome)
					}
				}
				var plan steps
				for range 1 + r.IntN(8) {
					plan = append(plan, randomRequest(r))
				}
				planner.Plan(randomRequest(r), randomRequest(r), randomRequest(r)) // one that is never run
				for i, res := range planner.PlanThenRun(plan...) {
					if got, want := tenanttest.Gist(res), tenanttest.Gist(twin.Run(plan[i])); got != want {
						t.Fatalf("%v got %s, and where no plan was sent %s", plan[i], got, want)
					}
				}
			}
		})
	}
}
