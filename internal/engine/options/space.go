package options

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bojanz/currency"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules"
)

const (
	decimalPlaces = 18 // to which a decimal's ranges are exact
	moneyPlaces   = 4  // the most that a currency has
	maxListLength = 20 // of a list that is tried
	otherText     = "example"
)

// The places on the axis of an optional argument's presence.
const (
	leftOut = iota
	given
	null
)

// An axis numbers the values of one variable with whole numbers. Ordered values keep their order.
type axis struct {
	all   set
	order int // among its space's axes

	unit  *big.Int // for an ordered value, how many places make one unit, day or nanosecond
	texts []string // for a text, those that have a place so far, from 0 on. Where it may be any text, -1 stands for all others.

	isFinite    bool // it has so few values that each can be tried
	hasFactText bool // one of its texts came from a fact, and is not for agents
}

// placeOf returns the place of a text, or nil if the axis cannot have it.
func (a *axis) placeOf(text string) set {
	if !a.isFinite && !slices.Contains(a.texts, text) {
		a.texts = append(a.texts, text)
	}
	if i := slices.Index(a.texts, text); i >= 0 {
		return only(i)
	}
	return nil
}

// sides returns the places that a condition of the kind [rules.Sides] admits.
func (a *axis) sides(c rules.Condition) (s set) {
	floor, rest := new(big.Int).DivMod(new(big.Int).Mul(c.Point.Num(), a.unit), c.Point.Denom(), new(big.Int))
	lastBelow := floor
	if rest.Sign() == 0 {
		lastBelow = previous(floor)
	}
	s = between(lowest, infinity)
	for _, side := range []struct {
		isAdmitted bool
		places     set
	}{{c.Below, between(lowest, lastBelow)}, {c.At, between(next(lastBelow), floor)}, {c.Above, between(next(floor), infinity)}} {
		if !side.isAdmitted {
			s = s.without(side.places)
		}
	}
	return s
}

// An argument is an open argument, with an axis for each of its aspects.
type argument struct {
	*schema.Field
	name                        string
	presence, currency, content *axis // the first two are nil where it lacks that aspect
}

// A space is all the values that some open arguments can have.
type space struct {
	arguments []*argument
	axes      int

	// nodes returns the nodes to try in an argument, or in a part of one.
	nodes func(arg *schema.Field, t *schema.Type) []value.Ref
	// currency is the one to try first.
	currency string
}

func (s *space) newAxis(all set) *axis {
	s.axes++
	return &axis{all: all, order: s.axes, unit: one}
}

func (s *space) newChoice(texts []string) *axis {
	a := s.newAxis(between(new(big.Int), big.NewInt(int64(len(texts)-1))))
	a.texts, a.isFinite = texts, true
	return a
}

func powerOfTen(n int64) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(n), nil) }

// currencies returns every currency's code.
var currencies = sync.OnceValue(currency.GetCurrencyCodes)

// add adds an argument. One that is signed may be negative.
func (s *space) add(name string, f *schema.Field, isSigned bool) *argument {
	arg := &argument{Field: f, name: name}
	s.arguments = append(s.arguments, arg)
	if f.Nullable {
		arg.presence = s.newChoice([]string{"left out", "given", "null"})
	} else if f.Optional {
		arg.presence = s.newChoice([]string{"left out", "given"})
	}
	ordered := func(unit, low, high *big.Int) {
		arg.content = s.newAxis(between(low, high))
		arg.content.unit = unit
	}
	amount := func(places int64) {
		low, high := new(big.Int), powerOfTen(places+20)
		if isSigned {
			low.Neg(high)
		}
		ordered(powerOfTen(places), low, high)
	}
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	switch f.Type.Kind {
	case schema.Bool:
		arg.content = s.newChoice([]string{"false", "true"})
	case schema.String:
		if len(f.Enum) > 0 {
			arg.content = s.newChoice(f.Enum)
		} else {
			arg.content = s.newAxis(between(big.NewInt(-1), infinity))
		}
	case schema.Int, schema.Duration:
		ordered(one, big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64))
	case schema.Decimal:
		amount(decimalPlaces)
	case schema.Money:
		arg.currency = s.newChoice(currencies())
		amount(moneyPlaces)
	case schema.Date:
		ordered(one, big.NewInt(int64(value.DateOf(first))), big.NewInt(int64(value.DateOf(last))))
	case schema.Timestamp:
		nanoseconds := func(seconds int64) *big.Int {
			return new(big.Int).Mul(big.NewInt(seconds), big.NewInt(int64(time.Second)))
		}
		ordered(one, nanoseconds(first.Unix()), previous(nanoseconds(last.Unix()+1)))
	case schema.List:
		ordered(one, new(big.Int), infinity)
	default: // only one value of it is ever tried
		arg.content = s.newAxis(only(0))
	}
	return arg
}

func (s *space) argument(name string) *argument {
	if i := slices.IndexFunc(s.arguments, func(arg *argument) bool { return arg.name == name }); i >= 0 {
		return s.arguments[i]
	}
	return nil
}

