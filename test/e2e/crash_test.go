package e2e_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestEveryVerdictSurvivesAKill(t *testing.T) {
	t.Parallel()
	where, pack := newStorage(t), shop(t, nil)
	var received []*preceptv1.ValidateActionResponse
	var head string
	for round := range uint64(3) {
		s := start(t, where, "--pack", pack)
		head = regexp.MustCompile(`\d+:[0-9a-f]{64}`).FindString(s.must("verify"))
		received = append(received, killUnderLoad(t, s, round)...)
	}

	s := start(t, where, "--pack", pack)
	s.must("load", factsFile(t, orders(shopOrders, "1000000.00 EUR")))
	s.expect(0, "500.00 EUR", allow)
	stricter := strings.NewReplacer("version: 1", "version: 2", "<= args.order.total", `<= money("1.00 EUR")`).Replace(shopPolicy)
	s.must("load", shop(t, files{"policies/stricter.yaml": stricter}))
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
		if args := replay.GetRecorded().GetArgsJson(); res.GetVerdict() != allow {
			denials++
		} else if allows[args]++; allows[args] > 10 {
			t.Errorf("%s was allowed %d times", args, allows[args])
		}
	}
	if len(allows) == 0 || denials == 0 {
		t.Errorf("the load refunded %d orders and had %d denials; it needs both", len(allows), denials)
	}
	s.must("replay", received[0].GetDecisionId())
	s.must("verify", "--against", head)
}

// killUnderLoad kills a server that many callers are asking, and returns the answers that they had.
func killUnderLoad(t *testing.T, s *server, seed uint64) (received []*preceptv1.ValidateActionResponse) {
	const callers, enough = 32, 250
	answers := make(chan *preceptv1.ValidateActionResponse, 4*enough)
	go func() {
		var asking sync.WaitGroup
		for i := range uint64(callers) {
			asking.Go(func() {
				for random := rand.New(rand.NewPCG(seed, i)); ; {
					res, err := s.ValidateAction(t.Context(), refund(random.IntN(shopOrders), "10.00 EUR"))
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
		if received = append(received, res); len(received) == enough {
			s.kill()
		}
	}
	if len(received) < enough {
		t.Fatalf("the calls failed after %d answers, before the kill", len(received))
	}
	return received
}
