package expr

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"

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
	relinkers := c.relinkers(c.actionsListed(action))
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
		list := r.reader.Priors(kind, ref, name, window, relinkers...)
		if why := r.recordRead(list.Reading); why != nil {
			return why
		}
		if !list.Reading.KnownPresent() {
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
	case c.schemaKey != "":
		failf("%s cannot use %s", c.schemaKey, c.name)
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

// A relinker is a [graph.Relinker]: it evaluates an action's "about" for a decision that was made without it.
type relinker struct {
	action *schema.Action
	about  []*Program
	types  []*schema.Type // of the nodes that each of those gives
}

// relinkers returns one for each action whose "about" compiles.
func (c *call) relinkers(actions []*schema.Action) (all []graph.Relinker) {
	for _, a := range actions {
		about, err := c.About(a)
		if err != nil {
			continue
		}
		l := &relinker{action: a, about: about}
		for _, p := range about {
			l.types = append(l.types, c.objects.nodesIn(p.typ))
		}
		all = append(all, l)
	}
	return all
}

func (l *relinker) Action() *schema.Action { return l.action }

func (l *relinker) AddsLinksTo(earlier *schema.Action, nodeType string) bool {
	for i, expression := range l.action.About {
		if l.types[i].Admits(nodeType) && !earlier.HasAbout(expression) {
			return true
		}
	}
	return slices.Contains(l.action.NewlyNamedTypes(earlier), nodeType)
}

// InputsOf returns what an earlier decision's request gives its expressions, under today's form of its action.
func InputsOf(s *schema.Schema, a *schema.Action, p *graph.Prior, principal string) (Inputs, error) {
	args, err := p.Args(s, a)
	inputs := Inputs{Args: args, Agent: value.Ref("Agent/" + p.Agent)}
	if p.Task != "" {
		inputs.Task = value.Ref("Task/" + p.Task)
	}
	if principal != "" && s.Principal != nil {
		inputs.Principal, _ = s.ParseRef(principal, s.Principal) // without one, what needs it is unknown
	}
	return inputs, err
}

func (l *relinker) Link(reader *graph.Reader, p *graph.Prior, principal, nodeType string) ([]value.Ref, error) {
	inputs, err := InputsOf(reader.Schema(), l.action, p, principal)
	if err != nil {
		return nil, err
	}
	nodes, interpreter := appendRefs(nil, inputs.Args), NewInterpreter(reader, inputs)
	for i, about := range l.about {
		if !l.types[i].Admits(nodeType) {
			continue
		}
		var why *storedv1.Value
		if nodes, why = interpreter.AppendAboutNodes(about, nodes); why != nil {
			return nil, errors.New(why.GetText())
		}
	}
	slices.Sort(nodes)
	nodes = slices.DeleteFunc(slices.Compact(nodes), func(n value.Ref) bool { return n.Type() != nodeType })
	if len(nodes) == 0 && inputs.Principal.Type() != nodeType && l.action.Args.Omits(inputs.Args, nodeType) {
		return nil, errors.New("its arguments named no " + nodeType)
	}
	return nodes, nil
}

// What follows lets size and sum use the running totals of a list of earlier decisions, in place of
// iterating over it. The result and the readings are the same. Whether the totals can be used
// depends only on what is in the list, never on the cache, so a replay takes the same steps.

// subtotals stand for a list of amounts, and add up to the same. There are none only for an empty list.
type subtotals []any

// expandingPriors turns an evalPriorList into an eval that gives the list's items.
func expandingPriors(listed func(*Interpreter) any) func(*Interpreter) any {
	return func(r *Interpreter) any { return r.expandPriors(listed(r)) }
}

// expandPriors turns a list of earlier decisions into its items. It passes an unknown on.
func (r *Interpreter) expandPriors(v any) any {
	list, ok := v.(*graph.PriorList)
	if !ok {
		return v
	}
	if list.Reading.Value == nil {
		if why := r.spend(list.Len()); why != nil {
			return why
		}
	}
	return list.All()
}

// evalPriorList returns the evalPriorList of a definition that is a list of earlier decisions. It evaluates it once.
func (d *definition) evalPriorList() func(*Interpreter) any {
	if d.priorList == nil {
		d.priorList = &Program{code: code{eval: d.program.evalPriorList}, variableCount: d.program.variableCount}
	}
	p := d.priorList
	return func(r *Interpreter) any { return r.evalDefinition(p) }
}

func buildSize(c *call) code {
	if c.args[0].evalPriorList == nil {
		return c.withListInDoubt(unary(size), sizeOfPossible)
	}
	c.args[0].eval = c.args[0].evalPriorList
	return unary(func(_ *Interpreter, list *graph.PriorList) any { return int64(list.Len()) })(c)
}

// measureOf returns what a loop maps each of a list of earlier decisions to, if that is its cost or one of its arguments.
func (ec *exprCompiler) measureOf(l *loop, variable string, body []ast.Expr) (graph.Measure, bool) {
	if l.collection.evalPriorList == nil || l.filter != nil || l.secondSlot >= 0 || len(body) != 1 {
		return graph.Measure{}, false
	}
	switch path := fieldsFrom(variable, body[0]); {
	case len(path) == 1 && path[0] == "cost":
		return graph.CostMeasure(), true
	case len(path) > 1 && path[0] == "args":
		return graph.ArgMeasure(ec.objects.schema, ec.objects.of(l.collection.typ.Parameters()[0]).action, path[1:])
	}
	return graph.Measure{}, false
}

// fieldsFrom returns the names in e if it is a chain of fields that starts at a variable, and else none.
func fieldsFrom(variable string, e ast.Expr) (path []string) {
	for ; e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly(); e = e.AsSelect().Operand() {
		path = append([]string{e.AsSelect().FieldName()}, path...)
	}
	if e.Kind() != ast.IdentKind || e.AsIdent() != variable {
		return nil
	}
	return path
}

// subtotalsEval returns the evalSubtotals of a loop that has a measure. If the sum would fail,
// it runs the loop after all, so that the error is that of the first item at fault.
func (l *loop) subtotalsEval(m graph.Measure) func(*Interpreter) any {
	return func(r *Interpreter) any {
		over := l.collection.evalPriorList(r)
		if list, ok := over.(*graph.PriorList); ok {
			if amounts, ok := list.Subtotals(m); ok && checkOneCurrency(amounts) == nil {
				return subtotals(amounts)
			}
		}
		plain := *l
		plain.collection.eval = func(r *Interpreter) any { return r.expandPriors(over) }
		return plain.collect(r)
	}
}
