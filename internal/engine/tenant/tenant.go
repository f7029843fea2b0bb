// Package tenant assembles one tenant from its parts, and answers the API's
// messages for it. Transport and finding a token's tenant are left to the server.
package tenant

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/access/signing"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/backtest"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/erasure"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/webhook"
	"github.com/precept-graph/precept/rules"
)

// DefaultCacheBytes is about how much of a tenant's graph is kept in memory.
const DefaultCacheBytes = 256 << 20

const (
	sweepEvery = time.Hour
	eraseEvery = time.Minute
	lapseEvery = time.Second
)

// Options adjust a tenant. The zero value is right for a server.
type Options struct {
	Name       string           // in what it signs; empty for "default"
	Clock      func() time.Time // nil for the host's
	CacheBytes int              // zero for the default
	// Offline lets any request set "at", and not only a dry run. It is for a tenant that guards nothing.
	Offline bool
	// HashKey gives the secret behind a map's hash(). It never enters the store, and may be nil.
	HashKey ingest.HashKey
	// CheckpointKey gives the secret that the key for checkpoints is derived from. It never
	// enters the store. With nil the secret is random, and is lost when the tenant closes.
	CheckpointKey func() ([]byte, error)
}

// A Tenant is one log with its graph. It is safe for concurrent use.
type Tenant struct {
	offline   bool
	hashKey   ingest.HashKey
	store     store.Store
	graph     *graph.Graph
	ledger    *ledger.Ledger
	control   *commit.Writer
	loader    *load.Loader
	auditor   *audit.Auditor
	backtests *backtest.Runner
	eraser    *erasure.Eraser
	hooks     *webhook.Dispatcher
	meters    *meters

	checkpointKey func() ([]byte, error)

	providers access.Providers
	votes     bell
	lapsing   sync.Mutex
	underWay  sync.Map // each load's progress, by the id that its caller gave it
	stop      context.CancelFunc
	sweeping  sync.WaitGroup
	own       *embedded.DB // of a tenant in memory
}

// Open opens the tenant that a store holds, which may be empty.
func Open(ctx context.Context, s store.Store, opts Options) (*Tenant, error) {
	if opts.Clock == nil {
		opts.Clock = time.Now
	}
	if secret := []byte(rand.Text() + rand.Text()); opts.CheckpointKey == nil {
		opts.CheckpointKey = func() ([]byte, error) { return secret, nil }
	}
	m := newMeters()
	g, catalog := graph.New(countedStore{s, m.fetches}, cmp.Or(opts.CacheBytes, DefaultCacheBytes)), rules.NewCatalog()
	t := &Tenant{offline: opts.Offline, hashKey: opts.HashKey, checkpointKey: opts.CheckpointKey, store: s, graph: g, meters: m}
	if opts.Offline {
		g.AllowFutureDecisions()
	}
	c := &commit.Writer{Tenant: cmp.Or(opts.Name, "default"), Store: s, Graph: g, Catalog: catalog, Access: access.NewState(), AnyTime: opts.Offline}
	t.control, c.Keys = c, &signing.Keys{Publish: c.PublishKey}
	t.hooks = webhook.New(c)
	var err error
	if t.ledger, err = ledger.Open(ctx, timedStore{s, m}, g, opts.Clock, c.Access.Follow, c.Keys.Follow, c.FollowRejections, t.votes.follow, t.hooks.Follow); err != nil {
		return nil, err
	}
	c.Ledger, c.OnDecision = t.ledger, t.decided
	t.loader = &load.Loader{Store: s, Graph: g, Ledger: t.ledger, Access: c.Access}
	if err = t.loader.DateSources(ctx); err == nil {
		err = t.hooks.Resume(ctx)
	}
	if err != nil {
		t.ledger.Close()
		return nil, err
	}
	t.auditor = audit.New(s, g, catalog)
	t.backtests = backtest.New(t.auditor)
	t.eraser = &erasure.Eraser{Store: s, Graph: g, Ledger: t.ledger, Access: c.Access}
	ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	t.sweeping.Go(func() { repeat(ctx, sweepEvery, t.loader.Sweep, "abandoned loads stay until the next sweep") })
	t.sweeping.Go(func() { repeat(ctx, eraseEvery, t.ResumeErasures, "an erasure is not complete yet") })
	if !opts.Offline { // there, a decision's time is not the clock's
		t.sweeping.Go(func() {
			repeat(ctx, lapseEvery, t.asTimePasses(t.LapsePermits), "unspent permits go on counting for now")
		})
	}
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
	t.own = db
	return t, nil
}

// asTimePasses returns a chore that has nothing to do until the log's time has moved since it was last done.
func (t *Tenant) asTimePasses(chore func(context.Context) error) func(context.Context) error {
	done := value.Always
	return func(ctx context.Context) (err error) {
		if now := t.ledger.Now(); now > done {
			if err = chore(ctx); err == nil {
				done = now
			}
		}
		return err
	}
}

// repeat does a chore until ctx ends. It warns once of a run of failures.
func repeat(ctx context.Context, every time.Duration, chore func(context.Context) error, warning string) {
	for failing := false; ctx.Err() == nil; {
		err := chore(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn(warning, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(every):
			failing = err != nil
		}
	}
}

// LapsePermits releases each ALLOW whose permit had to be redeemed, and has run out. The tenant calls it each second.
func (t *Tenant) LapsePermits(ctx context.Context) error {
	t.lapsing.Lock()
	defer t.lapsing.Unlock()
	return t.control.LapsePermits(ctx)
}

// ResumeErasures finishes each erasure that was cut short. The tenant calls it as it opens, and each minute.
func (t *Tenant) ResumeErasures(ctx context.Context) error { return t.eraser.Resume(ctx) }

// Close stops the tenant. No call on it may be under way.
func (t *Tenant) Close() error {
	t.stop()
	t.sweeping.Wait()
	t.hooks.Close()
	t.ledger.Close()
	if t.own != nil {
		return t.own.Close()
	}
	return nil
}

// Ready catches up with the log, and so fails while the store is away. Calling
// it now and then also keeps an idle replica close to the head.
func (t *Tenant) Ready(ctx context.Context) error { return t.ledger.CatchUp(ctx) }

// Name returns the tenant's name.
func (t *Tenant) Name() string { return t.control.Tenant }
