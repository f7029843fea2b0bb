package schema

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// parseChanges reads an action's changes. Their expressions, and so their types, are left to package rules.
func parseChanges(list input.Node) (all []*storedv1.ChangeRule) {
	if list.IsMap() {
		list.Errorf(`changes is a list; start each change with "- ", as in - {node: args.order, add: {refunded: args.amount}}`)
		return nil
	}
	for _, n := range list.List() {
		keys := n.Fields("a change", "each", "when", "node", "create", "set", "add", "subtract")
		c := &storedv1.ChangeRule{
			Each: keys["each"].Text(), When: keys["when"].Text(), Node: keys["node"].Text(), Create: keys["create"].Text(),
			Set: parseAssignments(keys["set"]), Add: parseAssignments(keys["add"]), Subtract: parseAssignments(keys["subtract"]),
		}
		switch {
		case (c.GetNode() == nil) == (c.GetCreate() == nil):
			n.Errorf(`a change needs one of "node", as in node: args.order, and "create", as in create: Refund`)
		case c.GetCreate() != nil && len(c.GetAdd())+len(c.GetSubtract()) > 0:
			n.Errorf(`a new node has no value to add to or subtract from; give its fields under "set"`)
		case len(Assignments(c)) == 0:
			n.Errorf(`this change does nothing; give "set", "add" or "subtract", as in set: {status: '"cancelled"'}`)
		}
		all = append(all, c)
	}
	return all
}

func parseAssignments(n input.Node) []*storedv1.Definition {
	if n.IsSet() && !n.IsMap() {
		n.Errorf("write each field with its expression, as in {refunded: args.amount}")
		return nil
	}
	var all []*storedv1.Definition
	for key, body := range n.Entries() {
		if !body.IsSet() {
			key.Errorf(`%s needs an expression; to clear an optional field, write 'null' in quotes`, input.Quote(key.String()))
		}
		all = append(all, &storedv1.Definition{Name: key.Text(), Value: body.Text()})
	}
	slices.SortFunc(all, byName)
	return all
}

func parseRecordPath(n input.Node) *storedv1.Text {
	path := n.Text()
	isBadKey := func(key string) bool { return key == "" || strings.ContainsAny(key, " []$") }
	if path != nil && slices.ContainsFunc(strings.Split(path.GetText(), "."), isBadKey) {
		n.Errorf("record is the path to an id in the tool's result: keys or indexes with dots between them, such as refund.id or data.0.id")
	}
	return path
}

// Assignments returns each field that a change names, with its expression.
func Assignments(c *storedv1.ChangeRule) []*storedv1.Definition {
	return slices.Concat(c.GetSet(), c.GetAdd(), c.GetSubtract())
}

// markChangedFields sets [Field.MayChange]. The type of a changed node is known only once its expression is compiled,
// so every field of that name is marked. A needless mark costs a little time, and alters no verdict.
func (res *resolver) markChangedFields(changes []*storedv1.ChangeRule) {
	for _, c := range changes {
		for _, n := range res.Nodes {
			for _, assignment := range Assignments(c) {
				f := n.Fields[assignment.GetName().GetText()]
				if f == nil || c.GetCreate() != nil && c.GetCreate().GetText() != n.Name {
					continue
				}
				if c.GetCreate() == nil {
					f.MayChange = true
				}
				if f.Edge != nil {
					f.Edge.Inverse.MayChange = true
				}
				f.MayBeSet, f.SearchMayChange = true, f.Indexed
			}
		}
	}
}

// FormerChanges returns the changes that a tenant's schema has or once had, and that the next one lacks.
func FormerChanges(old, next *storedv1.Schema) (former []*storedv1.ChangeRule) {
	changesOf := func(s *storedv1.Schema) (all []*storedv1.ChangeRule) {
		for _, a := range s.GetActions() {
			all = append(all, a.GetChanges()...)
		}
		return all
	}
	kept := changesOf(next)
	for _, c := range slices.Concat(old.GetFormerChanges(), changesOf(old)) {
		if !slices.ContainsFunc(slices.Concat(kept, former), func(other *storedv1.ChangeRule) bool { return input.EqualIgnoringPlaces(c, other) }) {
			former = append(former, c)
		}
	}
	return former
}

// markLeftOutFields sets [Field.LeftOutBy].
func (res *resolver) markLeftOutFields(action string, changes []*storedv1.ChangeRule) {
	for _, c := range changes {
		created := res.Nodes[c.GetCreate().GetText()]
		if created == nil {
			continue
		}
		for name, f := range created.Fields {
			switch {
			case slices.ContainsFunc(c.GetSet(), func(d *storedv1.Definition) bool { return d.GetName().GetText() == name }):
			case f.Indexed:
				f.LeftOutBy = action
			case f.Edge != nil && f.Edge.One && f == f.Edge.Forward:
				f.Edge.Inverse.LeftOutBy = action
			}
		}
	}
}

// ChangesLike reports whether two forms of an action give the same request the same changes.
func (a *Action) ChangesLike(b *Action) bool {
	return slices.EqualFunc(a.Changes, b.Changes, func(x, y *storedv1.ChangeRule) bool { return input.EqualIgnoringPlaces(x, y) })
}
