// Package e2e_test tests the built binary, as its users run it.
package e2e_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	repoRoot = "../.."
	token    = "e2e-token"
)

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Binary(t), args...)
	cmd.Env = append(os.Environ(), "PRECEPT_ADMIN_TOKEN="+token, "PRECEPT_TOKEN="+token, "PRECEPT_HASH_KEY=a key that only tests use",
		"PRECEPT_CHECKPOINT_KEY=a key that only tests use")
	return cmd
}

// An exit is how a command ended.
type exit struct {
	status         int
	stdout, stderr string
}

func run(t *testing.T, stdin string, args ...string) exit {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := command(t, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil { // it did not start
		t.Fatal(err)
	}
	return exit{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// A server is a running `precept serve`, with clients that hold its token.
type server struct {
	preceptv1.DecisionServiceClient
	preceptv1.AuditServiceClient
	t       *testing.T
	cmd     *exec.Cmd
	stdout  io.Reader
	address string
	health  healthv1.HealthClient
	graph   preceptv1.GraphServiceClient
	access  preceptv1.AccessServiceClient
}

// start returns once the server listens. One that still runs when the test ends must stop cleanly.
func start(t *testing.T, where storage, flags ...string) *server {
	t.Helper()
	return startTogether(t, 1, where, flags...)[0]
}

// startTogether starts n servers at the same moment, and returns once they all listen.
func startTogether(t *testing.T, n int, where storage, flags ...string) []*server {
	t.Helper()
	servers := make([]*server, n)
	for i := range servers {
		servers[i] = &server{t: t, cmd: serve(t, where, flags...)}
	}
	for _, s := range servers {
		s.launch()
	}
	for _, s := range servers {
		s.connect()
	}
	return servers
}

func serve(t *testing.T, where storage, flags ...string) *exec.Cmd {
	return command(t, slices.Concat([]string{"serve", "--listen", "127.0.0.1:0"}, where, flags)...)
}

func (s *server) launch() {
	s.t.Helper()
	var err error
	if s.cmd.Stderr == nil {
		s.cmd.Stderr = s.t.Output()
	}
	s.stdout, err = s.cmd.StdoutPipe()
	if err = errors.Join(err, s.cmd.Start()); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(s.stop)
}

func (s *server) connect() {
	t := s.t
	t.Helper()
	for lines := bufio.NewScanner(s.stdout); s.address == "" && lines.Scan(); {
		_, s.address, _ = strings.Cut(lines.Text(), "listening on ")
	}
	if s.address == "" {
		t.Fatal("the server ended before it listened")
	}
	conn, err := grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUnaryInterceptor(withToken))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	s.DecisionServiceClient = preceptv1.NewDecisionServiceClient(conn)
	s.AuditServiceClient = preceptv1.NewAuditServiceClient(conn)
	s.health = healthv1.NewHealthClient(conn)
	s.graph = preceptv1.NewGraphServiceClient(conn)
	s.access = preceptv1.NewAccessServiceClient(conn)
}

func withToken(ctx context.Context, method string, req, res any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if _, has := metadata.FromOutgoingContext(ctx); !has {
		ctx = as(ctx, token)
	}
	return invoke(ctx, method, req, res, conn, opts...)
}

// as returns a context whose calls have a token other than the admin's.
func as(ctx context.Context, token string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

func (s *server) stop() {
	if s.cmd.ProcessState != nil {
		return
	}
	if err := errors.Join(s.cmd.Process.Signal(syscall.SIGTERM), s.cmd.Wait()); err != nil {
		s.t.Errorf("the server did not stop cleanly: %v", err)
	}
}

// kill is kill -9.
func (s *server) kill() {
	if err := s.cmd.Process.Kill(); err != nil || s.cmd.Wait() == nil {
		s.t.Errorf("the server had ended before it was killed: %v", err)
	}
}

// try runs a command against the server.
func (s *server) try(args ...string) exit {
	s.t.Helper()
	return run(s.t, "", append(args, "--server", s.address)...)
}

// must runs a command that has to succeed, and returns its output.
func (s *server) must(args ...string) string {
	s.t.Helper()
	o := s.try(args...)
	if o.status != 0 {
		s.t.Fatalf("precept %s: exit status %d\n%s%s", strings.Join(args, " "), o.status, o.stdout, o.stderr)
	}
	return o.stdout
}
