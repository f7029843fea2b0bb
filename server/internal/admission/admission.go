// Package admission shares a server's memory and its rate among callers. It
// refuses at once and queues nothing. What a call weighs is left to the server.
package admission

import (
	"maps"
	"sync"
	"time"
)

const (
	// burst is how far ahead of its rate a caller may get.
	burst = time.Second
	// busyPause is how long a call that found no room is told to wait.
	busyPause = 250 * time.Millisecond
	// fewAccounts is how many are not worth a sweep.
	fewAccounts = 1024
)

// A Caller is one name in one tenant.
type Caller struct{ Tenant, Name string }

// A Reason is why a call was shed.
type Reason string

// The reasons.
const (
	TooOften Reason = "rate"
	NoRoom   Reason = "memory"
)

// A Refusal says that the same call may be admitted after a while.
type Refusal struct {
	Reason Reason
	After  time.Duration
}

// A Gate admits calls. No caller may hold more than it leaves free, so one
// gets at most half of the room, two a third each, and a newcomer finds some.
type Gate struct {
	room     int
	interval time.Duration // between one caller's calls; zero for no limit

	mu       sync.Mutex
	held     int
	accounts map[Caller]*account
	sweepAt  int // the number of accounts at which the idle ones are dropped
}

type account struct {
	held int
	paid time.Time // when its calls so far will have been earned
}

// NewGate returns a gate with room for some bytes, and a rate a second for each caller. A rate of zero is no limit.
func NewGate(room, rate int) *Gate {
	g := &Gate{room: room, accounts: map[Caller]*account{}, sweepAt: fewAccounts}
	if rate > 0 {
		g.interval = time.Second / time.Duration(rate)
	}
	return g
}

// A Pass is what one call holds. The zero value holds nothing, and may only be released.
type Pass struct {
	gate    *Gate
	account *account
	held    int
}

// Admit counts one call against its caller's rate, and holds some bytes for it, at least one.
func (g *Gate) Admit(who Caller, bytes int, now time.Time) (Pass, *Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := g.accounts[who]
	if a == nil {
		g.sweep(now)
		a = &account{}
		g.accounts[who] = a
	}
	if a.paid.Before(now) {
		a.paid = now
	}
	if ahead := a.paid.Sub(now) + g.interval; ahead > burst {
		return Pass{}, &Refusal{TooOften, ahead - burst}
	}
	p := Pass{gate: g, account: a}
	if refusal := p.hold(bytes); refusal != nil {
		return Pass{}, refusal
	}
	a.paid = a.paid.Add(g.interval)
	return p, nil
}

// sweep keeps the accounts to twice those in use. One that holds and owes nothing is the same as none.
func (g *Gate) sweep(now time.Time) {
	if len(g.accounts) >= g.sweepAt {
		maps.DeleteFunc(g.accounts, func(_ Caller, a *account) bool { return a.held == 0 && !a.paid.After(now) })
		g.sweepAt = max(fewAccounts, 2*len(g.accounts))
	}
}

// Held returns the bytes that all calls hold.
func (g *Gate) Held() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held
}

// Hold adds to the bytes that a call holds.
func (p *Pass) Hold(bytes int) *Refusal {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	return p.hold(bytes)
}

func (p *Pass) hold(bytes int) *Refusal {
	g := p.gate
	bytes = min(bytes, g.room/4-p.held) // so that any call can be admitted, given time
	if bytes > 0 && p.account.held+bytes > g.room-g.held-bytes {
		return &Refusal{NoRoom, busyPause}
	}
	p.add(bytes)
	return nil
}

func (p *Pass) add(bytes int) {
	p.held += bytes
	p.account.held += bytes
	p.gate.held += bytes
}

// Charge counts a call as so many more. It is the caller's next calls that wait for them.
func (p *Pass) Charge(calls int) {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	p.account.paid = p.account.paid.Add(time.Duration(calls) * p.gate.interval)
}

// Release gives back all that a call holds.
func (p *Pass) Release() {
	if p.gate != nil {
		p.gate.mu.Lock()
		defer p.gate.mu.Unlock()
		p.add(-p.held)
	}
}
