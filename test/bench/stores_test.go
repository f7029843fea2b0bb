package bench

import (
	"context"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Each of three replicas has as many callers as a plain batch has records.
const storeCallers, baselineBatch = 768, 256

// BenchmarkStores makes durable decisions over gRPC on the embedded store, and on each shared one whose URL is set.
// On those it does so through one replica, through three, and through one while an analyst searches on another.
func BenchmarkStores(b *testing.B) {
	rates := map[string]float64{} // of one replica, by store
	b.Run("embedded", func(b *testing.B) {
		c := newCluster(b, onDisk(b))
		b.Run("replicas=1", func(b *testing.B) { rates["embedded"] = c.decide(b, 1) })
	})
	for _, kind := range []string{tenanttest.Neo4jKind, tenanttest.PostgresKind} {
		url, name := os.Getenv(tenanttest.URLVariable(kind)), tenanttest.NewName()
		if url == "" {
			continue
		}
		b.Run(kind, func(b *testing.B) {
			connect := func() store.Store { return tenanttest.Connect(b, url).Tenant(name) }
			c := newCluster(b, connect())
			b.Run("replicas=1", func(b *testing.B) {
				rates[kind] = c.decide(b, 1)
				for other, rate := range rates {
					if other != kind {
						b.ReportMetric(rates[kind]/rate, "x-"+other)
					}
				}
			})
			analysts := &lockCounter{Store: connect()}
			c.add(b, open(b, analysts)) // not before, since an idle replica reads the log too
			b.Run("analyst", func(b *testing.B) {
				locks, stop := analysts.locks.Load(), keepSearching(b, c.replicas[1])
				b.ReportMetric(c.decide(b, 1)/rates[kind], "x-one")
				b.ReportMetric(float64(stop())/b.Elapsed().Seconds(), "searches/s")
				b.ReportMetric(float64(analysts.locks.Load()-locks), "analyst-locks")
			})
			c.add(b, open(b, connect()))
			b.Run("replicas=3", func(b *testing.B) { b.ReportMetric(c.decide(b, 3)/rates[kind], "x-one") })
			writeBaseline(b, analysts.Store, c.used)
		})
	}
}

// A cluster is some replicas of the shop, each with its own cache and connections.
type cluster struct {
	replicas []*grpc.ClientConn
	requests []*preceptv1.ValidateActionRequest
	used     int
}

func newCluster(b *testing.B, s store.Store) *cluster {
	n := max(100, *orders/20)
	c := &cluster{requests: requests(n)}
	c.add(b, newShop(b, s, n))
	return c
}

func (c *cluster) add(b *testing.B, t *tenant.Tenant) {
	c.replicas = append(c.replicas, serve(b, t))
	warm(b, t, c.requests)
}

// decide makes b.N decisions through the first few replicas, and returns how many that is a second.
func (c *cluster) decide(b *testing.B, replicas int) float64 {
	for _, conn := range c.replicas[:replicas] { // so that none starts with a backlog
		must(search(b.Context(), conn))(b)
	}
	b.ResetTimer()
	inParallel(b, storeCallers, b.N, func(ctx context.Context, caller, i int) error {
		_, err := preceptv1.NewDecisionServiceClient(c.replicas[caller%replicas]).ValidateAction(ctx, c.requests[(c.used+i)%len(c.requests)])
		return err
	})
	b.StopTimer()
	c.used += b.N
	reportRate(b)
	return float64(b.N) / b.Elapsed().Seconds()
}

func search(ctx context.Context, conn *grpc.ClientConn) (*preceptv1.ListDecisionsResponse, error) {
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	return preceptv1.NewAuditServiceClient(conn).ListDecisions(ctx, &preceptv1.ListDecisionsRequest{Verdict: tenanttest.Deny, PageSize: 20})
}

// keepSearching searches without a pause until stop is called, which returns how often.
func keepSearching(b *testing.B, conn *grpc.ClientConn) (stop func() int) {
	var stopped atomic.Bool
	searches := make(chan int)
	go func() {
		n := 0
		for ; !stopped.Load() && !b.Failed(); n++ {
			if _, err := search(b.Context(), conn); err != nil {
				b.Error(err)
			}
		}
		searches <- n
	}()
	return func() int {
		stopped.Store(true)
		return <-searches
	}
}

// A lockCounter counts how often a replica asks for the log's lock. One that never does keeps no writer waiting.
type lockCounter struct {
	store.Store
	locks atomic.Int64
}

func (s *lockCounter) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	s.locks.Add(1)
	return s.Store.Append(ctx, build)
}

// writeBaseline writes the records of the last decisions again, ready made and in plain batches: no lock, no deciding, no gRPC.
func writeBaseline(b *testing.B, s store.Store, decisions int) {
	var sample []store.Record
	for rec, err := range s.Scan(b.Context(), store.Range{From: record.EntryPrefix, To: record.FactPrefix, Reverse: true, Limit: min(max(1, decisions), 20_000)}) {
		sample = append(sample, must(record.Relink(must(rec, err)(b)))(b))
	}
	written := 0
	b.Run("baseline", func(b *testing.B) {
		recs := make([]store.Record, b.N)
		for i := range recs {
			written++
			recs[i] = copyOf(sample[written%len(sample)], written)
		}
		b.ResetTimer()
		for batch := range slices.Chunk(recs, baselineBatch) {
			must(0, s.Stage(b.Context(), batch))(b)
		}
		reportRate(b)
	})
}

// copyOf returns a record that links to the same nodes, under a key that no log has.
func copyOf(rec store.Record, n int) store.Record {
	rec.Key, rec.Links = "z/"+record.Order(uint64(n)), slices.Clone(rec.Links)
	for i := range rec.Links {
		rec.Links[i].Order = rec.Key
	}
	return rec
}
