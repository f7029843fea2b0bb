package server_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

const validateAction = preceptv1.DecisionService_ValidateAction_FullMethodName

// newTenant returns a tenant that allows grants of up to some number of points.
func newTenant(t *testing.T, token, maxPoints string) *tenanttest.Tenant {
	t.Helper()
	tt := tenanttest.New(t, "2026-03-01")
	tt.Pack(`
sources: {erp: {rank: 1, feeds: ["*"]}}
nodes: {Customer: {country: string}}
actions: {grant: {effect: reversible, args: {points: int}}}
`, `
policy: points
version: 1
valid_from: 2026-01-01
permits: [grant]
rules:
  - {id: most, require: args.points <= `+maxPoints+`, else: deny, because: Too many.}
`)
	if _, err := tt.EnsureAdmin(t.Context(), token); err != nil {
		t.Fatal(err)
	}
	return tt
}

// A client talks to a server of its own, in both protocols.
type client struct {
	preceptv1.DecisionServiceClient
	t       *testing.T
	address string
	conn    *grpc.ClientConn
	http    *http.Client
	stop    context.CancelFunc
	wait    func() error // for Serve to return
}

func serve(t *testing.T, tenants ...server.Tenant) *client {
	t.Helper()
	return serveWith(t, server.Options{}, tenants...)
}

func serveWith(t *testing.T, o server.Options, tenants ...server.Tenant) *client {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return serveOn(t, l, o, tenants...)
}

func serveOn(t *testing.T, l net.Listener, o server.Options, tenants ...server.Tenant) *client {
	t.Helper()
	if o.Pause == nil {
		o.Pause = func(context.Context, time.Duration) {}
	}
	var err error
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- o.Serve(ctx, l, tenants...) }()
	c := &client{t: t, address: l.Addr().String(), http: &http.Client{Transport: &http.Transport{}}, stop: stop, wait: sync.OnceValue(func() error { return <-ended })}
	if c.conn, err = grpc.NewClient(c.address, grpc.WithTransportCredentials(insecure.NewCredentials())); err != nil {
		t.Fatal(err)
	}
	c.DecisionServiceClient = preceptv1.NewDecisionServiceClient(c.conn)
	t.Cleanup(func() {
		_ = c.conn.Close()
		c.http.CloseIdleConnections()
		stop()
		if c.wait() != nil {
			t.Errorf("Serve: %v", c.wait())
		}
	})
	return c
}

func (c *client) as(token string) context.Context {
	return metadata.AppendToOutgoingContext(c.t.Context(), "authorization", "Bearer "+token)
}

// send returns an HTTP call's status and body.
func (c *client) send(method, path, body string, authorization ...string) (int, string) {
	req, err := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.address+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	req.Header["Authorization"] = authorization
	res, err := c.http.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		return 0, err.Error()
	}
	return res.StatusCode, string(text)
}

// expect posts with the token "a", and checks the status and that the body holds a text.
func (c *client) expect(path, body string, wantStatus int, want string) {
	c.t.Helper()
	if code, got := c.send(http.MethodPost, path, body, "Bearer a"); code != wantStatus || !strings.Contains(got, want) {
		c.t.Errorf("%s %.100s: got %d %s, want %d with %s", path, body, code, got, wantStatus, want)
	}
}

func grant(points string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "grant", ArgsJson: `{"points":` + points + `}`}
}
