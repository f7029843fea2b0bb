package expr

import (
	"fmt"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A getter takes a part of a value. It returns an absent unknown where there is none.
type getter func(r *Run, of any) any

// bindField binds a field of a value, which may be in an optional. The code has all but its eval.
func (u *exprCompiler) bindField(operand code, name string) (getter, code, error) {
	t, c := operand.typ, combine(nil, operand)
	if isOptional(t) {
		t = t.Parameters()[0]
	}
	if operand.path != "" {
		c.path = operand.path + operand.readTime + "." + name
	}
	shape := u.objects.of(t)
	c.alwaysLinked = operand.alwaysLinked && shape.nodes == nil
	if t.Kind() == types.MapKind {
		var key any = name
		return func(_ *Run, of any) any { return itemAt(of, key) }, c, nil
	}
	m := shape.member(name)
	if m == nil {
		return nil, c, fmt.Errorf("the type of this is not known, so the field %q cannot be checked", name)
	}
	c.field, c.checkText, c.fromArgs = m.field, m.checkText, c.fromArgs && shape.nodes == nil
	if m.field != nil {
		c.personal = c.personal || m.field.Personal
		c.fromFreeText = c.fromFreeText || shape.nodes == nil && m.field.HoldsText()
		c.fromClaim = c.fromClaim || c.fromArgs && m.field.Type.Leaf().Kind < schema.Record
	}
	if m.getForAction != nil {
		c.taint = c.or(taint{personal: u.env.action.Args.HoldsPersonal(), fromClaim: true})
		return m.getForAction(u.env.action), c, nil
	}
	return m.get, c, nil
}

// compileSelect compiles x.f and, where lenient is set, x.?f.
func (u *exprCompiler) compileSelect(operand code, name string, lenient bool) (code, error) {
	get, c, err := u.bindField(operand, name)
	if lenient || isOptional(operand.typ) {
		get = optionally(get)
	}
	c.eval = func(r *Run) any {
		v := operand.eval(r)
		if doubt := unknownIn(v); doubt != nil {
			return doubt
		}
		return get(r, v)
	}
	return c, err
}

// optionally makes a getter give none for what is known to be absent. An unknown stays unknown.
func optionally(get getter) getter {
	return func(r *Run, of any) any {
		if o, ok := of.(optional); ok {
			if of = o.value; of == nil {
				return o
			}
		}
		v := get(r, of)
		if doubt := unknownIn(v); doubt == nil {
			return optional{v}
		} else if !doubt.absent {
			return doubt
		}
		return optional{}
	}
}

// compileHas compiles has(x.f). A list of edges is there if it is not empty.
func (u *exprCompiler) compileHas(operand code, name string) (code, error) {
	get, bound, err := u.bindField(operand, name)
	edges := bound.field != nil && bound.field.Edge != nil
	return code{taint: bound.taint, steps: bound.steps, eval: func(r *Run) any {
		of := operand.eval(r)
		if o, ok := of.(optional); ok {
			if of = o.value; of == nil {
				return false
			}
		}
		if doubt := unknownIn(of); doubt != nil {
			return doubt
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
	}}, err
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

// buildIndex compiles x[k] and, where lenient is set, x[?k].
func buildIndex(lenient bool) builder {
	return func(c *call) (code, error) {
		wrap := lenient || isOptional(c.args[0].typ)
		out := c.strict(func(r *Run, args []any) any {
			if key := args[1]; wrap {
				return optionally(func(_ *Run, of any) any { return itemAt(of, key) })(r, args[0])
			}
			return itemAt(args[0], args[1])
		})
		out.path, out.alwaysLinked = itemPath(c.args[0]), c.args[0].alwaysLinked
		return out, nil
	}
}

func itemPath(list code) string {
	if list.path == "" {
		return ""
	}
	return list.path + "[]"
}
