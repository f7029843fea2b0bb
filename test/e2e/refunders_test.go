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

// refunders are callers that ask some replicas for refunds, and note what they saw.
type refunders struct {
	t        *testing.T
	where    storage
	pack     string
	stop     func()
	replicas [3]atomic.Pointer[server]
	failures [3]atomic.Int64 // of calls to each

	tickets, ticks, allows, denials, retried, open atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation // the output is a response, or nil for a ticket that was left open
}

// refund asks for one ticket. Most have a key, and go from replica to replica until one answers.
func (r *refunders) refund(random *rand.Rand) {
	time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond) // so that a fast machine does not use the orders up
	number := int(r.tickets.Add(1))
	wanted := ticket{number, number / ticketsPerOrder % faultOrders, 10 * (1 + random.IntN(4))}
	req := &preceptv1.ValidateActionRequest{
		Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"order":"%d","amount":"%d.00 EUR","ticket":%d}`, wanted.order, wanted.euros, number),
	}
	if random.IntN(3) > 0 {
		req.IdempotencyKey = fmt.Sprint("ticket-", number)
	}
	op := porcupine.Operation{Input: wanted, Call: r.ticks.Add(1), Return: math.MaxInt64}
	for i := random.IntN(len(r.replicas)); r.t.Context().Err() == nil; i = (i + 1) % len(r.replicas) {
		res, err := r.replicas[i].Load().ValidateAction(r.t.Context(), req)
		if err == nil {
			op.Output, op.Return = res, r.ticks.Add(1)
			if res.GetVerdict() == allow {
				r.allows.Add(1)
			} else {
				r.denials.Add(1)
			}
			break
		}
		if status.Code(err) != codes.Unavailable {
			r.t.Errorf("ticket %d: %v", number, err)
		}
		r.failures[i].Add(1)
		if req.GetIdempotencyKey() == "" || r.t.Failed() {
			r.open.Add(1)
			break
		}
		r.retried.Add(1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, op)
}

// awaitMoreVerdicts waits until the callers have had more of both verdicts.
func (r *refunders) awaitMoreVerdicts() {
	r.t.Helper()
	allows, denials := r.allows.Load(), r.denials.Load()
	eventually(r.t, "refunds go on", func() bool { return r.allows.Load() > allows+60 && r.denials.Load() > denials+60 || r.t.Failed() })
}

// awaitHealth waits until each replica gives a status, over both HTTP and gRPC.
func (r *refunders) awaitHealth(want healthv1.HealthCheckResponse_ServingStatus, code int) {
	r.t.Helper()
	for i := range r.replicas {
		s := r.replicas[i].Load()
		eventually(r.t, fmt.Sprint("replica ", i, " is ", want), func() bool {
			res, err := http.Get("http://" + s.address + "/healthz")
			if err != nil || res.Body.Close() != nil {
				r.t.Fatal(err)
			}
			health, _ := s.health.Check(r.t.Context(), &healthv1.HealthCheckRequest{})
			return res.StatusCode == code && health.GetStatus() == want
		})
	}
}

// startRefunding starts three replicas at once, and callers who go on until [refunders.finish].
func startRefunding(t *testing.T, where storage) *refunders {
	r := &refunders{t: t, where: where, pack: shop(t, files{
		"schema.yaml":        strings.Replace(shopSchema, "amount: money", "amount: money, ticket: {type: int, optional: true}", 1),
		"facts/orders.jsonl": orders(faultOrders, fmt.Sprint(orderEuros, ".00 EUR")),
	})}
	for i, s := range startTogether(t, len(r.replicas), where, "--pack", r.pack) {
		r.replicas[i].Store(s)
	}
	callers := make([]*rand.Rand, 12)
	for i := range callers {
		callers[i] = rand.New(rand.NewPCG(1, uint64(i)))
	}
	r.stop = keepDoing(t, len(callers), func(i int) { r.refund(callers[i]) })
	return r
}

// killReplica kills a replica, and starts it again once the others have gone on without it.
func (r *refunders) killReplica() {
	r.awaitMoreVerdicts()
	before := r.failures[0].Load()
	r.replicas[0].Load().kill()
	r.awaitMoreVerdicts()
	if r.failures[0].Load() == before {
		r.t.Error("no call failed when its replica was killed")
	}
	r.replicas[0].Store(start(r.t, r.where, "--pack", r.pack))
	r.awaitMoreVerdicts()
}

// outlast ends the database, checks that nothing is served, and then has it come back.
func (r *refunders) outlast(end, comeBack func()) {
	end()
	r.awaitHealth(healthv1.HealthCheckResponse_NOT_SERVING, http.StatusServiceUnavailable)
	dry := refund(0, "1.00 EUR")
	dry.DryRun = true
	if res, err := r.replicas[1].Load().ValidateAction(r.t.Context(), dry); status.Code(err) != codes.Unavailable {
		r.t.Errorf("without the database, got %v, %v", res, err)
	}
	comeBack()
	r.awaitHealth(healthv1.HealthCheckResponse_SERVING, http.StatusOK)
	r.awaitMoreVerdicts()
}

// finish stops the callers, and checks what they saw against the log and the model.
func (r *refunders) finish() {
	r.stop()
	r.t.Logf("%d ALLOWs, %d DENYs, %d retries and %d tickets left open", r.allows.Load(), r.denials.Load(), r.retried.Load(), r.open.Load())
	if r.retried.Load() == 0 || r.open.Load() == 0 {
		r.t.Error("no call was retried, or none was given up")
	}
	r.checkLog()
	if result := porcupine.CheckOperationsTimeout(refundModel(), r.history, time.Minute); result != porcupine.Ok {
		r.t.Errorf("the history of %d tickets is %s", len(r.history), result)
	}
	for i := range r.replicas {
		r.replicas[i].Load().must("verify")
	}
}

// checkLog checks that the log has each answer that a caller got, no ticket twice, and no order past its total.
// It then drops from the history the open tickets that the log lacks, which had no effect.
func (r *refunders) checkLog() {
	logged := map[int]*preceptv1.Decision{}
	for req := (&preceptv1.ListDecisionsRequest{Action: "refund.issue", PageSize: 200}); ; {
		res, err := r.replicas[0].Load().ListDecisions(r.t.Context(), req)
		if err != nil {
			r.t.Fatal(err)
		}
		for _, decision := range res.GetDecisions() {
			var args struct {
				Ticket int `json:"ticket"`
			}
			if err := json.Unmarshal([]byte(decision.GetArgsJson()), &args); err != nil || logged[args.Ticket] != nil {
				r.t.Errorf("%v repeats %v: %v", decision, logged[args.Ticket], err)
			}
			logged[args.Ticket] = decision
		}
		req.PageToken = res.GetNextPageToken()
		if req.GetPageToken() == "" {
			break
		}
	}
	refunded := map[int]int{}
	for _, op := range r.history {
		wanted := op.Input.(ticket)
		decision := logged[wanted.number]
		if res, ok := op.Output.(*preceptv1.ValidateActionResponse); ok &&
			(res.GetDecisionId() != decision.GetDecisionId() || res.GetVerdict() != decision.GetVerdict()) {
			r.t.Errorf("a caller got %s %s, and the log has %v", res.GetVerdict(), res.GetDecisionId(), decision)
		}
		if decision.GetVerdict() == allow {
			refunded[wanted.order] += wanted.euros
			if refunded[wanted.order] > orderEuros {
				r.t.Errorf("order %d was refunded %d EUR", wanted.order, refunded[wanted.order])
			}
		}
	}
	r.history = slices.DeleteFunc(r.history, func(op porcupine.Operation) bool {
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
