package expr

import (
	"fmt"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A getter takes a part of a value. It returns an absent unknown where there is none.
type getter func(r *Run, of any) any

// getter binds a field of a value, which may be in an optional. The code has all but its eval.
func (u *unit) getter(operand code, name string) (getter, code, error) {
	t, c := operand.typ, from(nil, operand)
	if isOptional(t) {
		t = t.Parameters()[0]
	}
	if operand.path != "" {
		c.path = operand.path + operand.when + "." + name
	}
	shape := u.shapes.of(t)
	c.linked = operand.linked && shape.nodes == nil
	if t.Kind() == types.MapKind {
		var key any = name
		return func(_ *Run, of any) any { return entry(of, key) }, c, nil
	}
	m := shape.member(name)
	if m == nil {
		return nil, c, fmt.Errorf("the type of this is not known, so the field %q cannot be checked", name)
	}
	c.field, c.vet, c.given = m.field, m.vet, c.given && shape.nodes == nil
	if m.field != nil {
		c.personal = c.personal || m.field.Personal
		c.text = c.text || shape.nodes == nil && m.field.HoldsText()
		c.claimed = c.claimed || c.given && m.field.Type.Leaf().Kind < schema.Record
	}
	if m.versus != nil {
		c.taint = c.or(taint{personal: u.env.action.Args.HoldsPersonal(), claimed: true})
		return m.versus(u.env.action), c, nil
	}
	return m.get, c, nil
}

// selection compiles x.f and, where lenient is set, x.?f.
func (u *unit) selection(operand code, name string, lenient bool) (code, error) {
	get, c, err := u.getter(operand, name)
	if lenient || isOptional(operand.typ) {
		get = optionally(get)
	}
	c.eval = func(r *Run) any {
		v := operand.eval(r)
		if doubt := doubtOf(v); doubt != nil {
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
		if doubt := doubtOf(v); doubt == nil {
			return optional{v}
		} else if !doubt.absent {
			return doubt
		}
		return optional{}
	}
}

// has compiles has(x.f). A list of edges is there if it is not empty.
func (u *unit) has(operand code, name string) (code, error) {
	get, bound, err := u.getter(operand, name)
	edges := bound.field != nil && bound.field.Edge != nil
	return code{taint: bound.taint, steps: bound.steps, eval: func(r *Run) any {
		of := operand.eval(r)
		if o, ok := of.(optional); ok {
			if of = o.value; of == nil {
				return false
			}
		}
		if doubt := doubtOf(of); doubt != nil {
			return doubt
		}
		switch v := get(r, of).(type) {
		case *unknown:
			if v.absent {
				return false
			}
			return v
		case *partial:
			if len(v.items) == 0 {
				return v.why
			}
		case []any:
			return !edges || len(v) > 0
		}
		return true
	}}, err
}

// entry returns an item of a list or a map.
func entry(of, key any) any {
	switch of := of.(type) {
	case []any:
		i, ok := key.(int64)
		if !ok {
			return misfit(key)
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
		return result(v, err)
	}
	return misfit(of)
}

// keyOf returns a value in the form that is compared: a node by its id alone.
func keyOf(v any) any {
	if ref := refOf(v); ref != "" {
		return ref
	}
	return v
}

// index compiles x[k] and, where lenient is set, x[?k].
func index(lenient bool) builder {
	return func(c *call) (code, error) {
		wrap := lenient || isOptional(c.args[0].typ)
		out := c.strict(func(r *Run, args []any) any {
			if key := args[1]; wrap {
				return optionally(func(_ *Run, of any) any { return entry(of, key) })(r, args[0])
			}
			return entry(args[0], args[1])
		})
		out.path, out.linked = itemPath(c.args[0]), c.args[0].linked
		return out, nil
	}
}

func itemPath(list code) string {
	if list.path == "" {
		return ""
	}
	return list.path + "[]"
}
