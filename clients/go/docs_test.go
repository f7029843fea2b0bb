package precept_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestTheDocsProgramRuns(t *testing.T) {
	k := newCashier(t)
	doc, err := os.ReadFile("../../docs/agents/go.md")
	rig.Check(t, err)
	program := filepath.Join(t.TempDir(), "main.go")
	rig.Check(t, os.WriteFile(program, regexp.MustCompile("(?s)```go\n(package main.*?)```").FindSubmatch(doc)[1], 0o600))
	run := exec.Command("go", "run", program)
	run.Env, run.Stderr = k.Env(), t.Output()
	out, err := run.Output()
	if err != nil || strings.Count(string(out), "\n") != 2 || !strings.Contains(string(doc), "```\n"+string(out)+"```") {
		t.Errorf("the doc does not show what its program prints: %v\n%s", err, out)
	}
	k.Expect("ALLOW SUCCEEDED, DENY")
}
