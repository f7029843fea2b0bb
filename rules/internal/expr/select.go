package expr

import (
	"fmt"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A getter takes a part of a value. It returns an absent unknown where there is none.
type getter func(r *Interpreter, of any) any

// bindField returns the getter of a field of operand, which may be an optional, and the selection's code without its eval.
func (ec *exprCompiler) bindField(operand code, name string) (getter, code) {
	t, c := operand.typ, combine(nil, operand)
	if isOptional(t) {
		t = t.Parameters()[0]
	}
	if operand.path != "" {
		c.path = operand.path + operand.readTime + "." + name
	}
	object := ec.objects.of(t)
	c.alwaysLinked = operand.alwaysLinked && object.nodes == nil
	if t.Kind() == types.MapKind {
		var key any = name
		return func(_ *Interpreter, of any) any { return itemAt(of, key) }, c
	}
	m := object.member(name)
	if m == nil {
		failf("the type of this is not known, so the field %q cannot be checked", name)
	}
	for _, o := range m.reads {
		if o.field.Edge != nil {
			failIf(checkSetByCreates(o.field))
		}
	}
	c.field, c.checkText = m.field, m.checkText
	c.fromArgs = c.fromArgs && object.nodes == nil
	if m.field != nil {
		c.personal = c.personal || m.field.Personal
		c.mayBeInDoubt = c.mayBeInDoubt || m.field.MayChange
		c.fromFreeText = c.fromFreeText || (object.nodes == nil || m.field.MayBeSet) && m.field.HoldsText()
		c.fromClaim = c.fromClaim || c.fromArgs && m.field.Type.Leaf().Kind < schema.Record
	}
	if m.getForAction != nil {
		c.taint = c.or(taint{personal: ec.env.action.Args.HoldsPersonal(), fromClaim: true})
		return m.getForAction(ec.env.action), c
	}
	return m.get, c
}

// compileSelect compiles x.f or, if isOptionalSelect is set, x.?f.
func (ec *exprCompiler) compileSelect(operand code, name string, isOptionalSelect bool) code {
	get, c := ec.bindField(operand, name)
	if isOptionalSelect || isOptional(operand.typ) {
		get = optionally(get)
	}
	c.eval = func(r *Interpreter) any {
		switch v := operand.eval(r).(type) {
		case *possible:
			return v.apply(func(one any) any { return get(r, one) })
		case *unknown, *partialList:
			return unknownIn(v)
		default:
			return get(r, v)
		}
	}
	return c
}

// optionally makes a getter give none for what is known to be absent. An unknown stays unknown.
func optionally(get getter) getter {
	return func(r *Interpreter, of any) any {
		if o, ok := of.(optional); ok {
			if of = o.value; of == nil {
				return o
			}
		}
		v := get(r, of)
		if p, isInDoubt := v.(*possible); isInDoubt {
			return p.apply(func(one any) any { return optional{one} })
		}
		why := unknownIn(v)
		if why != nil && why.absent {
			return optional{}
		}
		return orUnknown(optional{v}, why)
	}
}

// compileHas compiles has(x.f). A list of edges is there if it is not empty.
func (ec *exprCompiler) compileHas(operand code, name string) code {
	get, bound := ec.bindField(operand, name)
	edges := bound.field != nil && bound.field.Edge != nil
	return code{taint: bound.taint, steps: bound.steps, eval: func(r *Interpreter) any {
		of := operand.eval(r)
		if o, ok := of.(optional); ok {
			if of = o.value; of == nil {
				return false
			}
		}
		if why := unknownIn(of); why != nil {
			return why
		}
		switch v := get(r, of).(type) {
		case *unknown:
			if v.absent {
				return false
			}
			return v
		case *partialList:
			if len(v.items) == 0 {
				return v.whyIncomplete
			}
		case []any:
			return !edges || len(v) > 0
		}
		return true
	}}
}

// itemAt returns an item of a list or a map.
func itemAt(of, key any) any {
	switch of := of.(type) {
	case []any:
		i, ok := key.(int64)
		if !ok {
			return wrongType(key)
		}
		if i < 0 || i >= int64(len(of)) {
			return &unknown{message: fmt.Sprintf("a list of %d has no item %d", len(of), i), absent: true}
		}
		return of[i]
	case *value.Map:
		v, err := of.Get(keyOf(key))
		if v == nil && err == nil {
			return &unknown{message: fmt.Sprintf("the map has no key %q", show(key)), absent: true}
		}
		return valueOrUnknown(v, err)
	}
	return wrongType(of)
}

// keyOf returns a value in the form that is compared: a node by its id alone.
func keyOf(v any) any {
	if ref := refOf(v); ref != "" {
		return ref
	}
	return v
}

// buildIndex builds x[k] or, if isOptionalIndex is set, x[?k].
func buildIndex(isOptionalIndex bool) builder {
	return func(c *call) code {
		wrap := isOptionalIndex || isOptional(c.args[0].typ)
		out := c.strict(func(r *Interpreter, args []any) any {
			if wrap {
				return optionally(func(_ *Interpreter, of any) any { return itemAt(of, args[1]) })(r, args[0])
			}
			return itemAt(args[0], args[1])
		})
		out.path, out.alwaysLinked = itemPath(c.args[0]), c.args[0].alwaysLinked
		return out
	}
}

func itemPath(list code) string {
	if list.path == "" {
		return ""
	}
	return list.path + "[]"
}
