package cases

import (
	"context"
	"fmt"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A givenDecision is an earlier decision that is recorded and not decided again, since its facts or policies may be gone.
type givenDecision struct {
	*step
	given tenant.Given
}

func parseGiven(n input.Node, s *schema.Schema) *givenDecision {
	keys := n.Fields("a given decision", "given!", "name", "action!", "at!", "about!", "args", "args_json", "agent", "task", "changes", "outcome")
	verdict := keys["given"].OneOf("allow", "deny", "review")
	for _, key := range []string{"changes", "outcome"} {
		if verdict != "allow" && keys[key].IsSet() {
			keys[key].Errorf(`%s goes only with "given: allow"; write that, or remove it`, key)
		}
	}
	g := &givenDecision{step: parseStep(n, keys, s)}
	g.verdict = strings.ToUpper(verdict)
	g.given = tenant.Given{Verdict: storedv1.Verdict(storedv1.Verdict_value[verdictPrefix+g.verdict]), StatesChanges: keys["changes"].IsSet()}
	for _, node := range keys["about"].List() {
		g.given.About = append(g.given.About, nonBlank(node))
	}
	created := map[string]int{}
	for _, change := range keys["changes"].List() {
		g.given.Changes = append(g.given.Changes, parseChange(change, created, s)...)
	}
	return g
}

// parseChange reads what a given decision does to one node. created counts its new nodes by type.
func parseChange(n input.Node, created map[string]int, s *schema.Schema) (all []*storedv1.Change) {
	keys := n.Fields("a change", "node", "create", "set", "add")
	node, set := keys["node"].String(), storedv1.Operation_OPERATION_SET
	if keys["node"].IsSet() == keys["create"].IsSet() || keys["create"].IsSet() && keys["add"].IsSet() {
		n.Errorf(`write {node: Type/id} with "set" or "add", or {create: Type} with "set"`)
	} else if typ := keys["create"].String(); typ != "" {
		created[typ]++
		node, set = fmt.Sprint(typ, "/", created[typ]), storedv1.Operation_OPERATION_CREATE
	}
	for _, group := range []struct {
		key       string
		operation storedv1.Operation
	}{{"set", set}, {"add", storedv1.Operation_OPERATION_ADD}} {
		for name, v := range keys[group.key].Entries() {
			json := toJSON(v, elementType(fieldsOf(node, s), name.String()))
			all = append(all, &storedv1.Change{Node: node, Field: name.String(), Operation: group.operation, Value: &storedv1.Value{Text: json}})
		}
	}
	return all
}

func (g *givenDecision) run(ctx context.Context, t *runState) error {
	id, err := t.Assume(ctx, g.caller(), g.request, g.given)
	if err != nil {
		return withPlace(g.place, err)
	}
	t.decisions[g.step] = id
	return g.reportOutcomes(ctx, t)
}
