package webhook

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	firstRetry    = time.Second // each further wait is twice the last
	slowestRetry  = time.Minute
	maxRetryAfter = time.Hour // of a wait that the receiver asks for

	// An event is set aside when the receiver has refused it that often, or it has failed for that long in any way.
	maxRefusals = 3
	maxHoldUp   = 72 * time.Hour

	asideRetryEvery = time.Hour
	asidePageSize   = 20 // so that new events need not wait for them all
	maxErrorBytes   = 300
)

// A failure is a receiver's, and not this process's.
type failure struct {
	error
	isRefusal  bool          // it is about this one event, and others may get through
	retryAfter time.Duration // how long the receiver asks to be left alone
}

// try renews the lease, and makes one attempt. It notes how that went, and returns the receiver's failure apart from any other error.
func (s *sender) try(ctx context.Context, p *progress, attempt func(context.Context) error) (*failure, error) {
	if err := s.renew(ctx, p); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	err := attempt(limited)
	f, hasFailed := errors.AsType[*failure](err)
	if !hasFailed || ctx.Err() != nil {
		return nil, err
	}
	text := f.Error()
	p.LastError, p.LastErrorAt = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "?"), int64(s.now())
	return f, nil
}

// backOff makes the whole webhook wait after a failure, and ends the round.
func (s *sender) backOff(p *progress, f *failure) error {
	if p.GetFailures() == 0 {
		p.FailingSince = int64(s.now())
		s.log.Warn("a webhook's receiver fails, so its events wait", "error", p.GetLastError())
	}
	wait := min(firstRetry<<min(p.GetFailures(), 16), slowestRetry)
	p.Failures++
	p.RetryAt = int64(s.now().Add(max(wait, min(f.retryAfter, maxRetryAfter))))
	return errHeldUp
}

func (s *sender) noteSuccess(p *progress) {
	if p.GetFailures() > 0 {
		s.log.Info("a webhook's receiver takes events again", "failures", p.GetFailures())
	}
	p.Failures, p.FailingSince = 0, 0
}

// send returns nil once an event is delivered or set aside.
func (s *sender) send(ctx context.Context, set *settings, p *progress, ev *storedv1.WebhookEvent) error {
	f, err := s.try(ctx, p, func(ctx context.Context) error { return s.deliver(ctx, set, ev) })
	switch {
	case err != nil:
		return err
	case f == nil:
		s.noteSuccess(p)
		return nil
	case f.isRefusal && p.GetFailures()+1 >= maxRefusals, p.GetFailures() > 0 && s.now() > value.Instant(p.GetFailingSince()).Add(maxHoldUp):
		return s.setAside(ctx, p, ev)
	}
	return s.backOff(p, f)
}

func (s *sender) setAside(ctx context.Context, p *progress, ev *storedv1.WebhookEvent) error {
	if _, err := s.writeOnce(ctx, deliveryRecord(record.AsidePrefix(s.id)+record.Order(ev.GetRevision())+ev.GetId(), ev)); err != nil {
		return err
	}
	s.log.Warn("a webhook's receiver does not take an event, so it is set aside, and tried each hour", "event", ev.GetId(), "error", p.GetLastError())
	if p.GetSetAside() == 0 {
		p.AsideRetryAt = int64(s.now().Add(asideRetryEvery))
	}
	p.SetAside++
	p.Failures, p.FailingSince = 0, 0
	return nil
}

// retrySetAside tries the next few events that were set aside, if it is time to.
func (s *sender) retrySetAside(ctx context.Context, set *settings, p *progress) error {
	if p.GetSetAside() == 0 || int64(s.now()) < p.GetAsideRetryAt() || set.isRemoved() {
		return nil
	}
	all := store.Prefix(record.AsidePrefix(s.id))
	page, err := logread.Collect(s.writer.Store.Scan(ctx, store.Range{From: cmp.Or(p.GetAsideCursor(), all.From), To: all.To, Limit: asidePageSize}))
	if err != nil {
		return err
	}
	for _, rec := range page {
		ev := &storedv1.WebhookEvent{}
		if err := record.Decode(rec, ev); err != nil {
			return err
		}
		f, err := s.try(ctx, p, func(ctx context.Context) error { return s.deliver(ctx, set, ev) })
		if f == nil && err == nil {
			err = s.writer.Store.Purge(ctx, []string{rec.Key})
		}
		if err != nil {
			return err
		} else if f != nil && f.retryAfter > 0 {
			return s.backOff(p, f)
		} else if f == nil {
			s.noteSuccess(p)
		}
		p.AsideCursor = rec.Key + " " // which comes straight after it
	}
	if len(page) == asidePageSize {
		return nil
	}
	left, err := s.keysIn(ctx, all)
	if err == nil {
		p.SetAside, p.AsideCursor, p.AsideRetryAt = uint32(len(left)), "", int64(s.now().Add(asideRetryEvery))
	}
	return err
}
