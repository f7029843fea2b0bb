package admission

import (
	"strconv"
	"testing"
	"time"
)

var start = time.Unix(1_800_000_000, 0)

// fill admits calls until one is refused.
func fill(g *Gate, name string, bytes int, now time.Time) (tickets []Ticket, refusal *Refusal) {
	for {
		ticket, refusal := g.Admit(Caller{Name: name}, bytes, now)
		if refusal != nil {
			return tickets, refusal
		}
		tickets = append(tickets, ticket)
	}
}

func TestEachCallerLeavesRoomForTheNext(t *testing.T) {
	g := NewGate(1024, 0)
	var all []Ticket
	for i, want := range []int{512, 256, 128, 64} {
		tickets, refusal := fill(g, strconv.Itoa(i), 1, start)
		all = append(all, tickets...)
		if len(tickets) != want || refusal.Reason != OverBudget {
			t.Errorf("caller %d got %d calls, then %v; want %d", i, len(tickets), refusal, want)
		}
	}
	for i := range all {
		all[i].Release()
	}
	if g.Reserved() != 0 {
		t.Errorf("%d bytes are still reserved", g.Reserved())
	}
}

func TestACallThatOutweighsTheRoomIsAdmittedInItsTurn(t *testing.T) {
	g := NewGate(1024, 0)
	tickets, _ := fill(g, "a", 1<<30, start)
	if len(tickets) != 2 || tickets[0].Reserve(1<<30) != nil || g.Reserved() != 512 {
		t.Errorf("%d calls reserve %d bytes; want two, with a quarter each", len(tickets), g.Reserved())
	}
}

func TestTheRate(t *testing.T) {
	g := NewGate(1<<20, 10)
	tickets, refusal := fill(g, "a", 1, start)
	if len(tickets) != 10 || *refusal != (Refusal{OverRate, 100 * time.Millisecond}) {
		t.Fatalf("got %d calls, then %v", len(tickets), refusal)
	}
	if others, _ := fill(g, "b", 1, start); len(others) != 10 {
		t.Errorf("another caller got %d calls", len(others))
	}
	tickets[0].Charge(20)
	for _, step := range []struct{ seconds, want int }{{2, 0}, {3, 10}, {60, 10}} {
		if got, _ := fill(g, "a", 1, start.Add(time.Duration(step.seconds)*time.Second)); len(got) != step.want {
			t.Errorf("%d seconds after a batch: got %d calls, want %d", step.seconds, len(got), step.want)
		}
	}
}

func TestIdleCallersAreForgottenAndBusyOnesAreNot(t *testing.T) {
	g := NewGate(1024, 1000)
	fill(g, "busy", 1, start)
	for i := range 20 * minSweepAt {
		ticket, _ := g.Admit(Caller{Name: strconv.Itoa(i)}, 1, start.Add(time.Duration(i)*time.Millisecond))
		ticket.Release()
	}
	if more, _ := fill(g, "busy", 1, start.Add(time.Hour)); len(g.accounts) > minSweepAt || len(more) > 0 {
		t.Errorf("there are %d accounts, and the busy caller got %d more calls", len(g.accounts), len(more))
	}
}
