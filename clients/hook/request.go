package hook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/clients/hook/internal/footprint"
	"github.com/precept-graph/precept/clients/hook/internal/mask"
)

const maxCommandBytes = 32 << 10

// The actions of seed/agent-floor.
const (
	shellAction = "code.shell"
	readAction  = "code.read"
	writeAction = "code.write"
	fetchAction = "code.fetch"
	otherAction = "code.tool"
)

// arguments are the arguments of each of these actions.
type arguments struct {
	Tool        string `json:"tool"`
	Command     string `json:"command,omitempty"`
	URL         string `json:"url,omitempty"`
	Unsandboxed bool   `json:"unsandboxed,omitzero"`
	footprint.Footprint
	Setting callContext `json:"setting"`
	// Digest binds an approval to the whole input, and keeps a file's content and a command's secrets out of the log.
	Digest string `json:"digest"`
}

// A callContext is where a call is made, with the server and the files that the hook itself depends on.
type callContext struct {
	Session string            `json:"session"`
	Dir     string            `json:"dir"`
	Project string            `json:"project"`
	Server  footprint.Address `json:"server"`
	Secrets []string          `json:"secrets"`
	Setup   []string          `json:"setup"`
}

// toolInput has the fields of the host's tools that say what a call touches.
type toolInput struct {
	Command     string   `json:"command"`
	Unsandboxed bool     `json:"dangerouslyDisableSandbox"`
	Domains     []string `json:"allowed_domains"`
	File        string   `json:"file_path"`
	Notebook    string   `json:"notebook_path"`
	Path        string   `json:"path"`
	Pattern     string   `json:"pattern"`
	Glob        string   `json:"glob"`
	URL         string   `json:"url"`
}

// A tool is one of the host's own.
type tool struct {
	action      string
	fields      string // all that it is known to take; the first is required
	footprintOf func(footprint.Place, toolInput) footprint.Footprint
}

var tools = map[string]tool{
	"Bash":      {shellAction, "command description timeout run_in_background dangerouslyDisableSandbox allowed_domains", runs},
	"Monitor":   {shellAction, "command description timeout_ms allowed_domains", runs},
	"Write":     {writeAction, "file_path content", writes},
	"Edit":      {writeAction, "file_path old_string new_string replace_all", writes},
	"MultiEdit": {writeAction, "file_path edits", writes},
	"NotebookEdit": {writeAction, "notebook_path cell_id new_source cell_type edit_mode",
		func(p footprint.Place, in toolInput) footprint.Footprint { return p.Write(in.Notebook) }},
	"Read": {readAction, "file_path offset limit pages allow_large",
		func(p footprint.Place, in toolInput) footprint.Footprint { return p.Read(in.File) }},
	"Glob": {readAction, "pattern path",
		func(p footprint.Place, in toolInput) footprint.Footprint { return p.List(in.Path, in.Pattern) }},
	"Grep": {readAction, "pattern path glob type output_mode -A -B -C context -n -i -o head_limit offset multiline",
		func(p footprint.Place, in toolInput) footprint.Footprint { return p.Search(in.Path, in.Glob) }},
	"WebFetch": {fetchAction, "url prompt offset",
		func(_ footprint.Place, in toolInput) footprint.Footprint { return footprint.Fetch(in.URL) }},
}

func writes(p footprint.Place, in toolInput) footprint.Footprint { return p.Write(in.File) }

func runs(p footprint.Place, in toolInput) footprint.Footprint {
	f := p.Shell(in.Command)
	for _, domain := range in.Domains { // which the host's sandbox is asked to admit
		f.Addresses = append(f.Addresses, footprint.AddressOf("https://"+domain))
	}
	return f
}

func isMCP(name string) bool { return strings.HasPrefix(name, "mcp__") }

// actionOf returns a tool's action. An MCP tool is an action of its own.
func actionOf(name string) string {
	if isMCP(name) {
		return name
	}
	return cmp.Or(tools[name].action, otherAction)
}

