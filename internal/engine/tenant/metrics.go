package tenant

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// unknownAction stands for each name that the schema lacks, so that no caller can make a series.
const unknownAction = "(unknown)"

// meters count what this process does for a tenant.
type meters struct {
	decisions     *prometheus.CounterVec
	batches, sync prometheus.Histogram
	failures      prometheus.Counter
	fetches       prometheus.Counter

	series map[series]prometheus.Counter // of decisions; only the committer uses it
}

type series struct {
	action, kind string
	verdict      storedv1.Verdict
}

func newMeters() *meters {
	return &meters{
		series: map[series]prometheus.Counter{},
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "precept_decisions_total", Help: "Decisions made durable."},
			[]string{"action", "verdict", "kind"}),
		batches: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "precept_commit_entries", Help: "The entries in one commit.", Buckets: prometheus.ExponentialBuckets(1, 2, 11),
		}),
		sync: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "precept_commit_sync_seconds", Help: "The time to write one commit and make it durable.", Buckets: prometheus.ExponentialBuckets(.0001, 2, 15),
		}),
		failures: prometheus.NewCounter(prometheus.CounterOpts{Name: "precept_commit_failures_total", Help: "Commits that failed."}),
		fetches:  prometheus.NewCounter(prometheus.CounterOpts{Name: "precept_cache_fetches_total", Help: "Reads of the store for what the graph's cache lacked."}),
	}
}

// Metrics returns the tenant's metrics. They do not name it.
func (t *Tenant) Metrics() []prometheus.Collector {
	gauge := func(name, help string, read func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	m := t.meters
	return []prometheus.Collector{
		m.decisions, m.batches, m.sync, m.failures, m.fetches,
		gauge("precept_revision", "The last revision that this process knows of.", func() int { return int(t.graph.Head().Revision()) }),
		gauge("precept_cache_bytes", "About what the graph's cache holds.", func() int { held, _ := t.graph.CacheSize(); return held }),
		gauge("precept_cache_limit_bytes", "What the graph's cache may hold.", func() int { _, most := t.graph.CacheSize(); return most }),
	}
}

// decided is told of each decision that this process has made durable.
func (t *Tenant) decided(e *record.Entry) {
	t.hooks.Notify(e)
	d := e.GetDecision()
	action, verdict, kind := unknownAction, d.GetVerdict(), "enforced"
	if a := t.graph.Head().Definitions().Schema.Actions[d.GetRequest().GetAction()]; a != nil {
		action = a.Name
	}
	switch {
	case d.GetRequest().GetDryRun():
		kind = "dry_run"
	case d.GetRedemption() != nil:
		kind = "redemption"
	case d.GetObserved() != nil:
		verdict, kind = d.GetObserved().GetVerdict(), "observed"
	}
	s := series{action, kind, verdict}
	counter := t.meters.series[s]
	if counter == nil {
		counter = t.meters.decisions.WithLabelValues(action, strings.TrimPrefix(verdict.String(), "VERDICT_"), kind)
		t.meters.series[s] = counter
	}
	counter.Inc()
}

// A timedStore is the ledger's.
type timedStore struct {
	store.Store
	*meters
}

func (s timedStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	var entries uint64
	var built time.Time
	err := s.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		records, next, err := build(head)
		entries, built = next-head, time.Now()
		return records, next, err
	})
	if err != nil {
		s.failures.Inc()
	} else if entries > 0 {
		s.batches.Observe(float64(entries))
		s.sync.Observe(time.Since(built).Seconds())
	}
	return err
}

// A countedStore is the graph's.
type countedStore struct {
	store.Store
	reads prometheus.Counter
}

func (s countedStore) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	s.reads.Inc()
	return s.Store.Get(ctx, keys)
}

func (s countedStore) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	s.reads.Inc()
	return s.Store.Scan(ctx, ranges...)
}

func (s countedStore) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	s.reads.Inc()
	return s.Store.Linked(ctx, typ, to, r)
}
