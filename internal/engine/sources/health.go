package sources

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/live"
)

// Health is how a live source has fared since this process began.
type Health struct {
	Kind              live.Kind
	Queries, Failures uint64
	Latency           time.Duration // of a fetch, as a moving average
	AnsweredAt        value.Instant // zero if it never has
	FailedAt          value.Instant // likewise
	LastFailure       string        // it quotes no row
	IsFailing         bool          // nothing has succeeded since the last failure
}

type health struct {
	isHanging atomic.Bool // it has not answered since a read timed out

	mu sync.Mutex
	Health
	loggedAt          time.Time // of the last failure that was logged
	isLoggedAsFailing bool
}

// Health returns the health of a source, if this process reads it live.
func (set *Set) Health(name string) (Health, bool) {
	s := set.byName[name]
	if s == nil {
		return Health{}, false
	}
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	h := s.health.Health
	h.Kind = s.Kind
	return h, true
}

func (s *source) noteFetch(queries int, took time.Duration) {
	const smoothing = 8
	s.set.metrics.queries.WithLabelValues(s.Name).Add(float64(queries))
	s.set.metrics.latency.WithLabelValues(s.Name).Observe(took.Seconds())
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.Queries == 0 {
		h.Latency = took
	}
	h.Queries += uint64(queries)
	h.Latency += (took - h.Latency) / smoothing
}

func (s *source) noteSuccess() {
	h := &s.health
	h.isHanging.Store(false)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isLoggedAsFailing {
		h.isLoggedAsFailing = false
		slog.Info("a live source answers again", "tenant", s.set.tenant, "source", s.Name, "latency", h.Latency.String(), "failures", h.Failures)
	}
	h.AnsweredAt, h.IsFailing = s.set.Ledger.Now(), false
}

// logEvery is how often a source's failures are logged, at most.
const logEvery = 10 * time.Second

// noteFailure counts a decision, or a check, that the source failed.
func (s *source) noteFailure(f *failure) {
	s.set.metrics.failures.WithLabelValues(s.Name).Inc()
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Failures++
	h.FailedAt, h.LastFailure, h.IsFailing = s.set.Ledger.Now(), f.message, true
	if time.Since(h.loggedAt) < logEvery {
		return
	}
	h.loggedAt, h.isLoggedAsFailing = time.Now(), true
	lastAnswer := "never"
	if h.AnsweredAt != 0 {
		lastAnswer = h.AnsweredAt.String()
	}
	slog.Warn("a live source fails, so the decisions that need it are held back", "tenant", s.set.tenant, "source", s.Name,
		"error", f.Error(), "failures", h.Failures, "last_answer", lastAnswer, "latency", h.Latency.String())
}

type metrics struct {
	queries, failures *prometheus.CounterVec
	latency           *prometheus.HistogramVec
}

func newMetrics() *metrics {
	counter := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"source"})
	}
	return &metrics{
		queries:  counter("precept_source_queries_total", "Queries sent to a live source."),
		failures: counter("precept_source_failures_total", "Decisions and checks that a live source failed."),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "precept_source_fetch_seconds", Help: "The time that a live source took to answer some queries.",
			Buckets: prometheus.ExponentialBuckets(.0002, 2, 16),
		}, []string{"source"}),
	}
}

// Metrics returns those of the sources. They do not name the tenant.
func (set *Set) Metrics() []prometheus.Collector {
	for name := range set.byName { // so that a rate can be taken from the first failure on
		set.metrics.queries.WithLabelValues(name)
		set.metrics.failures.WithLabelValues(name)
	}
	age := prometheus.NewDesc("precept_source_age_seconds",
		"The time since a live source last answered, or since a loaded source's latest as_of.", []string{"source"}, nil)
	ages := func(metrics chan<- prometheus.Metric) {
		for name := range set.Graph.Head().Definitions().Schema.Sources {
			if heard, isKnown := set.LastHeard(name); isKnown {
				metrics <- prometheus.MustNewConstMetric(age, prometheus.GaugeValue, set.Ledger.Now().Time().Sub(heard.Time()).Seconds(), name)
			}
		}
	}
	return []prometheus.Collector{set.metrics.queries, set.metrics.failures, set.metrics.latency, collector{age, ages}}
}

// A collector collects the metrics of one description.
type collector struct {
	desc    *prometheus.Desc
	collect func(chan<- prometheus.Metric)
}

func (c collector) Describe(descs chan<- *prometheus.Desc)   { descs <- c.desc }
func (c collector) Collect(metrics chan<- prometheus.Metric) { c.collect(metrics) }

// LastHeard returns when a live source last answered this process or, for any other source, its latest as_of.
func (set *Set) LastHeard(name string) (at value.Instant, isKnown bool) {
	if h, isLive := set.Health(name); isLive {
		return h.AnsweredAt, h.AnsweredAt != 0
	}
	view := set.Graph.Head()
	at, isKnown = view.LatestAsOf(name)
	for _, covered := range view.CoveredAsOf(name) { // these are exact, where the other is to within an hour
		if isKnown {
			at = max(at, covered)
		}
	}
	return at, isKnown
}
