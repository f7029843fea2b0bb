package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

const pack = "../../seed/agent-floor"

var server rig.Server

func TestMain(m *testing.M) { server.Main(m, pack) }

// A user has an agent, a home folder and a project, all of one test's own.
type user struct {
	*rig.Agent
	t                   testing.TB
	server              *rig.Server
	root, home, project string
	binary              string
	env                 []string
	// account is nil for the one that runs the tests.
	account *syscall.Credential
	// ownGroup starts each command as a shell starts a job.
	ownGroup bool
}

func newUser(t testing.TB) *user { return newUserOf(t, &server) }

func newUserOf(t testing.TB, s *rig.Server) *user {
	t.Helper()
	if out, err := exec.Command("bwrap", "--unshare-all", "--disable-userns", "--unshare-user", "--ro-bind", "/", "/", "true").CombinedOutput(); err != nil {
		tenanttest.Lacking(t, fmt.Sprintf("this needs bubblewrap 0.8 or later, and user namespaces: %v: %s", err, out))
	}
	root, err := os.MkdirTemp("", "sandbox")
	rig.Check(t, err)
	t.Cleanup(func() {
		rig.Check(t, errors.Join(exec.Command("chmod", "-R", "u+rwX", root).Run(), os.RemoveAll(root)))
	})
	u := &user{Agent: s.Agent(t, "*"), t: t, server: s, root: root, home: root + "/home", project: root + "/home/code/app", binary: s.Binary}
	u.env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + u.home, "PRECEPT_SERVER=" + s.Address, "PRECEPT_TOKEN=" + u.Token}
	rig.Check(t, errors.Join(os.Chmod(root, 0o755), os.MkdirAll(u.project, 0o755),
		os.WriteFile(u.home+"/.gitconfig", []byte("[user]\nname = Ada Lovelace\nemail = ada@example.com\n"), 0o644)))
	return u
}

// forEachAccount runs a test as the account that runs the tests, and if that is root, as an ordinary one too.
func forEachAccount(t *testing.T, test func(*testing.T, *user)) {
	t.Parallel()
	t.Run("own", func(t *testing.T) { t.Parallel(); test(t, newUser(t)) })
	if os.Geteuid() != 0 {
		return
	}
	t.Run("ordinary", func(t *testing.T) {
		t.Parallel()
		const nobody = 65534
		u := newUser(t)
		u.binary, u.account = u.root+"/precept", &syscall.Credential{Uid: nobody, Gid: nobody}
		if os.Link(server.Binary, u.binary) != nil {
			rig.Check(t, exec.Command("cp", server.Binary, u.binary).Run())
		}
		rig.Check(t, filepath.WalkDir(u.home, func(name string, _ fs.DirEntry, _ error) error { return os.Lchown(name, nobody, nobody) }))
		test(t, u)
	})
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.project, u.env, &syscall.SysProcAttr{Credential: u.account, Setpgid: u.ownGroup}
	return cmd
}

// confined returns the command that runs a script in a sandbox. In the script, `no COMMAND` fails unless the command does,
// and `await COMMAND` waits until it succeeds.
func (u *user) confined(script string, flags ...string) *exec.Cmd {
	const prelude = `no() { if (eval "$*") >/dev/null 2>&1; then echo "this worked: $*"; exit 99; fi; }; set -e
		await() { for _ in {1..6000}; do (eval "$*") 2>/dev/null && return; sleep 0.01; done; echo "this never held: $*"; exit 98; }` + "\n"
	return u.command(u.binary, append(append([]string{"run"}, flags...), "--", "bash", "-c", prelude+script)...)
}

// outside runs a script that must succeed, and returns its output.
func (u *user) outside(script string) string {
	u.t.Helper()
	return u.expect(u.command("bash", "-ec", script), 0, "")
}

// inside is outside, in a sandbox.
func (u *user) inside(script string, flags ...string) string {
	u.t.Helper()
	return u.expect(u.confined(script, flags...), 0, "")
}

