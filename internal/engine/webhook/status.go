package webhook

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// scrapeTimeout is how long the metrics wait for the store.
const scrapeTimeout = 2 * time.Second

// Delivery returns how a webhook's events are getting through. It has no lag if the store cannot be read.
func (d *Dispatcher) Delivery(ctx context.Context, name string) *preceptv1.WebhookDelivery {
	s := d.senderOf(name)
	if s == nil {
		return nil
	}
	delivery, err := s.delivery(ctx)
	if err != nil {
		return &preceptv1.WebhookDelivery{LastError: err.Error()}
	}
	return delivery
}

func (s *sender) delivery(ctx context.Context) (*preceptv1.WebhookDelivery, error) {
	p, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	unsent, err := s.settings.Load().entries(ctx, s.writer.Store, p.GetPosition(), s.followed.Load(), pageSize)
	if err != nil {
		return nil, err
	}
	now := int64(s.now())
	oldest := now
	if i := slices.IndexFunc(unsent, func(e *record.Entry) bool { return listOf(e) != nil }); i >= 0 {
		oldest = unsent[i].GetTime()
	}
	if len(p.GetNotices()) > 0 {
		oldest = min(oldest, p.GetNotices()[0].GetTime())
	}
	delivery := &preceptv1.WebhookDelivery{
		Lag: durationpb.New(time.Duration(now-oldest) * time.Microsecond), Failing: p.GetFailures() > 0,
		LastError: p.GetLastError(), SetAside: p.GetSetAside(),
	}
	if s.messages != nil && s.Slack == nil {
		delivery.Failing, delivery.LastError = true, errNoSlackApp.Error()
	} else if p.GetLastError() != "" {
		delivery.LastErrorAt = timestamppb.New(value.Instant(p.GetLastErrorAt()).Time())
	}
	return delivery, nil
}

// Metrics returns those of the webhooks. They do not name the tenant.
func (d *Dispatcher) Metrics() prometheus.Collector {
	describe := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{"webhook"}, nil)
	}
	return collector{
		Dispatcher: d,
		lag:        describe("precept_webhook_lag_seconds", "How long a webhook's oldest unsent event has waited."),
		failing:    describe("precept_webhook_failing", "1 if a webhook's last try failed."),
		lastError:  describe("precept_webhook_last_error_timestamp_seconds", "When a try last failed, or 0."),
		setAside:   describe("precept_webhook_set_aside_events", "The events that a webhook's receiver keeps refusing."),
	}
}

type collector struct {
	*Dispatcher
	lag, failing, lastError, setAside *prometheus.Desc
}

func (c collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.lag, c.failing, c.lastError, c.setAside} {
		descs <- desc
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	for _, e := range c.writer.Access.Webhooks() {
		name := e.GetWebhook().GetName()
		ctx, cancel := context.WithTimeout(c.ctx, scrapeTimeout)
		delivery := c.Delivery(ctx, name)
		cancel()
		if delivery.GetLag() == nil { // the store is away, and the other metrics should not wait for it
			return
		}
		gauges := map[*prometheus.Desc]float64{
			c.lag: delivery.GetLag().AsDuration().Seconds(), c.failing: 0,
			c.lastError: float64(delivery.GetLastErrorAt().GetSeconds()), c.setAside: float64(delivery.GetSetAside()),
		}
		if delivery.GetFailing() {
			gauges[c.failing] = 1
		}
		for desc, reading := range gauges {
			metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, reading, name)
		}
	}
}
