package guards

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

// A sale has a guarded tool that credits it.
type sale struct {
	t     *testing.T
	id    string
	agent *rig.Agent
	call  func(key string, c credit) error
	total atomic.Int64 // of what the tool has inserted
}

func newSale(t *testing.T, in *till, id string, guard way) *sale {
	s := &sale{t: t, id: id, agent: in.Agent(t, "credit")}
	in.addSale(id)
	s.call = guard(t, in.Server, s.agent, func(c credit) receipt {
		r := receipt{rand.Text()}
		in.insert(r.ID, c.Sale, c.Amount)
		s.total.Add(int64(c.Amount))
		return r
	})
	return s
}

// expect asks to credit an amount, and checks the total credited since the start. refusal is empty if the tool should run.
func (s *sale) expect(key string, amount int, refusal string, total int64) {
	s.t.Helper()
	err := s.call(key, credit{s.id, amount})
	told := fmt.Sprint(err)
	if (err == nil) != (refusal == "") || !strings.Contains(told, refusal) || strings.Contains(told, "approval") || s.total.Load() != total {
		s.t.Errorf("crediting %d gave %v and a total of %d; want %q and %d", amount, err, s.total.Load(), refusal, total)
	}
}

func TestEveryWayInReadsItsTenantsSource(t *testing.T) {
	eu, us := twoTills(t)
	for name, guard := range map[string]way{"go": goGuard, "gateway": gateway, "authzen": authZEN} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := newSale(t, eu, name, guard), newSale(t, us, name, guard)
			eu.Stop()
			ours.expect("a", 40, "Cannot read till", 0)
			theirs.expect("a", 10, "", 10)
			eu.Resume()
			us.Stop()
			ours.expect("a", 40, "", 40)
			theirs.expect("b", 90, "Cannot read till", 10)
			us.Resume()
			ours.expect("b", 61, "Only 60 is left", 40)
			ours.expect("c", 60, "", 100)
			theirs.expect("b", 90, "", 100)
			theirs.expect("c", 1, "Only 0 is left", 100)
		})
	}

	t.Run("the gateway keeps an approval through an outage", func(t *testing.T) {
		s := newSale(t, eu, "approved", gateway)
		told := make(chan error)
		go func() { told <- s.call("", credit{s.id, 95}) }()
		review := s.agent.Review()
		eu.Stop()
		s.agent.Answer(review, true)
		if err := <-told; !strings.Contains(fmt.Sprint(err), "Cannot read till") {
			t.Errorf("with the source down, an approved call gave %v", err)
		}
		eu.Resume()
		s.expect("", 95, "", 95)
	})
}
