package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// ErrNoVersion is wrapped by the error of asking for a policy or a version that is not there.
var ErrNoVersion = errors.New("not found")

// lineBreak matches all that YAML takes for a line break. If one were left inside a line, a map could hide a key behind a comment.
var lineBreak = regexp.MustCompile("\r\n|[\r\u0085\u2028\u2029]")

// findVersion returns a version of a policy, or with zero its highest.
func findVersion(all []*storedv1.Policy, name string, version uint32) (*storedv1.Policy, error) {
	var names, numbers []string
	for _, h := range rules.GroupByPolicy(all) {
		names = append(names, h.Name())
		if h.Name() != name {
			continue
		}
		for _, p := range h {
			if version == 0 || p.GetVersion() == version {
				return p, nil
			}
			numbers = append(numbers, fmt.Sprint(p.GetVersion()))
		}
		return nil, fmt.Errorf("%s v%d: %w; choose from the versions %s", name, version, ErrNoVersion, strings.Join(numbers, ", "))
	}
	return nil, fmt.Errorf("policy %s: %w%s", input.Quote(name), ErrNoVersion, input.Hint(name, names))
}

// versionBelow returns the next lower version of p's policy, or nil. For an enforced version it skips those in shadow.
func versionBelow(all []*storedv1.Policy, p *storedv1.Policy) (lower *storedv1.Policy) {
	if !p.GetShadow() {
		all = rules.Enforced(all)
	}
	for _, q := range all {
		if q.GetName().GetText() == p.GetName().GetText() && q.GetVersion() < p.GetVersion() && q.GetVersion() > lower.GetVersion() {
			lower = q
		}
	}
	return lower
}

// DiffVersions compares the two versions that a request names.
func DiffVersions(all []*storedv1.Policy, req *preceptv1.DiffPolicyRequest) (*preceptv1.DiffPolicyResponse, error) {
	to, err := findVersion(all, req.GetPolicy(), req.GetTo())
	if err != nil {
		return nil, err
	}
	from := versionBelow(all, to)
	if req.GetFrom() > 0 {
		if from, err = findVersion(all, req.GetPolicy(), req.GetFrom()); err != nil {
			return nil, err
		}
	}
	return compare(from, to), nil
}

// compare takes nil for the version before the first.
func compare(from, to *storedv1.Policy) *preceptv1.DiffPolicyResponse {
	res := &preceptv1.DiffPolicyResponse{From: from.GetVersion(), To: to.GetVersion(), Changes: []string{"the first version"}}
	label := "nothing"
	if from != nil {
		label = rules.VersionName(from)
		res.Changes = describeChanges(policy(from), policy(to), "version")
	}
	res.Diff = udiff.Unified(label, rules.VersionName(to), Policy(from), Policy(to))
	return res
}

// DiffPacks compares all that two packs define. Where next has no schema, it has that of old.
// Each version that old lacks is compared with the one below it.
func DiffPacks(old, next *storedv1.Pack) *preceptv1.DiffPolicyResponse {
	res := &preceptv1.DiffPolicyResponse{}
	add := func(what, diff string, changes ...string) {
		for _, w := range changes {
			res.Changes = append(res.Changes, what+": "+w)
		}
		res.Diff += diff
	}
	if next.GetSchema() != nil {
		diff := udiff.Unified("schema", "schema", Schema(old.GetSchema()), Schema(next.GetSchema()))
		add("schema", diff, describeChanges(schema(old.GetSchema()), schema(next.GetSchema()))...)
	}
	both := slices.Concat(old.GetPolicies(), next.GetPolicies())
	for _, p := range next.GetPolicies() {
		if had, _ := findVersion(old.GetPolicies(), p.GetName().GetText(), p.GetVersion()); had == nil {
			d := compare(versionBelow(both, p), p)
			if versionBelow(both, p) == nil && len(rules.HigherVersions(old.GetPolicies(), p)) > 0 {
				d.Changes = []string{"lower than every version that is loaded"}
			} else if len(d.GetChanges()) == 0 {
				d.Changes = []string{"new, and the same as the one below"}
			}
			add(rules.VersionName(p), d.GetDiff(), append(d.GetChanges(), describeHigherVersions(both, p)...)...)
		} else if d := compare(had, p); d.GetDiff() != "" {
			add(rules.VersionName(p), d.GetDiff(), append(d.GetChanges(), "a version never changes once it is loaded; make the change a higher version")...)
		}
	}
	oldMaps := map[string]string{}
	for _, m := range old.GetMaps() {
		oldMaps[m.GetName()] = m.GetText()
	}
	for _, m := range next.GetMaps() {
		name := "map " + m.GetName()
		change, was := "changed", oldMaps[m.GetName()]
		if m.GetText() == "" {
			change = "removed"
		} else if was == "" {
			change = "new"
		}
		if diff := udiff.Unified(name, name, lineBreak.ReplaceAllString(was, "\n"), lineBreak.ReplaceAllString(m.GetText(), "\n")); diff != "" {
			add(name, diff, change)
		}
	}
	return res
}

