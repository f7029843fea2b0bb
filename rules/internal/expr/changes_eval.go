package expr

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxChanges is how many fields one action may change.
const maxChanges = 1000

// A changeSet gathers what one request changes.
type changeSet struct {
	*Interpreter
	changes    []*storedv1.Change
	values     map[[2]string]changedValue // by node and field
	created    map[*schema.Node]int       // how many of each type
	whyUnknown *storedv1.Value            // the first cause
}

type changedValue struct {
	change *storedv1.Change
	value  any
}

// EvalChanges works out what the request changes, in order of node and field. Where some of that is
// unknown it says why, and the changes in question have no value, or no node either.
// To their expressions, now is allowedAt, so that they come out alike when a permit is redeemed.
func (r *Interpreter) EvalChanges(rules []*Change, allowedAt value.Instant) (_ []*storedv1.Change, whyUnknown *storedv1.Value) {
	r.allowedAt = allowedAt
	s := &changeSet{Interpreter: r, values: map[[2]string]changedValue{}, created: map[*schema.Node]int{}}
	for _, c := range rules {
		items := []any{nil}
		if c.each != nil {
			var why *unknown
			if items, why = evalAs[[]any](r, c.each); why != nil {
				r.item = why.asCause()
				node, _ := s.subjectOf(c) // which is known if it does not use the item
				s.addUnknown(c, node, why.toStored(c.each))
			}
		}
		for _, r.item = range items {
			if len(s.changes) > maxChanges {
				s.addUnknown(c, "", &storedv1.Value{Text: "it would change more than " + strconv.Itoa(maxChanges) + " fields"})
				break
			}
			s.evalRule(c)
		}
	}
	slices.SortStableFunc(s.changes, func(a, b *storedv1.Change) int {
		return cmp.Or(cmp.Compare(a.GetNode(), b.GetNode()), cmp.Compare(a.GetField(), b.GetField()))
	})
	return s.changes, s.whyUnknown
}

// evalRule adds what one rule changes for the current item.
func (s *changeSet) evalRule(c *Change) {
	var whyUnknown *storedv1.Value
	if c.when != nil {
		var applies bool
		if applies, whyUnknown = s.EvalCondition(c.when); !applies && whyUnknown == nil {
			return
		}
	}
	node, whyNoNode := s.subjectOf(c)
	if why := cmp.Or(whyUnknown, whyNoNode); why != nil {
		s.addUnknown(c, node, why)
		return
	}
	for _, a := range c.assignments {
		i := slices.IndexFunc(a.fields, func(o ownedField) bool { return o.owner.Name == node.Type() })
		if i >= 0 && !a.leavesUnknown(a.fields[i].field) {
			s.assign(node, a.fields[i].field, a)
		}
	}
}

// subjectOf returns the node that a rule changes or creates. That is empty where it is known that there is none.
func (s *changeSet) subjectOf(c *Change) (_ value.Ref, whyUnknown *storedv1.Value) {
	if c.creates != nil {
		s.created[c.creates]++
		return value.Ref(c.creates.Name + "/" + strconv.Itoa(s.created[c.creates])), nil
	}
	v, why := evalAs[any](s.Interpreter, c.node)
	if o, ok := v.(optional); ok {
		v = o.value
	}
	if why = cmp.Or(why, checkBooked(v)); why != nil && (!why.absent || c.node.path == "") {
		return "", why.toStored(c.node)
	}
	return refOf(v), nil
}

// checkBooked refuses a value with a node that only an earlier change created, since its real id is not known.
func checkBooked(v any) (why *unknown) {
	switch v := v.(type) {
	case *graph.Node:
		if v.IsCreatedByChange() {
			return unknownf("%s is not booked yet", v.Ref)
		}
	case optional:
		return checkBooked(v.value)
	case []any:
		for _, item := range v {
			why = cmp.Or(why, checkBooked(item))
		}
	}
	return why
}

// addUnknown notes that a rule may change its fields in some unknown way. node is empty where that is unknown too.
func (s *changeSet) addUnknown(c *Change, node value.Ref, why *storedv1.Value) {
	s.whyUnknown = cmp.Or(s.whyUnknown, why)
	for _, a := range c.assignments {
		f := a.fields[0].field
		s.changes = append(s.changes, &storedv1.Change{Node: string(node), Field: f.Name, Operation: a.operation})
	}
}

