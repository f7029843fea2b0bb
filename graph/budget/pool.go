package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Pool is what some calls share: the units for those of middling size, and one turn for the large. The zero value is ready for use.
type Pool struct {
	spent atomic.Int64

	mu      sync.Mutex
	turn    lock
	callers map[string]*queue
}

// A queue is one caller's calls that want the turn.
type queue struct {
	first lock
	calls int
}

// A lock goes to those who wait for it in their order, and they can give up.
type lock chan struct{}

func (l lock) take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) give() { <-l }

// Budget returns the budget of a call that has no turn. It must be released.
func (p *Pool) Budget(ctx context.Context) *Budget {
	return &Budget{Context: ctx, limit: Large, pool: p}
}

// Turn waits until no other call has the turn. Callers take it in rotation, so a call waits for at most one of each other caller's.
func (p *Pool) Turn(ctx context.Context, caller string) (end func(), _ error) {
	q := p.join(caller)
	if err := q.first.take(ctx); err != nil {
		p.leave(caller, q)
		return nil, err
	}
	leave := func() {
		q.first.give()
		p.leave(caller, q)
	}
	if err := p.turn.take(ctx); err != nil {
		leave()
		return nil, err
	}
	return sync.OnceFunc(func() {
		p.turn.give()
		leave()
	}), nil
}

func (p *Pool) join(caller string) *queue {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turn == nil {
		p.turn, p.callers = make(lock, 1), map[string]*queue{}
	}
	if p.callers[caller] == nil {
		p.callers[caller] = &queue{first: make(lock, 1)}
	}
	p.callers[caller].calls++
	return p.callers[caller]
}

func (p *Pool) leave(caller string, q *queue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q.calls--
	if q.calls == 0 {
		delete(p.callers, caller)
	}
}

// Answer runs work that only reads: on a budget, and if it exceeds that, again in its turn. A large answer
// is still to be encoded and sent, so the turn lasts until ctx ends, or for thrice as long as the work took.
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
