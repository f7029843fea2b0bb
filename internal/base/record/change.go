package record

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// IncomingPrefix comes before an edge's name in a [storedv1.ChangedField] of the edges that arrive at a node.
const IncomingPrefix = "<"

// SetIndexedAs lets a search by an indexed property find a change to it. It needs the change's operation and value.
func SetIndexedAs(c *storedv1.Change, property string) {
	json := c.GetValue().GetText()
	if c.GetOperation() == storedv1.Operation_OPERATION_ADD {
		json = AnyIndexedValue
	}
	c.IndexedAs = IndexedValueTarget(property, json)
}

// FieldsChangedBy returns what a change can alter the reading of: the field itself, unless its node is new;
// the list at the far end of its edge; and the search by its indexed value.
func FieldsChangedBy(c *storedv1.Change) (fields []*storedv1.ChangedField) {
	if c.GetOperation() != storedv1.Operation_OPERATION_CREATE {
		fields = append(fields, &storedv1.ChangedField{Target: c.GetNode(), Name: c.GetField()})
	}
	if c.GetTo() != "" {
		fields = append(fields, &storedv1.ChangedField{Target: c.GetTo(), Name: IncomingPrefix + c.GetField()})
	}
	if c.GetIndexedAs() != "" {
		fields = append(fields, &storedv1.ChangedField{Target: c.GetIndexedAs()})
	}
	return fields
}

// AnyIndexedValue stands for the value that adding to an indexed property leads to, which may be any.
const AnyIndexedValue = "*"

// ChangedFields returns [FieldsChangedBy] each of some changes, with no field twice.
func ChangedFields(changes []*storedv1.Change) (all []*storedv1.ChangedField) {
	for _, c := range changes {
		for _, f := range FieldsChangedBy(c) {
			if !slices.ContainsFunc(all, func(old *storedv1.ChangedField) bool { return SameField(old, f) }) {
				all = append(all, f)
			}
		}
	}
	return all
}

// SameField reports whether a and b name one field.
func SameField(a, b *storedv1.ChangedField) bool {
	return a.GetTarget() == b.GetTarget() && a.GetName() == b.GetName()
}

// FieldsChangedIn returns the fields whose changes an entry bears on: as an ALLOW, its redemption, or its outcome.
func FieldsChangedIn(e *storedv1.Entry) []*storedv1.ChangedField {
	if d := e.GetDecision(); len(d.GetChanges()) > 0 && (IsCountedAllow(d) || IsAllowedRedemption(d)) {
		return ChangedFields(d.GetChanges())
	}
	return e.GetSettlement().GetChanged()
}

// SetAllow makes an outcome that of an ALLOW, so that it is found wherever the ALLOW is.
func SetAllow(s *storedv1.Settlement, allow *Entry) {
	d := allow.GetDecision()
	s.Decision, s.Action, s.About, s.Changed = allow.GetRevision(), d.GetRequest().GetAction(), d.GetAbout(), ChangedFields(d.GetChanges())
}

// ChangesTarget returns the link target of a changed field's target.
func ChangesTarget(target, name string) string {
	if name == "" {
		return target
	}
	return NodeTarget(target)
}
