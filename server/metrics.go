package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	metricsPath = "/metrics"
	tenantLabel = "tenant"
)

// metrics are those of the process, of its calls and of each tenant. No caller can choose a label's value.
type metrics struct {
	registry *prometheus.Registry
	calls    *prometheus.HistogramVec
	shed     *prometheus.CounterVec
}

func newMetrics(tenants []Tenant, gate *admission.Gate) *metrics {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, t := range tenants {
		for _, c := range t.Metrics() {
			// It fails only for a second tenant of one name, whose metrics could not be told from the first's.
			_ = prometheus.WrapRegistererWith(prometheus.Labels{tenantLabel: t.Name()}, r).Register(c)
		}
	}
	add := promauto.With(r)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "precept_in_flight_bytes", Help: "What the calls under way are taken to need in memory."},
		func() float64 { return float64(gate.Reserved()) })
	return &metrics{
		registry: r,
		calls: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "precept_call_duration_seconds", Help: "The time from a call's headers to its answer.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30},
		}, []string{tenantLabel, "method", "code"}),
		shed: add.NewCounterVec(prometheus.CounterOpts{Name: "precept_calls_shed_total", Help: "Calls that were told to try again later."},
			[]string{tenantLabel, "reason"}),
	}
}

func (m *metrics) count(c *call, code codes.Code, took time.Duration) {
	if c.shedReason != "" {
		m.shed.WithLabelValues(c.tenantName(), string(c.shedReason)).Inc()
	}
	if !c.isOpen {
		m.calls.WithLabelValues(c.tenantName(), c.method.Name, codeName(code)).Observe(took.Seconds())
	}
}

// visibleTo returns the metrics without those of any other tenant.
func (m *metrics) visibleTo(tenantName string) prometheus.GathererFunc {
	isAnothers := func(l *dto.LabelPair) bool {
		return l.GetName() == tenantLabel && l.GetValue() != "" && l.GetValue() != tenantName
	}
	return func() ([]*dto.MetricFamily, error) {
		families, err := m.registry.Gather()
		for _, f := range families {
			f.Metric = slices.DeleteFunc(f.Metric, func(m *dto.Metric) bool { return slices.ContainsFunc(m.GetLabel(), isAnothers) })
		}
		return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return len(f.GetMetric()) == 0 }), err
	}
}

func writeMetrics(w http.ResponseWriter, r *http.Request, what prometheus.Gatherer) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout)) // it fails only when the client has gone
	promhttp.HandlerFor(what, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

// serveMetrics answers on the API's port, where a token shows only its own tenant.
func (s *server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	to := &route{path: "/precept.v1/ReadMetrics", method: tenant.Method{Name: "ReadMetrics"}}
	name, err := s.run(contextOf(r), to, func(c *call) (any, error) { return c.tenantName(), c.authorize(r.Context()) })
	if err != nil {
		writeError(w, err)
		return
	}
	writeMetrics(w, r, s.metrics.visibleTo(name.(string)))
}

// monitorHandler returns the handler of the operator's own port, which has every tenant's metrics and the probes.
func (s *server) monitorHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(metricsPath, func(w http.ResponseWriter, r *http.Request) { writeMetrics(w, r, s.metrics.registry) })
	for _, probe := range probePaths {
		mux.HandleFunc(probe, s.serveProbe)
	}
	return mux
}
