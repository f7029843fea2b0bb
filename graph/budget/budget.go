// Package budget keeps large work from crowding out small work. A call runs on a [Budget], and
// is stopped once it has spent it. It then waits for a turn, holding nothing, and runs again without a limit.
// What a unit is spent on is left to those who do the work: one is about 300 bytes of memory, or a microsecond.
package budget

import (
	"context"
	"errors"
	"iter"
	"math"
	"sync/atomic"

	"github.com/precept-graph/precept/graph/store"
)

const (
	// alwaysAllowed is what any call may spend, however many others are under way.
	alwaysAllowed = 1000
	// MaxWithoutTurn is the most that a call may spend without a turn.
	MaxWithoutTurn = 50_000
	// Unlimited is for work that only its context's end may stop.
	Unlimited = math.MaxInt64

	// maxShared is the most that all the calls without a turn may have spent between them.
	maxShared = 6 * MaxWithoutTurn
	// bytesPerUnit is of a record as it is stored. Decoded, it is several times as large.
	bytesPerUnit = 48
)

// ErrExceeded is the error of work that has spent its budget.
var ErrExceeded = errors.New("the call is too large to run beside others")

// A Budget is a context that limits the work that is done under it.
type Budget struct {
	context.Context
	limit    int64
	pool     *Pool // may be nil
	spent    atomic.Int64
	exceeded atomic.Bool
}

type contextKey struct{}

// New returns a budget of some units.
func New(ctx context.Context, limit int64) *Budget { return &Budget{Context: ctx, limit: limit} }

// Value implements [context.Context].
func (b *Budget) Value(key any) any {
	if key == (contextKey{}) {
		return b
	}
	return b.Context.Value(key)
}

// Release gives back what was taken from the pool, once the work has ended, and returns all that was spent.
func (b *Budget) Release() int {
	spent := b.spent.Load()
	if b.pool != nil && spent > alwaysAllowed {
		b.pool.spent.Add(alwaysAllowed - spent)
	}
	return int(spent)
}

// Spend counts work against a context's budget, and fails if the work must stop. With no budget, it never fails.
func Spend(ctx context.Context, units int) error {
	b, _ := ctx.Value(contextKey{}).(*Budget)
	return b.spend(int64(units))
}

// SpendBytes is [Spend] for decoding something that is stored.
func SpendBytes(ctx context.Context, bytes int) error { return Spend(ctx, bytes/bytesPerUnit) }

func (b *Budget) spend(units int64) error {
	if b == nil {
		return nil
	}
	spent := b.spent.Add(units)
	if b.pool != nil && spent > alwaysAllowed && b.pool.spent.Add(min(units, spent-alwaysAllowed)) > maxShared || spent > b.limit {
		b.exceeded.Store(true)
		return ErrExceeded
	}
	return b.Err()
}

// Metered returns a store whose reads are spent from their contexts' budgets.
func Metered(s store.Store) store.Store { return meteredStore{s} }

type meteredStore struct{ store.Store }

func costOf(rec store.Record) int64 { return int64(1 + len(rec.Body)/bytesPerUnit) }

func (m meteredStore) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	recs, err := m.Store.Get(ctx, keys)
	b, _ := ctx.Value(contextKey{}).(*Budget)
	for i := 0; err == nil && i < len(recs); i++ {
		err = b.spend(costOf(recs[i]))
	}
	if err != nil {
		return nil, err
	}
	return recs, nil
}

func (m meteredStore) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	return meter(ctx, m.Store.Scan(ctx, ranges...))
}

func (m meteredStore) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	return meter(ctx, m.Store.Linked(ctx, typ, to, r))
}

func meter(ctx context.Context, recs iter.Seq2[store.Record, error]) iter.Seq2[store.Record, error] {
	b, _ := ctx.Value(contextKey{}).(*Budget)
	if b == nil {
		return recs
	}
	return func(yield func(store.Record, error) bool) {
		for rec, err := range recs {
			if err == nil {
				err = b.spend(costOf(rec))
			}
			if !yield(rec, err) || err != nil {
				return
			}
		}
	}
}
