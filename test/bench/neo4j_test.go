package bench

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// BenchmarkNeo4j makes durable decisions over gRPC through one replica and through
// three, each with its own cache and connections. Its baseline is the nodes and
// relationships of such decisions, ready made and written in plain batches: no
// lock, no deciding, no gRPC.
func BenchmarkNeo4j(b *testing.B) {
	const callers, baselineBatch = 768, 256 // so that each of three replicas has as many callers as a plain batch has records
	url, name, n := tenanttest.Neo4jURL(b), tenanttest.NewName(), max(100, *orders/20)
	connect := func(name string) store.Store {
		db := must(neo4j.Open(b.Context(), neo4j.Config{URL: url, Model: record.Model()}))(b)
		tenanttest.CloseAfter(b, db)
		return db.Tenant(name)
	}
	s, all, used := connect(name), requests(n), 0
	replicas := []*tenant.Tenant{newShop(b, s, n), open(b, connect(name)), open(b, connect(name))}
	var clients []preceptv1.DecisionServiceClient
	for _, t := range replicas {
		clients = append(clients, preceptv1.NewDecisionServiceClient(serve(b, t)))
		warm(b, t, all)
	}
	for _, count := range []int{1, 3} {
		b.Run(fmt.Sprint("replicas=", count), func(b *testing.B) {
			inParallel(b, callers, b.N, func(ctx context.Context, caller, i int) error {
				_, err := clients[caller%count].ValidateAction(ctx, all[(used+i)%n])
				return err
			})
			used += b.N
			reportRate(b)
		})
	}

	var sample []store.Record
	for rec, err := range s.Scan(b.Context(), store.Range{From: record.EntryPrefix, To: record.FactPrefix, Reverse: true, Limit: min(used, 20_000)}) {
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
