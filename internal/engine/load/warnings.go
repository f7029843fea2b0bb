package load

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// newNodeArgumentWarnings warns of each new argument that must name a node, since nothing tells which one the action's earlier decisions were about.
func newNodeArgumentWarnings(old, s *schema.Schema) []string {
	var problems input.Problems
	for _, decl := range s.Decl.GetActions() {
		was := old.Actions[decl.GetName().GetText()]
		if was == nil {
			continue
		}
		isNew := func(n *schema.Node) bool { return !slices.Contains(was.Args.NodeTypes(), old.Nodes[n.Name]) }
		for _, arg := range s.Actions[was.Name].Args.Fields {
			if was.Args.Field(arg.Name) == nil && !arg.Optional && slices.ContainsFunc(arg.Type.NodeTypes(), isNew) {
				problems.Warnf(arg.Place, "earlier ALLOWs of %s lack this argument, so a cap on its node is unknown while they are in its window", was.Name)
			}
		}
	}
	return problems.Warnings
}