// describeHigherVersions says where higher versions govern in a version's place.
func describeHigherVersions(all []*storedv1.Policy, p *storedv1.Policy) []string {
	above := rules.HigherVersions(all, p)
	if len(above) == 0 {
		return nil
	} else if above.Hides(p) {
		return []string{fmt.Sprintf("it never governs, since a higher version, such as v%d, is in force at all its times", above[0].GetVersion())}
	}
	return []string{fmt.Sprintf("it governs only where no higher version, such as v%d, is valid", above[0].GetVersion())}
}

// Stored returns what a pack defines, as [DiffPacks] takes it.
func Stored(pack *ingest.Pack) *storedv1.Pack {
	stored := &storedv1.Pack{Schema: pack.Schema, Policies: pack.Policies}
	for _, m := range pack.Maps {
		stored.Maps = append(stored.Maps, m.Stored)
	}
	return stored
}

// entriesOf returns the keys, in order, and the values of a mapping, of a list of rules, whose ids are its keys, or of nil.
func entriesOf(n *yaml.Node) (keys []string, values map[string]*yaml.Node) {
	values = map[string]*yaml.Node{}
	for i := 0; n != nil && i < len(n.Content); i++ {
		key := n.Content[i]
		if n.Kind == yaml.SequenceNode {
			key = key.Content[1]
		} else {
			i++ // a mapping has each key before its value
		}
		keys = append(keys, key.Value)
		values[key.Value] = n.Content[i]
	}
	return keys, values
}

// describeChanges says how two files differ, down to the keys of each item of a section.
func describeChanges(old, next Mapping, ignored ...string) (changes []string) {
	itemNames := map[string]string{ // what one item of each section is called
		"rules": "rule", "let": "definition", "sources": "source", "records": "record", "nodes": "type", "edges": "edge", "actions": "action",
	}
	eachChange(old.Node, next.Node, func(section string, was, is *yaml.Node) {
		item, isSection := itemNames[section]
		if !isSection {
			if !slices.Contains(ignored, section) {
				changes = append(changes, describeChange(section, was, is))
			}
			return
		}
		before := len(changes)
		eachChange(was, is, func(name string, was, is *yaml.Node) {
			if was == nil || is == nil || is.Kind != yaml.MappingNode {
				changes = append(changes, describeChange(item+" "+name, was, is))
				return
			}
			eachChange(was, is, func(key string, was, is *yaml.Node) {
				changes = append(changes, item+" "+name+": "+describeChange(key, was, is))
			})
		})
		if len(changes) == before {
			changes = append(changes, section+" reordered")
		}
	})
	return changes
}

func eachChange(old, next *yaml.Node, visit func(key string, was, is *yaml.Node)) {
	oldKeys, was := entriesOf(old)
	keys, is := entriesOf(next)
	removed := slices.DeleteFunc(oldKeys, func(key string) bool { return is[key] != nil })
	for _, key := range append(keys, removed...) {
		if !sameYAML(was[key], is[key]) {
			visit(key, was[key], is[key])
		}
	}
}

func sameYAML(a, b *yaml.Node) bool {
	return a != nil && b != nil && a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameYAML)
}

// describeChange gives the old and the new value too, if both are single words.
func describeChange(what string, was, is *yaml.Node) string {
	short := func(n *yaml.Node) bool {
		return n.Value != "" && len(n.Value) <= 40 && !strings.ContainsAny(n.Value, " \n")
	}
	switch {
	case was == nil:
		return what + " added"
	case is == nil:
		return what + " removed"
	case short(was) && short(is):
		return what + " changed from " + was.Value + " to " + is.Value
	}
	return what + " changed"
}
