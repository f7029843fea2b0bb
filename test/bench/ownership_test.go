package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const groupSchema = `
sources: {registry: {feeds: ["*"]}}
nodes: {Party: {listed: bool}}
edges:
  owns: {from: Party, to: Party, inverse: owners, props: {share: decimal}}
actions:
  pooled: {effect: read, args: {party: Party}}
  singly: {effect: read, args: {party: Party}}
  effective: {effect: read, args: {party: Party}}
  all: {effect: read, args: {party: Party}}
`

// Of the group below, the first is true and the second false. The third is true, and the fourth false.
const groupPolicies = `
policy: pooled
version: 1
permits: [pooled, all]
rules:
  - id: clear
    require: '!args.party.controlledBy(p, p.listed, {shares: "owners", at_least: 50, pooled: true})'
---
policy: singly
version: 1
permits: [singly, all]
rules:
  - id: clear
    require: '!args.party.controlledBy(p, p.listed, {shares: "owners", more_than: 50, pooled: false})'
---
policy: effective
version: 1
permits: [effective, all]
rules:
  - id: below-25
    require: '!args.party.ownedBy(p, p.listed, {shares: "owners", at_least: 25})'
  - id: below-50
    require: '!args.party.ownedBy(p, p.listed, {shares: "owners", at_least: 50})'
`

// newGroup loads n companies in 25 layers above Party/target. Each is held in
// thirds by three of the next layer, so there are 3^24 paths from each at the
// top, where two listed persons hold 45% each. Every tenth company is also
// held 1% by one from any layer below, which ties most of them into one circle.
func newGroup(tb testing.TB, s store.Store, n int) (t *tenant.Tenant, edges int) {
	const layers = 25
	t = open(tb, s)
	must(t.OfferPack(tb.Context(), []ingest.File{ingest.TextFile("schema.yaml", groupSchema), ingest.TextFile("policies/p.yaml", groupPolicies)}))(tb)
	var facts strings.Builder
	line := func(format string, args ...any) {
		fmt.Fprintf(&facts, `{"source":"registry","valid_from":"always",%s}`+"\n", fmt.Sprintf(format, args...))
	}
	owns := func(from, to any, share any) {
		edges++
		line(`"edge":"owns","from":"%v","to":"%v","key":"%d","props":{"share":%v}`, from, to, edges, share)
	}
	line(`"covers":["*"]`)
	for _, id := range []string{"target", "x", "y"} {
		line(`"node":"Party/%s","props":{"listed":%t}`, id, id != "target")
	}
	random, width := rand.New(rand.NewPCG(1, 2)), max(1, n/layers)
	for c := range width * layers {
		line(`"node":"Party/%d","props":{"listed":false}`, c)
		next := (c/width + 1) * width
		if c < width {
			owns(c, "target", fmt.Sprintf("%d.%04d", 100/width, 1_000_000/width%10_000))
		} else if c%10 == 0 {
			owns(random.IntN(next-width), c, 1)
		}
		if next == width*layers {
			owns("x", c, 45)
			owns("y", c, 45)
			continue
		}
		for _, holder := range []int{c % width, random.IntN(width), random.IntN(width)} {
			owns(next+holder, c, 33)
		}
	}
	must(t.LoadFile(tb.Context(), ingest.TextFile("facts.jsonl", facts.String()), nil))(tb)
	return t, edges
}

// BenchmarkOwnership decides on groups of 1,000 and 10,000 companies, or fewer with a lower -orders.
// The time for each edge should be about the same in both.
func BenchmarkOwnership(b *testing.B) {
	for _, companies := range []int{max(25, *orders/100), max(50, *orders/10)} {
		s := onDisk(b)
		_, edges := newGroup(b, s, companies)
		for _, action := range []string{"pooled", "singly", "effective"} {
			b.Run(fmt.Sprintf("%s/%d", action, companies), func(b *testing.B) {
				g := graph.New(s, cacheBytes)
				l := must(ledger.Open(b.Context(), s, g, time.Now))(b)
				defer l.Close()
				policies := rules.NewSetCache().Of(g.Head())
				one := func() *storedv1.Decision {
					reader := g.Head().Reader(b.Context(), l.Now())
					defer reader.Release()
					request := &storedv1.Request{Action: action, Args: &storedv1.Value{Text: `{"party":"target"}`}}
					return must(decide.Decide(reader, decide.Input{Policies: policies, Request: request, Caller: callerWithEveryAction()}))(b)
				}
				began := time.Now()
				first, cold := one(), time.Since(began)
				if first.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW {
					b.Fatalf("it was not decided: %v", first.GetPolicies())
				}
				for b.Loop() {
					one()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*edges), "ns/edge")
				b.ReportMetric(float64(cold.Milliseconds()), "cold-ms")
				b.ReportMetric(float64(proto.Size(first)), "entry-B")
			})
		}
	}
}

func TestTenThousandCompaniesWithCirclesAreDecided(t *testing.T) {
	tenanttest.Slow(t)
	group, _ := newGroup(t, tenanttest.InMemory(t), 10_000)
	res := must(group.ValidateAction(t.Context(), tenant.Admin(), &preceptv1.ValidateActionRequest{Action: "all", ArgsJson: `{"party":"target"}`}))(t)
	got := map[string]preceptv1.RuleResult{}
	for _, p := range res.GetTrace().GetPolicies() {
		for _, r := range p.GetRules() {
			got[r.GetRule()] = r.GetResult()
			if paths := r.GetFacts()[0].GetPaths(); len(paths) == 0 || !strings.HasSuffix(paths[0].GetText(), "→ Party/target") {
				t.Errorf("%s has no path to the target: %v", r.GetRule(), paths)
			}
		}
	}
	const held, failed = preceptv1.RuleResult_RULE_RESULT_HELD, preceptv1.RuleResult_RULE_RESULT_FAILED
	for rule, want := range map[string]preceptv1.RuleResult{"pooled#clear": failed, "singly#clear": held, "effective#below-25": failed, "effective#below-50": held} {
		if got[rule] != want {
			t.Errorf("%s gave %s, want %s", rule, got[rule], want)
		}
	}
	if size := proto.Size(res); size > 1<<20 {
		t.Errorf("the response has %d bytes, and a gRPC client takes 4 MiB by default", size)
	}
}
