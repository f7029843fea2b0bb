package expr

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// property returns a member that every value of type T has.
func property[T any](t *types.Type, get func(T) any) *member {
	return &member{typ: t, get: func(_ *Interpreter, of any) any {
		if v, ok := of.(T); ok {
			return get(v)
		}
		return wrongType(of)
	}}
}

// getterOf makes a getter of a function that takes one type of value.
func getterOf[T any](get func(*Interpreter, T) any) getter {
	return func(r *Interpreter, of any) any {
		if v, ok := of.(T); ok {
			return get(r, v)
		}
		return wrongType(of)
	}
}

func absent(name string) *unknown {
	return &unknown{message: name + " has no value; test it with has() first", absent: true}
}

func moneyMembers() map[string]*member {
	members := map[string]*member{
		"amount": property(decimalType, func(m value.Money) any { return m.Amount }),
		"currency": property(cel.StringType, func(m value.Money) any {
			if m.Currency == "" {
				return absent("the currency of an empty sum")
			}
			return m.Currency
		}),
	}
	members["currency"].checkText = func(code string) {
		_, err := value.ParseMoney("0 " + code)
		failIf(err)
	}
	return members
}

func dateMembers() map[string]*member {
	part := func(get func(time.Time) int) *member {
		return property(cel.IntType, func(d value.Date) any { return int64(get(d.Time())) })
	}
	return map[string]*member{
		"year":    part(time.Time.Year),
		"month":   part(func(t time.Time) int { return int(t.Month()) }),
		"day":     part(time.Time.Day),
		"weekday": part(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }), // ISO 8601: Monday is 1
	}
}

func (st *schemaTypes) recordType(name string, t *schema.Type) *types.Type {
	return st.define(name, &objectType{personal: t.HoldsPersonal(), makeMembers: func() map[string]*member {
		members := map[string]*member{}
		for _, f := range t.Fields {
			none := absent(f.Name)
			if !f.Optional { // only an earlier decision can lack it
				none = unknownf("%s is unknown: it was added to the schema after this was recorded", f.Name)
			}
			m := property(st.typeOf(f.Type), func(record *value.Map) any {
				switch v := record.Field(f.Name); v.(type) {
				case nil:
					return none
				case value.Erased:
					return unknownf("%s is unknown: it was erased", f.Name)
				default:
					return v
				}
			})
			m.field = f
			members[f.Name] = m
		}
		return members
	}})
}

func (st *schemaTypes) argsType(a *schema.Action) *types.Type {
	return st.recordType("args:"+a.Name, a.Args)
}

// actionType is the type of "action", whose value is a record.
func (st *schemaTypes) actionType() *types.Type {
	text := &schema.Type{Kind: schema.String}
	return st.recordType("input:action", &schema.Type{Fields: []*schema.Field{
		{Name: "effect", Type: text, Enum: schema.Effects()},
		{Name: "name", Type: text, Enum: slices.Collect(maps.Keys(st.schema.Actions))},
	}})
}

// provenanceMembers returns the members that say where a value or an edge comes from.
func provenanceMembers[T any](factOf func(T) *graph.Fact) map[string]*member {
	field := func(t *types.Type, get func(*graph.Fact) any) *member {
		return &member{typ: t, get: getterOf(func(r *Interpreter, v T) any {
			r.readProvenance = true
			if factOf(v) == nil {
				return unknownf("an earlier ALLOW gives this edge, and no source has booked it yet")
			}
			return get(factOf(v))
		})}
	}
	return map[string]*member{
		"source": field(cel.StringType, func(f *graph.Fact) any { return f.Source }),
		"valid_from": field(cel.TimestampType, func(f *graph.Fact) any {
			if !f.HasKnownStart() {
				return unknownf("%s is read live, and its row does not say since when this holds", f.Source)
			}
			return max(f.From, value.InstantOf(time.Time{})).Time()
		}),
		"valid_to": field(cel.TimestampType, func(f *graph.Fact) any {
			if f.To == value.Forever {
				return absent("valid_to")
			}
			return f.To.Time()
		}),
		"as_of": field(cel.TimestampType, func(f *graph.Fact) any {
			if !f.AsOfFromSource {
				return absent("as_of")
			}
			return f.AsOf.Time()
		}),
	}
}

// HasReadProvenance reports whether any expression has asked where a value comes from, or when it holds.
func (r *Interpreter) HasReadProvenance() bool { return r.readProvenance }

func (st *schemaTypes) factType() *types.Type {
	return st.define("value:fact", &objectType{makeMembers: func() map[string]*member { return provenanceMembers((*graph.Reading).Winner) }})
}

