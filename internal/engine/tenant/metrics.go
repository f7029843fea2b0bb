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

// unknownAction stands for each name that the schema lacks, so that no caller can create a time series.
const unknownAction = "(unknown)"

// metrics count what this process does for a tenant.
type metrics struct {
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

func newMetrics() *metrics {
	return &metrics{
		series: map[series]prometheus.Counter{},
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "precept_decisions_total", Help: "Decisions made durable."},
			[]string{"action", "verdict", "kind"}),
		batches: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "precept_commit_entries", Help: "The entries in one commit.", Buckets: prometheus.ExponentialBuckets(1, 2, 11),
		}),
		sync: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "precept_commit_sync_seconds", Help: "The time to write one commit and make it durable.",
			Buckets: prometheus.ExponentialBuckets(.0001, 2, 15),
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
	m := t.metrics
	all := t.writer.Sources.Metrics()
	if t.copier != nil {
		all = append(all, t.copier.Metrics()...)
	}
	return append(all,
		m.decisions, m.batches, m.sync, m.failures, m.fetches, t.webhooks.Metrics(),
		gauge("precept_revision", "The last revision that this process knows of.", func() int { return int(t.graph.Head().Revision()) }),
		gauge("precept_halted", "1 once this process has stopped serving the tenant, since its store lost entries or has a newer format.", func() int {
			if t.ledger.Halted() != nil {
				return 1
			}
			return 0
		}),
		gauge("precept_cache_bytes", "About what the graph's cache holds.", func() int { held, _ := t.graph.CacheSize(); return held }),
		gauge("precept_cache_limit_bytes", "What the graph's cache may hold.", func() int { _, limit := t.graph.CacheSize(); return limit }),
	)
}

// onDecision is told of each decision that this process has made durable.
func (t *Tenant) onDecision(e *record.Entry) {
	d := e.GetDecision()
	s := series{action: unknownAction, kind: "enforced", verdict: d.GetVerdict()}
	if a := t.graph.Head().Definitions().Schema.Actions[d.GetRequest().GetAction()]; a != nil {
		s.action = a.Name
	}
	switch {
	case d.GetRequest().GetDryRun():
		s.kind = "dry_run"
	case d.GetRedemption() != nil:
		s.kind = "redemption"
	case d.GetObserved() != nil:
		s.kind = "observed"
		s.verdict = d.GetObserved().GetVerdict()
	}
	counter := t.metrics.series[s]
	if counter == nil {
		counter = t.metrics.decisions.WithLabelValues(s.action, strings.TrimPrefix(s.verdict.String(), "VERDICT_"), s.kind)
		t.metrics.series[s] = counter
	}
	counter.Inc()
}

// A timedStore measures the ledger's commits.
type timedStore struct {
	store.Store
	*metrics
}

func (s timedStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	var entries uint64
	var built time.Time
	err := s.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		records, next, err := build(head)
		entries = next - head
		built = time.Now()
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

// A countedStore counts the graph's reads, which are its cache's misses.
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
