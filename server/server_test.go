package server_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

func TestHealthAndReflectionNeedNoToken(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	if code, body := c.send(http.MethodGet, "/healthz", ""); code != http.StatusOK || body != "{\"status\":\"SERVING\"}\n" {
		t.Errorf("/healthz: got %d %s", code, body)
	}
	stream, err := reflectionv1.NewServerReflectionClient(c.conn).ServerReflectionInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range apiMethods(t) {
		service := strings.Split(path, "/")[1]
		res, err := healthv1.NewHealthClient(c.conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: service})
		if err != nil || res.GetStatus() != healthv1.HealthCheckResponse_SERVING {
			t.Errorf("health of %s: got %v, %v", service, res, err)
		}
		if err := stream.Send(&reflectionv1.ServerReflectionRequest{
			MessageRequest: &reflectionv1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service},
		}); err != nil {
			t.Fatal(err)
		}
		if res, err := stream.Recv(); err != nil || len(res.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
			t.Errorf("reflection of %s: got %v, %v", service, res, err)
		}
	}
}

func TestASilentConnectionHoldsUpNobody(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	var conns []net.Conn
	for _, greeting := range []string{"", "PRI * HT", "P"} {
		conn, err := net.Dial("tcp", c.address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		if _, err := io.WriteString(conn, greeting); err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	if res, err := c.ValidateAction(c.as("a"), grant("1")); err != nil || res.GetVerdict() != tenanttest.Allow {
		t.Errorf("got %v, %v", res, err)
	}
	// The last was HTTP after all.
	if _, err := io.WriteString(conns[2], "OST /healthz HTTP/1.0\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(conns[2]).ReadString('\n'); err != nil || !strings.Contains(line, "200") {
		t.Errorf("got %q, %v", line, err)
	}
}

// A blockingTenant tenant keeps each decision waiting until it is released.
type blockingTenant struct {
	server.Tenant
	entered, release chan struct{}
	running          atomic.Int32
}

func (h *blockingTenant) Call(ctx context.Context, caller *tenant.Caller, m tenant.Method, req proto.Message) (proto.Message, error) {
	if m.Name != "ValidateAction" {
		return h.Tenant.Call(ctx, caller, m, req)
	}
	h.running.Add(1)
	defer h.running.Add(-1)
	h.entered <- struct{}{}
	<-h.release
	return h.Tenant.Call(ctx, caller, m, req)
}

func TestAStopLetsCallsUnderWayFinish(t *testing.T) {
	h := &blockingTenant{Tenant: newTenant(t, "a", "10"), entered: make(chan struct{}), release: make(chan struct{})}
	c := serve(t, h)
	watch, err := healthv1.NewHealthClient(c.conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	if err != nil {
		t.Fatal(err)
	}
	expectHealth := func(want healthv1.HealthCheckResponse_ServingStatus) {
		if res, err := watch.Recv(); err != nil || res.GetStatus() != want {
			t.Errorf("health: got %v, %v; want %s", res, err, want)
		}
	}
	expectHealth(healthv1.HealthCheckResponse_SERVING)
	var calls sync.WaitGroup
	calls.Go(func() {
		c.expect(validateAction, `{"action":"grant","args":{"points":1}}`, http.StatusOK, "VERDICT_ALLOW")
	})
	calls.Go(func() {
		if res, err := c.ValidateAction(c.as("a"), grant("1")); err != nil || res.GetVerdict() != tenanttest.Allow {
			t.Errorf("gRPC: got %v, %v", res, err)
		}
	})
	<-h.entered
	<-h.entered

	c.stop()
	expectHealth(healthv1.HealthCheckResponse_NOT_SERVING)
	for path, want := range map[string]int{"/healthz": http.StatusServiceUnavailable, "/readyz": http.StatusServiceUnavailable, "/livez": http.StatusOK} {
		if code, body := c.send(http.MethodGet, path, ""); code != want {
			t.Errorf("%s: got %d %s", path, code, body)
		}
	}
	if _, err := c.ValidateActions(c.as("a"), &preceptv1.ValidateActionsRequest{}); status.Code(err) != codes.Unavailable {
		t.Errorf("a new call: got %v", err)
	}
	close(h.release)
	// The watch is still open, and must not keep the server up.
	if err := c.wait(); err != nil || h.running.Load() != 0 {
		t.Errorf("Serve returned %v with %d calls running", err, h.running.Load())
	}
	calls.Wait()
}

func TestServeReportsAListenerThatFails(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	if (server.Options{}).Serve(t.Context(), l) == nil {
		t.Error("Serve returned no error")
	}
}
