package cases

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const folder = "cases"

// A testCase is a dry run, with what must come before it.
type testCase struct {
	step
	name  string
	facts facts
	after []step
}

// read returns the cases of the files that match a pattern, or all that is wrong with them.
func read(pack fs.FS, pattern string, s *schema.Schema) ([]*testCase, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, input.Errorf(`%s is not a pattern of file names; write one such as "demo.yaml" or "*"`, input.Quote(pattern))
	}
	if _, err := fs.Stat(pack, folder); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	files, err := filesUnder(pack, folder, pattern)
	if err != nil {
		return nil, err
	}
	var all []*testCase
	var problems input.Problems
	for _, f := range files {
		all = append(all, parseFile(f, s, &problems)...)
	}
	// A value that a comment cut short would test something other than what was written.
	for _, warning := range problems.Warnings {
		problems.Add(input.Errorf("%s", warning))
	}
	return all, problems.Err()
}

func filesUnder(pack fs.FS, dir, pattern string) ([]input.File, error) {
	entries, err := fs.ReadDir(pack, dir)
	if err != nil {
		return nil, err
	}
	var files []input.File
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") {
			continue
		}
		name := path.Join(dir, e.Name())
		// Stat follows a link, so that a linked folder of cases is not passed over.
		if info, err := fs.Stat(pack, name); err == nil && info.IsDir() {
			nested, err := filesUnder(pack, name, pattern)
			if err != nil {
				return nil, err
			}
			files = append(files, nested...)
		} else if selects(pattern, e.Name()) {
			f, err := readFile(pack, name)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// selects takes a pattern that is known to be sound.
func selects(pattern, base string) bool {
	ext := path.Ext(base)
	whole, _ := path.Match(pattern, base)
	stem, _ := path.Match(pattern, strings.TrimSuffix(base, ext))
	return (whole || stem) && (strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml"))
}

func readFile(pack fs.FS, name string) (input.File, error) {
	r, err := pack.Open(name)
	if err != nil {
		return input.File{}, err
	}
	f, err := input.ReadFile(name, r)
	return f, errors.Join(err, r.Close())
}

func parseFile(f input.File, s *schema.Schema, problems *input.Problems) []*testCase {
	var all []*testCase
	lines := map[string]uint32{}
	for _, doc := range input.YAML(f, problems) {
		for _, n := range doc.List() {
			c := parseCase(n, s)
			if line, taken := lines[c.name]; taken && c.name != "" {
				n.Errorf("the case on line %d is also named %s; give each its own name", line, input.Quote(c.name))
			}
			all, lines[c.name] = append(all, c), c.place.GetLine()
		}
	}
	return all
}

func parseCase(n input.Node, s *schema.Schema) *testCase {
	keys := n.Fields("a case", "name!", "action!", "args", "args_json", "principal", "at", "expect!", "reasons", "facts", "after")
	c := &testCase{name: nonBlank(keys["name"]), step: parseStep(n, keys, s), facts: parseFacts(keys["facts"], s)}
	c.request.DryRun = true
	for _, item := range keys["after"].List() {
		if !item.Set() {
			item.Errorf("expected a request here; write one, or remove the item")
		}
		own := item.Fields("an earlier request", "action", "args", "args_json", "principal", "at", "expect", "reasons")
		for _, inherited := range []string{"action", "principal", "at"} {
			own[inherited] = cmp.Or(own[inherited], keys[inherited])
		}
		c.after = append(c.after, parseStep(item, own, s))
	}
	return c
}

func parseStep(n input.Node, keys map[string]input.Node, s *schema.Schema) step {
	st := step{
		place:   n.Place(),
		request: &preceptv1.ValidateActionRequest{Action: keys["action"].String(), Principal: keys["principal"].String()},
		verdict: strings.ToUpper(cmp.Or(keys["expect"].OneOf("allow", "deny", "review"), "allow")),
	}
	switch args := keys["args"]; {
	case !args.Set():
		st.request.ArgsJson = keys["args_json"].String()
	case keys["args_json"].Set():
		keys["args_json"].Errorf("give args or args_json, not both")
	case !args.IsMap():
		args.Errorf(`expected "key: value" lines here; to send any other text, use args_json`)
	default:
		var t *schema.Type
		if action := s.Actions[st.request.GetAction()]; action != nil {
			t = action.Args
		}
		st.request.ArgsJson = toJSON(args, t)
	}
	if at := keys["at"]; at.Set() {
		instant, err := value.ParseInstant(at.String())
		if err != nil || instant == value.Always {
			at.Errorf("%s is not a time; write a date, or a timestamp such as 2026-03-01T10:00:00Z", input.Quote(at.String()))
		}
		st.request.At = timestamppb.New(instant.Time())
	}
	for _, reason := range keys["reasons"].List() {
		st.reasons = append(st.reasons, nonBlank(reason))
	}
	return st
}

// nonBlank returns a scalar's text, or "" where it was left out.
func nonBlank(n input.Node) string {
	text := strings.TrimSpace(n.String())
	if text == "" && n != (input.Node{}) {
		n.Errorf("this is blank; write a name")
	}
	return text
}
