package cases

import (
	"context"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A givenDecision is an earlier decision that is recorded and not decided again, since its facts or policies may be gone.
type givenDecision struct {
	*step
	about []string // the nodes that it is linked to
}

func parseGiven(n input.Node, s *schema.Schema) *givenDecision {
	keys := n.Fields("a given decision", "given!", "name", "action!", "at!", "about!", "args", "args_json", "agent", "task", "outcome")
	verdict := keys["given"].OneOf("allow", "deny", "review")
	if verdict != "allow" && keys["outcome"].IsSet() {
		keys["outcome"].Errorf(`outcome goes only with "given: allow"; write that, or remove it`)
	}
	g := &givenDecision{step: parseStep(n, keys, s)}
	g.verdict = strings.ToUpper(verdict)
	for _, node := range keys["about"].List() {
		g.about = append(g.about, nonBlank(node))
	}
	return g
}

func (g *givenDecision) run(ctx context.Context, t *runState) error {
	verdict := storedv1.Verdict(storedv1.Verdict_value[verdictPrefix+g.verdict])
	id, err := t.Assume(ctx, g.caller(), g.request, verdict, g.about)
	if err != nil {
		return withPlace(g.place, err)
	}
	t.decisions[g.step] = id
	return g.reportOutcomes(ctx, t)
}
