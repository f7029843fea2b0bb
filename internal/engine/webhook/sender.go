package webhook

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	lookEvery  = 500 * time.Millisecond // at what time alone can bring: a retry, a lapsed lease, a stale source
	roundPause = 100 * time.Millisecond // so that a flood of entries shares its writes
	pageSize   = 256                    // entries in a round
)

// A sender sends one webhook's events, while it has the lease.
type sender struct {
	*Dispatcher
	id        uint64       // the revision that first set the webhook
	isFromLog bool         // that entry is not of format 5
	log       *slog.Logger // it never gets the address, which is often a secret
	settings  atomic.Pointer[settings]
	hasNews   atomic.Bool // the log may have entries past the position
	woken     chan struct{}
	messages  *watchList // nil unless it is a Slack channel

	roundMu     sync.Mutex
	known       *progress // as the last round left it; nil before the first
	bursts      *burstDetector
	burstsSince uint64
	isOver      atomic.Bool // it was removed, and has cleared up
}

func (d *Dispatcher) newSender(w *storedv1.Webhook, revision uint64) *sender {
	s := &sender{
		Dispatcher: d, id: revision, isFromLog: w.GetFromLog(), woken: make(chan struct{}, 1),
		log: slog.With("tenant", d.writer.Tenant, "webhook", w.GetName()),
	}
	s.settings.Store(newSettings(w, revision, nil))
	if record.SlackChannelOf(w) != "" {
		s.messages = newWatchList()
	}
	return s
}

// change applies a later entry of the webhook. It ends any try that is under way.
func (s *sender) change(w *storedv1.Webhook, revision uint64) {
	s.settings.Swap(newSettings(w, revision, s.settings.Load())).replace()
	s.hasNews.Store(true)
	s.wake()
}

func (s *sender) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *sender) run() {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for wasFailing, isLast := false, false; !s.isOver.Load(); {
		err := s.sendAll(s.ctx)
		if err != nil && !wasFailing && s.ctx.Err() == nil {
			s.log.Warn("a webhook's events cannot be read or noted, so they wait", "error", err)
		}
		if isLast {
			return
		}
		wasFailing = err != nil
		isLast = s.rest(ticker.C)
	}
	s.forget(s)
}

// rest waits for a reason to look again. It reports whether that is the dispatcher's closing.
func (s *sender) rest(tick <-chan time.Time) (isClosing bool) {
	select {
	case <-s.closing:
		return true
	case <-time.After(roundPause):
	}
	select {
	case <-s.closing:
		return true
	case <-s.woken:
	case <-tick:
	}
	return false
}

// sendAll runs rounds until nothing more can be sent now.
func (s *sender) sendAll(ctx context.Context) error {
	s.roundMu.Lock()
	defer s.roundMu.Unlock()
	for s.mayHaveWork() {
		s.hasNews.Store(false)
		result, err := s.round(ctx)
		if err != nil || result != caughtUp {
			s.hasNews.Store(true)
		}
		if err != nil || result != moreToSend {
			return err
		}
	}
	return nil
}

// mayHaveWork reads nothing from the store.
func (s *sender) mayHaveWork() bool {
	set, now := s.settings.Load(), s.now()
	switch p := s.known; {
	case s.isOver.Load(), s.messages != nil && s.Slack == nil: // a replica that has the app can send it
		return false
	case p == nil, s.hasStaleNews(set, p):
		return true
	case p.waits(set, now):
		return false
	default:
		return s.hasNews.Load() || p.hasOwnWork(set, now) || s.messages != nil && s.messages.isDue(now)
	}
}

// A result is how a round ended.
type result int

const (
	heldUp result = iota // by the receiver, or by another process's lease
	caughtUp
	moreToSend
)

