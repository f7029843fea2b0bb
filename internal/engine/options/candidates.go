package options

import (
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// Choices calls visit with the given arguments and each choice of nodes for the other required ones, in order, until it
// returns false. It begins at a position that an earlier call gave, or with nil at the start. An argument that has no candidates stays open.
func (a *Asker) Choices(given Args, from []value.Ref, visit func(settled Args, position []value.Ref) (more bool, _ error)) (more bool, _ error) {
	var plain, own []*schema.Field // an argument's own candidates may be found from the others
	for _, f := range a.Plan.Action.Args.Fields {
		switch {
		case f.Type.Kind != schema.NodeRef || f.Optional || given[f.Name] != nil:
		case f.Candidates == nil:
			plain = append(plain, f)
		default:
			own = append(own, f)
		}
	}
	open := slices.Concat(plain, own)
	var choose func(settled Args, position, from []value.Ref) (bool, error)
	choose = func(settled Args, position, from []value.Ref) (bool, error) {
		if len(position) == len(open) {
			return visit(settled, position)
		}
		f := open[len(position)]
		nodes, err := a.Candidates(f, f.Type, settled)
		if err != nil {
			return false, err
		} else if len(nodes) == 0 {
			return choose(settled, append(slices.Clip(position), ""), nil)
		}
		if len(from) > 0 {
			start, isThere := slices.BinarySearch(nodes, from[0])
			nodes, from = nodes[start:], from[1:]
			if !isThere {
				from = nil
			}
		}
		for _, node := range nodes {
			with := maps.Clone(settled)
			with[f.Name] = node
			if more, err := choose(with, append(slices.Clip(position), node), from); !more || err != nil {
				return false, err
			}
			from = nil
		}
		return true, nil
	}
	return choose(given, nil, from)
}