// axisOf returns a variable's axis, or nil for an aspect that its argument lacks.
func (s *space) axisOf(v rules.Variable) *axis {
	arg := s.argument(v.Name)
	switch v.Aspect {
	case rules.Presence:
		return arg.presence
	case rules.Currency:
		return arg.currency
	default:
		return arg.content
	}
}

// A point is one place on each axis.
type point map[*axis]*big.Int

func (p point) set(a *axis) set { return between(p[a], p[a]) }

// pick returns a point of a region, or nil if it has none. It prefers small numbers, and arguments that are left out.
func (s *space) pick(r region) point {
	p := point{}
	for _, arg := range s.arguments {
		if !s.pickFor(arg, r, p) {
			return nil
		}
	}
	return p
}

func (s *space) pickFor(arg *argument, r region, p point) (found bool) {
	if arg.presence != nil {
		p[arg.presence] = r.on(arg.presence).nearest(one)
	}
	content := r.on(arg.content)
	if arg.currency == nil {
		if other := content.intersect(only(-1)); arg.Type.Kind == schema.String && len(other) > 0 {
			content = other
		} else if arg.Type.Kind == schema.String {
			content = content.intersect(between(new(big.Int), big.NewInt(int64(len(arg.content.texts)-1))))
		}
		p[arg.content] = content.nearest(one)
		return p[arg.content] != nil
	}
	allowed := r.on(arg.currency)
	for _, codes := range slices.Concat(allowed.intersect(arg.currency.placeOf(s.currency)), allowed) {
		for code := codes.low; code.Cmp(codes.high) <= 0; code = next(code) {
			p[arg.currency], p[arg.content] = code, content.nearest(stepOf(arg.currency.texts[code.Int64()]))
			if p[arg.content] != nil {
				return true
			}
		}
	}
	return false
}

// stepOf returns how many places on an axis of money make a currency's smallest amount.
func stepOf(code string) *big.Int {
	return big.NewInt(int64(math.Pow10(moneyPlaces - int(value.Money{Currency: code}.Places()))))
}

// valueAt returns an argument's value at a point: nil where it is left out. ok is false if no value can be made up there.
func (s *space) valueAt(arg *argument, p point) (v any, ok bool) {
	if arg.presence != nil && p[arg.presence].Int64() == leftOut {
		return nil, true
	} else if arg.presence != nil && p[arg.presence].Int64() == null {
		return value.Null{}, true
	}
	n := p[arg.content]
	switch arg.Type.Kind {
	case schema.Bool:
		return n.Sign() > 0, true
	case schema.String:
		if n.Sign() < 0 {
			return otherText, !slices.Contains(arg.content.texts, otherText)
		}
		return arg.content.texts[n.Int64()], true
	case schema.Int:
		return n.Int64(), true
	case schema.Duration:
		return time.Duration(n.Int64()), true
	case schema.Decimal:
		return decimalOf(n, decimalPlaces), true
	case schema.Money:
		return value.Money{Amount: decimalOf(n, moneyPlaces), Currency: arg.currency.texts[p[arg.currency].Int64()]}, true
	case schema.Date:
		return value.Date(n.Int64()), true
	case schema.Timestamp:
		seconds, nanoseconds := new(big.Int).DivMod(n, big.NewInt(int64(time.Second)), new(big.Int))
		return time.Unix(seconds.Int64(), nanoseconds.Int64()).UTC(), true
	case schema.List:
		items := []any{}
		for ok = n.Cmp(big.NewInt(maxListLength)) <= 0; ok && len(items) < int(n.Int64()); {
			v, ok = s.example(arg.Field, arg.Field, arg.Type.Elem, len(items))
			items = append(items, v)
		}
		return items, ok
	}
	return s.example(arg.Field, arg.Field, arg.Type, 0)
}

func decimalOf(n *big.Int, places int) *value.Decimal {
	text := new(big.Rat).SetFrac(n, powerOfTen(int64(places))).FloatString(places)
	if places > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	d, _ := value.ParseDecimal(text) // no axis has more digits than it takes
	return d
}

// example makes up a value for a part of an argument. Where nodes are wanted, it takes the nth.
func (s *space) example(arg, f *schema.Field, t *schema.Type, nth int) (_ any, ok bool) {
	switch t.Kind {
	case schema.NodeRef:
		if nodes := s.nodes(arg, t); len(nodes) > 0 {
			return nodes[nth%len(nodes)], true
		}
		return nil, false
	case schema.Map:
		return &value.Map{}, true
	case schema.Record:
		record := &value.Map{}
		for _, part := range t.Fields {
			if part.Optional {
				continue
			}
			v, ok := s.example(arg, part, part.Type, nth)
			if !ok {
				return nil, false
			}
			record.Keys, record.Values = append(record.Keys, part.Name), append(record.Values, v)
		}
		return record, true
	}
	own := &space{nodes: s.nodes, currency: s.currency}
	return own.valueAt(own.add("", &schema.Field{Type: t, Enum: f.Enum}, false), own.pick(nil))
}