// assign adds a change of one field. Two amounts for the same field are added up, since they happen together or not at all.
func (s *changeSet) assign(node value.Ref, f *schema.Field, a assignment) {
	change := &storedv1.Change{Node: string(node), Field: f.Name, Operation: a.operation}
	v, why := s.valueFor(f, a)
	earlier, isRepeated := s.values[[2]string{string(node), f.Name}]
	if isRepeated && why == nil {
		v, why = combineValues(earlier, change, v)
	}
	if why != nil {
		s.whyUnknown = cmp.Or(s.whyUnknown, why.toStored(a.value))
		s.changes = append(s.changes, change)
		return
	} else if isRepeated {
		change = earlier.change
	} else if a.isAdd() && value.Same(v, value.Zero(v)) { // it changes nothing
		return
	} else {
		s.changes = append(s.changes, change)
	}
	s.values[[2]string{string(node), f.Name}] = changedValue{change, v}
	change.To = string(refOf(v))
	change.Value = &storedv1.Value{
		Text: value.JSON(v), Personal: f.HoldsPersonal(), FreeText: change.GetValue().GetFreeText() || a.mayHoldFreeText(v),
	}
	if f.Indexed {
		record.SetIndexedAs(change, f.QualifiedName)
	}
}

// valueFor evaluates an assignment's value, as the field would hold it.
func (s *changeSet) valueFor(f *schema.Field, a assignment) (any, *unknown) {
	v, why := evalAs[any](s.Interpreter, a.value)
	if o, ok := v.(optional); ok {
		v = o.value
	}
	if why != nil && (!why.absent || a.value.path == "" || !f.Optional || a.isAdd()) {
		return nil, why
	} else if why = checkBooked(v); why != nil {
		return nil, why
	} else if m, isMoney := v.(value.Money); isMoney && m.Currency == "" && a.isAdd() {
		return v, nil
	}
	room := maxObligationBytes
	json := value.JSON(plainValue(v, &room))
	if room < 0 {
		return nil, unknownf("the value for %s is larger than %d bytes", f.QualifiedName, maxObligationBytes)
	}
	v, err := s.reader.Schema().ParseValue(f, []byte(json))
	if err == nil && a.isAdd() && v == any(value.Null{}) {
		return nil, wrongType(v)
	} else if err == nil && a.subtracts {
		v, err = value.Negate(v)
	}
	if err != nil {
		return nil, &unknown{message: err.Error()}
	}
	return v, nil
}

// leavesUnknown reports whether the assignment gives null to a required field of a new node, which says only that it is not known.
func (a assignment) leavesUnknown(f *schema.Field) bool {
	return a.operation == storedv1.Operation_OPERATION_CREATE && !f.Optional && a.value.constant == any(value.Null{})
}

func (a assignment) isAdd() bool { return a.operation == storedv1.Operation_OPERATION_ADD }

// mayHoldFreeText reports whether the assignment's value must be erasable. An amount has no text but the keys of its map.
func (a assignment) mayHoldFreeText(v any) bool {
	if a.isAdd() {
		_, isMap := v.(*value.Map)
		return isMap && a.value.fromFreeText && !a.value.hasPlainKeys
	}
	return a.value.mayHoldFreeText(v)
}

// combineValues returns the value of two changes to one field.
func combineValues(earlier changedValue, change *storedv1.Change, v any) (any, *unknown) {
	switch operation := change.GetOperation(); {
	case operation != earlier.change.GetOperation():
	case operation == storedv1.Operation_OPERATION_ADD:
		sum, err := value.Add(earlier.value, v)
		if err != nil {
			return nil, &unknown{message: err.Error()}
		}
		return sum, nil
	case value.Same(earlier.value, v):
		return v, nil
	}
	return nil, unknownf("two changes give %s.%s different values", change.GetNode(), change.GetField())
}

// jsonOf returns a constant as JSON.
func jsonOf(v any) string { return value.JSON(plainValue(v, new(maxObligationBytes))) }
