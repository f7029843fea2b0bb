package stripe

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const apiKey = "sk_test_123"

// starterReading returns a tenant with the starter as init writes it, but for the URL that it reads.
func starterReading(t *testing.T, url string) *tenanttest.Tenant {
	t.Helper()
	files, _, err := ingest.PackStarter{Map: "stripe-api"}.Draft()
	if err != nil {
		t.Fatal(err)
	}
	delete(files, "cases/refunds.yaml")
	files["sources.yaml"] = strings.NewReplacer("https://api.stripe.com", url, "timeout: 5s", "timeout: 1m").Replace(files["sources.yaml"])
	if !strings.Contains(files["sources.yaml"], "http: "+url+"\n") {
		t.Fatal("the sources file still names another server")
	}
	return tenanttest.ReadingLive(t, files, map[string]string{"STRIPE_API_KEY": apiKey})
}

func refund(charge, dollars string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"charge":%q,"amount":"%s USD"}`, charge, dollars)}
}

// A standIn is a Stripe with one charge, ch_1, in which cus_1 paid 100.00 USD. Its tenant reads it live.
type standIn struct {
	*tenanttest.Tenant

	mu       sync.Mutex
	refunds  []refundObject // the newest first
	disputed bool
}

type refundObject struct {
	id, status, metadata string
	cents                int
	created              time.Time
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.Tenant = starterReading(t, server.URL)
	return s
}

// create makes a refund now, and returns its id.
func (s *standIn) create(cents int, status, metadata string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refunds = slices.Insert(s.refunds, 0, refundObject{fmt.Sprint("re_", len(s.refunds)), status, metadata, cents, time.Now()})
	return s.refunds[0].id
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	query := r.URL.Query()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+apiKey:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/v1/charges/ch_1":
		_, _ = fmt.Fprint(w, s.charge())
	case r.URL.Path == "/v1/charges/ch_1/refunds":
		limit, _ := strconv.Atoi(query.Get("limit"))
		_, _ = fmt.Fprint(w, s.page(query.Get("starting_after"), limit))
	default:
		w.WriteHeader(http.StatusNotFound)
		_, _ = fmt.Fprint(w, `{"error":{"code":"resource_missing","type":"invalid_request_error"}}`)
	}
}

func (s *standIn) charge() string {
	refunded := 0
	for _, r := range s.refunds {
		if r.status != "failed" {
			refunded += r.cents
		}
	}
	return fmt.Sprintf(`{"object":"charge","id":"ch_1","created":1700000000,"currency":"usd","amount":10000,"amount_captured":10000,"amount_refunded":%d,`+
		`"status":"succeeded","captured":true,"disputed":%t,"livemode":false,"customer":"cus_1"}`, refunded, s.disputed)
}

func (s *standIn) page(after string, limit int) string {
	rest := s.refunds[1+slices.IndexFunc(s.refunds, func(r refundObject) bool { return r.id == after }):]
	var rows []string
	for _, r := range rest[:min(limit, len(rest))] {
		rows = append(rows, fmt.Sprintf(`{"object":"refund","id":%q,"charge":"ch_1","created":%d,"currency":"usd","amount":%d,"status":%q,"reason":null,"metadata":%s}`,
			r.id, r.created.Unix(), r.cents, r.status, r.metadata))
	}
	return fmt.Sprintf(`{"object":"list","url":"/v1/charges/ch_1/refunds","has_more":%t,"data":[%s]}`, len(rest) > limit, strings.Join(rows, ","))
}

// expectLeft checks that just so many dollars can be refunded.
func (s *standIn) expectLeft(dollars int) {
	for cents, want := range map[string]preceptv1.Verdict{"00": tenanttest.Allow, "01": tenanttest.Deny} {
		req := refund("ch_1", fmt.Sprintf("%d.%s", dollars, cents))
		req.DryRun = true
		s.Expect(req, want)
	}
}