// round sends at most a page. It takes the lease, and so writes, only if there is something to do.
func (s *sender) round(ctx context.Context) (result, error) {
	if err := s.writer.Ledger.CatchUp(ctx); err != nil {
		return heldUp, err
	}
	head := s.followed.Load() // before the settings, so that they are those of at least this revision
	set := s.settings.Load()
	if set.isRemoved() {
		if isOver, err := s.clearUp(ctx); isOver || err != nil {
			return caughtUp, err
		}
	}
	p, err := s.load(ctx)
	if err != nil {
		return heldUp, err
	}
	s.known = p
	if p.isLeasedToAnother(s.holder, s.now()) {
		return heldUp, nil
	}
	page, err := set.entries(ctx, s.writer.Store, p.GetPosition(), head, pageSize)
	if err != nil {
		return heldUp, err
	}
	outdated, err := s.nextOutdated(ctx)
	if err != nil {
		return heldUp, err
	}
	switch hasWork := len(page) > 0 || outdated != nil || p.hasOwnWork(set, s.now()); {
	case s.hasStaleNews(set, p):
	case !hasWork:
		return caughtUp, nil
	case p.waits(set, s.now()):
		return heldUp, nil
	}
	if len(page) == pageSize {
		head = page[pageSize-1].GetRevision()
	}
	switch err := s.withLease(ctx, set, p, func(ctx context.Context) error { return s.work(ctx, set, p, page, head) }); {
	case errors.Is(err, errHeldUp), err != nil && set.current.Err() != nil:
		return heldUp, nil
	case err != nil:
		return heldUp, err
	case len(page) == pageSize:
		return moreToSend, nil
	}
	return caughtUp, nil
}

// work runs under the lease. The page has every entry that matters, up to head.
func (s *sender) work(ctx context.Context, set *settings, p *progress, page []*record.Entry, head uint64) error {
	if err := s.noteStale(ctx, set, p); err != nil {
		return err
	} else if p.waits(set, s.now()) {
		return errHeldUp
	}
	if err := s.updateMessages(ctx, p); err != nil {
		return err
	} else if err := s.countDenialsUpTo(ctx, set, p.GetPosition()); err != nil {
		return err
	}
	for _, e := range page {
		if err := s.sendNotices(ctx, set, p, e.GetRevision()-1); err != nil {
			return err
		} else if err := s.sendEntry(ctx, set, p, e); err != nil {
			return err
		}
	}
	p.Position = max(p.GetPosition(), head)
	if len(page) < pageSize {
		head = math.MaxUint64
	}
	if err := s.sendNotices(ctx, set, p, head); err != nil {
		return err
	}
	return s.retrySetAside(ctx, set, p)
}

func (s *sender) countDenialsUpTo(ctx context.Context, set *settings, position uint64) error {
	since := set.since[denialsEvent]
	if since == 0 {
		return nil
	} else if since != s.burstsSince {
		s.bursts, s.burstsSince = newBurstDetector(set.GetBurst(), set.GetBurstWindow()), since
		s.bursts.upTo = since
	}
	return s.bursts.skipTo(ctx, s.writer.Store, position)
}

// sendEntry sends an entry's events, and moves the position past it.
func (s *sender) sendEntry(ctx context.Context, set *settings, p *progress, e *record.Entry) error {
	events, err := s.storedEventsOf(ctx, set, e)
	if err != nil {
		return err
	}
	for _, ev := range events {
		if slices.Contains(p.GetDone(), ev.GetId()) {
			continue
		} else if err := s.send(ctx, set, p, ev); err != nil {
			return err
		}
		p.Done = append(p.Done, ev.GetId())
	}
	p.Position, p.Done = e.GetRevision(), nil
	return nil
}

func (s *sender) storedEventsOf(ctx context.Context, set *settings, e *record.Entry) (all []*storedv1.WebhookEvent, _ error) {
	if s.messages != nil {
		return s.channelEventsOf(ctx, set, e)
	}
	events, err := s.eventsOf(ctx, set, e)
	for _, ev := range events {
		stored, encodeErr := ev.stored(e.GetRevision())
		all, err = append(all, stored), cmp.Or(err, encodeErr)
	}
	return all, err
}

// deliver tries once to deliver an event.
func (s *sender) deliver(ctx context.Context, set *settings, ev *storedv1.WebhookEvent) error {
	if s.messages != nil {
		return s.postMessage(ctx, set, ev.GetRevision())
	}
	return s.post(ctx, set.GetUrl(), ev)
}

// clearUp deletes the records of a removed webhook. A Slack channel first sees its messages through.
func (s *sender) clearUp(ctx context.Context) (isOver bool, _ error) {
	messages, err := s.keysIn(ctx, store.Prefix(record.MessagePrefix(s.id)))
	if err != nil || len(messages) > 0 {
		return false, err
	}
	keys, err := s.keysIn(ctx, record.DeliveryRange(s.id))
	if err == nil {
		err = s.writer.Store.Purge(ctx, keys)
	}
	s.isOver.Store(err == nil)
	return err == nil, err
}
