package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// blocked gives each command to the hook inside a sandbox, as Claude Code would, and returns those that it blocks. None is run.
func (u *user) blocked(commands []string) (blocked []string) {
	u.t.Helper()
	u.outside(`mkdir src build; echo a | tee README.md main.py package.json src/app.py .env build/app; echo .env > .gitignore
		echo '{"scripts": {"test": "vitest run", "build": "rm -rf dist && tsc -p .", "lint": "eslint src"}}' > package.json
		printf 'test:\n\t$(GO) test ./...\nclean:\n\trm -rf build *.o\n' > Makefile
		printf '#!/bin/sh\ncd "$(dirname "$0")"\nexec "$JAVACMD" -jar wrapper.jar "$@"\n' | tee gradlew mvnw check.sh
		git init -q; git add Makefile gradlew mvnw check.sh .gitignore README.md main.py package.json src; git commit -qm first; echo b >> main.py`)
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
	for name, file := range map[string]string{
		"own": "testdata/everyday-commands.txt", "with scripts": "testdata/everyday-scripts.txt", "shared": "../../../shared/everyday-commands.txt",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if name == "shared" && os.IsNotExist(err) {
				t.Skip("there is no list of commands at", file)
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

// With a token, the hook would ask whatever the agent runs at the server's address, on the sandbox's own loopback.
func TestATokenDoesNotTurnTheHookFromTheSocket(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.expect(u.confined(`export CLAUDE_PROJECT_DIR=$PWD PRECEPT_TOKEN=dummy
		no mv /run /gone; no rm /run/precept/hook.sock; mkdir /tmp/hook; echo dummy > /tmp/hook/token
		'`+u.binary+`' hook --dir /tmp/hook <<< '{"hook_event_name":"PreToolUse","session_id":"s1","cwd":"'$PWD'",
			"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"git push"}}'`), 2, "approval")
}

func TestTheHookInsideReportsAndKnowsWhatIsWritable(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	data := t.TempDir()
	rig.Check(t, os.WriteFile(data+"/report.csv", []byte("a"), 0o600))
	u.load("Sandbox/"+filepath.Base(filepath.Dir(data)), fmt.Sprintf(`"agent":"*","project":%q,"write":[%q]`, u.project, data))
	cmd := u.confined(fmt.Sprintf(`ask() {
		CLAUDE_PROJECT_DIR=$PWD '%s' hook <<< '{"hook_event_name":"'$1'","session_id":"s1","cwd":"'$PWD'",
			"tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"'"$2"'"},"tool_response":{}}'; }
		ask PreToolUse make; ask PostToolUse make; test -z "${PRECEPT_EXECUTOR_TOKEN-}"; ask PreToolUse 'rm -rf %s'`, u.binary, data))
	cmd.Env = append(cmd.Env, "PRECEPT_EXECUTOR_TOKEN="+server.AdminToken())
	u.expect(cmd, 2, "can destroy")
	if !slices.ContainsFunc(u.Decisions(), func(d *preceptv1.Decision) bool { return d.GetAction() == "code.shell" && len(d.GetOutcomes()) == 1 }) {
		t.Error("no outcome was reported")
	}
}
