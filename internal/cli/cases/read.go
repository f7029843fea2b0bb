package cases

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

const folder = "cases"

// A testCase is a request, with what must come before it.
type testCase struct {
	*step
	after          []event          // its own facts come first
	named          map[string]*step // the earlier requests that have a name
	omitsPackFacts bool
	packArrived    *timestamppb.Timestamp // when the pack's facts are taken to have been loaded; nil for the real time
}

// An event comes before a case's own request. It is a request, a given decision, an outcome or a load.
type event interface {
	run(context.Context, *runState) error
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
	c := &testCase{step: parseStep(n, keys, s), named: map[string]*step{}}
	c.omitsPackFacts = keys["pack_facts"].IsSet() && !keys["pack_facts"].Bool()
	c.request.DryRun = !c.review.isChecked()
	c.obligations.isChecked = true
	if keys["facts"].IsSet() {
		c.after = append(c.after, c.parseLoad(keys, s))
	}
	for _, item := range keys["after"].List() {
		c.after = append(c.after, c.parseEarlier(item, keys, s))
	}
	c.checkApproval(c.step, keys["with_approval"])
	c.packArrived = backdateLoads(c.after)
	return c
}

// parseEarlier reads an item of "after". caseKeys are the case's own keys.
func (c *testCase) parseEarlier(n input.Node, caseKeys map[string]input.Node, s *schema.Schema) event {
	switch {
	case !n.IsSet():
		n.Errorf("expected a request here; write one, or remove the item")
	case hasKey(n, "given"):
		given := parseGiven(n, s)
		c.addName(given.step, n)
		return given
	case hasKey(n, "outcome_of"):
		return c.parseLateOutcome(n)
	}
	own := n.Fields("an earlier request", requestKeys(
		"name", "action", "expect", "outcome", "approved_by", "rejected_by", "confirmed", "declined", "facts", "arrived", "as_of")...)
	if own["facts"].IsSet() {
		l := c.parseLoad(own, s)
		delete(own, "arrived")
		delete(own, "as_of")
		if len(own) > 1 {
			own["facts"].Errorf("facts come before or after a request, not with it; make them an item of their own")
		}
		return l
	}
	if len(own) == 1 && own["outcome"].IsSet() && needsArgs(s.Actions[c.request.GetAction()]) {
		own["outcome"].Errorf(`this outcome has no request; put it in its request's item, or "name" that request and write {outcome_of: NAME, status: succeeded}`)
	}
	for _, key := range []string{"arrived", "as_of"} {
		if own[key].IsSet() {
			own[key].Errorf(`%s is the time of a load of facts; for that of a request, write "at"`, key)
		}
	}
	for _, inherited := range []string{"action", "principal", "agent", "task", "at"} {
		own[inherited] = cmp.Or(own[inherited], caseKeys[inherited])
	}
	earlier := parseStep(n, own, s)
	c.checkApproval(earlier, n)
	c.addName(earlier, n)
	return earlier
}

// needsArgs reports whether a request for the action, which may be nil, must have an argument.
func needsArgs(a *schema.Action) bool {
	return a != nil && slices.ContainsFunc(a.Args.Fields, func(f *schema.Field) bool { return !f.Optional })
}

func hasKey(n input.Node, name string) bool {
	for key := range n.Entries() {
		if key.String() == name {
			return true
		}
	}
	return false
}

// addName lets later items refer to an earlier request, if it has a name.
func (c *testCase) addName(s *step, n input.Node) {
	if other := c.named[s.name]; other != nil {
		n.Errorf("the request on line %d is also named %s; give each its own name", other.place.GetLine(), input.Quote(s.name))
	} else if s.name != "" {
		c.named[s.name] = s
	}
}

// allowNamed returns the earlier ALLOW that n names. If there is none, it reports that and returns an empty step.
func (c *testCase) allowNamed(n input.Node) *step {
	name := nonBlank(n)
	switch s := c.named[name]; {
	case s == nil:
		hint := cmp.Or(input.HintFromKeys(name, c.named), `; give the request that "name"`)
		n.Errorf("no request before this is named %s%s", input.Quote(name), hint)
	case s.verdict != "ALLOW":
		n.Errorf("the request on line %d gets %s, so nothing came of it; name an ALLOW", s.place.GetLine(), s.verdict)
	default:
		return s
	}
	return &step{}
}

// checkApproval refuses a step that offers an approval unless one of the requests that have been read expects a REVIEW.
func (c *testCase) checkApproval(s *step, n input.Node) {
	opensReview := func(e event) bool {
		earlier, isRequest := e.(*step)
		return isRequest && earlier.verdict == "REVIEW"
	}
	if s.withApproval && !slices.ContainsFunc(c.after, opensReview) {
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
