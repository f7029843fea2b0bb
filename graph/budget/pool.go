package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// A Pool is what concurrent calls share: a number of units for those of middling size,
// and one turn, which is the right to run without a limit, for the large. The zero value is ready for use.
type Pool struct {
	spent atomic.Int64

	mu      sync.Mutex
	turn    *semaphore.Weighted // of one: a mutex that is first come, first served, and that a waiter can give up on
	callers map[string]*callerQueue
}

// A callerQueue is one caller's calls that want the turn.
type callerQueue struct {
	front *semaphore.Weighted // held by the one that waits for the turn, or has it
	calls int
}

// Budget returns the budget of a call that has no turn. It must be released.
func (p *Pool) Budget(ctx context.Context) *Budget {
	return &Budget{Context: ctx, limit: MaxWithoutTurn, pool: p}
}

// Turn waits until no other call has the turn. Callers take it in rotation, so a call waits for at most one of each other caller's.
func (p *Pool) Turn(ctx context.Context, caller string) (end func(), _ error) {
	q := p.join(caller)
	if err := q.front.Acquire(ctx, 1); err != nil {
		p.leave(caller, q)
		return nil, err
	}
	leave := func() {
		q.front.Release(1)
		p.leave(caller, q)
	}
	if err := p.turn.Acquire(ctx, 1); err != nil {
		leave()
		return nil, err
	}
	return sync.OnceFunc(func() {
		p.turn.Release(1)
		leave()
	}), nil
}

func (p *Pool) join(caller string) *callerQueue {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turn == nil {
		p.turn, p.callers = semaphore.NewWeighted(1), map[string]*callerQueue{}
	}
	if p.callers[caller] == nil {
		p.callers[caller] = &callerQueue{front: semaphore.NewWeighted(1)}
	}
	p.callers[caller].calls++
	return p.callers[caller]
}

func (p *Pool) leave(caller string, q *callerQueue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q.calls--
	if q.calls == 0 {
		delete(p.callers, caller)
	}
}

// Answer runs work that only reads: on a budget, and if it exceeds that, again in its turn. A large answer
// is still to be encoded and sent, so the turn lasts until ctx ends, or for three times as long as the work took.
func Answer[T any](ctx context.Context, p *Pool, caller string, work func(context.Context) (T, error)) (T, error) {
	limited := p.Budget(ctx)
	res, err := work(limited)
	limited.Release()
	if !limited.exceeded.Load() { // whatever the work has made of the error
		return res, err
	}
	end, err := p.Turn(ctx, caller)
	if err != nil {
		var none T
		return none, err
	}
	began := time.Now()
	defer func() {
		stop := context.AfterFunc(ctx, end)
		time.AfterFunc(3*time.Since(began), func() {
			stop()
			end()
		})
	}()
	return work(New(ctx, Unlimited))
}
