package expr

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// n.edges("owns"), n.fact("total") and n.known("refunds") are checked as fields with these prefixes.
const (
	edgesPrefix = "@edges:"
	factPrefix  = "@fact:"
	knownPrefix = "@known:"
)

// refOf returns a node's id, or "" if v is not a node.
func refOf(v any) value.Ref {
	switch v := v.(type) {
	case *graph.Node:
		return v.Ref
	case value.Ref:
		return v
	}
	return ""
}

// node returns the node that a value is or names, or nil.
func (r *Interpreter) node(v any) *graph.Node {
	switch v := v.(type) {
	case *graph.Node:
		return v
	case value.Ref:
		return r.reader.Node(v)
	}
	return nil
}

// bareIDCheck returns a check that refuses an id that was written with its type, as in "Order/1".
func bareIDCheck(t *schema.Type) func(string) {
	return func(id string) {
		if ref := value.Ref(id); ref.ID() != "" && t.Admits(ref.Type()) {
			failf("an id has no type here; write %q", ref.ID())
		}
	}
}

// An ownedField is a field of one of the types that a node may have.
type ownedField struct {
	owner *schema.Node
	field *schema.Field
}

// nodeMembers returns the fields that any of a node's possible types has, where
// those that have it agree on its type.
func (st *schemaTypes) nodeMembers(t *schema.Type) map[string]*member {
	members := map[string]*member{"id": {typ: cel.StringType, checkText: bareIDCheck(t), get: func(_ *Interpreter, of any) any {
		if ref := refOf(of); ref != "" {
			return ref.ID()
		}
		return wrongType(of)
	}}}
	byName := map[string][]ownedField{}
	for _, n := range t.Nodes {
		for name, f := range n.Fields {
			byName[name] = append(byName[name], ownedField{n, f})
		}
	}
	for name, fields := range byName {
		f := *fields[0].field
		if slices.ContainsFunc(fields, func(o ownedField) bool { return o.field.Type.Name != f.Type.Name }) {
			continue
		}
		for _, o := range fields[1:] {
			f.Personal = f.Personal || o.field.Personal
			f.MayChange, f.MayBeSet = f.MayChange || o.field.MayChange, f.MayBeSet || o.field.MayBeSet
			if !slices.Equal(f.Enum, o.field.Enum) {
				f.Enum = nil
			}
		}
		members[name] = fieldMember(st.typeOf(f.Type), fields, valueOf)
		members[name].field = &f
		if f.Edge == nil || f.Type.Kind != schema.List {
			members[factPrefix+name] = fieldMember(st.factType(), fields, factOf)
		} else {
			members[knownPrefix+name] = fieldMember(st.typeOf(f.Type), fields, knownItemsOf)
			members[knownPrefix+name].field = &f
		}
		if f.Edge != nil && !slices.ContainsFunc(fields, func(o ownedField) bool { return o.field.Edge != f.Edge }) {
			members[edgesPrefix+name] = fieldMember(cel.ListType(st.edgeType(f.Edge)), fields, edgesOf)
		}
	}
	return members
}

// fieldMember returns a member that reads a field of a node. convert makes a value of the reading.
func fieldMember(t *types.Type, fields []ownedField, convert func(*graph.Reading) any) *member {
	return &member{typ: t, reads: fields, get: func(r *Interpreter, of any) any {
		n := r.node(of)
		if n == nil {
			return wrongType(of)
		}
		for _, o := range fields {
			if o.owner == n.Type {
				reading := n.Read(o.field)
				if why := r.recordRead(reading); why != nil {
					return why
				}
				return convert(reading)
			}
		}
		return absent("the " + fields[0].field.Name + " of " + string(n.Ref))
	}}
}

func unknownReading(reading *graph.Reading) *unknown {
	return &unknown{reading: reading, absent: reading.KnownAbsent()}
}

func valueOf(reading *graph.Reading) any {
	if reading.KnownPresent() {
		return reading.Value
	}
	if v := possibleOf(reading); v != nil {
		return v
	}
	if items, ok := reading.Value.([]any); ok {
		return &partialList{items: items, whyIncomplete: unknownReading(reading)}
	}
	return unknownReading(reading)
}

// knownItemsOf takes the known items of a list that no source has covered to be all of them. Any other unknown stays unknown.
func knownItemsOf(reading *graph.Reading) any {
	switch {
	case !reading.LacksCover():
		return valueOf(reading)
	case reading.Doubt() != nil:
		return listInDoubt(reading, reading.Value.([]any))
	}
	return reading.Value
}

func factOf(reading *graph.Reading) any {
	reading = reading.ForProvenance()
	if reading.KnownPresent() {
		return reading
	}
	return unknownReading(reading)
}

