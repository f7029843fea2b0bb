package postgres_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const now = "2026-06-01"

// A cut breaks a connection at a commit: before the server has it, or before the client has the reply.
type cut struct {
	losesReply bool
	meanwhile  func()
}

// cutting returns the URL of a proxy that takes a cut, if there is one, for each commit of a record with some body.
func cutting(t *testing.T, url, body string, cuts <-chan cut) string {
	return tcpproxy.Listen(t, url, func(client, server net.Conn) {
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			if _, err := io.Copy(client, server); err == nil { // the server has hung up
				_ = client.Close()
			}
		}()
		for buf := make([]byte, 1<<16); ; {
			n, err := client.Read(buf)
			if err != nil {
				return
			} else if len(cuts) == 0 || !bytes.Contains(buf[:n], []byte(body)) {
				_, _ = server.Write(buf[:n])
				continue
			}
			c := <-cuts
			_ = server.SetReadDeadline(time.Now())
			<-answered
			if c.losesReply {
				_ = server.SetReadDeadline(time.Time{})
				_, _ = server.Write(buf[:n])
				_, _ = server.Read(buf)
			}
			_ = server.Close()
			c.meanwhile()
			return
		}
	}).String() + "?sslmode=disable"
}

func TestACutCommitIsNeitherLostNorDoubled(t *testing.T) {
	t.Parallel()
	const body = "the same bytes" // so only the mark tells whose they are
	url, cuts := databases.Postgres(t).URL, make(chan cut, 2)
	direct, proxied := open(t, url), open(t, cutting(t, url, body, cuts))
	for name, c := range map[string]struct {
		losesReply []bool
		between    bool     // another process appends after each cut
		builds     []uint64 // the heads that build is given
		records    int
	}{
		"the reply":                       {[]bool{true}, false, []uint64{0}, 1},
		"the commit":                      {[]bool{false}, false, []uint64{0, 0}, 1},
		"the reply, and another appends":  {[]bool{true}, true, []uint64{0}, 2},
		"the commit, and another appends": {[]bool{false}, true, []uint64{0, 1}, 2},
		"both, and another appends":       {[]bool{false, true}, true, []uint64{0, 1}, 3},
	} {
		other := direct.Tenant(name)
		for _, losesReply := range c.losesReply {
			cuts <- cut{losesReply, func() {
				if c.between {
					if err := other.Append(t.Context(), appending(body)); err != nil {
						t.Error(err)
					}
				}
			}}
		}
		var builds []uint64
		err := proxied.Tenant(name).Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
			builds = append(builds, head)
			return appending(body)(head)
		})
		if err != nil || !slices.Equal(builds, c.builds) || len(cuts) > 0 {
			t.Fatalf("cutting %s: built at %v, %v, with %d cuts left; want %v", name, builds, err, len(cuts), c.builds)
		}
		expectBodies(t, other, slices.Repeat([]string{body}, c.records)...)
	}
}

func TestTheLockIsTakenFromAFrozenProcess(t *testing.T) {
	t.Parallel()
	url := databases.Postgres(t).URL
	frozen, other := open(t, url), open(t, url).Tenant("t")
	frozen.SetIdleLimit(200 * time.Millisecond)
	rig.Check(t, frozen.Tenant("t").Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		if head == 0 { // it holds the lock and an open connection, and does nothing until another has written
			rig.Check(t, other.Append(t.Context(), appending("other")))
		}
		return appending("frozen")(head)
	}))
	expectBodies(t, other, "other", "frozen")
}

func TestAWarmBatchCostsTheSameRoundTripsAtAnySize(t *testing.T) {
	t.Parallel()
	proxy, ids := tcpproxy.New(t, databases.Postgres(t).URL), make([]any, 200)
	for i := range ids {
		ids[i] = i
	}
	tt := tenanttest.Open(t, open(t, proxy.URL).Tenant("t"), now).Refunds(ids...)
	for hasKeys, want := range map[bool]int{false: 2, true: 3} {
		for _, size := range []int{len(ids), 1} {
			var trips []int
			for range 4 { // a cold cache, a new connection or a tenant's first sweep adds its own
				req := &preceptv1.ValidateActionsRequest{}
				for id := range size {
					req.Requests = append(req.Requests, tenanttest.Refund(id, 1))
					if hasKeys {
						req.Requests[id].IdempotencyKey = tenanttest.NewName()
					}
				}
				before := proxy.RoundTrips()
				_, err := tt.ValidateActions(t.Context(), tenant.Admin(), req)
				rig.Check(t, err)
				trips = append(trips, proxy.RoundTrips()-before)
			}
			if slices.Min(trips) != want {
				t.Errorf("%d decisions took %v round trips, want %d", size, trips, want)
			}
		}
	}
}

func TestAnAnalystReadsWhileAnotherReplicaHasTheLock(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	writer := tenanttest.Open(t, open(t, db.URL).Tenant("t"), now).Refunds(1)
	reader := tenanttest.Open(t, open(t, db.URL).Tenant("t"), now)
	id := writer.Expect(tenanttest.Refund(1, 10), tenanttest.Allow).GetDecisionId()
	rig.Check(t, writer.Store.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		list, err := reader.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{Node: "Order/1"})
		if err == nil && (len(list.GetDecisions()) != 1 || list.GetDecisions()[0].GetDecisionId() != id) {
			err = errors.New("the search found " + list.String())
		}
		var held bool
		if err == nil {
			err = db.SQL.QueryRow("select not exists (select from precept_store.tenants for update skip locked)").Scan(&held)
		}
		if err == nil && !held {
			err = errors.New("the search ended only once the lock was taken away")
		}
		return nil, head, err
	}))
}
