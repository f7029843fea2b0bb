package archive

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/precept-graph/precept/graph/store"
)

const (
	// interval is the time from one round of copying to the next.
	interval = 2 * time.Second
	// flushTimeout is how long a server that is stopping waits for the copy.
	flushTimeout = 5 * time.Second
	// warnEvery is how often the log repeats that a job is failing.
	warnEvery = time.Minute
)

// A job is work that is done in rounds, one at a time. The log and the erasures are two jobs, so that a long erasure does not hold up the log.
type job struct {
	work     func(context.Context) error
	clock    func() time.Time
	turn     chan struct{}
	upToDate atomic.Pointer[time.Time] // when the last round that succeeded began
	failing  atomic.Bool               // its last round did not
}

func (j *job) init(work func(context.Context) error, clock func() time.Time) {
	j.work, j.clock, j.turn = work, clock, make(chan struct{}, 1)
	j.upToDate.Store(new(clock()))
}

func (j *job) round(ctx context.Context) error {
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	began := j.clock()
	err := j.work(ctx)
	j.failing.Store(err != nil)
	if err == nil {
		j.upToDate.Store(&began)
	}
	return err
}

// repeat runs rounds until ctx ends, or the store turns out to have lost entries.
func (j *job) repeat(ctx context.Context, log *slog.Logger, failing, recovered string) {
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	var warned time.Time // zero while it works
	for {
		switch err := j.round(ctx); {
		case ctx.Err() != nil, errors.Is(err, store.ErrLostEntries):
			return
		case err != nil && time.Since(warned) > warnEvery:
			log.Warn(failing, "error", err)
			warned = time.Now()
		case err == nil && !warned.IsZero():
			log.Info(recovered)
			warned = time.Time{}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
	}
}

// Start begins the copying. If the copy turns out to have what the store lacks, it calls halt with an error that wraps [store.ErrLostEntries].
func (c *Copier) Start(ctx context.Context, halt func(error)) {
	c.halt = halt
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	if c.Manual {
		return
	}
	log := slog.With("tenant", c.Archive.tenant)
	c.running.Go(func() {
		c.log.repeat(ctx, log, "the copy at --backup is falling behind", "the copy at --backup has caught up")
	})
	c.running.Go(func() {
		c.erasures.repeat(ctx, log, "erasures are not reaching the copy at --backup", "erasures reach the copy at --backup again")
	})
}

// Sync returns once the copy has all that the store had when it was called, and has lost what was erased by then.
func (c *Copier) Sync(ctx context.Context) error {
	if err := c.log.round(ctx); err != nil {
		return err
	}
	return c.erasures.round(ctx)
}

// Close copies what is left, and stops. What it cannot copy in a few seconds is left to another replica, or to the next start.
func (c *Copier) Close() {
	c.stop()
	c.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := c.Sync(ctx); err != nil {
		slog.Warn("the copy at --backup stays behind until a server runs again", "tenant", c.Archive.tenant, "error", err)
	}
}

// Metrics returns the copier's metrics. They do not name its tenant.
func (c *Copier) Metrics() []prometheus.Collector {
	lag := prometheus.GaugeOpts{Name: "precept_backup_lag_seconds", Help: "The time since the copy was last known to have every entry, and to be taking erasures."}
	conflicts := prometheus.CounterOpts{Name: "precept_backup_conflicts_total", Help: "Segments in the copy that were not of this store's log."}
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(lag, func() float64 {
			lag := c.clock().Sub(*c.log.upToDate.Load())
			if c.erasures.failing.Load() { // one that is only long is no cause for alarm: no restore brings its values back
				lag = max(lag, c.clock().Sub(*c.erasures.upToDate.Load()))
			}
			return max(0, lag).Seconds()
		}),
		prometheus.NewCounterFunc(conflicts, func() float64 { return float64(c.conflicts.Load()) }),
	}
}