func (st *schemaTypes) edgeType(e *schema.Edge) *types.Type {
	return st.define("edge:"+e.Name, &objectType{makeMembers: func() map[string]*member {
		members := provenanceMembers((*graph.Edge).Fact)
		maps.Copy(members, map[string]*member{
			"from": property(st.typeOf(e.From), func(e *graph.Edge) any { return e.From }),
			"to":   property(st.typeOf(e.To), func(e *graph.Edge) any { return e.To }),
			"key":  property(cel.StringType, func(e *graph.Edge) any { return e.Key() }),
		})
		for name, f := range e.Props {
			members[name] = property(st.typeOf(f.Type), func(e *graph.Edge) any {
				v, err := e.Prop(f)
				if v == nil && err == nil {
					return absent(name)
				}
				return valueOrUnknown(v, err)
			})
			members[name].field = f
		}
		return members
	}})
}

// decisionType returns the type of an earlier decision on action a. If a is nil, it is on any action, and has no args.
func (st *schemaTypes) decisionType(name string, a *schema.Action) *types.Type {
	text := func(get func(*graph.Prior) string) *member {
		return property(cel.StringType, func(p *graph.Prior) any { return get(p) })
	}
	return st.define("decision:"+name, &objectType{action: a, makeMembers: func() map[string]*member {
		members := map[string]*member{
			"id":           text((*graph.Prior).ID),
			"agent":        text(func(p *graph.Prior) string { return p.Agent }),
			"task":         text(func(p *graph.Prior) string { return p.Task }),
			"action":       text(func(p *graph.Prior) string { return p.Action }),
			"record":       text((*graph.Prior).ProducedID),
			"verdict":      text(func(p *graph.Prior) string { return strings.TrimPrefix(p.Verdict.String(), "VERDICT_") }),
			"time":         {typ: cel.TimestampType, get: getterOf(func(r *Interpreter, p *graph.Prior) any { return r.reader.TimeOf(p).Time() })},
			"completed_at": property(cel.TimestampType, completedAt),
			"cost":         property(moneyType, decisionCost),
			"repeats":      {typ: cel.BoolType, getForAction: st.repeatsGetter},
		}
		actions := slices.Collect(maps.Keys(st.schema.Actions))
		if a != nil {
			actions = []string{name}
			members["args"] = property(st.argsType(a), func(p *graph.Prior) any { return valueOrUnknown(p.Args(st.schema, a)) })
		}
		members["verdict"].checkText = enumCheck("verdict", []string{"ALLOW", "DENY", "REVIEW"})
		members["action"].checkText = enumCheck("action", actions)
		return members
	}})
}

func completedAt(p *graph.Prior) any {
	if at, done := p.CompletedAt(); done {
		return at.Time()
	}
	return absent("completed_at")
}

func decisionCost(p *graph.Prior) any {
	m, err := p.Cost()
	if errors.Is(err, graph.ErrNoCost) {
		return &unknown{message: "cost has no value: decision " + p.ID() + " was reported done without one", absent: true}
	}
	return valueOrUnknown(m, err)
}

// repeatsGetter returns the getter of whether a decision was on the same action and arguments as the request.
func (st *schemaTypes) repeatsGetter(a *schema.Action) getter {
	return getterOf(func(r *Interpreter, p *graph.Prior) any {
		if p.Action != a.Name {
			return false
		}
		args, err := p.Args(st.schema, a)
		if errors.Is(err, graph.ErrInvalidArgs) {
			return false // the request's arguments are valid, so these differ
		}
		if err != nil {
			return valueOrUnknown(args, err)
		}
		erased := false
		same := r.sameArgument(args, r.inputs.Args, &erased)
		if same && erased {
			return unknownf("repeats is unknown: an argument of decision %s was erased", p.ID())
		}
		return same
	})
}

// sameArgument is [value.MayBeSame] that also counts its steps, and sets erased if it met an erased part of a.
// The steps count toward the limits, so a replay depends on them. Amounts in two currencies simply differ.
func (r *Interpreter) sameArgument(a, b any, erased *bool) bool {
	r.steps++
	r.countText(a)
	switch a := a.(type) {
	case value.Erased:
		*erased = true
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, func(x, y any) bool { return r.sameArgument(x, y, erased) })
	case *value.Map:
		b, ok := b.(*value.Map)
		return ok && r.sameArgument(a.Keys, b.Keys, erased) && r.sameArgument(a.Values, b.Values, erased)
	}
	return value.Same(a, b)
}
