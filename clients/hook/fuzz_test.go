package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// An event is refused, or gives arguments that are strict JSON and name its tool. Nothing is run or sent.
func FuzzEvents(f *testing.F) {
	dir := f.TempDir()
	h := Hook{Dir: dir, Project: dir, Home: dir}
	for tool, input := range map[string]string{
		"Bash": `{"command":"cat a > b","allowed_domains":["example.com"]}`, "Glob": `{"pattern":"**/*.{a,b}","path":"~/c"}`, "Grep": `{"pattern":"x","glob":"!*.go"}`,
		"Edit": `{"file_path":"../a","old_string":"\ud83d"}`, "WebFetch": `{"url":"https://example.com"}`, "mcp__a__b": `{"n":1e400}`, "Agent": `{"isolation":"remote"}`,
	} {
		f.Add(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/no/such/folder","tool_use_id":"1","tool_name":%q,"tool_input":%s}`, tool, input))
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := readEvent(strings.NewReader(text))
		if err != nil {
			return
		}
		sent, err := h.argumentsOf(e)
		var args map[string]any
		if err != nil || isMCP(e.Tool) && string(sent) == string(e.Input) {
			return
		} else if err := json.Unmarshal(sent, &args); err != nil || args["tool"] != strings.ToValidUTF8(e.Tool, "\ufffd") || args["digest"] == "" {
			t.Fatalf("%s gave %s: %v", text, sent, err)
		}
	})
}
