package main

import (
	"cmp"
	"context"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/precept-graph/precept/test/internal/shop"
)

// large has one server, with a small cache, take the facts and then the decisions.
// It then times a start after a kill, and one after a stop.
func (b *bench) large(ctx context.Context) error {
	orders, data := shop.OrdersFor(b.facts), filepath.Join(b.dir, "large")
	s, err := b.startPrecept(ctx, data, "--cache", "256")
	if err != nil {
		return err
	}
	defer s.stop()
	facts, err := b.fill(ctx, s, shopSize{orders: orders, versions: 1})
	_, loading, memoryErr := s.memory()
	agent, agentErr := s.asAgent(ctx)
	if err = cmp.Or(err, memoryErr, agentErr); err != nil {
		return err
	}
	b.add("large_facts", "", float64(facts))
	b.add("large_load_peak_mib", "", loading)

	m, began := newMix(orders), time.Now()
	batches := stream{s.batches(agent, m, b.batch), b.batch, &atomic.Int64{}}
	err = batches.runUpTo(b.callers, b.decisions)
	_, peak, memoryErr := s.memory()
	if err = cmp.Or(err, memoryErr); err != nil {
		return err
	}
	decided := int(batches.cursor.Load())
	b.add("large_decisions", "", float64(decided))
	b.add("large_per_s", "in batches, from a cold cache", float64(decided)/time.Since(began).Seconds())
	b.add("large_peak_mib", "load and decisions; target: under 1024", peak)

	s.end(syscall.SIGKILL)
	for i, after := range []string{"kill", "stop"} {
		began = time.Now()
		if s, err = b.startPrecept(ctx, data); err != nil {
			return err
		}
		err = s.single(agent, m)(decided + i)
		took := time.Since(began)
		s.stop()
		if err != nil {
			return err
		}
		b.add("large_start_after_"+after+"_ms", "to the first verdict; target: at most 2000", micros(took)/1000)
	}
	return nil
}
