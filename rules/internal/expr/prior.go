package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// historyFunctions returns the functions that list earlier decisions.
func historyFunctions() map[string]builder {
	return map[string]builder{
		string(graph.CountedAllows): buildHistory, string(graph.CompletedAllows): buildHistory, string(graph.AllAttempts): buildHistory,
	}
}

// buildHistory builds prior(node, "action") and prior(node, "action", window), and likewise completed and attempts.
func buildHistory(c *call) (code, error) {
	kind, name := graph.HistoryKind(c.name), graph.AnyAction
	action := c.objects.of(c.args[1].typ).action
	if action != nil {
		name = action.Name
	} else if c.args[1].typ.TypeName() != "decision:"+graph.AnyAction { // it was not written in a form that the rewriter knows
		return code{}, fmt.Errorf(`write %s(node, "action")`, c.name)
	}
	if err := c.checkLinkable(c.args[0], action); err != nil {
		return code{}, err
	}
	if len(c.args) > 2 && c.args[2].personal {
		return code{}, personalInTraceError("a window")
	}
	linkers := c.linkers(c.actionsListed(action))
	out := c.withoutArg(1).strict(func(r *Run, args []any) any {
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
	return out, nil
}

// actionsListed returns the actions that a list is of. A nil action stands for all.
func (c *call) actionsListed(action *schema.Action) (actions []*schema.Action) {
	if action != nil {
		return []*schema.Action{action}
	}
	all := c.objects.schema.Actions
	for _, name := range slices.Sorted(maps.Keys(all)) {
		actions = append(actions, all[name])
	}
	return actions
}

// checkLinkable refuses a node that no decision on the action could be linked to,
// since a cap on it would be silently empty. A nil action stands for all.
func (c *call) checkLinkable(node code, action *schema.Action) error {
	nodes := c.objects.of(node.typ).nodes
	switch {
	case c.inAbout:
		return fmt.Errorf("about cannot use %s", c.name)
	case nodes == nil:
		return fmt.Errorf("%s counts the decisions on a node, not on %s", c.name, typeName(node.typ))
	case node.path == "principal" || node.path == "agent" || node.path == "task":
		return nil
	}
	var linkable []*schema.Node
	unlinked := false
	for _, a := range c.actionsListed(action) {
		types, linked, err := c.linksOf(a, node)
		if err != nil {
			return err
		}
		linkable = append(linkable, types...)
		unlinked = unlinked || a == c.env.action && !linked
	}
	for _, n := range nodes.Nodes {
		switch {
		case slices.Contains(linkable, n):
		case action == nil:
			return errors.New("no decision is linked to a " + n.Name + `, so this would always be empty; add the node to an action's "about"`)
		default:
			return fmt.Errorf("no decision on %s is linked to a %s, so this would always be empty; add the node to that action's \"about\"",
				action.Name, n.Name)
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
	return nil
}

// linksOf returns the types of node that an action's decisions are linked to, and whether each of them is linked to node.
func (c *call) linksOf(a *schema.Action, node code) (types []*schema.Node, linked bool, err error) {
	about, err := c.About(a)
	types, linked = a.Args.NodeTypes(), node.alwaysLinked
	for _, p := range about {
		types = append(types, c.objects.nodesIn(p.typ).Nodes...)
		linked = linked || p.path != "" && (node.path == p.path || node.path == itemPath(p.code))
	}
	return types, linked, err
}
