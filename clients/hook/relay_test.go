package hook_test

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/rogpeppe/go-internal/txtar"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/hook"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// task returns a client with a new task credential of the fixture's agent.
func (d *fixture) task(name string) *precept.Client {
	client := must(precept.New(precept.Config{Server: d.Config.Server, Token: string(must(os.ReadFile(d.Dir + "/token")))}))
	d.t.Cleanup(func() { check(client.Close()) })
	req := &v1.CreateTaskCredentialRequest{Task: name, Actions: []string{"*"}}
	return client.As(must(v1.NewAccessServiceClient(client.Conn()).CreateTaskCredential(d.t.Context(), req)).GetToken())
}

// start asks for a sandbox, and returns its obligations.
func (d *fixture) start(session *precept.Client) map[string]string {
	args := must(json.Marshal(map[string]any{"command": "claude", "program": "claude", "project": d.Project, "home": d.Home, "disposable": false}))
	res := must(v1.NewDecisionServiceClient(session.Conn()).ValidateAction(d.t.Context(), &v1.ValidateActionRequest{Action: "sandbox.start", ArgsJson: string(args)}))
	if res.GetVerdict() != tenanttest.Allow {
		d.t.Fatal(res.GetReasons())
	}
	obligations := map[string]string{}
	for _, o := range res.GetObligations() {
		obligations[o.GetName()] = strings.ReplaceAll(o.GetValueJson(), d.Home, "~")
	}
	return obligations
}

// relayThrough has the hook ask as it does in a sandbox, with no folder of its own.
func (d *fixture) relayThrough(session *precept.Client) {
	dir := must(os.MkdirTemp("", "relay")) // a socket's path must be short
	d.Relay, d.Dir = filepath.Join(dir, "hook.sock"), "/no/such/folder"
	server := &httptest.Server{Listener: must(net.Listen("unix", d.Relay)), Config: &http.Server{Handler: hook.Relay(session, d.Project, d.Project+"-data")}} //nolint:gosec // only the test connects
	server.Start()
	d.t.Cleanup(func() { server.Close(); check(os.RemoveAll(dir)) })
}

func newConfinedFixture(t *testing.T) *fixture {
	d := newFixture(t)
	session := d.task("t1")
	d.start(session)
	d.relayThrough(session)
	return d
}

// commit makes the project a repository, with the files that git's pathspecs name.
func (d *fixture) commit(pathspecs string) {
	check(os.RemoveAll(d.Project + "/.git"))
	for _, args := range []string{"init -q", "add " + pathspecs, "-c user.name=a -c user.email=a@example.com commit -qm a"} {
		git := exec.CommandContext(d.t.Context(), "git", strings.Fields(args)...)
		git.Dir, git.Env = d.Project, []string{"HOME=" + d.Home}
		must(git.Output())
	}
}

func TestScriptsAreJudgedInASandbox(t *testing.T) {
	tenanttest.Slow(t)
	d := newConfinedFixture(t)
	for _, file := range must(txtar.ParseFile("testdata/scripts.txtar")).Files {
		d.write("project/"+file.Name, string(file.Data))
	}
	d.commit(". :!new")
	d.judgeEach("testdata/scripts.txt")
}

func TestTheRelayRedeemsAndReportsOnlyWhatItAllowed(t *testing.T) {
	d := newFixture(t)
	session := d.task("t1")
	d.start(session)
	d.relayThrough(session.WithExecutor(must(hook.ExecutorToken(d.Dir, ""))))
	for event, outcomes := range map[string]int{"PostToolUse": 1, "PostToolUseFailure": 0} {
		c := d.shell("make")
		d.allowed(d.before(c))
		d.allowed(d.Run(t.Context(), c.as(event)))
		if err := d.Run(t.Context(), c.as("PostToolUse")); !errors.Is(err, hook.ErrUnreported) {
			t.Errorf("a second report: %v", err)
		}
		newest := must(d.tenant.ListDecisions(t.Context(), tenant.Admin(), &v1.ListDecisionsRequest{})).GetDecisions()[0]
		if allow := d.latest(); newest.GetRedeems() != allow.GetDecisionId() || len(allow.GetOutcomes()) != outcomes {
			t.Errorf("after %s, the newest decision is %v, and the outcomes are %v", event, newest, allow.GetOutcomes())
		}
	}
}

// The hook's own token may be one whose task has started a sandbox, and anyone may have made a socket.
func TestAHookOutsideIsNeverConfined(t *testing.T) {
	d := newFixture(t)
	req := &v1.CreateTaskCredentialRequest{Agent: "coder", Task: "s1", Actions: []string{"*"}}
	token := must(d.tenant.CreateTaskCredential(t.Context(), tenant.Admin(), req)).GetToken()
	session := d.task("s1").As(token)
	d.start(session)
	d.write("guard/token", token)
	d.refusal(d.before(d.shell("make")), "needs a person's approval")
	d.relayThrough(session)
	if found, err := hook.FindRelayAt(d.Relay); err == nil {
		t.Errorf("it trusts %s", found)
	}
}

