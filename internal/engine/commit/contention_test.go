package commit_test

import (
	"runtime"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// BenchmarkOneCap has 64 callers on one cap, so that nearly every decision is made again under the log's lock.
func BenchmarkOneCap(b *testing.B) {
	tt := tenanttest.New(b, noon)
	tt.Pack(`{sources: {erp: {feeds: ["*"]}}, nodes: {Order: {}}, actions: {ping: {effect: read, args: {}}}}`,
		`{policy: p, version: 1, permits: [ping], rules: [{id: cap, require: 'prior(agent, "ping").size() < 100000000'}]}`)
	bot := tt.Agent("bot", "ping")
	b.SetParallelism(max(1, 64/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if res, err := tt.ValidateAction(b.Context(), bot, &request{Action: "ping"}); res.GetVerdict() != allow {
				b.Errorf("got %v, %v", res, err)
				return
			}
		}
	})
}
