// Package admission shares a server's memory and its rate among callers. It
// refuses at once and queues nothing. Estimating what a call needs is left to the server.
package admission

import (
	"maps"
	"sync"
	"time"
)

const (
	// burst is how far ahead of its rate a caller may get.
	burst = time.Second
	// retryWhenFull is how long a call that found the budget full is told to wait.
	retryWhenFull = 250 * time.Millisecond
	// minSweepAt is the number of accounts below which idle ones are not worth dropping.
	minSweepAt = 1024
)

// A Caller is one name in one tenant.
type Caller struct{ Tenant, Name string }

// A Reason is why a call was shed.
type Reason string

// The reasons.
const (
	OverRate   Reason = "rate"
	OverBudget Reason = "memory"
)

// A Refusal says that the same call may be admitted after a while.
type Refusal struct {
	Reason Reason
	After  time.Duration
}

// A Gate admits calls. No caller may reserve more than it leaves free, so one caller gets
// at most half of the budget, two get a third each, and a newcomer finds some left.
type Gate struct {
	budget   int
	interval time.Duration // between one caller's calls; zero for no limit

	mu       sync.Mutex
	reserved int
	accounts map[Caller]*account
	sweepAt  int // the number of accounts at which the idle ones are dropped
}

type account struct {
	reserved  int
	paidUntil time.Time // the time by which its rate covers all its calls so far
}

// NewGate returns a gate with a budget in bytes, and a rate a second for each caller. A rate of zero is no limit.
func NewGate(budget, rate int) *Gate {
	g := &Gate{budget: budget, accounts: map[Caller]*account{}, sweepAt: minSweepAt}
	if rate > 0 {
		g.interval = time.Second / time.Duration(rate)
	}
	return g
}

// A Ticket is what one admitted call has reserved. The zero value has nothing, and may only be released.
type Ticket struct {
	gate     *Gate
	account  *account
	reserved int
}

// Admit counts one call against its caller's rate, and reserves some bytes for it.
func (g *Gate) Admit(who Caller, bytes int, now time.Time) (Ticket, *Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := g.accounts[who]
	if a == nil {
		g.sweep(now)
		a = &account{}
		g.accounts[who] = a
	}
	if a.paidUntil.Before(now) {
		a.paidUntil = now
	}
	if ahead := a.paidUntil.Sub(now) + g.interval; ahead > burst {
		return Ticket{}, &Refusal{OverRate, ahead - burst}
	}
	t := Ticket{gate: g, account: a}
	if refusal := t.reserve(bytes); refusal != nil {
		return Ticket{}, refusal
	}
	a.paidUntil = a.paidUntil.Add(g.interval)
	return t, nil
}

// sweep keeps the accounts to twice those in use. An account that has reserved nothing and owes nothing can be dropped.
func (g *Gate) sweep(now time.Time) {
	if len(g.accounts) >= g.sweepAt {
		maps.DeleteFunc(g.accounts, func(_ Caller, a *account) bool { return a.reserved == 0 && !a.paidUntil.After(now) })
		g.sweepAt = max(minSweepAt, 2*len(g.accounts))
	}
}

// Reserved returns the bytes that all calls have reserved.
func (g *Gate) Reserved() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reserved
}

// Reserve adds to the bytes that a call has reserved.
func (t *Ticket) Reserve(bytes int) *Refusal {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.reserve(bytes)
}

func (t *Ticket) reserve(bytes int) *Refusal {
	g := t.gate
	bytes = min(bytes, g.budget/4-t.reserved) // so that any call can be admitted, given time
	if bytes > 0 && t.account.reserved+bytes > g.budget-g.reserved-bytes {
		return &Refusal{OverBudget, retryWhenFull}
	}
	t.add(bytes)
	return nil
}

func (t *Ticket) add(bytes int) {
	t.reserved += bytes
	t.account.reserved += bytes
	t.gate.reserved += bytes
}

// Charge counts extra calls against the caller's rate. This call goes on; the caller's next ones may be refused.
func (t *Ticket) Charge(calls int) {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	t.account.paidUntil = t.account.paidUntil.Add(time.Duration(calls) * t.gate.interval)
}

// Release gives back all that a call has reserved.
func (t *Ticket) Release() {
	if t.gate != nil {
		t.gate.mu.Lock()
		defer t.gate.mu.Unlock()
		t.add(-t.reserved)
	}
}
