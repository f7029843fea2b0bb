package load

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// newLinks warns of each new argument that must name a node, since nothing tells which one the action's earlier decisions were about.
func newLinks(old, s *schema.Schema) []string {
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

// leftOut warns of each policy that can say yes to one of a pack's actions, and is
// not in the pack. Deleting or renaming a policy's file does not end it.
func leftOut(old *graph.Definitions, pack *ingest.Pack, now value.Instant) (warnings []string) {
	for _, h := range rules.Histories(rules.Enforced(old.Policies())) {
		i := h.InForce(now)
		if i < 0 || h[i].GetPower() == storedv1.Power_POWER_RESTRICTS ||
			slices.ContainsFunc(pack.Policies, func(p *storedv1.Policy) bool { return p.GetName().GetText() == h.Name() }) {
			continue
		}
		if slices.ContainsFunc(pack.Schema.GetActions(), func(a *storedv1.Action) bool { return rules.Lists(h[i], a.GetName().GetText()) }) {
			warnings = append(warnings, fmt.Sprintf(
				`%s is not in this pack, and still governs its actions; to end it, load a higher version with "retired: true"`, rules.Title(h[i])))
		}
	}
	return warnings
}
