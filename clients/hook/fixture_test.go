package hook_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/hook"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
	"github.com/precept-graph/precept/server"
)

// A fixture is a home folder with a project in it, and a hook whose server has seed/agent-floor.
type fixture struct {
	hook.Hook
	t      *testing.T
	tenant *tenanttest.Tenant
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	tt := tenanttest.New(t, "2026-06-01")
	must(tt.OfferPack(t.Context(), must(ingest.PackFiles(seed.Pack("agent-floor")))))
	l := listen(t)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Options{}.Serve(ctx, l, tt.Tenant) }()
	t.Cleanup(func() { stop(); check(<-served) })

	home := must(filepath.EvalSymlinks(t.TempDir()))
	d := &fixture{t: t, tenant: tt, Hook: hook.Hook{
		Config: precept.Config{Server: l.Addr().String()}, Timeout: time.Minute,
		Home: home, Project: home + "/project", Dir: home + "/guard", Setup: []string{home + "/bin/guard"},
	}}
	d.write("guard/token", d.grant(&v1.Grant{Name: "coder", Roles: []string{"agent"}, Actions: []string{"*"}}))
	d.write("guard/executor-token", d.grant(&v1.Grant{Name: "runner", Roles: []string{"executor"}}))
	for name := range strings.FieldsSeq(`.ssh/config notes.txt other/a bin/guard project/README.md project/src/main.go
		project/.env project/.env.example project/.git/HEAD project/shared/team.json project/.claude/notes.md project/keys2/a project/odd/-n`) {
		d.write(name, "")
	}
	for name, text := range map[string]string{
		"project/CLAUDE.md": "See @docs/style.md, and @docs/later.md.", "project/docs/style.md": "@../parts/deep.txt", "project/app/AGENTS.md": "@../docs/app.md",
		"project/team-rules/a.md": "", "project/deploy/id_ed25519": "", "project/etc/.config/a/b": "", "project/etc/.config/gh/hosts.yml": "",
	} {
		d.write(name, text)
	}
	for link, target := range map[string]string{
		"project/keys": "../.ssh", "project/dangling": home + "/.aws/config", "project/elsewhere": "../other", "project/loop": "loop",
		"project/.claude/settings.json": "../shared/team.json", "shortcut": "project/README.md",
		"project/app/CLAUDE.md": "../docs/linked.md", "project/.claude/rules": "../team-rules",
	} {
		check(os.Symlink(target, filepath.Join(home, link)))
	}
	return d
}

func (d *fixture) grant(g *v1.Grant) string {
	return must(d.tenant.CreateGrant(d.t.Context(), tenant.Admin(), &v1.CreateGrantRequest{Grant: g})).GetToken()
}

func (d *fixture) write(name, text string) {
	name = filepath.Join(d.Home, name)
	check(errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)))
}

// A call is an event, to which a test may add.
type call map[string]any

// call returns a new tool call. The input is JSON.
func (d *fixture) call(tool, input string) call {
	return call{"session_id": "s1", "cwd": d.Project, "tool_name": tool, "tool_input": json.RawMessage(input), "tool_use_id": rand.Text()}
}

func (d *fixture) shell(command string) call {
	return d.call("Bash", string(must(json.Marshal(map[string]string{"command": command, "description": rand.Text()}))))
}

func (c call) as(event string) *strings.Reader {
	c["hook_event_name"] = event
	return strings.NewReader(string(must(json.Marshal(c))))
}

func (d *fixture) before(c call) error { return d.Run(d.t.Context(), c.as("PreToolUse")) }

// refusal fails the test unless the error blocks the call with these words.
func (d *fixture) refusal(err error, words string) (reviewID string) {
	d.t.Helper()
	r, refused := errors.AsType[*precept.Refusal](err)
	if !refused || errors.Is(err, hook.ErrUnreported) || !strings.Contains(err.Error(), words) {
		d.t.Fatalf("got %v, want a refusal with %q", err, words)
	}
	return r.ReviewID
}

func (d *fixture) allowed(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// latest returns the last decision that is no redemption.
func (d *fixture) latest() *v1.Decision {
	for _, listed := range must(d.tenant.ListDecisions(d.t.Context(), tenant.Admin(), &v1.ListDecisionsRequest{})).GetDecisions() {
		if listed.GetRedeems() == "" {
			return must(d.tenant.GetDecision(d.t.Context(), tenant.Admin(), &v1.GetDecisionRequest{DecisionId: listed.GetDecisionId()})).GetDecision()
		}
	}
	return nil
}

func listen(t *testing.T) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() }) // a server may have closed it
	return l
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
