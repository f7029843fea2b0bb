// Package tenant assembles one tenant from its parts, and answers the API's
// messages for it. Transport, and finding a token's tenant, are left to the server.
package tenant

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/access/signing"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/backtest"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/erasure"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/sources"
	"github.com/precept-graph/precept/internal/engine/webhook"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
	"github.com/precept-graph/precept/rules"
)

// DefaultCacheBytes is about how much of a tenant's graph is kept in memory.
const DefaultCacheBytes = 256 << 20

// Options adjust a tenant. The zero value is right for a server.
type Options struct {
	Name       string           // appears in what it signs; empty for "default"
	Clock      func() time.Time // nil for the host's
	CacheBytes int              // zero for the default
	// Offline lets any request set "at", and not only a dry run. It is for a tenant that guards nothing.
	Offline bool
	// HashKey gives the secret behind a map's hash(). It never enters the store, and may be nil.
	HashKey ingest.HashKey
	// CheckpointKey gives the secret that the key for checkpoints is derived from. It never
	// enters the store. With nil the secret is random, and is lost when the tenant closes.
	CheckpointKey func() ([]byte, error)
	// Sources is the operator's sources file, or nil for none. They are read live from [Tenant.StartSources] on.
	Sources []*live.Source
	// StopReading lets that file drop reads that the log has, whose fields then come from loads again.
	StopReading bool
	// PublicURL is where people reach the server, with no path. Without it, events have no link to the console.
	PublicURL string
	// Slack is the tenant's own Slack app, or nil for none. Its secrets never enter the store.
	Slack *slackapp.App
	// Backup says where the running copy is kept. With no Archive there is none.
	Backup archive.Options
}

// A Tenant is one log with its graph. It is safe for concurrent use.
type Tenant struct {
	offline     bool
	stopReading bool
	hashKey     ingest.HashKey
	sources     []*live.Source
	store       store.Store
	graph       *graph.Graph
	ledger      *ledger.Ledger
	writer      *commit.Writer
	loader      *load.Loader
	auditor     *audit.Auditor
	backtests   *backtest.Runner
	eraser      *erasure.Eraser
	webhooks    *webhook.Dispatcher
	metrics     *metrics
	senders     []*Sender
	copier      *archive.Copier // nil without a running copy

	checkpointKey func() ([]byte, error)

	providers    access.Providers
	votes        voteSignal
	recentLooks  recentLooks
	lapsing      sync.Mutex // lets one LapsePermits run at a time
	loadProgress sync.Map   // each load's progress, by the id that its caller gave it
	stopJobs     context.CancelFunc
	jobs         sync.WaitGroup
	memoryDB     *embedded.DB // set only for a tenant in memory
}

// Open opens the tenant that a store holds, which may be empty.
func Open(ctx context.Context, s store.Store, opts Options) (*Tenant, error) {
	if opts.Clock == nil {
		opts.Clock = time.Now
	}
	if opts.CheckpointKey == nil {
		secret := []byte(rand.Text() + rand.Text())
		opts.CheckpointKey = func() ([]byte, error) { return secret, nil }
	}
	watched := &watchedStore{Store: s}
	s, copier, err := openCopy(ctx, store.KeepScrubber(watched, s), opts)
	if err != nil {
		return nil, err
	}
	m := newMetrics()
	g := graph.New(countedStore{s, m.fetches}, cmp.Or(opts.CacheBytes, DefaultCacheBytes))
	catalog := rules.NewSetCache()
	t := &Tenant{offline: opts.Offline, stopReading: opts.StopReading, hashKey: opts.HashKey, sources: opts.Sources, checkpointKey: opts.CheckpointKey, store: s, graph: g, metrics: m}
	if opts.Offline {
		g.AllowFutureDecisions()
	}
	c := &commit.Writer{Tenant: cmp.Or(opts.Name, "default"), Store: s, Graph: g, PolicySets: catalog, Access: access.NewState(), AnyTime: opts.Offline}
	c.Keys = &signing.Keys{Publish: c.PublishKey}
	c.OnDecision = t.onDecision
	t.writer = c
	t.webhooks = webhook.New(c, webhook.Options{PublicURL: opts.PublicURL, Slack: opts.Slack, Brief: t.briefOf, Stale: t.staleSources, Answer: t.answerAs})
	if t.senders, err = t.newSenders(opts.Sources); err != nil {
		return nil, err
	}
	retention := &erasure.Retention{}
	t.ledger, err = ledger.Open(ctx, timedStore{s, m}, g, opts.Clock,
		c.Access.Follow, c.Keys.Follow, c.FollowRejections, t.votes.follow, t.webhooks.Follow, retention.Follow)
	if err != nil {
		return nil, err
	}
	c.Ledger = t.ledger
	watched.ledger = t.ledger
	t.loader = &load.Loader{Store: s, Graph: g, Ledger: t.ledger, Access: c.Access, Sources: opts.Sources}
	if err = t.loader.DateSources(ctx); err == nil {
		c.Sources, err = sources.Open(c.Tenant, t.loader, opts.HashKey)
	}
	if err != nil {
		t.ledger.Close()
		return nil, err
	}
	t.auditor = audit.New(s, g, catalog)
	t.backtests = backtest.New(t.auditor)
	t.eraser = &erasure.Eraser{Store: s, Graph: g, Ledger: t.ledger, Access: c.Access, Retention: retention}
	if err := t.webhooks.Start(ctx); err != nil {
		c.Sources.Close()
		t.ledger.Close()
		return nil, err
	}
	t.copier = copier
	if copier != nil {
		copier.Start(ctx, t.ledger.Halt)
		t.loader.BeforeCommit = copier.CopyAhead
	}
	t.startBackgroundJobs(ctx)
	return t, nil
}

// InMemory returns an empty tenant that is gone once it is closed.
func InMemory(ctx context.Context, opts Options) (*Tenant, error) {
	db, err := embedded.InMemory()
	if err != nil {
		return nil, err
	}
	t, err := Open(ctx, db.Tenant("memory"), opts)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	t.memoryDB = db
	return t, nil
}

// Close stops the tenant. No call on it may be under way.
func (t *Tenant) Close() error {
	t.stopJobs()
	t.jobs.Wait()
	t.webhooks.Close()
	t.writer.Sources.Close()
	if t.copier != nil {
		t.copier.Close() // before the ledger, which it may have to halt
	}
	t.ledger.Close()
	if t.memoryDB != nil {
		return t.memoryDB.Close()
	}
	return nil
}

// Ready catches up with the log, and so fails while the store is away. Calling
// it now and then also keeps an idle replica close to the head.
func (t *Tenant) Ready(ctx context.Context) error { return t.ledger.CatchUp(ctx) }

// Name returns the tenant's name.
func (t *Tenant) Name() string { return t.writer.Tenant }
