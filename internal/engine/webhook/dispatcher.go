// Package webhook tells other systems what has happened: it posts signed events to the addresses that an admin
// has set, and keeps a message for each case in Slack. No decision waits for it. Writing entries is left to package commit.
//
// Each webhook has a sender in every process, and one stored progress: its position in the log, and a lease. A sender that has
// something to send takes the lease, reads on from the position, and gives the lease back. So an idle tenant writes nothing.
// The position moves only after a delivery, so a crash can repeat an event, and cannot lose one.
package webhook

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Options give a dispatcher what the rest of its tenant knows.
type Options struct {
	PublicURL string        // of the server; with "", nothing has a link
	Slack     *slackapp.App // nil for none
	// Brief returns what another system may be told of a case's decision. isWhole is false if a confidential rule is left out.
	Brief func(*record.Entry) (amounts []*preceptv1.Stake, reasons []*preceptv1.Reason, isWhole bool)
	// Stale returns the sources that are stale at a time.
	Stale func(value.Instant) []StaleSource
	// Answer approves or rejects a case, if the reviewer may.
	Answer func(ctx context.Context, by *access.Identity, caseID string, approves bool) error
}

// closeTimeout is how long senders and clicks may go on once the dispatcher closes.
const closeTimeout = 2 * time.Second

// A Dispatcher sends one tenant's events. It is safe for concurrent use.
type Dispatcher struct {
	Options
	writer *commit.Writer
	client *http.Client
	holder string // names this process in a lease

	followed atomic.Uint64             // the last revision that the senders have been told of
	senders  atomic.Pointer[[]*sender] // also those of removed webhooks, until they have cleared up

	ctx     context.Context
	cancel  context.CancelFunc
	closing chan struct{}
	running sync.WaitGroup

	mu        sync.Mutex // for changing senders and clicks, and adding to running
	isRunning bool
	clicks    map[chan struct{}]bool // one for each click under way, which is closed once that is recorded or refused
}

// New returns a dispatcher that signs with a tenant's keys. It must follow that tenant's ledger.
func New(w *commit.Writer, opts Options) *Dispatcher {
	d := &Dispatcher{
		Options: opts, writer: w, client: newClient(), holder: rand.Text(), clicks: map[chan struct{}]bool{}, closing: make(chan struct{}),
	}
	d.senders.Store(&[]*sender{})
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

func (d *Dispatcher) now() value.Instant { return d.writer.Ledger.Now() }

// Follow applies an entry of the log. It only wakes the senders that the entry may concern.
func (d *Dispatcher) Follow(e *record.Entry) {
	if e.GetWebhook() != nil {
		d.set(e.GetWebhook(), e.GetRevision())
	}
	d.followed.Store(e.GetRevision())
	for _, s := range *d.senders.Load() {
		if l := listOf(e); l != nil && s.settings.Load().followsSince(l) > 0 {
			s.hasNews.Store(true)
			s.wake()
		}
		if s.messages != nil && s.messages.follow(e) {
			s.wake()
		}
	}
}

// set applies a webhook's entry. It keeps its sender, and so its unsent events, unless it changes between a URL and Slack.
func (d *Dispatcher) set(w *storedv1.Webhook, revision uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.senderOf(w.GetName()); s != nil {
		if w.GetUrl() == "" || (s.messages != nil) == (record.SlackChannelOf(w) != "") {
			s.change(w, revision)
			return
		}
		s.change(&storedv1.Webhook{Name: w.GetName()}, revision)
	}
	s := d.newSender(w, revision)
	d.senders.Store(new(append(slices.Clone(*d.senders.Load()), s)))
	if d.isRunning {
		d.running.Go(s.run)
	}
}

// senderOf returns the sender of a webhook that is set, or nil.
func (d *Dispatcher) senderOf(name string) *sender {
	for _, s := range *d.senders.Load() {
		if set := s.settings.Load(); set.GetName() == name && !set.isRemoved() {
			return s
		}
	}
	return nil
}

func (d *Dispatcher) forget(s *sender) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.senders.Store(new(slices.DeleteFunc(slices.Clone(*d.senders.Load()), func(other *sender) bool { return other == s })))
}

// Start starts sending. Call it once the ledger is open, and before anything is committed.
func (d *Dispatcher) Start(ctx context.Context) error {
	d.followed.Store(d.writer.Graph.Head().Revision())
	for _, s := range *d.senders.Load() {
		if err := s.adopt(ctx); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isRunning = true
	for _, s := range *d.senders.Load() {
		d.running.Go(s.run)
	}
	return nil
}

// Send does what the senders would next do by themselves after the clicks under way, and returns when that is done. A receiver's failure is no error.
func (d *Dispatcher) Send(ctx context.Context) error {
	d.awaitClicks()
	err := d.writer.Ledger.CatchUp(ctx)
	for _, s := range *d.senders.Load() {
		err = errors.Join(err, s.sendAll(ctx))
	}
	return err
}

// Close gives the unsent events a moment, and leaves the rest to another process. Call it while
// the ledger is still open, since a signature may need a new key.
func (d *Dispatcher) Close() {
	d.mu.Lock()
	if d.isRunning {
		close(d.closing)
	}
	d.isRunning = false
	d.mu.Unlock()
	defer time.AfterFunc(closeTimeout, d.cancel).Stop()
	d.running.Wait()
	d.cancel()
	d.client.CloseIdleConnections()
}
