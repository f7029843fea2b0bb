package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/precept-graph/precept/test/internal/shop"
)

// loading times decisions while facts about other orders load, against decisions before and after that.
func (b *bench) loading(ctx context.Context) error {
	first := shop.Customers(b.orders) * shop.OrdersEach // so that their customers are new too
	end, file := first+shop.OrdersFor(b.loadingFacts), filepath.Join(b.dir, "more.jsonl")
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	facts, err := shop.WriteMoreFacts(f, first, end)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	s, err := b.serveWarmShop(ctx, newMix(b.orders))
	if err != nil {
		return err
	}
	defer s.stop()

	before, beforeErr := s.calls.openLoop(b.loadingRate, during(2*b.round))
	meanwhile, took, loadErr := s.decideWhileLoading(ctx, file, b.loadingRate)
	idleErr := s.calls.awaitServerIdle()
	after, afterErr := s.calls.openLoop(b.loadingRate, during(2*b.round))
	if err := cmp.Or(beforeErr, loadErr, idleErr, afterErr, s.checkLoaded(first, end)); err != nil {
		return err
	}
	without := slices.Concat(before, after)
	b.add("loading_facts", "", float64(facts))
	b.add("loading_facts_per_s", "target: at least 50000", float64(facts)/took.Seconds())
	b.add("loading_decisions_per_s", "", b.loadingRate)
	b.add("loading_p50_us", "", meanwhile.percentile(50))
	b.add("loading_p99_us", "", meanwhile.percentile(99))
	b.add("loading_without_p50_us", "", without.percentile(50))
	b.add("loading_without_p99_us", "", without.percentile(99))
	b.add("loading_p99_vs_without", "target: at most 3", meanwhile.percentile(99)/without.percentile(99))
	return nil
}

// decideWhileLoading returns the decisions' latencies, and how long the load took.
func (s *shopServer) decideWhileLoading(ctx context.Context, file string, rate float64) (latencies, time.Duration, error) {
	var load errgroup.Group
	var ended atomic.Bool
	var took time.Duration
	load.Go(func() error {
		defer ended.Store(true)
		began := time.Now()
		_, err := s.command(ctx, "load", file)
		took = time.Since(began)
		return err
	})
	decisions, err := s.calls.openLoop(rate, func() bool { return !ended.Load() })
	err = cmp.Or(load.Wait(), err)
	return decisions, took, err
}

// checkLoaded asks about the last of the new orders, whose verdicts need the load's facts.
func (s *shopServer) checkLoaded(first, end int) error {
	var requests []shop.Request
	for id := max(first, end-20); id < end; id++ {
		requests = append(requests, shop.Request{Order: id, Customer: shop.OrderAt(id).Customer, Cents: 1_00})
	}
	return s.batches(s.agent, mixOf(requests), len(requests))(0)
}
