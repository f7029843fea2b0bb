package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func (b *bench) served(ctx context.Context) error {
	data, err := b.folder(ctx, shopSize{orders: b.orders, versions: 1})
	if err != nil {
		return err
	}
	before, err := b.sizeOf(ctx, data)
	if err != nil {
		return err
	}
	decisions, err := b.serveAll(ctx, data)
	if err != nil {
		return err
	}
	after, err := b.sizeOf(ctx, data)
	if err == nil {
		b.add("stored_bytes_per_decision", fmt.Sprintf("over %d decisions", decisions), float64(after-before)/float64(decisions))
	}
	return err
}

// serveAll measures the servers, and returns how many decisions Precept made.
func (b *bench) serveAll(ctx context.Context, data string) (int64, error) {
	m := newMix(b.orders)
	ours, err := b.serveShop(ctx, data, m, b.cache)
	if err != nil {
		return 0, err
	}
	defer ours.stop()
	opa, err := b.startOPA(ctx, m, "")
	if err != nil {
		return 0, err
	}
	defer opa.server.stop()
	opaLogging, err := b.startOPA(ctx, m, filepath.Join(b.dir, "opa.log"))
	if err != nil {
		return 0, err
	}
	defer opaLogging.server.stop()
	cerbos, err := b.startCerbos(ctx, m)
	if err != nil {
		return 0, err
	}
	defer cerbos.server.stop()
	bare, emptyCall, err := startEmpty(ctx)
	if err != nil {
		return 0, err
	}
	defer bare.stop()

	precept, empty := ours.calls, newSubject("empty_call", bare, emptyCall)
	// One pass over every order warms Precept's cache.
	if err := cmp.Or(ours.batch.warm(b.callers, b.orders), opa.warm(b.callers, b.checked), opaLogging.warm(b.callers, b.checked),
		cerbos.warm(b.callers, b.checked), empty.runUpTo(b.callers, 1000)); err != nil {
		return 0, err
	}
	fmt.Println("the verdicts agree")
	if err := b.throughputs(empty, precept, opa, ours.batch, opaLogging, cerbos); err != nil {
		return 0, err
	}
	b.add("served_vs_opa", "target: at least 2", precept.rate.dividedBy(opa.rate)...)
	b.add("batch_vs_opa", "target: at least 4", ours.batch.rate.dividedBy(opa.rate)...)
	for _, peer := range []*subject{opaLogging, cerbos} {
		peer.server.stop()
		logged, err := peer.loggedBytes()
		if err != nil {
			return 0, err
		}
		b.add("served_"+peer.name+"_log_bytes", "for each decision", logged)
		b.add("served_vs_"+peer.name, "target: at least 3", precept.rate.dividedBy(peer.rate)...)
	}
	if err := b.latencies(precept, opa, empty); err != nil {
		return 0, err
	}
	for _, s := range []*subject{precept, opa} {
		_, peak, err := s.server.memory()
		if err != nil {
			return 0, err
		}
		b.add("served_"+s.name+"_resident_mib", "at the end of a round", s.resident...)
		b.add("served_"+s.name+"_peak_mib", "", peak)
	}
	return precept.cursor.Load(), nil
}

func (b *bench) throughputs(empty *subject, deciding ...*subject) error {
	var measurements []measurement
	for _, s := range deciding {
		measurements = append(measurements, s.throughput(b.callers, b.round))
	}
	if err := interleave(b.rounds, append(measurements, empty.throughput(b.callers, b.round/8))...); err != nil {
		return err
	}
	for _, s := range slices.Concat(deciding, []*subject{empty}) {
		b.add("served_"+s.name+"_per_s", fmt.Sprintf("%d callers, %d a call", b.callers, s.size), s.rate...)
		b.add("served_"+s.name+"_cpu_us", "the server's, for each", s.cpu...)
	}
	return nil
}

func (b *bench) latencies(precept, opa, empty *subject) error {
	f, err := os.Create(filepath.Join(b.dir, "fsync"))
	if err != nil {
		return err
	}
	fsync := newSubject("fsync", nil, fsyncs(f))
	rate := cmp.Or(b.rate, opa.rate.median()/2)
	shortRound := b.round / 8
	if err := cmp.Or(interleave(b.rounds,
		precept.latency(rate, b.round), opa.latency(rate, b.round/2),
		precept.oneCaller(shortRound), empty.oneCaller(shortRound), fsync.oneCaller(shortRound), opa.oneCaller(shortRound)), f.Close()); err != nil {
		return err
	}
	b.add("open_loop_per_s", "", rate)
	for _, s := range []*subject{precept, opa} {
		b.add("open_loop_"+s.name+"_p50_us", "", s.p50...)
		b.add("open_loop_"+s.name+"_p99_us", "", s.p99...)
	}
	for _, s := range []*subject{precept, opa, empty, fsync} {
		b.add("one_caller_"+s.name+"_p50_us", "", s.alone...)
	}
	baseline := make(series, b.rounds)
	for i := range baseline {
		baseline[i] = empty.alone[i] + fsync.alone[i]
	}
	const target = "over an empty call and an fsync; target: at most "
	b.add("open_loop_p50_vs_baseline", target+"2", precept.p50.dividedBy(baseline)...)
	b.add("open_loop_p99_vs_baseline", target+"10", precept.p99.dividedBy(baseline)...)
	b.add("one_caller_vs_floor", target+"1.5", precept.alone.dividedBy(baseline)...)
	return nil
}
