package e2e_test

import (
	"sync"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestConcurrentRefundsNeverPassTheTotal(t *testing.T) {
	t.Parallel()
	raceRefunds(t, start(t, newStorage(t), "--pack", shop(t, nil)))
}

func TestSharedConcurrentRefundsOnThreeReplicasNeverPassTheTotal(t *testing.T) {
	t.Parallel()
	raceRefunds(t, startTogether(t, 3, onShared(t), "--pack", shop(t, nil))...)
}

// raceRefunds spreads its callers over the servers of one shop.
func raceRefunds(t *testing.T, servers ...*server) {
	for order, race := range []struct {
		amount          string
		callers, allows int
	}{{"10.00 EUR", 200, 10}, {"60.00 EUR", 50, 1}} {
		verdicts, begin := make([]preceptv1.Verdict, race.callers), make(chan struct{})
		var callers sync.WaitGroup
		for i := range verdicts {
			callers.Go(func() {
				<-begin
				res, err := servers[i%len(servers)].ValidateAction(t.Context(), refund(order, race.amount))
				verdicts[i] = res.GetVerdict()
				if err != nil {
					t.Error(err)
				}
			})
		}
		close(begin)
		callers.Wait()
		count := map[preceptv1.Verdict]int{}
		for _, v := range verdicts {
			count[v]++
		}
		if count[allow] != race.allows || count[deny] != race.callers-race.allows {
			t.Errorf("%d refunds of %s: got %v, want %d ALLOWs and the rest denied", race.callers, race.amount, count, race.allows)
		}
	}
	servers[0].must("verify")
}
