package load

import (
	"time"

	"github.com/precept-graph/precept/graph"
)

// A pacer makes a load rest two fifths of the time while others write to the log, and never otherwise. Go lets a
// goroutine keep its core for 10 ms, so a decision would wait that long whenever a load and the store had all the cores.
type pacer struct {
	head  func() uint64
	now   func() time.Time
	sleep func(time.Duration)

	steps     int
	revision  uint64    // the head, when it last looked
	busyUntil time.Time // others are taken to be writing until then
	lookedAt  time.Time
	owed      time.Duration // of rest; it is negative after a sleep that took too long
}

const (
	shortestRest     = 300 * time.Microsecond
	longestWork      = 5 * time.Millisecond // any more between two looks is taken for a wait, such as for the store
	busyAfterEntry   = 250 * time.Millisecond
	stepsBetweenLook = 16
)

func newPacer(g *graph.Graph) *pacer {
	head := func() uint64 { return g.Head().Revision() }
	return &pacer{head: head, now: time.Now, sleep: time.Sleep, revision: head()}
}

// step is [pacer.rest] after a piece of work that is too small to be worth a look at the clock, such as one fact.
func (p *pacer) step() {
	p.steps++
	if p.steps%stepsBetweenLook == 0 {
		p.rest()
	}
}

// rest sleeps briefly, if that is due.
func (p *pacer) rest() {
	now := p.now()
	if head := p.head(); head != p.revision {
		p.revision, p.busyUntil = head, now.Add(busyAfterEntry)
	}
	if now.Before(p.busyUntil) {
		p.owed += min(now.Sub(p.lookedAt), longestWork) * 2 / 3
	}
	p.lookedAt = now
	if p.owed >= shortestRest {
		p.sleep(p.owed)
		p.lookedAt = p.now()
		p.owed = max(p.owed-p.lookedAt.Sub(now), -time.Millisecond)
	}
}
