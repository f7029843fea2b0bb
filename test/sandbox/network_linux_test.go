package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestOnlyAListedServerIsReached(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "hello") }))
	defer listed.Close()
	var reached atomic.Bool
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer unlisted.Close()
	port := func(address string) string { return address[strings.LastIndex(address, ":")+1:] }
	u.load("Host/127.0.0.1", fmt.Sprintf(`"ports":[%s,%s],"private_addresses":["127.0.0.1"]`, port(listed.URL), port(server.Address)))

	u.expect(u.confined(fmt.Sprintf(`
		no curl --noproxy '"*"' %[1]s; no curl --noproxy '"*"' %[2]s; no %[4]s whoami --server %[3]s --token %[5]s
		no curl -f --noproxy '""' %[2]s; no curl --proxytunnel --noproxy '""' %[2]s; no curl --proxytunnel --noproxy '""' http://%[3]s
		curl -sf --noproxy '' %[1]s`, listed.URL, unlisted.URL, server.Address, u.binary, server.AdminToken())), 0, "hello")
	refused := map[string]bool{}
	for _, d := range u.Decisions() {
		for _, address := range []string{unlisted.URL, server.Address} {
			if d.GetAction() == "net.connect" && strings.Contains(d.GetArgsJson(), port(address)) && d.GetVerdict().String() == "VERDICT_DENY" {
				refused[address] = true
			}
		}
	}
	if reached.Load() || len(refused) != 2 {
		t.Errorf("the unlisted server was reached: %t; the log has refusals of %v, want two", reached.Load(), refused)
	}
}

func TestTheHookInsideLetsABuildRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	ask := func(command string) string {
		return fmt.Sprintf(`echo '{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"t","cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}' | CLAUDE_PROJECT_DIR=$PWD %s hook`,
			u.project, command, u.binary)
	}
	u.inside(ask("npm test"))
	u.expect(u.confined(ask("git push --force")), 2, "approval")
	u.expect(u.command("bash", "-c", ask("npm test")), 2, "approval")
}
