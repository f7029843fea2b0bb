package rules

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules/internal/expr"
)

var identifierPattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func byName(a, b *storedv1.Definition) int {
	return cmp.Compare(a.GetName().GetText(), b.GetName().GetText())
}

func parseDefinitions(let input.Node) (all []*storedv1.Definition) {
	for key, body := range let.Entries() {
		d := &storedv1.Definition{Name: key.Text(), Value: body.Text()}
		if name := d.GetName().GetText(); !identifierPattern.MatchString(name) {
			key.Errorf("%s is not a name; use letters, digits and underscores", input.Quote(name))
		} else if slices.Contains(expr.ReservedNames(), name) {
			key.Errorf("%q already means something in a rule; choose another name", name)
		}
		all = append(all, d)
	}
	slices.SortFunc(all, byName)
	return all
}

// sharedDefinitions are the named sets of definitions in one pack.
type sharedDefinitions struct {
	sets     map[string][]*storedv1.Definition
	problems *input.Problems
}

// add reads a document if it is a set of definitions, and reports whether it was.
func (s *sharedDefinitions) add(doc input.Node) bool {
	if !doc.Has("definitions") {
		return false
	}
	keys := doc.Fields("a set of definitions", "definitions!", "let!")
	name := parseName(keys["definitions"]).GetText()
	if _, taken := s.sets[name]; taken {
		doc.Errorf("there is already a set of definitions %q; choose another name", name)
	}
	s.sets[name] = parseDefinitions(keys["let"])
	return true
}

// copyInto gives a version the shared definitions that it uses, and no others. So adding one to a set changes no version.
func (s *sharedDefinitions) copyInto(p *storedv1.Policy, uses []*storedv1.Text) {
	if len(uses) == 0 {
		return
	}
	all, roots := slices.Clone(p.GetDefinitions()), expressions(p)
	for _, d := range p.GetDefinitions() {
		roots = append(roots, d.GetName().GetText())
	}
	for _, use := range uses {
		set, ok := s.sets[use.GetText()]
		if !ok {
			s.problems.Errorf(use.GetPlace(), "this pack has no set of definitions %s%s",
				input.Quote(use.GetText()), input.HintFromKeys(use.GetText(), s.sets))
		}
		for _, d := range set {
			if slices.ContainsFunc(all, func(other *storedv1.Definition) bool { return byName(d, other) == 0 }) {
				s.problems.Errorf(use.GetPlace(), "%s defines %q, which this policy already has; rename one", use.GetText(), d.GetName().GetText())
			}
			all = append(all, d)
		}
	}
	p.Definitions = usedDefinitions(roots, all)
}

// usedDefinitions returns the definitions that some expressions use, directly or not, in order of name.
func usedDefinitions(codes []string, definitions []*storedv1.Definition) (found []*storedv1.Definition) {
	for i := 0; i < len(codes); i++ {
		free := expr.FreeNames(codes[i])
		for _, d := range definitions {
			if slices.Contains(free, d.GetName().GetText()) && !slices.Contains(found, d) {
				found = append(found, d)
				codes = append(codes, d.GetValue().GetText())
			}
		}
	}
	slices.SortFunc(found, byName)
	return found
}

// expressions returns every expression of a version, apart from its definitions.
func expressions(p *storedv1.Policy) []string {
	codes := []string{p.GetScope().GetText(), p.GetClock().GetText()}
	for _, r := range p.GetRules() {
		codes = append(codes, r.GetWhen().GetText(), r.GetRequire().GetText())
		for _, obligation := range r.GetObligations() {
			codes = append(codes, obligation.GetValue().GetText())
		}
		for _, template := range []string{r.GetBecause().GetText(), r.GetRemedy().GetText()} {
			spans, _ := placeholders(template)
			for _, s := range spans {
				codes = append(codes, template[s.start:s.end])
			}
		}
	}
	return slices.DeleteFunc(codes, func(code string) bool { return code == "" })
}
