package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

func nodeFunctions() map[string]builder {
	return map[string]builder{"at": buildAt, "is": buildIs, "lookup": buildLookup, "find": buildFind}
}

// personalInTraceError refuses a personal value where the trace would keep it in the clear.
func personalInTraceError(what string) error {
	return fmt.Errorf("%s may not be made from a personal value, since the trace keeps it for ever; use an id or a keyed hash", what)
}

// buildAt builds node.at(time).
func buildAt(c *call) (code, error) {
	switch {
	case c.objects.of(c.args[0].typ).nodes == nil:
		return code{}, fmt.Errorf("only a node can be read at another time, not %s", typeName(c.args[0].typ))
	case c.args[1].personal:
		return code{}, personalInTraceError("the time of a read")
	}
	timeOf := c.args[1].eval
	c.args[1].eval = func(r *Run) any {
		t := timeOf(r)
		if why := unknownIn(t); why != nil {
			return why.asCause() // a time that is absent does not make the node so
		}
		return t
	}
	out, err := binary(func(r *Run, v, when any) any {
		n := r.node(v)
		t, ok := asInstant(when)
		if n == nil || !ok {
			return wrongType(v, when)
		}
		return n.AtTime(t)
	})(c)
	out.path, out.alwaysLinked = c.args[0].path, c.args[0].alwaysLinked
	out.readTime = "@(" + cmp.Or(c.args[1].path, c.placeOf(c.expr).String()) + ")"
	return out, err
}

// buildIs builds node.is("Type").
func buildIs(c *call) (code, error) {
	nodes := c.objects.of(c.args[0].typ).nodes
	name, _ := c.args[1].constant.(string)
	if nodes == nil || !nodes.Admits(name) {
		return code{}, fmt.Errorf("is() takes, in quotes, one of the types that a node can have; this one is %s", typeName(c.args[0].typ))
	}
	return unary(func(_ *Run, v any) any {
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
func buildLookup(c *call) (code, error) {
	t := c.objects.of(c.args[0].typ).nodes
	if c.args[1].personal {
		return code{}, personalInTraceError("the id in a lookup")
	}
	if err := checkPossibleText(code{checkText: bareIDCheck(t)}, c.args[1].constant); err != nil {
		return code{}, err
	}
	out, err := unary(func(r *Run, id string) any {
		if err := cmp.Or(schema.CheckID(id), r.reader.CheckVisible(id)); err != nil {
			return &unknown{message: err.Error()}
		}
		n := r.reader.Node(value.Ref(t.Name + "/" + id))
		reading := n.Existence()
		switch why := r.recordRead(reading); {
		case why != nil:
			return why
		case reading.Known():
			return optional{n}
		case reading.Absent():
			return optional{}
		}
		return unknownReading(reading)
	})(c.withoutArg(0))
	out.fromArgs, out.fromClaim = false, false // as with an argument of a node type, the id only says which facts to read
	return out, err
}

// buildFind builds find("Order", "status", value).
func buildFind(c *call) (code, error) {
	t := c.objects.of(c.args[0].typ).nodes.Nodes[0]
	name, _ := c.args[1].constant.(string)
	f := t.Fields[name]
	want := c.args[2]
	switch {
	case f == nil:
		return code{}, fmt.Errorf("find needs a property of %s in quotes%s", t.Name, input.Hint(name, slices.Collect(maps.Keys(t.Fields))))
	case !f.Indexed:
		return code{}, fmt.Errorf("%s cannot be searched; mark it \"indexed: true\" in the schema", f.Topic)
	case !want.typ.IsExactType(c.objects.typeOf(f.Type)):
		return code{}, fmt.Errorf("%s is of type %s, not %s", f.Topic, f.Type.Name, typeName(want.typ))
	case want.personal:
		return code{}, personalInTraceError("the value in a search")
	}
	if err := checkPossibleText(code{field: f}, want.constant); err != nil {
		return code{}, err
	}
	return unary(func(r *Run, v any) any {
		if _, null := v.(value.Null); null {
			return wrongType(v)
		}
		reading := r.reader.Find(t, f, v)
		if why := r.recordRead(reading); why != nil {
			return why
		}
		return valueOf(reading)
	})(c.withoutArg(0).withoutArg(0))
}
