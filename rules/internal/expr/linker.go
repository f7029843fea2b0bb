package expr

import (
	"errors"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A linker is a [graph.Linker]: it evaluates an action's "about" for a decision that was made without it.
type linker struct {
	action *schema.Action
	about  []*Program
	types  []*schema.Type // of the nodes that each of those gives
}

// linkers returns one for each action whose "about" compiles.
func (c *call) linkers(actions []*schema.Action) (all []graph.Linker) {
	for _, a := range actions {
		about, err := c.About(a)
		if err != nil {
			continue
		}
		l := &linker{action: a, about: about}
		for _, p := range about {
			l.types = append(l.types, c.objects.nodesIn(p.typ))
		}
		all = append(all, l)
	}
	return all
}

func (l *linker) Action() *schema.Action { return l.action }

func (l *linker) AddsLinksTo(earlier *schema.Action, nodeType string) bool {
	for i, expression := range l.action.About {
		if l.types[i].Admits(nodeType) && !earlier.HasAbout(expression) {
			return true
		}
	}
	return slices.Contains(l.action.NewlyNames(earlier), nodeType)
}

func (l *linker) Link(reader *graph.Reader, p *graph.Prior, principal, nodeType string) ([]value.Ref, error) {
	s := reader.Schema()
	args, err := p.Args(s, l.action)
	if err != nil {
		return nil, err
	}
	inputs := Inputs{Args: args, Agent: value.Ref("Agent/" + p.Agent)}
	if p.Task != "" {
		inputs.Task = value.Ref("Task/" + p.Task)
	}
	if principal != "" && s.Principal != nil {
		inputs.Principal, _ = s.ParseRef(principal, s.Principal) // without one, what needs it is unknown
	}
	nodes, run := appendRefs(nil, args), NewRun(reader, inputs)
	for i, about := range l.about {
		if !l.types[i].Admits(nodeType) {
			continue
		}
		var why *storedv1.Value
		if nodes, why = run.Nodes(about, nodes); why != nil {
			return nil, errors.New(why.GetText())
		}
	}
	slices.Sort(nodes)
	nodes = slices.DeleteFunc(slices.Compact(nodes), func(n value.Ref) bool { return n.Type() != nodeType })
	if len(nodes) == 0 && inputs.Principal.Type() != nodeType && l.action.Args.Omits(args, nodeType) {
		return nil, errors.New("its arguments named no " + nodeType)
	}
	return nodes, nil
}
