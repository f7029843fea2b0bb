package mcp_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

// The pack is the one that docs/agents/gateway.md has its reader make: a drafted schema, and the doc's policy.
func loadNotes(t *testing.T, upstream, root string) {
	t.Helper()
	pack := t.TempDir()
	schema, err := exec.Command(server.Binary, "actions", "--", upstream, root).Output()
	rig.Check(t, err)
	doc, err := os.ReadFile("../../docs/agents/gateway.md")
	rig.Check(t, err)
	policy := strings.ReplaceAll(string(regexp.MustCompile("(?s)```yaml\n(policy: .*?)```").FindSubmatch(doc)[1]), "/srv/notes", root)
	rig.Check(t, errors.Join(os.WriteFile(filepath.Join(pack, "schema.yaml"), schema, 0o600), os.Mkdir(filepath.Join(pack, "policies"), 0o700),
		os.WriteFile(filepath.Join(pack, "policies", "notes.yaml"), []byte(policy), 0o600)))
	for _, verb := range []string{"lint", "load"} {
		if out, err := server.Command(verb, pack).CombinedOutput(); err != nil {
			t.Fatalf("precept %s: %v\n%s", verb, err, out)
		}
	}
}

// nodeModules returns the folder of the npm packages that host.cjs needs.
func nodeModules(t *testing.T) string {
	t.Helper()
	tenanttest.Slow(t)
	if _, err := exec.LookPath("node"); err != nil {
		tenanttest.Lacking(t, "this needs Node.js 20 and npm")
	}
	tools := exec.Command("./tools.sh")
	tools.Stderr = t.Output()
	out, err := tools.Output()
	if err != nil {
		tenanttest.Lacking(t, "this needs the npm packages of test/mcp/tools.sh: "+err.Error())
	}
	return strings.TrimSpace(string(out))
}

func TestTheTypeScriptClientWorksTheFilesystemServer(t *testing.T) {
	modules := nodeModules(t)
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	rig.Check(t, errors.Join(err, os.Mkdir(filepath.Join(root, "drafts"), 0o700)))
	upstream := filepath.Join(modules, ".bin", "mcp-server-filesystem")
	loadNotes(t, upstream, root)
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			a := server.Agent(t, "read_text_file", "write_file", "edit_file")
			target := []string{server.Binary, "gateway", "--", upstream, root}
			if transport == "http" {
				target = []string{listen(t, a, target[2:]...)}
			}
			node := exec.Command("node", append([]string{"host.cjs"}, target...)...)
			node.Env, node.Stderr = append(a.Env(), "NODE_PATH="+modules), t.Output()
			in, _ := node.StdinPipe()
			out, _ := node.StdoutPipe()
			rig.Check(t, node.Start())
			defer func() { rig.Check(t, errors.Join(in.Close(), node.Wait())) }()
			replies := bufio.NewScanner(out)
			workFiles(t, a, root+"/%s"+transport+"%s", func(line string, reply any) {
				_, err := fmt.Fprintln(in, line)
				replies.Scan()
				rig.Check(t, errors.Join(err, json.Unmarshal(replies.Bytes(), reply)))
			})
		})
	}
}

// workFiles adds a line to a file with each edit, so that the file tells how often one ran.
func workFiles(t *testing.T, a *rig.Agent, pattern string, send func(line string, reply any)) {
	var list mcp.ListToolsResult
	send("list", &list)
	if len(list.Tools) != 3 || list.Tools[0].Name != "edit_file" || list.Tools[0].OutputSchema == nil {
		t.Fatalf("listed %v", list.Tools)
	}
	call := func(name, args string) (res *mcp.CallToolResult) {
		send(fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, args), &res)
		return res
	}
	edit := func(path, want string, runs int) {
		t.Helper()
		res := call("edit_file", fmt.Sprintf(`{"path":%q,"edits":[{"oldText":"end","newText":"ran\nend"}]}`, path))
		text, err := os.ReadFile(path)
		rig.Check(t, err)
		if strings.Count(string(text), "ran") != runs || res.IsError != (runs == 0) || !strings.Contains(firstText(res), want) {
			t.Errorf("%s has %q after %q; want %d runs, and %q", path, text, firstText(res), runs, want)
		}
	}
	allowed, denied, reviewed := fmt.Sprintf(pattern, "drafts/", ".md"), fmt.Sprintf(pattern, "drafts/../", "-too.md"), fmt.Sprintf(pattern, "", ".md")
	for _, path := range []string{allowed, denied, reviewed} {
		rig.Check(t, os.WriteFile(path, []byte("end\n"), 0o600))
	}
	edit(allowed, "+ran", 1)
	edit(denied, "Precept denied edit_file", 0)
	edit(reviewed, "edit_file needs a person's approval", 0)
	edit(reviewed, "edit_file needs a person's approval", 0)
	a.Answer(a.Review(), true)
	edit(reviewed, "+ran", 1)
	if res := call("read_text_file", fmt.Sprintf(`{"path":%q,"head":1}`, reviewed)); firstText(res) != "ran" || res.StructuredContent == nil {
		t.Errorf("read %q", firstText(res))
	}
	if res := call("move_file", fmt.Sprintf(`{"source":%q,"destination":"%[1]s.moved"}`, allowed)); !res.IsError {
		t.Errorf("a tool that was not granted gave %q", firstText(res))
	}
	a.Expect("ALLOW SUCCEEDED, DENY, REVIEW, ALLOW SUCCEEDED, ALLOW SUCCEEDED, DENY")
}