func edgesOf(reading *graph.Reading) any {
	known := knownEdges(reading)
	edges := make([]any, len(known))
	for i, e := range known {
		edges[i] = e
	}
	if !reading.KnownPresent() && !reading.KnownAbsent() {
		return &partialList{items: edges, whyIncomplete: unknownReading(reading)}
	}
	return edges
}

func nodeFunctions() map[string]builder {
	return map[string]builder{
		"at": buildAt, "is": buildIs, "lookup": buildLookup, "find": buildFind, "reaches": buildReaches, "reachable": buildReachable,
	}
}

// buildAt builds node.at(time).
func buildAt(c *call) code {
	if c.objects.of(c.args[0].typ).nodes == nil {
		failf("only a node can be read at another time, not %s", typeName(c.args[0].typ))
	}
	c.args[1].checkNotPersonal("the time of a read")
	timeOf := c.args[1].eval
	c.args[1].eval = func(r *Interpreter) any {
		t := timeOf(r)
		if why := unknownIn(t); why != nil {
			return why.asCause() // a time that is absent does not make the node so
		}
		return t
	}
	out := binary(func(r *Interpreter, v, when any) any {
		n := r.node(v)
		t, ok := asInstant(when)
		if n == nil || !ok {
			return wrongType(v, when)
		}
		return n.AtTime(t)
	})(c)
	out.path, out.alwaysLinked = c.args[0].path, c.args[0].alwaysLinked
	out.readTime = "@(" + cmp.Or(c.args[1].path, c.placeOf(c.expr).String()) + ")"
	return out
}

// buildIs builds node.is("Type").
func buildIs(c *call) code {
	nodes := c.objects.of(c.args[0].typ).nodes
	name, _ := c.args[1].constant.(string)
	if nodes == nil || !nodes.Admits(name) {
		failf("is() takes, in quotes, one of the types that a node can have; this one is %s", typeName(c.args[0].typ))
	}
	return unary(func(_ *Interpreter, v any) any {
		if ref := refOf(v); ref != "" {
			return ref.Type() == name
		}
		return wrongType(v)
	})(c)
}

// withoutArg returns the call without an argument that only named a type.
func (c *call) withoutArg(arg int) *call {
	rest := *c
	rest.args = slices.Delete(slices.Clone(c.args), arg, arg+1)
	return &rest
}

// buildLookup builds lookup("Order", id). The result is none only if a source has covered the type.
func buildLookup(c *call) code {
	t := c.objects.of(c.args[0].typ).nodes
	c.args[1].checkNotPersonal("the id in a lookup")
	checkPossibleText(code{checkText: bareIDCheck(t)}, c.args[1].constant)
	out := unary(func(r *Interpreter, id string) any {
		if err := cmp.Or(schema.CheckID(id), r.reader.CheckNoInvisibleChars(id)); err != nil {
			return &unknown{message: err.Error()}
		}
		n := r.reader.Node(value.Ref(t.Name + "/" + id))
		reading := n.Existence()
		switch why := r.recordRead(reading); {
		case why != nil:
			return why
		case reading.KnownPresent():
			return optional{n}
		case reading.KnownAbsent():
			return optional{}
		}
		return unknownReading(reading)
	})(c.withoutArg(0))
	out.fromArgs, out.fromClaim = false, false // as with an argument of a node type, the id only says which facts to read
	return out
}

// buildFind builds find("Order", "status", value).
func buildFind(c *call) code {
	t := c.objects.of(c.args[0].typ).nodes.Nodes[0]
	name, _ := c.args[1].constant.(string)
	f := t.Fields[name]
	want := c.args[2]
	switch {
	case f == nil:
		failf("find needs a property of %s in quotes%s", t.Name, input.HintFromKeys(name, t.Fields))
	case !f.Indexed:
		failf("%s cannot be searched; mark it \"indexed: true\" in the schema", f.QualifiedName)
	case !want.typ.IsExactType(c.objects.typeOf(f.Type)):
		failf("%s is of type %s, not %s", f.QualifiedName, f.Type.Name, typeName(want.typ))
	}
	failIf(checkSetByCreates(f))
	c.Lookups = append(c.Lookups, Lookup{f, c.placeOf(c.expr)})
	want.checkNotPersonal("the value in a search")
	checkPossibleText(code{field: f}, want.constant)
	out := unary(func(r *Interpreter, v any) any {
		if _, null := v.(value.Null); null {
			return wrongType(v)
		}
		reading := r.reader.Find(t, f, v)
		if why := r.recordRead(reading); why != nil {
			return why
		}
		return valueOf(reading)
	})(c.withoutArg(0).withoutArg(0))
	out.mayBeInDoubt = out.mayBeInDoubt || f.SearchMayChange
	return out
}
