package expr

import (
	"maps"
	"slices"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// property returns a member that every value of type T has.
func property[T any](t *types.Type, get func(T) any) *member {
	return &member{typ: t, get: func(_ *Run, of any) any {
		if v, ok := of.(T); ok {
			return get(v)
		}
		return wrongType(of)
	}}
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
	members["currency"].checkText = func(code string) error {
		_, err := value.ParseMoney("0 " + code)
		return err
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

func (sh *schemaTypes) recordType(name string, t *schema.Type) *types.Type {
	return sh.define(name, &objectType{personal: t.HoldsPersonal(), makeMembers: func() map[string]*member {
		members := map[string]*member{}
		for _, f := range t.Fields {
			none := absent(f.Name)
			if !f.Optional { // only an earlier decision can lack it
				none = unknownf("%s is unknown: it was added to the schema after this was recorded", f.Name)
			}
			m := property(sh.typeOf(f.Type), func(record *value.Map) any {
				switch v := record.Field(f.Name); v.(type) {
				case nil:
					return none
				case value.Erased:
					return unknownf("%s is unknown: it was erased", f.Name)
				default:
					return v
				}
			})
			m.field, members[f.Name] = f, m
		}
		return members
	}})
}

func (sh *schemaTypes) argsType(a *schema.Action) *types.Type {
	return sh.recordType("args:"+a.Name, a.Args)
}

// actionType is the type of "action", whose value is a record.
func (sh *schemaTypes) actionType() *types.Type {
	text := &schema.Type{Kind: schema.String}
	return sh.recordType("input:action", &schema.Type{Fields: []*schema.Field{
		{Name: "effect", Type: text, Enum: schema.Effects()},
		{Name: "name", Type: text, Enum: slices.Collect(maps.Keys(sh.schema.Actions))},
	}})
}

// provenanceMembers returns the members that say where a value or an edge comes from.
func provenanceMembers[T any](factOf func(T) *graph.Fact) map[string]*member {
	members := map[string]*member{
		"source": property(cel.StringType, func(v T) any { return factOf(v).Source }),
		"valid_from": property(cel.TimestampType, func(v T) any {
			return max(factOf(v).From, value.InstantOf(time.Time{})).Time()
		}),
		"valid_to": property(cel.TimestampType, func(v T) any {
			if factOf(v).To == value.Forever {
				return absent("valid_to")
			}
			return factOf(v).To.Time()
		}),
		"as_of": property(cel.TimestampType, func(v T) any {
			if !factOf(v).Dated {
				return absent("as_of")
			}
			return factOf(v).AsOf.Time()
		}),
	}
	for _, m := range members {
		get := m.get
		m.get = func(r *Run, of any) any {
			r.readProvenance = true
			return get(r, of)
		}
	}
	return members
}

// ReadProvenance reports whether any expression has asked where a value comes from, or when it holds.
func (r *Run) ReadProvenance() bool { return r.readProvenance }

func (sh *schemaTypes) factType() *types.Type {
	return sh.define("value:fact", &objectType{makeMembers: func() map[string]*member { return provenanceMembers((*graph.Reading).Winner) }})
}

func (sh *schemaTypes) edgeType(e *schema.Edge) *types.Type {
	return sh.define("edge:"+e.Name, &objectType{makeMembers: func() map[string]*member {
		members := provenanceMembers((*graph.Edge).Fact)
		maps.Copy(members, map[string]*member{
			"from": property(sh.typeOf(e.From), func(e *graph.Edge) any { return e.From }),
			"to":   property(sh.typeOf(e.To), func(e *graph.Edge) any { return e.To }),
			"key":  property(cel.StringType, func(e *graph.Edge) any { return e.Fact().Key() }),
		})
		for name, f := range e.Props {
			members[name] = property(sh.typeOf(f.Type), func(e *graph.Edge) any {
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
