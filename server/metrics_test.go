package server_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

func TestMetrics(t *testing.T) {
	ours, theirs := twoShops(t)
	monitor, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := serveWith(t, server.Options{Monitor: monitor}, ours, theirs)
	agent, admin := ours.grantRole("agent", "agent"), ours.grantRole("boss", "admin")
	once, dry := tenanttest.Refund("ours", 1), tenanttest.Refund("ours", 1)
	once.IdempotencyKey = "k"
	dry.DryRun = true
	for _, req := range []*v1.ValidateActionRequest{once, once, tenanttest.Refund("ours", 60), {Action: "made-up-1"}, {Action: "made-up-2"}} {
		c.byGRPC(agent, req).is(t, "a decision", codes.OK)
	}
	c.byHTTP(admin, dry).is(t, "a dry run", codes.OK)
	c.byGRPC("nobody's", once).is(t, "a stranger", codes.Unauthenticated)

	want := []string{
		`precept_decisions_total{action="refund",kind="enforced",tenant="shop",verdict="ALLOW"} 1`,
		`precept_decisions_total{action="refund",kind="enforced",tenant="shop",verdict="REVIEW"} 1`,
		`precept_decisions_total{action="refund",kind="dry_run",tenant="shop",verdict="ALLOW"} 1`,
		`precept_decisions_total{action="(unknown)",kind="enforced",tenant="shop",verdict="DENY"} 2`,
		`precept_call_duration_seconds_count{code="OK",method="ValidateAction",tenant="shop"} 6`,
		`precept_call_duration_seconds_count{code="UNAUTHENTICATED",method="ValidateAction",tenant=""} 1`,
		`precept_commit_sync_seconds_count{tenant="shop"}`, `precept_cache_bytes{tenant="shop"}`, "go_goroutines",
	}
	own := c.route(ours.grantRole("analyst", "analyst"), http.MethodGet, "/metrics", "")
	own.is(t, "an analyst", codes.OK, want...)
	for _, unwanted := range []string{"shop2", "made-up", `entries_sum{tenant="shop"} 0`, `fetches_total{tenant="shop"} 0`} {
		if strings.Contains(own.text, unwanted) {
			t.Errorf("the metrics have %s", unwanted)
		}
	}
	c.route(agent, http.MethodGet, "/metrics", "").is(t, "an agent", codes.PermissionDenied)
	c.route("", http.MethodGet, "/metrics", "").is(t, "a stranger", codes.Unauthenticated)

	operator := &client{t: t, address: monitor.Addr().String(), http: c.http}
	operator.route("", http.MethodGet, "/metrics", "").is(t, "the operator", codes.OK, append(want, `precept_revision{tenant="shop2"}`)...)
	operator.route("", http.MethodGet, "/readyz", "").is(t, "readiness", codes.OK, "SERVING")
	if code, _ := operator.send(http.MethodPost, validateAction, "{}", "Bearer "+admin); code != http.StatusNotFound {
		t.Errorf("the API on the operator's port: got %d", code)
	}
}
