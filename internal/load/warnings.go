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

// newLinks warns of each node that an existing action's decisions are linked to
// only from now on, since a decision's links never change.
func newLinks(old, s *schema.Schema) []string {
	var problems input.Problems
	for _, decl := range s.Decl.GetActions() {
		was := old.Actions[decl.GetName().GetText()]
		if was == nil {
			continue
		}
		warn := func(at *storedv1.Place) {
			problems.Warnf(at, "earlier decisions on %s are not linked to this node, so prior will not count them there", was.Name)
		}
		for _, about := range decl.GetAbout() {
			if !slices.ContainsFunc(was.About, func(t *storedv1.Text) bool { return t.GetText() == about.GetText() }) {
				warn(about.GetPlace())
			}
		}
		for _, arg := range s.Actions[was.Name].Args.Fields {
			linkedBefore := was.Args.NodeTypes()
			if before := was.Args.Field(arg.Name); before != nil {
				linkedBefore = before.Type.NodeTypes()
			}
			if slices.ContainsFunc(arg.Type.NodeTypes(), func(n *schema.Node) bool { return !slices.Contains(linkedBefore, old.Nodes[n.Name]) }) {
				warn(arg.Place)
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
