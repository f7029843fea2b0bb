// Package rig builds the real binary for tests, runs it as a server that a package's tests share,
// and fakes servers that are broken. Tests of a tenant in process use tenanttest.
package rig

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Server is a running `precept serve`.
type Server struct {
	Binary, Address string

	token string // the admin's
	admin *precept.Client
}

// Main starts the server with some packs, runs a package's tests, and stops it. Call it from TestMain.
func (s *Server) Main(m *testing.M, packs ...string) {
	dir, err := os.MkdirTemp("", "precept-rig")
	if err == nil {
		err = errors.Join(s.run(m, dir, packs), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (s *Server) run(m *testing.M, dir string, packs []string) (err error) {
	if s.Binary, err = BuildBinary(); err != nil {
		return err
	}
	args := []string{"serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(dir, "data")}
	if tenanttest.OnSharedStore() {
		args = append(args[:3], "--store", os.Getenv(tenanttest.URLVariable(tenanttest.SharedKind())), "--tenant", tenanttest.NewName())
	}
	for _, pack := range packs {
		args = append(args, "--pack", pack)
	}
	s.token = rand.Text()
	cmd := exec.Command(s.Binary, args...)
	cmd.Env = s.serverEnv()
	if s.Address, err = Listening(cmd); err != nil {
		return err
	}
	if s.admin, err = precept.New(precept.Config{Server: s.Address, Token: s.token}); err == nil {
		m.Run()
		err = s.admin.Close()
	}
	return errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait())
}

// Command returns a command of the binary, which calls the server as its admin.
func (s *Server) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.Binary, args...)
	cmd.Env = append(os.Environ(), "PRECEPT_SERVER="+s.Address, "PRECEPT_TOKEN="+s.token)
	return cmd
}

// Listening starts a command, and returns the address on which it says that it listens.
func Listening(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return "", err
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "listening on "); found {
			return address, nil
		}
	}
	return "", errors.Join(errors.New("it ended before it listened"), cmd.Wait())
}

// An Agent belongs to one test, and has its own executor and reviewer, so that one test's decisions never count in another's caps.
type Agent struct {
	precept.Config
	Name string

	t               testing.TB
	admin, reviewer *precept.Client
}

// Agent grants some actions to a new agent.
func (s *Server) Agent(t testing.TB, actions ...string) *Agent {
	t.Helper()
	DependOnSources(t)
	a := &Agent{Name: tenanttest.NewName(), t: t, admin: s.admin}
	a.Server = s.Address
	a.Token = s.grant(t, &preceptv1.Grant{Name: a.Name, Roles: []string{"agent"}, Actions: actions, Principal: "*"})
	a.ExecutorToken = s.grant(t, &preceptv1.Grant{Name: a.Name + "-executor", Roles: []string{"executor"}})
	a.reviewer = s.admin.As(s.grant(t, &preceptv1.Grant{Name: a.Name + "-reviewer", Roles: []string{"reviewer"}}))
	return a
}

func (s *Server) grant(t testing.TB, g *preceptv1.Grant) (token string) {
	t.Helper()
	res, err := preceptv1.NewAccessServiceClient(s.admin.Conn()).CreateGrant(t.Context(), &preceptv1.CreateGrantRequest{Grant: g})
	Check(t, err)
	return res.GetToken()
}

// Check ends a test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for something to come true, far longer than that should take.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for until := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(until) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Client returns a client with the agent's settings as they now are.
func (a *Agent) Client() *precept.Client {
	a.t.Helper()
	c, err := precept.New(a.Config)
	Check(a.t, err)
	tenanttest.CloseAfter(a.t, c)
	return c
}

// Env is the environment of a command that acts as the agent.
func (a *Agent) Env() []string {
	return append(os.Environ(), "PRECEPT_SERVER="+a.Server, "PRECEPT_TOKEN="+a.Token, "PRECEPT_EXECUTOR_TOKEN="+a.ExecutorToken)
}

// Decisions returns the agent's decisions, oldest first, without the redemptions.
func (a *Agent) Decisions() (all []*preceptv1.Decision) {
	a.t.Helper()
	audit := preceptv1.NewAuditServiceClient(a.admin.Conn())
	list, err := audit.ListDecisions(a.t.Context(), &preceptv1.ListDecisionsRequest{Agent: a.Name})
	Check(a.t, err)
	for _, d := range slices.Backward(list.GetDecisions()) {
		res, err := audit.GetDecision(a.t.Context(), &preceptv1.GetDecisionRequest{DecisionId: d.GetDecisionId()})
		Check(a.t, err)
		if res.GetDecision().GetRedeems() == "" {
			all = append(all, res.GetDecision())
		}
	}
	return all
}

// Expect checks the agent's verdicts and their outcomes, written like "ALLOW SUCCEEDED, DENY".
func (a *Agent) Expect(want string) {
	a.t.Helper()
	var got []string
	for _, d := range a.Decisions() {
		text := strings.TrimPrefix(d.GetVerdict().String(), "VERDICT_")
		for _, o := range d.GetOutcomes() {
			text += " " + strings.TrimPrefix(o.GetStatus().String(), "OUTCOME_STATUS_")
		}
		got = append(got, text)
	}
	if got := strings.Join(got, ", "); got != want {
		a.t.Errorf("the log has %q, want %q", got, want)
	}
}

// Review waits until the agent's latest decision is a REVIEW, and returns its case.
func (a *Agent) Review() (id string) {
	a.t.Helper()
	Eventually(a.t, "there is a review", func() bool {
		if all := a.Decisions(); len(all) > 0 && all[len(all)-1].GetVerdict() == tenanttest.Review {
			id = all[len(all)-1].GetDecisionId()
		}
		return id != ""
	})
	return id
}

// Answer approves or rejects a case.
func (a *Agent) Answer(id string, approve bool) {
	a.t.Helper()
	req := &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: approve, Reject: !approve}
	_, err := preceptv1.NewReviewServiceClient(a.reviewer.Conn()).AnswerReview(a.t.Context(), req)
	Check(a.t, err)
}

// Stop sets the agent's kill switch, or lifts it. Any goroutine may call it.
func (a *Agent) Stop(stop bool) {
	req := &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "agent", Target: a.Name, Stop: stop}}
	if _, err := preceptv1.NewAccessServiceClient(a.admin.Conn()).SetSwitch(context.Background(), req); err != nil {
		a.t.Error(err)
	}
}
