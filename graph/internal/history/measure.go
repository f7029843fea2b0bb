package history

import (
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A Measure is an amount that each decision has, such as d.args.amount, and that can be summed.
// The zero value only counts.
type Measure struct {
	cost   bool
	schema *schema.Schema
	action *schema.Action
	path   string
}

// CostMeasure measures what [Decision.Cost] returns.
func CostMeasure() Measure { return Measure{cost: true} }

// ArgMeasure measures an argument, or a field that is reached from one through records.
// It reports false where the path leads to no int, decimal, money or duration.
func ArgMeasure(s *schema.Schema, a *schema.Action, path []string) (Measure, bool) {
	t := a.Args
	for _, name := range path {
		if t.Kind != schema.Record || t.Field(name) == nil {
			return Measure{}, false
		}
		t = t.Field(name).Type
	}
	return Measure{schema: s, action: a, path: strings.Join(path, ".")}, t.IsAmount()
}

// amountOf returns a decision's amount. Where it has none, that is nil or some value that is no amount.
func (m *Measure) amountOf(d *Decision, argsOf argsGetter) any {
	if m.cost {
		if cost, err := d.Cost(); err == nil {
			return cost
		}
	}
	if m.action == nil {
		return nil
	}
	args, err := argsOf(d, m.schema, m.action)
	if err != nil {
		return nil
	}
	var v any = args
	for name := range strings.SplitSeq(m.path, ".") {
		fields, ok := v.(*value.Map)
		if !ok {
			return nil
		}
		v = fields.Field(name)
	}
	return v
}