func TestTheFloorJudgesEachCallInASandbox(t *testing.T) {
	tenanttest.Slow(t)
	d := newConfinedFixture(t)
	d.write("project/lib/saved.go", "a")
	d.commit(".")
	for name := range strings.FieldsSeq(`src/main.go drafts/new.go test.log dist/app.js node_modules/.bin/tsc node_modules/a/.github/a node_modules/a/CLAUDE.md
		.venv/bin/python .venv/bin/__pycache__/a.pyc src/__pycache__/a.pyc`) {
		d.write("project/"+name, "new")
	}
	d.judgeEach("testdata/confined.txt")
}

func TestAnApprovalWorksThroughTheRelay(t *testing.T) {
	d := newConfinedFixture(t)
	push := func(token string) error { return d.before(d.shell("GH_TOKEN=" + token + " git push")) }
	if err := push("hunter2"); err == nil || !strings.HasPrefix(err.Error(), "code.shell needs a person's approval") {
		t.Fatal(err)
	}
	d.answer(d.latest().GetDecisionId(), true)
	if push("hunter3") == nil {
		t.Error("the approval covers another secret")
	}
	d.allowed(push("hunter2"))
	if args := d.latest().GetArgsJson(); strings.Contains(args, "hunter") {
		t.Error(args)
	}
	if push("hunter2") == nil {
		t.Error("the approval works twice")
	}
}

func TestAClaimToBeInASandboxShowsNothing(t *testing.T) {
	d := newFixture(t)
	d.start(d.task("confined"))
	agent := must(precept.New(precept.Config{Server: d.Config.Server, Token: string(must(os.ReadFile(d.Dir + "/token")))}))
	defer func() { check(agent.Close()) }()
	d.refusal(d.before(d.shell("make")), "needs a person's approval")
	for _, client := range []*precept.Client{d.task("another"), agent} {
		d.relayThrough(client)
		if err := d.before(d.shell("make")); err == nil || d.latest().GetVerdict() == tenanttest.Allow {
			t.Error("it is allowed")
		}
	}
}

func TestTheRelayAsksOnlyWhatTheHookWould(t *testing.T) {
	d := newFixture(t)
	relay := hook.Relay(d.task("t1"))
	for _, body := range []string{
		`{"session":"s","call_id":"1","action":"net.connect","args":{"host":"example.com","port":443}}`,
		`{"session":"s","call_id":"1","action":"sandbox.start","args":{}}`,
		`{"session":"s","call_id":"1","action":"code.tool","args":{"confined":true}}`,
		`{"session":"s","call_id":"1","action":"code.tool","args":{},"principal":"a"}`,
		`{"action":"code.tool","args":{}}`, `[`, strings.Repeat(" ", 2<<20),
	} {
		res := httptest.NewRecorder()
		relay.ServeHTTP(res, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)))
		if res.Code != http.StatusBadRequest || d.latest() != nil {
			t.Errorf("%.100s: %d %s", body, res.Code, res.Body)
		}
	}
}

func TestACallIsBlockedWhenTheRelayIsGone(t *testing.T) {
	d := newFixture(t)
	d.Relay = d.Home + "/none.sock"
	if err := d.before(d.shell("ls")); err == nil || errors.Is(err, hook.ErrUnreported) {
		t.Error(err)
	}
}

func TestFactsAddToASandbox(t *testing.T) {
	d := newFixture(t)
	d.tenant.Facts(`{"node":"Sandbox/all","props":{"agent":"*","read":["~/data"],"hide":["*.pem"],"seconds":60000},"valid_from":"always","source":"operator"}
{"node":"Sandbox/mine","props":{"agent":"coder","environment":["GOPROXY"],"credentials":[{"variable":"GH_TOKEN","hosts":["example.com"]}]},"valid_from":"always","source":"operator"}
{"node":"Sandbox/other-agent","props":{"agent":"other","write":["/srv"]},"valid_from":"always","source":"operator"}
{"node":"Sandbox/other-project","props":{"agent":"*","project":"/app","write":["/srv"]},"valid_from":"always","source":"operator"}`)
	got := d.start(d.task("t1"))
	for name, want := range map[string]string{
		"write": `["~/project"]`, "read": `"~/data"`, "hide": `"*.pem"`, "environment": `"GOPROXY"`, "limits": `"seconds":60000`,
		"credentials": `"variable":"GH_TOKEN"`, "caches": `"~/.cache"`, "protect": `".git/hooks"`,
	} {
		if !strings.Contains(got[name], want) {
			t.Errorf("%s is %s, without %s", name, got[name], want)
		}
	}
	for _, holdsSecrets := range []string{"/etc", "/etc/ssl", "~", "~/.cargo", "~/.claude", "~/.config", "~/.gitconfig", "~/.gradle", "~/.local", "~/.m2", "~/.npmrc"} {
		if strings.Contains(got["read"], `"`+holdsSecrets+`"`) {
			t.Errorf("%s can be read", holdsSecrets)
		}
	}
}

func TestMaskCommand(t *testing.T) {
	if got, want := hook.MaskCommand([]string{"tool", "--token", "hunter2", "it's here"}), `tool --token ‹secret› 'it'\''s here'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