// expect runs a command, checks its exit status and a part of its output, and returns the output.
func (u *user) expect(cmd *exec.Cmd, status int, part string) string {
	u.t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !bytes.Contains(out, []byte(part)) {
		u.t.Fatalf("%s\ngave %v, want status %d and %q:\n%s", cmd, err, status, part, out)
	}
	return strings.TrimSpace(string(out))
}

// A session is a sandbox that runs.
type session struct {
	*exec.Cmd
	t      testing.TB
	stdin  *os.File
	stdout *bufio.Reader
	stderr sharedText
}

// A sharedText can be read while it is written.
type sharedText struct {
	mu   sync.Mutex
	text []byte
}

func (s *sharedText) Write(more []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, more...)
	return len(more), nil
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

// start returns once the script has printed a line.
func (u *user) start(script string) *session {
	u.t.Helper()
	stdin, stdinWriter, inErr := os.Pipe()
	stdoutReader, stdout, outErr := os.Pipe()
	s := &session{Cmd: u.confined(script), t: u.t, stdin: stdinWriter, stdout: bufio.NewReader(stdoutReader)}
	s.Stdin, s.Stdout, s.Stderr = stdin, stdout, &s.stderr
	rig.Check(u.t, errors.Join(inErr, outErr, s.Start(), stdin.Close(), stdout.Close()))
	u.t.Cleanup(func() { _ = errors.Join(s.Process.Kill(), s.Wait(), stdinWriter.Close(), stdoutReader.Close()) })
	if _, err := s.stdout.ReadString('\n'); err != nil {
		u.t.Fatalf("the session ended at once: %v\n%s", s.Wait(), &s.stderr)
	}
	return s
}

// resume gives the script a line to read, and waits until it prints one.
func (s *session) resume() {
	s.t.Helper()
	_, err := s.stdin.WriteString("\n")
	rig.Check(s.t, err)
	if line, err := s.stdout.ReadString('\n'); err != nil || line != "\n" {
		s.t.Fatalf("the session did not go on: %q, %v\n%s", line, s.Wait(), &s.stderr)
	}
}

// expectEnd waits until no process has the session's output open, and checks its exit status and a part of its errors.
func (s *session) expectEnd(status int, part string) {
	s.t.Helper()
	var out bytes.Buffer
	_, err := out.ReadFrom(s.stdout)
	rig.Check(s.t, err)
	err = s.Wait()
	if s.ProcessState.ExitCode() != status || !strings.Contains(s.stderr.String(), part) {
		s.t.Fatalf("the session gave %v, want status %d and %q:\n%s%s", err, status, part, &out, &s.stderr)
	}
}

// admin runs a command as the server's admin.
func (u *user) admin(args ...string) {
	u.t.Helper()
	u.expect(u.server.Command(args...), 0, "")
}

// load loads a node, with some properties in JSON.
func (u *user) load(node, properties string) {
	u.t.Helper()
	fact := fmt.Sprintf(`{"node":%q,"props":{%s},"valid_from":"always","source":"operator"}`, node, properties)
	u.admin("load", rig.Folder(u.t, map[string]string{"fact.jsonl": fact})+"/fact.jsonl")
}

// configure adds to the bounds that the pack gives the user's agent.
func (u *user) configure(properties string, values ...any) {
	u.t.Helper()
	u.load("Sandbox/"+u.Name, fmt.Sprintf(`"agent":%q,`, u.Name)+fmt.Sprintf(properties, values...))
}

// expectEnding checks the outcome of the agent's last sandbox.start.
func (u *user) expectEnding(want string) {
	u.t.Helper()
	got := "none"
	for _, d := range u.Decisions() {
		if d.GetAction() == "sandbox.start" && len(d.GetOutcomes()) > 0 {
			got = d.GetOutcomes()[0].GetEnding()
		}
	}
	if got != want {
		u.t.Errorf("the log has the ending %q, want %q", got, want)
	}
}

func expectText(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
