package main

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
)

// smallCache sets a shop of ten times the orders, with a cache that holds a quarter of them, against the usual one.
func (b *bench) smallCache(ctx context.Context) error {
	const times = 10
	usual, err := b.serveWarmShop(ctx, newMix(b.orders))
	if err != nil {
		return err
	}
	defer usual.stop()
	held, err := usual.cacheMiB(ctx)
	orders := times * b.orders
	data, dataErr := b.folder(ctx, shopSize{orders: orders, versions: 1})
	if err = cmp.Or(err, dataErr); err != nil {
		return err
	}
	limit := max(1, math.Round(held*times/4))
	b.add("small_cache_usual_mib", "what the usual shop takes of the cache, warm", held)
	b.add("small_cache_limit_mib", "--cache for ten times the orders", limit)

	big, err := b.serveShop(ctx, data, drawnFrom(newMix(orders)), int(limit))
	if err != nil {
		return err
	}
	defer big.stop()
	// So many draws meet a third of the orders, which is more than the cache holds.
	if err := big.batch.warm(b.callers, orders*2/5); err != nil {
		return err
	}
	if held, err = big.cacheMiB(ctx); err != nil {
		return err
	}
	b.add("small_cache_held_mib", "before the timing", held)
	if err := interleave(b.rounds, usual.calls.throughput(b.callers, b.round), big.calls.throughput(b.callers, b.round)); err != nil {
		return err
	}
	b.add("small_cache_usual_per_s", "", usual.calls.rate...)
	b.add("small_cache_per_s", "", big.calls.rate...)
	b.add("small_cache_resident_mib", "", big.calls.resident...)
	b.add("small_cache_vs_usual", "target: at least 0.5", big.calls.rate.dividedBy(usual.calls.rate)...)
	return nil
}

// drawnFrom draws each request at random, whatever came before. In a circle
// over more orders than a cache holds, no order would ever be found in it.
func drawnFrom(all *mix) *mix {
	m, random := &mix{}, rand.New(rand.NewPCG(3, 4))
	for range 4 * len(all.requests) {
		i := random.IntN(len(all.requests))
		m.requests, m.verdicts = append(m.requests, all.requests[i]), append(m.verdicts, all.verdicts[i])
	}
	return m
}
