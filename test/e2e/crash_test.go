package e2e_test

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const ordersPerRound = 20

var killRounds = flag.Int("kills", 3, "how many times TestEveryVerdictSurvivesAKill kills the server")

func TestEveryVerdictSurvivesAKill(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	facts := orders(*killRounds*ordersPerRound, "100.00 EUR")
	where, pack := newStorage(t), shop(t, files{"facts/orders.jsonl": facts})
	var received []*preceptv1.ValidateActionResponse
	verify := []string{"verify"}
	for round := range *killRounds {
		s := start(t, where, "--pack", pack)
		verify = []string{"verify", "--against", regexp.MustCompile(`\d+:[0-9a-f]{64}`).FindString(s.must(verify...))}
		received = append(received, killUnderLoad(t, s, round)...)
		killWhileStarting(t, serve(t, where, "--pack", pack), round)
	}
	t.Logf("%d rounds, and %d verdicts received", *killRounds, len(received))

	s := start(t, where, "--pack", pack)
	s.must("load", factsFile(t, orders(ordersPerRound, "1000000.00 EUR")))
	s.expect(0, "500.00 EUR", allow)
	stricter := strings.NewReplacer("version: 1", "version: 2", "<= args.order.total", `<= money("1.00 EUR")`).Replace(shopPolicy)
	s.must("load", shop(t, files{"facts/orders.jsonl": facts, "policies/stricter.yaml": stricter}))
	s.expect(0, "10.00 EUR", deny)

	allows, denials := map[string]int{}, 0
	for _, res := range received {
		replay, err := s.ReplayDecision(t.Context(), &preceptv1.ReplayDecisionRequest{DecisionId: res.GetDecisionId()})
		if err != nil || !replay.GetSame() {
			t.Fatalf("decision %s: %v %v", res.GetDecisionId(), replay.GetDifferences(), err)
		}
		if d := replay.GetRecorded(); d.GetVerdict() != res.GetVerdict() || !proto.Equal(d.GetTrace(), res.GetTrace()) {
			t.Fatalf("the client got %v, and the log has %v", res, d)
		}
		if res.GetVerdict() != allow {
			denials++
			continue
		}
		args := replay.GetRecorded().GetArgsJson()
		allows[args]++
		if allows[args] > 10 {
			t.Errorf("%s was allowed %d times", args, allows[args])
		}
	}
	if len(allows) == 0 || denials == 0 {
		t.Errorf("the load refunded %d orders and had %d denials; it needs both", len(allows), denials)
	}
	s.must("replay", received[0].GetDecisionId())
	s.must(verify...)
}

// killWhileStarting kills a server about when it is reading what the last kill left.
func killWhileStarting(t *testing.T, cmd *exec.Cmd, round int) {
	s := &server{t: t, cmd: cmd}
	s.launch()
	time.Sleep(time.Duration(20+round*37%100) * time.Millisecond)
	s.kill()
}

// killUnderLoad kills a server that many callers are asking, and returns the answers that they had.
func killUnderLoad(t *testing.T, s *server, round int) (received []*preceptv1.ValidateActionResponse) {
	const callers, enough = 32, 250
	answers := make(chan *preceptv1.ValidateActionResponse, 4*enough)
	go func() {
		var asking sync.WaitGroup
		for i := range uint64(callers) {
			asking.Go(func() {
				for random := rand.New(rand.NewPCG(uint64(round), i)); ; {
					order := max(0, round*ordersPerRound-ordersPerRound/2) + random.IntN(ordersPerRound) // some are used up already
					res, err := s.ValidateAction(t.Context(), refund(order, "10.00 EUR"))
					if err != nil {
						return
					}
					answers <- res
				}
			})
		}
		asking.Wait()
		close(answers)
	}()
	for res := range answers {
		received = append(received, res)
		if len(received) == enough {
			s.kill()
		}
	}
	if len(received) < enough {
		t.Fatalf("the calls failed after %d answers, before the kill", len(received))
	}
	return received
}
