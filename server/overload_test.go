package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, conn)
	return conn
}

// sendHeaders sends the headers of a call, and returns what the first reply to them says.
func sendHeaders(t *testing.T, conn net.Conn, token string, length int) (code int, retryAfter string) {
	t.Helper()
	if _, err := fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", validateAction, token, length); err != nil {
		t.Fatal(err)
	}
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || res.Body.Close() != nil {
		t.Fatal(err)
	}
	return res.StatusCode, res.Header.Get("Retry-After")
}

func TestACallerPastItsRateIsShedAndNobodyElse(t *testing.T) {
	ours, _ := twoShops(t)
	c := serveWith(t, server.Options{Rate: 5}, ours)
	greedy, modest, admin := ours.grantRole("greedy", "agent"), ours.grantRole("modest", "agent"), ours.grantRole("boss", "admin")
	task := must(t, ours.CreateTaskCredential, ours.Recognise(greedy), &v1.CreateTaskCredentialRequest{Task: "t", Actions: []string{"refund"}}).GetToken()
	refund := tenanttest.Refund("ours", 1)
	batch := &v1.ValidateActionsRequest{}
	for range 500 {
		batch.Requests = append(batch.Requests, refund)
	}
	c.byGRPC(greedy, batch).is(t, "a batch of a hundred seconds' worth", codes.OK)
	c.byHTTP(admin, batch).is(t, "the admin's", codes.OK)

	before := ours.records()
	for _, token := range []string{greedy, task, admin} {
		c.byGRPC(token, refund).is(t, "gRPC", codes.ResourceExhausted, "--rate", "try again in 1m")
		c.route(token, http.MethodPost, "/access/v1/evaluation", "{}").is(t, "AuthZEN", codes.ResourceExhausted, "--rate")
	}
	if code, after := sendHeaders(t, dial(t, c.address), greedy, 100); code != http.StatusTooManyRequests || len(after) < 2 {
		t.Errorf("HTTP: got %d with Retry-After %q", code, after)
	}
	if ours.records() != before {
		t.Error("a call that was shed left records")
	}
	c.byGRPC(modest, refund).is(t, "another agent", codes.OK)
	c.byGRPC(admin, &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "agent", Target: "greedy", Stop: true}}).is(t, "the kill switch", codes.OK)
}

func TestOneCallerCannotTakeAllTheRoom(t *testing.T) {
	ours, _ := twoShops(t)
	h := &blockingTenant{Tenant: ours, entered: make(chan struct{}), release: make(chan struct{})}
	c := serveWith(t, server.Options{InFlight: 1 << 20}, h)
	admin := ours.grantRole("boss", "admin")
	agent := ours.grantRole("agent", "agent")
	refund := tenanttest.Refund("ours", 1)
	var calls sync.WaitGroup
	hold := func(token string, n int) {
		for range n {
			calls.Go(func() { c.byGRPC(token, refund).is(t, "a call that was admitted", codes.OK) })
			<-h.entered
		}
	}
	hold(admin, 16) // half of the room
	c.byGRPC(admin, refund).is(t, "one more", codes.ResourceExhausted, "--in-flight")
	c.byHTTP(admin, refund).is(t, "one more over HTTP", codes.ResourceExhausted, "--in-flight")
	hold(agent, 4)

	// There is room for a call of the agent's, but not for its bytes or its work.
	large := &v1.ValidateActionRequest{ArgsJson: strings.Repeat(" ", 200<<10)}
	c.byGRPC(agent, large).is(t, "a large request", codes.ResourceExhausted, "--in-flight")
	if code, _ := sendHeaders(t, dial(t, c.address), agent, 200<<10); code != http.StatusTooManyRequests {
		t.Errorf("a large request over HTTP: got %d before its body was sent", code)
	}
	c.byGRPC(agent, &v1.ValidateActionsRequest{Requests: make([]*v1.ValidateActionRequest, 100)}).is(t, "a batch", codes.ResourceExhausted, "--in-flight")

	if _, err := healthv1.NewHealthClient(c.conn).Check(t.Context(), &healthv1.HealthCheckRequest{}); err != nil {
		t.Errorf("health: %v", err)
	}
	c.byGRPC(admin, &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "agent", Target: "agent", Stop: true}}).is(t, "the kill switch", codes.OK)
	close(h.release)
	calls.Wait()
	c.route(admin, http.MethodGet, "/metrics", "").is(t, "the metrics", codes.OK,
		"precept_in_flight_bytes 0\n", `precept_calls_shed_total{reason="memory",tenant="shop"} 5`)
}

func TestAnUnknownCallersRequestIsNotWaitedFor(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	stream, err := c.conn.NewStream(c.as("b"), &grpc.StreamDesc{ClientStreams: true}, validateAction)
	if err == nil {
		err = stream.RecvMsg(&v1.ValidateActionResponse{})
	}
	if status.Code(err) != codes.Unauthenticated {
		t.Errorf("gRPC: got %v", err)
	}
	if code, _ := sendHeaders(t, dial(t, c.address), "b", 100); code != http.StatusUnauthorized {
		t.Errorf("HTTP: got %d", code)
	}
}

func TestAnOpenMethodTakesLittle(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	long := strings.Repeat("x", 5<<10)
	if _, err := healthv1.NewHealthClient(c.conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: long}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("health: got %v", err)
	}
	for host, want := range map[string]codes.Code{long: codes.ResourceExhausted, "short": codes.OK} {
		stream, err := reflectionv1.NewServerReflectionClient(c.conn).ServerReflectionInfo(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_ = stream.Send(&reflectionv1.ServerReflectionRequest{Host: host, MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}) // Recv has its error
		if _, err := stream.Recv(); status.Code(err) != want {
			t.Errorf("reflection: got %v, want %s", err, want)
		} else if err == nil && stream.CloseSend() == nil {
			if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
				t.Errorf("reflection ended with %v", err)
			}
		}
	}
}

func TestAnonymousConnectionsMakeWay(t *testing.T) {
	const limit = 1024
	c := serve(t, newTenant(t, "a", "10"))
	known := dial(t, c.address)
	sendHeaders(t, known, "a", 2)
	oldest := dial(t, c.address)
	for range limit - 1 {
		dial(t, c.address)
	}
	c.expect(validateAction, `{"action":"grant","args":{"points":1}}`, http.StatusOK, "VERDICT_ALLOW")
	if _, err := oldest.Read(make([]byte, 1)); err == nil {
		t.Error("the oldest stranger is still connected")
	}
	_, _ = io.WriteString(known, "{}") // the read has its error
	if line, err := bufio.NewReader(known).ReadString('\n'); !strings.Contains(line, "200") {
		t.Errorf("a caller who came before them all got %q, %v", line, err)
	}

	watch := func() error {
		stream, err := healthv1.NewHealthClient(c.conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
		if err == nil {
			_, err = stream.Recv()
		}
		return err
	}
	for range limit {
		if err := watch(); err != nil {
			t.Fatal(err)
		}
	}
	if err := watch(); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("one watch too many: got %v", err)
	}
	c.expect(healthv1.Health_Check_FullMethodName, "{}", http.StatusOK, "SERVING") // on a connection of its own
}
