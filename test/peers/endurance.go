package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// endurance sets a server that has made many decisions against one that has just been warmed.
// They take turns, so that a drift in the machine's speed slows both.
func (b *bench) endurance(ctx context.Context) error {
	m := newMix(b.orders)
	old, err := b.serveWarmShop(ctx, m)
	if err != nil {
		return err
	}
	defer old.stop()
	warmed, began := old.batch.cursor.Load(), time.Now()
	if err := old.batch.warm(b.callers, b.enduranceDecisions); err != nil {
		return err
	}
	decided := old.batch.cursor.Load()
	b.add("endurance_decisions", "", float64(decided))
	b.add("endurance_batch_per_s", "on the way there", float64(decided-warmed)/time.Since(began).Seconds())

	young, err := b.serveWarmShop(ctx, m)
	if err != nil {
		return err
	}
	defer young.stop()
	each := max(1, b.orders/b.rounds)
	if err := interleave(b.rounds, young.calls.throughputOver(b.callers, each), old.calls.throughputOver(b.callers, each)); err != nil {
		return err
	}
	// A median would leave out the few turns in which a compaction falls.
	early, late := young.calls.rate.harmonicMean(), old.calls.rate.harmonicMean()
	note := fmt.Sprintf("over %d single calls", each*b.rounds)
	b.add("endurance_early_per_s", note, early)
	b.add("endurance_late_per_s", note, late)
	b.add("endurance_late_vs_early", "target: at least 0.9", late/early)

	theirs, err := b.residentOPA(ctx, m)
	if err != nil {
		return err
	}
	ours := slices.Max(old.calls.resident)
	b.add("endurance_resident_mib", "the most at the end of a turn", ours)
	b.add("endurance_opa_resident_mib", "", theirs)
	b.add("endurance_resident_vs_opa", "target: at most 1.5", ours/theirs)
	return nil
}

// residentOPA returns the memory of OPA under load, which the part served may have measured.
func (b *bench) residentOPA(ctx context.Context, m *mix) (float64, error) {
	if resident, measured := b.report["served_opa_resident_mib"]; measured {
		return resident, nil
	}
	opa, err := b.startOPA(ctx, m, "")
	if err != nil {
		return 0, err
	}
	defer opa.server.stop()
	if err := cmp.Or(opa.warm(b.callers, b.checked), interleave(b.rounds, opa.throughput(b.callers, b.round))); err != nil {
		return 0, err
	}
	return opa.resident.median(), nil
}
