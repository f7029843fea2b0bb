package rules

import (
	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules/internal/expr"
)

// DeriveChanges makes the set a [graph.ChangeDeriver]: it works out the changes of an ALLOW that was made without them.
func (s *PolicySet) DeriveChanges(reader *graph.Reader, p *graph.Prior, principal string) (changes []*storedv1.Change) {
	plan := s.Plan(p.Action)
	if inputs, err := expr.InputsOf(reader.Schema(), plan.Action, p, principal); err == nil && plan.err == nil {
		changes, _ = NewInterpreter(reader, inputs).EvalChanges(plan.Changes, p.Time)
		return changes
	}
	for _, rule := range plan.Action.Changes {
		for _, assignment := range schema.Assignments(rule) {
			changes = append(changes, &storedv1.Change{Field: assignment.GetName().GetText()})
		}
	}
	return changes
}
