package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/base/input"
)

func testEnvironment() Environment {
	return NewEnvironment([]string{"PATH=/bin", "CRM_TOKEN=crm-credential", "EMPTY=", "PRECEPT_TOKEN=agent-token", "COPY=Bearer agent-token", "FLAG=flag-token"}, "flag-token")
}

func TestAHostsFileIsRead(t *testing.T) {
	got, err := testEnvironment().Read(input.File{Name: "f.json", Text: `{
	"mcpServers": {
		"files": {"type": "stdio", "command": "npx", "args": ["-y", "${EMPTY:-a b}", "$HOME", 1.0], "cwd": "/\ud83d\udcc1", "env": {"A": "${EMPTY}"}},
		"old": {"disabled": true, "command": "${UNSET}"},
		"my crm": {"type": "streamableHttp", "url": "https:\/\/crm.example.com/mcp", "prefix": "", "headers": {"authorization": "Bearer ${env:CRM_TOKEN}"}}
	}
}`})
	if err != nil || len(got) != 2 {
		t.Fatalf("got %v, %v", got, err)
	}
	files, crm := got[0], got[1]
	if files.Prefix != "files__" || files.Dir != "/📁" || !slices.Equal(files.Command, []string{"npx", "-y", "a b", "$HOME", "1.0"}) || !slices.Equal(files.Env, []string{"PATH=/bin", "A="}) ||
		crm.Prefix != "" || crm.URL != "https://crm.example.com/mcp" || crm.Headers.Get("Authorization") != "Bearer crm-credential" {
		t.Errorf("got %+v", got)
	}
}

func TestMistakesInAFileHaveTheirPlace(t *testing.T) {
	for servers, want := range map[string]string{
		`{}`:                                                        "f.json: it names no server",
		`{a: {comand: x}}`:                                          `f.json:1:18: a server has no key "comand"; did you mean "command"?`,
		`{a: {}}`:                                                   `either the key "command" or the key "url"`,
		`{a: {command: x, url: y}}`:                                 `either the key "command" or the key "url"`,
		`{a: {command: x}, a: {command: y}}`:                        "is repeated",
		`{a: {command: ""}}`:                                        "f.json:1:27: the command is empty",
		`{a: {command: x, headers: {A: b}}}`:                        `no "headers"`,
		`{a: {url: "http://h", env: {A: b}}}`:                       `no "args", "env" or "cwd"`,
		`{a: {url: "http://h", type: sse}}`:                         `"sse" is not allowed here`,
		`{a: {url: "u:crm-credential@h"}}`:                          "not a URL",
		`{a b: {command: x}}`:                                       "give a prefix",
		`{a: {command: "${UNSET}"}}`:                                "UNSET is not set",
		`{a: {command: "${crm-credential"}}`:                        "names no variable",
		`{a: {command: "${PRECEPT_TOKEN}"}}`:                        "Precept's own",
		`{a: {command: "${COPY}"}}`:                                 "holds a token of Precept's",
		`{a: {command: "${FLAG}"}}`:                                 "holds a token of Precept's",
		`{a: {command: x, env: {A: null}}}`:                         "this has no value",
		`{a: {command: x, env: [A=b]}}`:                             `expected "key: value"`,
		`{a: {command: x}, b: {command: x, prefix: a__}}`:           `"a" has the prefix "a__" too`,
		`{a: {url: "http://h", headers: {A: "crm-credential\nB"}}}`: "has a line break",
	} {
		_, err := testEnvironment().Read(input.File{Name: "f.json", Text: "mcpServers: " + servers})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "crm-credential") {
			t.Errorf("%s: got %v, want %q", servers, err, want)
		}
	}
}
