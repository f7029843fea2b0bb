package bench

import (
	"runtime"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// BenchmarkInProcess goes from a request's JSON to a decision with all that its trace needs. It writes nothing.
func BenchmarkInProcess(b *testing.B) {
	s := onDisk(b)
	newShop(b, s, *orders)
	g := graph.New(s, cacheBytes)
	l := must(ledger.Open(b.Context(), s, g, time.Now))(b)
	defer l.Close()
	policies, caller, ctx := rules.NewSetCache().Of(g.Head()), callerWithEveryAction(), b.Context()
	scratch := &decide.Scratch{}
	var all []*storedv1.Request
	for _, r := range requests(*orders) {
		all = append(all, &storedv1.Request{Action: r.GetAction(), Principal: r.GetPrincipal(), Args: &storedv1.Value{Text: r.GetArgsJson()}})
	}
	one := func(r *storedv1.Request) {
		reader := g.Head().Reader(ctx, l.Now())
		defer reader.Release()
		if _, err := decide.Decide(reader, decide.Input{Policies: policies, Request: r, Caller: caller, Scratch: scratch}); err != nil {
			b.Fatal(err)
		}
	}
	before, began := liveHeap(), time.Now()
	for _, r := range all {
		one(r)
	}
	cold := time.Since(began)
	cached := liveHeap() - before
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		one(all[i%len(all)])
	}
	b.ReportMetric(float64(cold.Nanoseconds())/float64(len(all)), "cold-ns/op")
	b.ReportMetric(cached/float64(len(all)), "cached-B/order")
}

func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func callerWithEveryAction() *storedv1.Caller {
	return &storedv1.Caller{Agent: "bench", Actions: []string{"*"}}
}
