package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"
)

// A subject is one way to call a server, with its figures for each round.
type subject struct {
	name   string
	server *process
	stream
	rate, cpu, alone, p50, p99 series
}

func newSubject(name string, server *process, c call) *subject {
	return &subject{name: name, server: server, stream: stream{c, 1, &atomic.Int64{}}}
}

// throughput adds to a round's time the work that the server put off until after it.
func (s *subject) throughput(callers int, d time.Duration) measurement {
	return func() error {
		before, beforeErr := s.server.cpu()
		answered, took, err := s.closedLoop(callers, d)
		late, idleErr := s.server.awaitIdle()
		after, afterErr := s.server.cpu()
		took += late / time.Duration(runtime.NumCPU())
		s.rate = append(s.rate, answered/took.Seconds())
		s.cpu = append(s.cpu, micros(after-before)/answered)
		return cmp.Or(err, beforeErr, idleErr, afterErr)
	}
}

func (s *subject) oneCaller(d time.Duration) measurement {
	return func() error {
		took, err := s.stream.alone(d)
		s.alone = append(s.alone, took.percentile(50))
		return cmp.Or(err, s.awaitServerIdle())
	}
}

func (s *subject) latency(rate float64, d time.Duration) measurement {
	return func() error {
		took, err := s.openLoop(rate, d)
		s.p50 = append(s.p50, took.percentile(50))
		s.p99 = append(s.p99, took.percentile(99))
		return cmp.Or(err, s.awaitServerIdle())
	}
}

func (s *subject) awaitServerIdle() (err error) {
	if s.server != nil {
		_, err = s.server.awaitIdle()
	}
	return err
}

func (b *bench) served(ctx context.Context) error {
	data, err := b.folder(ctx, shopSize{orders: b.orders, versions: 1})
	if err != nil {
		return err
	}
	before, err := b.sizeOf(ctx, data)
	if err != nil {
		return err
	}
	decisions, err := b.serveBoth(ctx, data)
	if err != nil {
		return err
	}
	after, err := b.sizeOf(ctx, data)
	if err == nil {
		b.add("stored_bytes_per_decision", fmt.Sprintf("over %d decisions; OPA stores none", decisions), float64(after-before)/float64(decisions))
	}
	return err
}

// serveBoth measures the servers, and returns how many decisions Precept made.
func (b *bench) serveBoth(ctx context.Context, data string) (int64, error) {
	var flags []string
	if b.cache != 0 {
		flags = []string{"--cache", strconv.Itoa(b.cache)}
	}
	ours, err := b.startPrecept(ctx, data, flags...)
	if err != nil {
		return 0, err
	}
	defer ours.stop()
	theirs, err := b.startOPA(ctx)
	if err != nil {
		return 0, err
	}
	defer theirs.stop()
	bare, emptyCall, err := startEmpty(ctx)
	if err != nil {
		return 0, err
	}
	defer bare.stop()

	m := newMix(b.orders)
	agent, agentErr := ours.asAgent(ctx)
	opaCall, opaErr := theirs.single(m)
	if err := cmp.Or(agentErr, opaErr); err != nil {
		return 0, err
	}
	precept := newSubject("precept", ours.process, ours.single(agent, m))
	opa := newSubject("opa", theirs.process, opaCall)
	empty := newSubject("empty_call", bare, emptyCall)
	batch := &subject{name: "batch", server: ours.process, stream: stream{ours.batches(agent, m, b.batch), b.batch, precept.cursor}}
	// One pass over every order warms Precept's cache.
	if err := cmp.Or(batch.runUpTo(b.callers, b.orders), opa.runUpTo(b.callers, b.checked), empty.runUpTo(b.callers, 1000),
		precept.awaitServerIdle(), opa.awaitServerIdle()); err != nil {
		return 0, err
	}
	fmt.Println("the verdicts agree")
	if err := b.throughputs(precept, batch, opa, empty); err != nil {
		return 0, err
	}
	if err := b.latencies(precept, opa, empty); err != nil {
		return 0, err
	}
	for _, s := range []*subject{precept, opa} {
		now, peak, err := s.server.memory()
		if err != nil {
			return 0, err
		}
		b.add("served_"+s.name+"_resident_mib", "", now)
		b.add("served_"+s.name+"_peak_mib", "", peak)
	}
	return precept.cursor.Load(), nil
}

func (b *bench) throughputs(precept, batch, opa, empty *subject) error {
	if err := interleave(b.rounds,
		precept.throughput(b.callers, b.round), opa.throughput(b.callers, b.round),
		batch.throughput(b.callers, b.round), empty.throughput(b.callers, b.round/4)); err != nil {
		return err
	}
	for _, s := range []*subject{precept, batch, opa, empty} {
		b.add("served_"+s.name+"_per_s", fmt.Sprintf("%d callers, %d a call", b.callers, s.size), s.rate...)
		b.add("served_"+s.name+"_cpu_us", "the server's, for each", s.cpu...)
	}
	b.add("served_vs_opa", "target: at least 2", precept.rate.dividedBy(opa.rate)...)
	b.add("batch_vs_opa", "target: at least 4", batch.rate.dividedBy(opa.rate)...)
	return nil
}

func (b *bench) latencies(precept, opa, empty *subject) error {
	f, err := os.Create(filepath.Join(b.dir, "fsync"))
	if err != nil {
		return err
	}
	fsync := newSubject("fsync", nil, fsyncs(f))
	rate := cmp.Or(b.rate, min(precept.rate.median(), opa.rate.median())/2)
	shortRound := b.round / 4
	if err := cmp.Or(interleave(b.rounds,
		precept.latency(rate, b.round), opa.latency(rate, b.round),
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
	b.add("one_caller_vs_floor", "over the baseline of an empty call and an fsync; target: at most 1.5", precept.alone.dividedBy(baseline)...)
	return nil
}
