package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// caps are the rules that BenchmarkCap measures. WINDOW leaves out the oldest four fifths.
// Each is alone in the policy of its own action, so that it is as much of the decision as it can be.
var caps = []struct{ name, require string }{
	{"size", `size(prior(agent, "pay")) >= 0`},
	{"size-window", `size(prior(agent, "pay", WINDOW)) >= 0`},
	{"amount", `prior(agent, "pay").sum(d, d.args.amount) > args.amount`},
	{"amount-window", `prior(agent, "pay", WINDOW).sum(d, d.args.amount) > args.amount`},
	{"amount-let", `recent.sum(d, d.args.amount) > args.amount`},
	{"cost-window", `completed(agent, "pay", WINDOW).sum(d, d.cost) > money("0 USD")`},
	{"attempts-window", `size(attempts(agent, "*", WINDOW)) >= 0`},
}

// BenchmarkCap is a whole warm decision, in process, under a cap on an agent with 10 prior
// decisions and with -orders of them. In "released", all but one in 25 have failed.
func BenchmarkCap(b *testing.B) {
	for _, history := range []struct {
		name  string
		every int
	}{{"counting", 1}, {"released", 25}} {
		for _, n := range []int{10, *orders} {
			b.Run(fmt.Sprint(history.name, "/", n), func(b *testing.B) {
				g, now := newPayer(b, n, history.every)
				for _, c := range caps {
					b.Run(c.name, func(b *testing.B) { benchmarkCap(b, g, now, c.name) })
				}
			})
		}
	}
}

func benchmarkCap(b *testing.B, g *graph.Graph, now value.Instant, action string) {
	policies, caller := rules.NewSetCache().Of(g.Head()), &storedv1.Caller{Agent: "bot", Actions: []string{"*"}}
	request, ctx := &storedv1.Request{Action: action, Args: &storedv1.Value{Text: `{"amount":"0.50 EUR"}`}}, b.Context()
	one := func(i int) {
		reader := g.Head().Reader(ctx, now.Add(time.Duration(i%1000)*time.Millisecond)) // so that the window slides
		defer reader.Release()
		if d, err := decide.Decide(reader, decide.Input{Policies: policies, Request: request, Caller: caller}); err != nil || d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW {
			b.Fatal(d, err)
		}
	}
	one(0)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		one(i)
	}
}

// newPayer returns a graph in which an agent made n payments, one a second, a
// little out of order. Counting back from the last, one in every so many succeeded.
func newPayer(b *testing.B, n, every int) (*graph.Graph, value.Instant) {
	const start = "2026-06-01T00:00:00Z"
	schema, policies := "actions:\n  pay: {effect: irreversible, args: {amount: money}}\n", ""
	for _, c := range caps {
		schema += fmt.Sprintf("  %s: {effect: read, args: {amount: money}}\n", c.name)
		policies += fmt.Sprintf(`---
policy: %s
version: 1
permits: [%[1]s]
let: {WINDOW: 'duration("%ds")', recent: 'prior(agent, "pay", WINDOW)'}
rules: [{id: cap, require: '%s'}]
`, c.name, n/5, c.require)
	}
	s := onDisk(b)
	tenanttest.Open(b, s, start).Pack(schema, policies)

	g, now := graph.New(s, cacheBytes), must(value.ParseInstant(start))(b)
	l := must(ledger.Open(b.Context(), s, g, func() time.Time { return now.Add(time.Duration(n) * time.Second).Time() }))(b)
	defer l.Close()
	for from := 0; from < n; from += 1000 {
		if err := l.Commit(b.Context(), ledger.Write{Build: func(batch *ledger.Batch) error {
			for i := from; i < min(n, from+1000); i++ {
				if err := addPayment(batch, now.Add(time.Duration(i+1)*time.Second-time.Duration(i%3)*600*time.Millisecond), i, (n-1-i)%every == 0); err != nil {
					return err
				}
			}
			return nil
		}})[0]; err != nil {
			b.Fatal(err)
		}
	}
	return g, l.Now()
}

func addPayment(batch *ledger.Batch, at value.Instant, i int, succeeded bool) error {
	about := []string{"Agent/bot"}
	allow, err := record.Prepare(&storedv1.Entry{Kind: &storedv1.Entry_Decision{Decision: &storedv1.Decision{
		Verdict: storedv1.Verdict_VERDICT_ALLOW, Now: int64(at), About: about, Caller: &storedv1.Caller{Agent: "bot"},
		Request: &storedv1.Request{Action: "pay", Args: &storedv1.Value{Text: fmt.Sprintf(`{"amount":"%d.%02d EUR"}`, 1+i%90, i%100)}},
	}}})
	if err != nil {
		return err
	}
	s := &storedv1.Settlement{Decision: batch.Add(allow).GetRevision(), Action: "pay", About: about, Status: storedv1.OutcomeStatus_OUTCOME_STATUS_FAILED, At: int64(at)}
	if succeeded {
		s.Status, s.Cost = storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, fmt.Sprintf("0.%04d USD", 1+i%9000)
	}
	settlement, err := record.Prepare(&storedv1.Entry{Kind: &storedv1.Entry_Settlement{Settlement: s}})
	if err == nil {
		batch.Add(settlement)
	}
	return err
}
