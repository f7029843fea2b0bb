package manual

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
)

// usualAddress is the one in the pages. A shell's server listens on a free port in its place.
const usualAddress = "127.0.0.1:7450"

// A shell is a reader's terminal, with a home of its own and none of Precept's variables.
type shell struct {
	t       *testing.T
	binary  string
	runner  *interp.Runner
	printed bytes.Buffer
	address string
}

func newShell(t *testing.T, dir string) *shell {
	sh := &shell{t: t, binary: rig.Binary(t), address: "127.0.0.1:0"} // which reaches nobody's server
	var err error
	sh.runner, err = interp.New(interp.Dir(dir), interp.StdIO(nil, &sh.printed, &sh.printed), interp.Params("-eu", "-o", "pipefail"),
		interp.Env(expand.ListEnviron("PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return sh.exec }))
	rig.Check(t, err)
	return sh
}

// run returns what a block prints, on stdout and stderr.
func (sh *shell) run(b block) string {
	sh.t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(b.text), b.place)
	rig.Check(sh.t, err)
	sh.printed.Reset()
	for _, statement := range file.Stmts {
		statement.Background = false // the reader waits until a server listens
		if err := sh.runner.Run(sh.t.Context(), statement); err != nil {
			sh.t.Fatalf("%s: its line %d: %v\n%s", b.place, statement.Pos().Line(), err, &sh.printed)
		}
	}
	return strings.ReplaceAll(sh.printed.String(), sh.address, usualAddress)
}

// exec runs one program. Any failure ends the page, except the exit status by which check reports a verdict.
func (sh *shell) exec(ctx context.Context, args []string) error {
	binary := sh.binary
	switch line := strings.Join(args, " "); {
	case line == "test/run", line == "go install ./cmd/precept":
		return nil // test/run is what runs this, and test/e2e tries the install
	case strings.HasPrefix(line, "go run ./cmd/precept "):
		args = append([]string{binary}, args[3:]...)
	case args[0] == "precept":
		args = append([]string{binary}, args[1:]...)
	case args[0] == "psql":
		psql, err := databases.Psql()
		if err != nil {
			return err
		}
		args = append([]string{psql}, args[1:]...)
	}
	call := interp.HandlerCtx(ctx)
	cmd := exec.Command(args[0])
	for _, arg := range args[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, usualAddress, sh.address))
	}
	for name, v := range call.Env.Each {
		if v.Exported {
			cmd.Env = append(cmd.Env, name+"="+v.String())
		}
	}
	cmd.Dir = call.Dir
	cmd.Env = append(cmd.Env, "PRECEPT_SERVER="+sh.address)
	is := func(command string) bool { return slices.Equal(args[:min(2, len(args))], []string{binary, command}) }
	if is("serve") {
		return sh.serve(cmd)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.Stdin, call.Stdout, call.Stderr
	if err := cmd.Run(); err != nil && (!is("check") || cmd.ProcessState.ExitCode() < 2) {
		return fmt.Errorf("%s: %w", filepath.Base(args[0]), err)
	}
	return nil
}

// serve returns once the server listens, and leaves it running until the test ends. Its log is not among what is printed.
func (sh *shell) serve(cmd *exec.Cmd) error {
	cmd.Args = append(cmd.Args, "--listen", "127.0.0.1:0")
	cmd.Stderr = sh.t.Output()
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	sh.t.Cleanup(func() { rig.Check(sh.t, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())) })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fmt.Fprintln(&sh.printed, lines.Text())
		if address, found := strings.CutPrefix(lines.Text(), "listening on "); found {
			sh.address = address
			return nil
		}
	}
	return errors.New("the server ended before it listened")
}
