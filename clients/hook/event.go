package hook

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

const (
	preToolUse         = "PreToolUse"
	postToolUse        = "PostToolUse"
	postToolUseFailure = "PostToolUseFailure"

	maxEventBytes = 64 << 20
)

// An event is what the host writes to a hook's standard input.
type event struct {
	Name     string         `json:"hook_event_name"`
	Session  string         `json:"session_id"`
	Dir      string         `json:"cwd"`
	Tool     string         `json:"tool_name"`
	CallID   string         `json:"tool_use_id"`
	Input    jsontext.Value `json:"tool_input"`
	Response jsontext.Value `json:"tool_response"`
}

func readEvent(r io.Reader) (e event, _ error) {
	limited := &io.LimitedReader{R: r, N: maxEventBytes + 1}
	// A tool's result may hold half of a surrogate pair. The tool's input is parsed again later, strictly.
	err := json.UnmarshalRead(input.Decode(limited, nil), &e, jsontext.AllowInvalidUTF8(true))
	switch {
	case limited.N == 0:
		return event{}, errors.New("the hook's input is larger than 64 MiB")
	case err != nil:
		return event{}, fmt.Errorf("the hook's input is not Claude Code's JSON: %.200s", err.Error())
	case e.Name != preToolUse && e.Name != postToolUse && e.Name != postToolUseFailure:
		return event{}, fmt.Errorf("hook_event_name is %.50q; use this hook only for %s, %s and %s", e.Name, preToolUse, postToolUse, postToolUseFailure)
	case e.Session == "" || e.Tool == "" || e.CallID == "" || e.Input.Kind() != '{' || !filepath.IsAbs(e.Dir):
		return event{}, errors.New("the hook's input needs session_id, tool_name, tool_use_id, an absolute cwd, and an object as tool_input")
	}
	return e, nil
}
