package bench

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

const token = "bench"

// serve serves a tenant on loopback until the benchmark ends.
func serve(b *testing.B, t *tenant.Tenant) *grpc.ClientConn {
	must(t.EnsureAdmin(b.Context(), token))(b)
	l := must(net.Listen("tcp", "127.0.0.1:0"))(b)
	ended := make(chan error)
	go func() { ended <- server.Options{}.Serve(b.Context(), l, t) }()
	b.Cleanup(func() { must(0, <-ended)(b) })
	conn := must(grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))(b)
	tenanttest.CloseAfter(b, conn)
	return conn
}

// inParallel has some callers make n calls between them.
func inParallel(b *testing.B, callers, n int, call func(ctx context.Context, caller, i int) error) {
	ctx := metadata.AppendToOutgoingContext(b.Context(), "authorization", "Bearer "+token)
	var next atomic.Int64
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if err := call(ctx, caller, i-1); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// warm fills a tenant's cache with dry runs, which no later decision counts.
func warm(b *testing.B, t *tenant.Tenant, all []*preceptv1.ValidateActionRequest) {
	inParallel(b, 256, len(all), func(ctx context.Context, _, i int) error {
		dry := proto.CloneOf(all[i])
		dry.DryRun = true
		_, err := t.ValidateAction(ctx, tenant.Admin(), dry)
		return err
	})
}

func reportRate(b *testing.B) { b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "decisions/s") }

// BenchmarkServed makes durable decisions over gRPC, with the client in the same process, for profiling.
func BenchmarkServed(b *testing.B) {
	t, all := newShop(b, onDisk(b), *orders), requests(*orders)
	conn, used := serve(b, t), 0
	client := preceptv1.NewDecisionServiceClient(conn)
	warm(b, t, all)
	single := func(callers int, trace bool) func(*testing.B) {
		return func(b *testing.B) {
			inParallel(b, callers, b.N, func(ctx context.Context, _, i int) error {
				r := all[(used+i)%len(all)]
				_, err := client.ValidateAction(ctx, &preceptv1.ValidateActionRequest{
					Action: r.GetAction(), ArgsJson: r.GetArgsJson(), Principal: r.GetPrincipal(), OmitTrace: !trace,
				})
				return err
			})
			used += b.N
			reportRate(b)
		}
	}
	b.Run("callers=1", single(1, false))
	b.Run("callers=64", single(64, false))
	b.Run("callers=64,trace", single(64, true))
	b.Run("callers=8,batch=100", func(b *testing.B) {
		const size = 100
		inParallel(b, 8, (b.N+size-1)/size, func(ctx context.Context, _, i int) error {
			batch := &preceptv1.ValidateActionsRequest{}
			for j := i * size; j < min(b.N, (i+1)*size); j++ {
				batch.Requests = append(batch.Requests, all[(used+j)%len(all)])
			}
			_, err := client.ValidateActions(ctx, batch)
			return err
		})
		used += b.N
		reportRate(b)
	})
}
