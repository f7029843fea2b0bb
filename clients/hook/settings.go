package hook

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"
)

// timeoutMargin is how much longer the host waits than the hook does, since the host's own timeout lets the call through.
const timeoutMargin = 20 * time.Second

type handler struct {
	Type      string `json:"type"`
	Command   string `json:"command"`
	Timeout   int    `json:"timeout"` // seconds
	OnFailure string `json:"onFailure,omitempty"`
}

// Settings returns the JSON that has Claude Code run a command, which runs this hook, for every tool.
func (h Hook) Settings(command []string) ([]byte, error) {
	words := make([]string, len(command))
	for i, word := range command {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return nil, err
		}
	}
	after := handler{Type: "command", Command: strings.Join(words, " "), Timeout: int((h.Timeout + h.Wait + timeoutMargin).Seconds())}
	before := after
	before.Command, before.OnFailure = after.Command+" || exit 2", "block" // for a binary that is missing, or is killed
	forAllTools := func(run handler) []any { return []any{map[string]any{"matcher": "*", "hooks": []handler{run}}} }
	hooks := map[string]any{preToolUse: forAllTools(before), postToolUse: forAllTools(after), postToolUseFailure: forAllTools(after)}
	return json.Marshal(map[string]any{"hooks": hooks}, json.Deterministic(true), jsontext.WithIndent("  "))
}
