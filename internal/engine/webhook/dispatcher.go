package webhook

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxResumedDenials bounds the denials that [Dispatcher.Resume] reads back.
const maxResumedDenials = 4 * maxBurst

// A Dispatcher sends one tenant's events. It is safe for concurrent use.
type Dispatcher struct {
	writer *commit.Writer
	client *http.Client
	limits queueLimits

	ctx     context.Context
	cancel  context.CancelFunc
	sending sync.WaitGroup

	mu     sync.Mutex
	hooks  map[string]*hook // by name
	closed bool
}

// A hook is a webhook that is set.
type hook struct {
	*storedv1.Webhook
	revision uint64
	bursts   *burstDetector // nil unless it subscribes to denials
	queue    *queue         // nil until its first event
}

type denial struct {
	agent    string
	revision uint64
	at       int64
}

func denialOf(e *record.Entry) denial {
	return denial{e.GetDecision().GetCaller().GetAgent(), e.GetRevision(), e.GetTime()}
}

// New returns a dispatcher that signs with a tenant's keys. It must follow that tenant's ledger.
func New(w *commit.Writer) *Dispatcher {
	retryDelays := []time.Duration{time.Second / 4, time.Second, 4 * time.Second, 16 * time.Second}
	limits := queueLimits{capacity: 1000, retryDelays: retryDelays, closeTimeout: 2 * time.Second}
	d := &Dispatcher{writer: w, client: newClient(), limits: limits, hooks: map[string]*hook{}}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

// Follow applies an entry of the log. It counts every replica's denials, and sends nothing.
func (d *Dispatcher) Follow(e *record.Entry) {
	if e.GetWebhook() == nil && !isDenial(e.GetDecision()) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.GetWebhook() != nil {
		d.set(e.GetWebhook(), e.GetRevision())
	} else {
		d.count(denialOf(e))
	}
}

func (d *Dispatcher) count(one denial) {
	for _, h := range d.hooks {
		if h.bursts != nil && one.revision > h.revision {
			h.bursts.add(one.agent, one.revision, one.at)
		}
	}
}

// set replaces or removes a webhook. Events that are queued for an address that is no longer set are dropped.
func (d *Dispatcher) set(w *storedv1.Webhook, revision uint64) {
	h := &hook{Webhook: w, revision: revision}
	if old := d.hooks[w.GetName()]; old != nil && old.GetUrl() == w.GetUrl() {
		h.queue = old.queue
	} else if old != nil && old.queue != nil && !d.closed {
		old.queue.cancel()
		close(old.queue.events)
	}
	if slices.Contains(w.GetEvents(), denialsEvent) {
		h.bursts = newBurstDetector(w.GetBurst(), w.GetBurstWindow())
	}
	d.hooks[w.GetName()] = h
	if w.GetUrl() == "" {
		delete(d.hooks, w.GetName())
	}
}

// Resume counts the denials from just before the ledger opened, so that a start in the middle
// of a burst neither misses nor repeats it. Call it before anything is committed.
func (d *Dispatcher) Resume(ctx context.Context) error {
	var window int64
	for _, h := range d.hooks {
		if h.bursts != nil {
			window = max(window, h.GetBurstWindow())
		}
	}
	if window == 0 {
		return nil
	}
	// Whether a denial in the last window was part of a burst depends on the window before that.
	since := d.writer.Ledger.Now() - value.Instant(2*window)
	latest := store.Range{To: record.Order(d.writer.Graph.Head().Revision() + 1), Reverse: true, Limit: maxResumedDenials}
	var recent []denial
	denied := record.VerdictTarget(storedv1.Verdict_VERDICT_DENY)
	for e, err := range record.LinkedSummaries(ctx, d.writer.Store, record.LinkVerdict, denied, latest) {
		if err != nil {
			return err
		} else if value.Instant(e.GetTime()) < since {
			break
		} else if isDenial(e.GetDecision()) {
			recent = append(recent, denialOf(e))
		}
	}
	for _, one := range slices.Backward(recent) {
		d.count(one)
	}
	return nil
}

// Notify queues the events of a decision that this process has made durable. It never waits for an address.
func (d *Dispatcher) Notify(e *record.Entry) {
	decision := e.GetDecision()
	if decision.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, h := range d.hooks {
		if needsStaff(decision) {
			d.enqueue(h, reviewEvent, e)
		}
		if hitsFloor(decision) {
			d.enqueue(h, floorEvent, e)
		}
		if h.bursts != nil && h.bursts.claim(e.GetRevision()) {
			d.enqueue(h, denialsEvent, e)
		}
	}
}

func (d *Dispatcher) enqueue(h *hook, kind string, e *record.Entry) {
	if d.closed || !slices.Contains(h.GetEvents(), kind) {
		return
	}
	if h.queue == nil {
		h.queue = d.newQueue(h.Webhook)
	}
	h.queue.add(eventOf(kind, d.writer.Tenant, e, h.Webhook))
}

// Close gives the queued events a moment to be sent, and drops the rest. Call it while
// the ledger is still open, since a signature may need a new key.
func (d *Dispatcher) Close() {
	d.mu.Lock()
	for _, h := range d.hooks {
		if h.queue != nil && !d.closed {
			close(h.queue.events)
		}
	}
	d.closed = true
	d.mu.Unlock()
	defer time.AfterFunc(d.limits.closeTimeout, d.cancel).Stop()
	d.sending.Wait()
	d.cancel()
	d.client.CloseIdleConnections()
}

// needsStaff reports whether a decision opens a case that someone could move, by approving it or by supplying its facts.
func needsStaff(d *storedv1.Decision) bool {
	asksNobody := decide.AsksPrincipal(d.GetReasons()) && d.GetRequest().GetPrincipal() == ""
	return commit.IsCase(d) && !asksNobody && (decide.AsksReviewers(d.GetReasons()) || !decide.Approvable(d))
}
