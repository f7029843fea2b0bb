package tenant

import (
	"context"
	"log/slog"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

// startBackgroundJobs starts the periodic jobs, which run until the tenant closes.
func (t *Tenant) startBackgroundJobs(ctx context.Context) {
	ctx, t.stopJobs = context.WithCancel(context.WithoutCancel(ctx))
	t.jobs.Go(func() { repeat(ctx, time.Hour, t.loader.Sweep, "abandoned loads stay until the next sweep") })
	t.jobs.Go(func() { repeat(ctx, time.Minute, t.ResumeErasures, "an erasure is not complete yet") })
	if !t.offline { // offline, a decision's time is not the clock's
		t.jobs.Go(func() {
			repeat(ctx, time.Minute, t.EraseExpired, "personal values stay beyond their retention period for now")
		})
		t.jobs.Go(func() {
			repeat(ctx, time.Second, t.whenTimeMoves(t.LapsePermits), "unspent permits go on counting for now")
		})
	}
}

// whenTimeMoves returns a job that is skipped unless the log's time has moved since it last succeeded.
func (t *Tenant) whenTimeMoves(job func(context.Context) error) func(context.Context) error {
	doneAt := value.Always
	return func(ctx context.Context) (err error) {
		if now := t.ledger.Now(); now > doneAt {
			if err = job(ctx); err == nil {
				doneAt = now
			}
		}
		return err
	}
}

// repeat runs a job until ctx ends. It logs the warning only for the first of consecutive failures.
func repeat(ctx context.Context, every time.Duration, job func(context.Context) error, warning string) {
	wasFailing := false
	for ctx.Err() == nil {
		err := job(ctx)
		if err != nil && !wasFailing && ctx.Err() == nil {
			slog.Warn(warning, "error", err)
		}
		wasFailing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(every):
		}
	}
}

// LapsePermits releases each ALLOW whose permit had to be redeemed, and has run out. The tenant calls it each second.
func (t *Tenant) LapsePermits(ctx context.Context) error {
	t.lapsing.Lock()
	defer t.lapsing.Unlock()
	return t.writer.LapsePermits(ctx)
}

// ResumeErasures finishes each erasure that was cut short. The tenant calls it as it opens, and each minute.
func (t *Tenant) ResumeErasures(ctx context.Context) error { return t.eraser.Resume(ctx) }
