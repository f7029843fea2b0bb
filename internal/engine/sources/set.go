// Package sources reads a tenant's live sources on behalf of its decisions. Talking to each kind of
// system is left to package live, and logging the answers to package load.
//
// A decision is first made with no answers, which shows what it needs. [Set.Ask] asks that, and the decision is made again,
// until it needs nothing more. Meanwhile the source's transaction stays open, so each query runs once, and all see one snapshot.
//
// reads.go has those rounds. shared.go lets decisions that begin with the same questions share one read, and bounds
// how many reads are under way. answers.go makes facts of rows, and health.go keeps each source's record.
package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/load"
)

// A Set is the live sources that one process can read for one tenant.
type Set struct {
	*load.Loader
	tenant  string
	hashKey ingest.HashKey
	byName  map[string]*source
	metrics *metrics
}

// A source is one live source, with its reads that are under way.
type source struct {
	*live.Source
	set    *Set
	system live.System
	slots  *semaphore.Weighted // one for each connection
	health health

	resolved sync.Map // of each resolvedRead, by its name

	mu     sync.Mutex
	latest map[string]*sharedRead // the last read for each key, until it ends
	users  int                    // of all its reads
}

// Open opens the sources in the loader's sources file. It does not connect yet.
func Open(tenant string, loader *load.Loader, hashKey ingest.HashKey) (*Set, error) {
	set := &Set{Loader: loader, tenant: tenant, hashKey: hashKey, byName: map[string]*source{}, metrics: newMetrics()}
	for _, config := range loader.Sources {
		if len(config.Reads) == 0 {
			continue
		}
		s := &source{Source: config, set: set, slots: semaphore.NewWeighted(int64(config.Connections)), latest: map[string]*sharedRead{}}
		var err error
		if s.system, err = live.Open(config, s.lag); err != nil {
			set.Close()
			return nil, err
		}
		set.byName[s.Name] = s
	}
	return set, nil
}

func (s *source) lag() time.Duration {
	if declared := s.set.Graph.Head().Definitions().Schema.Sources[s.Name]; declared != nil && declared.Lag != nil {
		return *declared.Lag
	}
	return 0
}

// Close closes every connection. No read may be under way.
func (set *Set) Close() {
	for _, s := range set.byName {
		s.system.Close()
	}
}

// A Finding is what checking one source showed.
type Finding struct {
	Source *live.Source
	// Err wraps [live.ErrUnreachable] if the source could not be checked, and is nil if all is well.
	Err error
}

// Check checks the sources file against the tenant's packs, and then against each system.
func (set *Set) Check(ctx context.Context) (findings []Finding, warnings []string, err error) {
	if warnings, err = set.CheckSources(); err != nil {
		return nil, warnings, err
	}
	findings = make([]Finding, len(set.Sources))
	var checks sync.WaitGroup
	for i, config := range set.Sources {
		findings[i].Source = config
		if s := set.byName[config.Name]; s != nil {
			checks.Go(func() { findings[i].Err = s.check(ctx) })
		}
	}
	checks.Wait()
	return findings, warnings, nil
}

func (s *source) check(ctx context.Context) error {
	const minTimeout = 5 * time.Second // it connects, and tries every read
	ctx, cancel := context.WithTimeout(ctx, max(s.Timeout, minTimeout))
	defer cancel()
	columns, err := s.system.Check(ctx)
	if errors.Is(err, live.ErrUnreachable) {
		s.noteFailure(&failure{message: err.Error()})
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	var problems input.Problems
	problems.Add(err)
	for _, read := range s.Reads {
		if resolved, err := s.resolve(s.set.Graph.Head().Definitions(), read.Name); err == nil && columns[read] != nil {
			problems.Add(resolved.CheckColumns(columns[read]))
		}
	}
	return problems.Err()
}

// Start checks the sources file, and records in the log which sources it reads. A source that is
// down does not stop it: only the decisions that need that source are held back. See [load.Loader.LogSources] for mayDrop.
func (set *Set) Start(ctx context.Context, mayDrop bool) (warnings []string, err error) {
	if set.Sources == nil && !mayDrop {
		if logged := set.Graph.Head().LiveSources(); logged != nil {
			slog.Warn("the tenant reads sources live, and this process has no sources file; no decision that needs them will be ALLOW", "tenant", set.tenant)
		}
		return nil, nil
	}
	findings, warnings, err := set.Check(ctx)
	for _, f := range findings {
		if !errors.Is(f.Err, live.ErrUnreachable) {
			err = errors.Join(err, f.Err)
		}
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return warnings, err
	}
	kept, err := set.LogSources(ctx, mayDrop)
	if len(kept) > 0 {
		slog.Warn("the sources file lacks reads that the tenant has, so no decision that needs them will be ALLOW here; "+
			"to go back to loaded facts for those, on every replica, start once with --stop-reading", "tenant", set.tenant, "reads", strings.Join(kept, ", "))
	}
	return warnings, err
}
