package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A collector receives OTLP, and keeps a line for each span.
type collector struct {
	collectorv1.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []string
}

func (c *collector) Export(_ context.Context, req *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, service := range req.GetResourceSpans() {
		for _, scope := range service.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				line := fmt.Sprintf("00-%x-%x-01 %s %v", s.GetTraceId(), s.GetParentSpanId(), s.GetName(), s)
				for _, a := range slices.Concat(service.GetResource().GetAttributes(), s.GetAttributes()) {
					line += " " + a.GetKey() + "=" + a.GetValue().GetStringValue()
				}
				c.spans = append(c.spans, line)
			}
		}
	}
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

// listen returns the address of a receiver for one of OTLP's protocols.
func (c *collector) listen(t *testing.T, protocol string) string {
	if protocol == "grpc" {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		s := grpc.NewServer()
		collectorv1.RegisterTraceServiceServer(s, c)
		go func() { _ = s.Serve(l) }() // one that fails gets no spans
		t.Cleanup(s.Stop)
		return "http://" + l.Addr().String()
	}
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		req := &collectorv1.ExportTraceServiceRequest{}
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, proto.Unmarshal(body, req)); err == nil {
			_, err = c.Export(r.Context(), req)
		}
		if err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("the collector got %s: %v", r.URL, err)
		}
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestTracesJoinTheCallersAndNeitherTheyNorTheLogHoldAValue(t *testing.T) {
	t.Parallel()
	const person = "Lovelace"
	pack := shop(t, files{"schema.yaml": strings.Replace(shopSchema, "amount: money}", "amount: money, note: {type: string, optional: true, personal: true}}", 1)})
	parent := func(n int) string { return fmt.Sprintf("00-%032x-%016x-01", n, n) }
	for _, protocol := range []string{"", "grpc"} {
		var log strings.Builder
		where, tenant := newStorage(t), "default"
		if i := slices.Index(where, "--tenant"); i >= 0 {
			tenant = where[i+1]
		}
		c, s := &collector{}, &server{t: t, cmd: serve(t, where, "--pack", pack, "--log-format", "json", "--log-level", "debug")}
		s.cmd.Stderr = &log
		s.cmd.Env = append(s.cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.listen(t, protocol), "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_SERVICE_NAME=till")
		s.launch()
		s.connect()

		res, err := s.ValidateAction(metadata.AppendToOutgoingContext(as(t.Context(), token), "traceparent", parent(1)),
			&preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"order":"1","amount":"1.00 EUR","note":"` + person + `"}`})
		if err != nil {
			t.Fatal(err)
		}
		s.send(validateAction, strings.NewReader(`{"action":"`+person+`","principal":"`+person+`"}`), "Traceparent", parent(2))
		s.send("/access/v1/evaluation", strings.NewReader(`{"subject":{"type":"agent","id":"admin"},"resource":{"type":"Order","id":"1"},`+
			`"action":{"name":"refund.issue","properties":{"amount":"1.00 EUR"}}}`), "Traceparent", parent(3))
		for path, body := range map[string]string{
			validateAction: `{"` + person + `":1}`, "/events/" + person: "{}", "/" + person: "{}",
			preceptv1.GraphService_LoadFacts_FullMethodName: `{"file":{"name":"a.jsonl","text":"{\"node\":\"Order/1\",\"props\":{\"total\":\"` + person + `\"},\"source\":\"erp\"}"}}`,
		} {
			if got := s.send(path, strings.NewReader(body), "Traceparent", parent(4)); !strings.Contains(got, person) {
				t.Errorf("%s: got %s, want an error that quotes the input", path, got)
			}
		}
		s.send(validateAction, nil, "Authorization", "Bearer "+person, "Traceparent", parent(5))
		made, err := s.access.CreateGrant(t.Context(), &preceptv1.CreateGrantRequest{Grant: &preceptv1.Grant{Name: person, Roles: []string{"analyst"}}})
		if err != nil {
			t.Fatal(err)
		}
		s.send(validateAction, nil, "Authorization", "Bearer "+made.GetToken())
		s.stop()

		c.mu.Lock()
		for _, want := range [][]string{
			{parent(1) + " " + validateAction[1:], "precept.decision_id=" + res.GetDecisionId(), "precept.verdict=ALLOW", "precept.tenant=" + tenant, "service.name=till"},
			{parent(2), "precept.verdict=DENY"}, {parent(3), "precept.verdict=ALLOW"}, {parent(4), "status_code=INVALID_ARGUMENT"},
		} {
			if !slices.ContainsFunc(c.spans, func(span string) bool {
				return !slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(span, text) })
			}) {
				t.Errorf("no span has %q among %q", want, c.spans)
			}
		}
		all := strings.Join(c.spans, "\n") + log.String()
		c.mu.Unlock()
		for _, secret := range []string{person, token, made.GetToken(), parent(5)} {
			if strings.Contains(all, secret) {
				t.Errorf("%s is in the spans or the log:\n%s", secret, all)
			}
		}
		for line := range strings.Lines(log.String()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("a line of the log is not JSON: %s", line)
			}
		}
		if want := fmt.Sprintf(`"decision_id":%q,"verdict":"ALLOW","tenant":%q,"trace_id":"%032x"`, res.GetDecisionId(), tenant, 1); !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %s:\n%s", want, &log)
		}
	}
}

func TestACommandWaitsOutTheRate(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	s := start(t, embedded(t), "--rate", "1")
	s.must("decisions")
	s.must("decisions")
}
