package cli

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestMain(m *testing.M) {
	flag.Bool("update", false, "rewrite the scripts' expected output")
	testscript.Main(m, map[string]func(){"precept": func() { os.Exit(Main()) }})
}

// TestScripts runs the terminal sessions in testdata. Each starts with a copy of the packs shop and desk.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		UpdateScripts:       flag.Lookup("update").Value.String() == "true",
		Setup: func(env *testscript.Env) error {
			if slices.Contains([]string{"script-demo", "script-init"}, filepath.Base(env.WorkDir)) {
				tenanttest.Slow(env.T().(testing.TB))
			}
			env.Values[backgroundKey{}] = &background{}
			// The scripts start some 600 short processes, in which collecting garbage only costs time.
			env.Setenv("GOGC", "off")
			env.Setenv("GOMEMLIMIT", "256MiB")
			env.Setenv("PRECEPT_HASH_KEY", "a key that only tests use")
			env.Setenv("PRECEPT_CHECKPOINT_KEY", "another that only tests use")
			seeds, err := filepath.Abs("../../seed")
			env.Setenv("SEED", seeds)
			copyPack := func(name string) error {
				return os.CopyFS(filepath.Join(env.WorkDir, name), os.DirFS(filepath.Join("testdata", name)))
			}
			return errors.Join(err, copyPack("shop"), copyPack("desk"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "expand": expand, "steady": steady, "start": start, "interrupt": interrupt,
			"certify": certify, "browse": browse,
		},
	})
}

// exits STATUS COMMAND... runs a command, which must exit with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// expand FILE writes the script's variables into a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// steady rewrites the last output without what varies between runs: decisions' hashes and the present time.
func steady(ts *testscript.TestScript, _ bool, _ []string) {
	text := regexp.MustCompile(`\b(\d+)-[0-9a-f]{8}\b`).ReplaceAllString(ts.ReadFile("stdout"), "$1-…")
	text = regexp.MustCompile(`as of [-0-9]+T[:0-9]+\.\d+Z`).ReplaceAllString(text, "as of …")
	_, err := io.WriteString(ts.Stdout(), text)
	ts.Check(err)
}

type backgroundKey struct{}

// background is a script's running server.
type background struct{ cmd *exec.Cmd }

// start precept ARGS... runs a server on a free port until it listens, and sets PRECEPT_SERVER.
func start(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command(args[0], append(args[1:], "--listen", "127.0.0.1:0")...)
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), os.Stderr
	cmd.Env = os.Environ()
	for _, name := range []string{"PRECEPT_ADMIN_TOKEN", "PRECEPT_HASH_KEY", "PRECEPT_CHECKPOINT_KEY", "PRECEPT_BACKUP_KEY"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	out, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Value(backgroundKey{}).(*background).cmd = cmd
	ts.Defer(func() {
		if cmd.ProcessState == nil {
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		_, err := fmt.Fprintln(ts.Stdout(), lines.Text())
		ts.Check(err)
		if address, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			ts.Setenv("PRECEPT_SERVER", address)
			return
		}
	}
	ts.Fatalf("the server ended before it listened: %v", cmd.Wait())
}

// interrupt INT|TERM signals the server, which must exit with status 0.
func interrupt(ts *testscript.TestScript, _ bool, args []string) {
	cmd := ts.Value(backgroundKey{}).(*background).cmd
	ts.Check(cmd.Process.Signal(map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM}[args[0]]))
	ts.Check(cmd.Wait())
}
