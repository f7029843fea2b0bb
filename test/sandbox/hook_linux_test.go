package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

// blocked gives each command to the hook inside a sandbox, as Claude Code would, and returns those that it blocks. None is run.
func (u *user) blocked(commands []string) (blocked []string) {
	u.t.Helper()
	u.outside(`mkdir src build; echo a | tee README.md main.py package.json src/app.py .env build/app; echo .env > .gitignore
		git init -q; git add .gitignore README.md main.py package.json src; git commit -qm first; echo b >> main.py`)
	var events strings.Builder
	for i, command := range commands {
		rig.Check(u.t, json.NewEncoder(&events).Encode(map[string]any{
			"hook_event_name": "PreToolUse", "session_id": "s1", "cwd": u.project, "tool_name": "Bash",
			"tool_use_id": fmt.Sprint(i), "tool_input": map[string]string{"command": command},
		}))
	}
	// The settings name a server and a certificate that the sandbox cannot reach.
	cmd := u.confined(`while read -r event; do
		if CLAUDE_PROJECT_DIR=$PWD '` + u.binary + `' hook --server ` + u.server.Address + ` --ca ~/ca.pem <<< "$event" 2>/tmp/why
		then echo allowed; else echo "$? $(head -1 /tmp/why)"; fi
	done`)
	cmd.Stdin = strings.NewReader(events.String())
	out, err := cmd.Output()
	rig.Check(u.t, err)
	answers := lines(out)
	if len(answers) != len(commands) {
		u.t.Fatalf("%d commands got these answers:\n%s", len(commands), out)
	}
	for i, answer := range answers {
		if answer == "allowed" {
			continue
		} else if !strings.HasPrefix(answer, "2 code.shell needs a person's approval") {
			u.t.Errorf("%s: %s", commands[i], answer)
		}
		u.t.Logf("%s: %s", commands[i], answer)
		blocked = append(blocked, commands[i])
	}
	return blocked
}

func lines(text []byte) []string { return strings.Split(strings.TrimSpace(string(text)), "\n") }

func TestFewEverydayCommandsGoToAPerson(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	for name, dir := range map[string]string{"own": "testdata", "shared": filepath.Join("..", "..", "..", "shared")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(dir, "everyday-commands.txt"))
			if name == "shared" && os.IsNotExist(err) {
				t.Skip("there is no list of commands at", dir)
			}
			rig.Check(t, err)
			if blocked := newUser(t).blocked(lines(text)); len(blocked) > 4 {
				t.Errorf("these go to a person: %q", blocked)
			}
		})
	}
}

func TestWhatASandboxDoesNotContainGoesToAPerson(t *testing.T) {
	t.Parallel()
	commands := []string{"make && sh -c 'git push'", "git reset --hard", "rm main.py", "rm -rf .git", "echo a > CLAUDE.md"}
	expectText(t, strings.Join(newUser(t).blocked(commands), "\n"), strings.Join(commands, "\n"))
}

// Only a hook outside a sandbox has a token, and there the socket could be anyone's.
func TestAHookWithATokenDoesNotTrustTheSocket(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.inside(`export CLAUDE_PROJECT_DIR=$PWD
		ask() { '` + u.binary + `' hook --timeout 5s <<< '{"hook_event_name":"PreToolUse","session_id":"s1","cwd":"'$PWD'",
			"tool_name":"Bash","tool_use_id":"'$1'","tool_input":{"command":"ls"}}'; }
		ask 1
		export PRECEPT_TOKEN=dummy; no ask 2`)
}
