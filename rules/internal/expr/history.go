package expr

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// historyFunctions returns the functions that list earlier decisions.
func historyFunctions() map[string]builder {
	return map[string]builder{
		string(graph.CountedAllows): buildHistory, string(graph.CompletedAllows): buildHistory, string(graph.AllAttempts): buildHistory,
	}
}

// buildHistory builds prior(node, "action") and prior(node, "action", window), and likewise completed and attempts.
func buildHistory(c *call) code {
	kind, name := graph.HistoryKind(c.name), graph.AnyAction
	action := c.objects.of(c.args[1].typ).action
	if action != nil {
		name = action.Name
	} else if c.args[1].typ.TypeName() != "decision:"+graph.AnyAction { // it was not written in a form that the rewriter knows
		failf(`write %s(node, "action")`, c.name)
	}
	c.checkLinkable(c.args[0], action)
	if len(c.args) > 2 {
		c.args[2].checkNotPersonal("a window")
	}
	linkers := c.linkers(c.actionsListed(action))
	out := c.withoutArg(1).strict(func(r *Interpreter, args []any) any {
		ref := refOf(args[0])
		if ref == "" {
			return wrongType(args[0])
		}
		var window time.Duration
		if len(args) > 1 {
			if window, _ = args[1].(time.Duration); window <= 0 {
				return unknownf("the window of %s must be above zero", kind)
			}
		}
		list := r.reader.Priors(kind, ref, name, window, linkers...)
		if why := r.recordRead(list.Reading); why != nil {
			return why
		}
		if !list.Reading.Known() {
			return unknownReading(list.Reading)
		}
		return list
	})
	out.evalPriorList = out.eval
	out.eval = expandingPriors(out.evalPriorList)
	return out
}

// actionsListed returns the actions that a list is of. A nil action stands for all.
func (c *call) actionsListed(action *schema.Action) []*schema.Action {
	if action != nil {
		return []*schema.Action{action}
	}
	return slices.SortedFunc(maps.Values(c.objects.schema.Actions), func(a, b *schema.Action) int { return cmp.Compare(a.Name, b.Name) })
}

// checkLinkable refuses a node that no decision on the action could be linked to,
// since a cap on it would be silently empty. A nil action stands for all.
func (c *call) checkLinkable(node code, action *schema.Action) {
	nodes := c.objects.of(node.typ).nodes
	switch {
	case c.inAbout:
		failf("about cannot use %s", c.name)
	case nodes == nil:
		failf("%s counts the decisions on a node, not on %s", c.name, typeName(node.typ))
	case node.path == "principal" || node.path == "agent" || node.path == "task":
		return
	}
	var linkable []*schema.Node
	unlinked := false
	for _, a := range c.actionsListed(action) {
		about, err := c.About(a)
		failIf(err)
		linkable = append(linkable, a.Args.NodeTypes()...)
		linked := node.alwaysLinked
		for _, p := range about {
			linkable = append(linkable, c.objects.nodesIn(p.typ).Nodes...)
			linked = linked || p.path != "" && (node.path == p.path || node.path == itemPath(p.code))
		}
		unlinked = unlinked || a == c.env.action && !linked
	}
	for _, n := range nodes.Nodes {
		switch {
		case slices.Contains(linkable, n):
		case action == nil:
			failf(`no decision is linked to a %s, so this would always be empty; add the node to an action's "about"`, n.Name)
		default:
			failf(`no decision on %s is linked to a %s, so this would always be empty; add the node to that action's "about"`, action.Name, n.Name)
		}
	}
	if unlinked {
		c.Warnings.Warnf(c.placeOf(c.expr), `a decision on %s may not be linked to this node, and then would not count in it; `+
			`add the node to the action's "about"`, c.env.action.Name)
	}
	if unlinked && c.loopDepth == 0 { // a loop reads the decisions on other nodes on purpose
		c.EscapableCaps = append(c.EscapableCaps, input.At(c.placeOf(c.expr),
			`a decision on %s may not be linked to this node, and would escape a cap on it; add the node to the action's "about", `+
				`or to read another node's decisions on purpose, loop over it, as in [node].all(n, …)`, c.env.action.Name))
	}
}

// A linker is a [graph.Relinker]: it evaluates an action's "about" for a decision that was made without it.
type linker struct {
	action *schema.Action
	about  []*Program
	types  []*schema.Type // of the nodes that each of those gives
}

// linkers returns one for each action whose "about" compiles.
func (c *call) linkers(actions []*schema.Action) (all []graph.Relinker) {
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
	return slices.Contains(l.action.NewlyNamedTypes(earlier), nodeType)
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
	nodes, run := appendRefs(nil, args), NewInterpreter(reader, inputs)
	for i, about := range l.about {
		if !l.types[i].Admits(nodeType) {
			continue
		}
		var why *storedv1.Value
		if nodes, why = run.AppendAboutNodes(about, nodes); why != nil {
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
