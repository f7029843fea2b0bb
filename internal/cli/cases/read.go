package cases

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

const folder = "cases"

// A testCase is a request, with what must come before it.
type testCase struct {
	step
	name           string
	after          []step
	omitsPackFacts bool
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
	return parseFiles(files, s)
}

func parseFiles(files []input.File, s *schema.Schema) ([]*testCase, error) {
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
		} else if isSelected(pattern, e.Name()) {
			f, err := readFile(pack, name)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// isSelected reports whether a file is YAML and matches a valid pattern, with or without its extension.
func isSelected(pattern, base string) bool {
	ext := path.Ext(base)
	matchesName, _ := path.Match(pattern, base)
	matchesStem, _ := path.Match(pattern, strings.TrimSuffix(base, ext))
	return (matchesName || matchesStem) && (strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml"))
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
			all = append(all, c)
			lines[c.name] = c.place.GetLine()
		}
	}
	return all
}

func parseCase(n input.Node, s *schema.Schema) *testCase {
	keys := n.Fields("a case", requestKeys("name!", "action!", "expect!", "facts", "after", "pack_facts")...)
	c := &testCase{name: nonBlank(keys["name"]), step: parseStep(n, keys, s)}
	c.omitsPackFacts = keys["pack_facts"].IsSet() && !keys["pack_facts"].Bool()
	c.facts = parseFacts(keys["facts"], s)
	c.request.DryRun = !c.review.isChecked()
	c.obligations.isChecked = true
	for _, item := range keys["after"].List() {
		c.after = append(c.after, parseEarlier(item, keys, s))
		c.checkApproval(c.after[len(c.after)-1], item, len(c.after)-1)
	}
	c.checkApproval(c.step, keys["with_approval"], len(c.after))
	return c
}

// parseEarlier reads an item of "after". caseKeys are the case's own keys.
func parseEarlier(n input.Node, caseKeys map[string]input.Node, s *schema.Schema) step {
	if !n.IsSet() {
		n.Errorf("expected a request here; write one, or remove the item")
	} else if isGiven(n) {
		return parseGiven(n, s)
	}
	own := n.Fields("an earlier request", requestKeys("action", "expect", "outcome", "approved_by", "rejected_by", "facts", "arrived")...)
	if load := own["facts"]; load.IsSet() {
		arrived := parseTime(own["arrived"])
		delete(own, "arrived")
		if len(own) > 1 {
			load.Errorf("facts come before or after a request, not with it; make them an item of their own")
		}
		return step{facts: parseFacts(load, s), arrived: arrived}
	} else if own["arrived"].IsSet() {
		own["arrived"].Errorf(`arrived is the time of a load of facts; for that of a request, write "at"`)
	}
	for _, inherited := range []string{"action", "principal", "agent", "task", "at"} {
		own[inherited] = cmp.Or(own[inherited], caseKeys[inherited])
	}
	return parseStep(n, own, s)
}

// checkApproval refuses a step that offers an approval unless one of the steps before it expects a REVIEW. earlier is their number.
func (c *testCase) checkApproval(s step, n input.Node, earlier int) {
	if s.withApproval && !slices.ContainsFunc(c.after[:earlier], func(e step) bool { return e.verdict == "REVIEW" }) {
		n.Errorf(`with_approval needs an earlier request with "expect: review"; add one under after`)
	}
}

// nonBlank returns a scalar's text, or "" where it was left out.
func nonBlank(n input.Node) string {
	text := strings.TrimSpace(n.String())
	if text == "" && n != (input.Node{}) {
		n.Errorf("this is blank; write a name")
	}
	return text
}