// argumentsOf returns what Precept is to decide on. For an MCP tool, that is its input as it is.
func (h Hook) argumentsOf(e event) (_ []byte, err error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(e.Input, &fields); err != nil {
		return nil, fmt.Errorf("tool_input: %.200s", err.Error())
	} else if isMCP(e.Tool) {
		return e.Input, nil
	}
	args := arguments{Tool: e.Tool}
	if args.Setting, err = h.contextOf(e); err != nil {
		return nil, err
	}
	place := footprint.Place{Dir: e.Dir, Home: h.Home, CDPath: h.CDPath, Confined: h.Relay != "", Project: args.Setting.Project, Writable: h.writable}
	if t, known := tools[e.Tool]; known {
		err = args.fill(t, place, e.Input, fields)
	} else if string(fields["isolation"]) == `"remote"` {
		args.Unseen = []string{"what an agent on another machine does"}
	}
	if err != nil {
		return nil, err
	}
	if place.Confined && args.Risks == nil { // the list shows that risks were looked for
		args.Risks = []footprint.Risk{}
	}
	args.NameInstructions(args.Setting.Project, h.hostDir(), h.Home)
	fullInput, err := json.Marshal(fields, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	if args.Digest, err = h.keyedDigest(fullInput); err != nil {
		return nil, err
	}
	return json.Marshal(args)
}

// fill sets the arguments from a known tool's input. It deletes the fields that the digest must leave out.
func (args *arguments) fill(t tool, place footprint.Place, text []byte, fields map[string]jsontext.Value) error {
	var in toolInput
	known := strings.Fields(t.fields)
	if err := json.Unmarshal(text, &in); err != nil {
		return fmt.Errorf("tool_input: %.200s", err.Error())
	} else if fields[known[0]].Kind() != '"' {
		return fmt.Errorf("tool_input has no %s", known[0])
	} else if len(in.Command)+len(in.URL) > maxCommandBytes {
		return errors.New("the command or URL is longer than 32 KiB; write a long text to a file with a tool of its own")
	}
	if t.action == shellAction {
		in.Command = mask.Command(in.Command, place)
	}
	in.URL = mask.URL(in.URL)
	args.Command, args.URL, args.Unsandboxed = in.Command, in.URL, in.Unsandboxed
	args.Footprint = t.footprintOf(place, in)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, name) {
			what := fmt.Sprintf("what the field %.50s does", name)
			args.Unseen = append(args.Unseen, what)
			if place.Confined {
				args.Risks = append(args.Risks, footprint.Risk{Kind: footprint.Unclear, Text: what})
			}
		}
	}
	// A model words these anew when it tries a call again, and they change nothing that it does.
	for _, name := range []string{"description", "timeout", "timeout_ms", "prompt"} {
		if slices.Contains(known, name) {
			delete(fields, name)
		}
	}
	return nil
}

func (h Hook) contextOf(e event) (callContext, error) {
	if !filepath.IsAbs(h.Project) {
		return callContext{}, errors.New("CLAUDE_PROJECT_DIR is not set to the project's folder, as Claude Code sets it for a hook")
	}
	settings := func(dir string) []string { return []string{dir + "/settings.json", dir + "/settings.local.json"} }
	project, err := footprint.Locate(h.Project)
	secrets, secretsErr := namesOf(append([]string{h.Dir}, h.Secrets...))
	setup, setupErr := namesOf(slices.Concat(h.Setup, settings(h.Project+"/.claude"), settings(h.hostDir())))
	server := footprint.AddressOf("tcp://" + h.Config.Server)
	return callContext{e.Session, e.Dir, project.Real, server, secrets, setup}, cmp.Or(err, secretsErr, setupErr)
}

func (h Hook) hostDir() string { return cmp.Or(h.HostDir, h.Home+"/.claude") }

func namesOf(paths []string) (names []string, _ error) {
	for _, name := range paths {
		p, err := footprint.Locate(name)
		if err != nil {
			return nil, err
		}
		names = append(names, p.Names...)
	}
	return names, nil
}
