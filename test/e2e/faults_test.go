package e2e_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/boltproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	orderEuros  = 100
	faultOrders = 2000
	// ticketsPerOrder refunds in a row go to one order, and ask for about twice its total.
	ticketsPerOrder = 8
)

// A ticket is one refund that a caller wants, however often it asks.
type ticket struct{ number, order, euros int }

// A desk's callers ask some replicas for refunds, and note what they saw.
type desk struct {
	t        *testing.T
	replicas [3]atomic.Pointer[server]
	failures [3]atomic.Int64 // of calls to each

	tickets, ticks, allows, denials, retried, open atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation // the output is a response, or nil for a ticket that was left open
}

// refund asks for one ticket. Most have a key, and go from replica to replica until one answers.
func (d *desk) refund(random *rand.Rand) {
	time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond) // so that a fast machine does not use the orders up
	number := int(d.tickets.Add(1))
	wish := ticket{number, number / ticketsPerOrder % faultOrders, 10 * (1 + random.IntN(4))}
	req := &preceptv1.ValidateActionRequest{
		Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"order":"%d","amount":"%d.00 EUR","ticket":%d}`, wish.order, wish.euros, number),
	}
	if random.IntN(3) > 0 {
		req.IdempotencyKey = fmt.Sprint("ticket-", number)
	}
	op := porcupine.Operation{Input: wish, Call: d.ticks.Add(1), Return: math.MaxInt64}
	for i := random.IntN(len(d.replicas)); d.t.Context().Err() == nil; i = (i + 1) % len(d.replicas) {
		res, err := d.replicas[i].Load().ValidateAction(d.t.Context(), req)
		if err == nil {
			op.Output, op.Return = res, d.ticks.Add(1)
			if res.GetVerdict() == allow {
				d.allows.Add(1)
			} else {
				d.denials.Add(1)
			}
			break
		} else if status.Code(err) != codes.Unavailable {
			d.t.Errorf("ticket %d: %v", number, err)
		}
		d.failures[i].Add(1)
		if req.GetIdempotencyKey() == "" || d.t.Failed() {
			d.open.Add(1)
			break
		}
		d.retried.Add(1)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.history = append(d.history, op)
}

// goOn waits until the callers have had more of both verdicts.
func (d *desk) goOn() {
	d.t.Helper()
	allows, denials := d.allows.Load(), d.denials.Load()
	eventually(d.t, "refunds go on", func() bool { return d.allows.Load() > allows+60 && d.denials.Load() > denials+60 || d.t.Failed() })
}

// awaitHealth waits until each replica gives a status, over both HTTP and gRPC.
func (d *desk) awaitHealth(want healthv1.HealthCheckResponse_ServingStatus, code int) {
	d.t.Helper()
	for i := range d.replicas {
		s := d.replicas[i].Load()
		eventually(d.t, fmt.Sprint("replica ", i, " is ", want), func() bool {
			res, err := http.Get("http://" + s.address + "/healthz")
			if err != nil || res.Body.Close() != nil {
				d.t.Fatal(err)
			}
			health, _ := s.health.Check(d.t.Context(), &healthv1.HealthCheckRequest{})
			return res.StatusCode == code && health.GetStatus() == want
		})
	}
}

func refundThroughFaults(t *testing.T, n *privateNeo4j) {
	proxy := boltproxy.New(t, n.url("bolt"))
	where := storage{"--store", proxy.URL, "--tenant", tenanttest.NewName()}
	pack := shop(t, files{
		"schema.yaml":        strings.Replace(shopSchema, "amount: money", "amount: money, ticket: {type: int, optional: true}", 1),
		"facts/orders.jsonl": orders(faultOrders, fmt.Sprint(orderEuros, ".00 EUR")),
	})
	d := &desk{t: t}
	for i := range d.replicas {
		d.replicas[i].Store(start(t, where, "--pack", pack))
	}
	dice := rand.New(rand.NewPCG(0, 0))
	proxy.AtCommit(func() boltproxy.Fate {
		roll := dice.IntN(10)
		return boltproxy.Fate{LoseReply: roll < 2, LoseCommit: roll == 2}
	})
	callers := make([]*rand.Rand, 12)
	for i := range callers {
		callers[i] = rand.New(rand.NewPCG(1, uint64(i)))
	}
	stop := keepDoing(t, len(callers), func(i int) { d.refund(callers[i]) })
	d.goOn()

	before := d.failures[0].Load()
	d.replicas[0].Load().kill()
	d.goOn()
	if d.failures[0].Load() == before {
		t.Error("no call failed when its replica was killed")
	}
	d.replicas[0].Store(start(t, where, "--pack", pack))
	d.goOn()

	n.kill()
	d.awaitHealth(healthv1.HealthCheckResponse_NOT_SERVING, http.StatusServiceUnavailable)
	dry := refund(0, "1.00 EUR")
	dry.DryRun = true
	if res, err := d.replicas[1].Load().ValidateAction(t.Context(), dry); status.Code(err) != codes.Unavailable {
		t.Errorf("without Neo4j, got %v, %v", res, err)
	}
	n.start(t)
	d.awaitHealth(healthv1.HealthCheckResponse_SERVING, http.StatusOK)
	d.goOn()
	stop()

	commits, replies := proxy.Lost()
	t.Logf("%d ALLOWs, %d DENYs, %d retries and %d tickets left open; %d commits and %d replies were cut",
		d.allows.Load(), d.denials.Load(), d.retried.Load(), d.open.Load(), commits, replies)
	if commits == 0 || replies == 0 || d.retried.Load() == 0 || d.open.Load() == 0 {
		t.Error("a kind of fault never happened")
	}
	d.checkLog()
	if result := porcupine.CheckOperationsTimeout(refundModel(), d.history, time.Minute); result != porcupine.Ok {
		t.Errorf("the history of %d tickets is %s", len(d.history), result)
	}
	for i := range d.replicas {
		d.replicas[i].Load().must("verify")
	}
}

// checkLog checks that the log has each answer that a caller got, no ticket twice, and no order past its total.
// It then drops from the history the open tickets that the log lacks, which had no effect.
func (d *desk) checkLog() {
	logged := map[int]*preceptv1.Decision{}
	for req := (&preceptv1.ListDecisionsRequest{Action: "refund.issue", PageSize: 200}); ; {
		res, err := d.replicas[0].Load().ListDecisions(d.t.Context(), req)
		if err != nil {
			d.t.Fatal(err)
		}
		for _, decision := range res.GetDecisions() {
			var args struct {
				Ticket int `json:"ticket"`
			}
			if err := json.Unmarshal([]byte(decision.GetArgsJson()), &args); err != nil || logged[args.Ticket] != nil {
				d.t.Errorf("%v repeats %v: %v", decision, logged[args.Ticket], err)
			}
			logged[args.Ticket] = decision
		}
		req.PageToken = res.GetNextPageToken()
		if req.GetPageToken() == "" {
			break
		}
	}
	refunded := map[int]int{}
	for _, op := range d.history {
		wish := op.Input.(ticket)
		decision := logged[wish.number]
		if res, ok := op.Output.(*preceptv1.ValidateActionResponse); ok &&
			(res.GetDecisionId() != decision.GetDecisionId() || res.GetVerdict() != decision.GetVerdict()) {
			d.t.Errorf("a caller got %s %s, and the log has %v", res.GetVerdict(), res.GetDecisionId(), decision)
		}
		if decision.GetVerdict() == allow {
			if refunded[wish.order] += wish.euros; refunded[wish.order] > orderEuros {
				d.t.Errorf("order %d was refunded %d EUR", wish.order, refunded[wish.order])
			}
		}
	}
	d.history = slices.DeleteFunc(d.history, func(op porcupine.Operation) bool {
		return op.Output == nil && logged[op.Input.(ticket).number] == nil
	})
}

// refundModel allows a refund exactly when it fits. Its state is the euros refunded on one order.
func refundModel() porcupine.Model {
	return porcupine.Model{
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			byOrder := map[int][]porcupine.Operation{}
			for _, op := range history {
				order := op.Input.(ticket).order
				byOrder[order] = append(byOrder[order], op)
			}
			return slices.Collect(maps.Values(byOrder))
		},
		Init: func() any { return 0 },
		Step: func(state, input, output any) (bool, any) {
			want, sum := deny, state.(int)+input.(ticket).euros
			if sum <= orderEuros {
				want, state = allow, sum
			}
			res, answered := output.(*preceptv1.ValidateActionResponse)
			return !answered || res.GetVerdict() == want, state
		},
	}
}
