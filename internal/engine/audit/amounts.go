package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Amounts holds the sum of each money argument in each currency.
type Amounts map[amountKey]*value.Decimal

type amountKey struct{ argument, currency string }

// AmountsOf returns the amounts in a request's arguments, at any depth, except for personal ones.
func AmountsOf(s *schema.Schema, request *storedv1.Request) Amounts {
	found := Amounts{}
	if action := s.Actions[request.GetAction()]; action != nil {
		if args, err := s.ParseStoredArgs(action, record.Args(request), record.Erased(request.GetArgs())); err == nil {
			found.gather("", action.Args, args)
		}
	}
	return found
}

func (a Amounts) gather(path string, t *schema.Type, v any) {
	switch v := v.(type) {
	case value.Money:
		a.add(amountKey{strings.TrimPrefix(path, "."), v.Currency}, v.Amount)
	case []any:
		for _, item := range v {
			a.gather(path, t.Elem, item)
		}
	case *value.Map:
		if t.Kind == schema.Map {
			a.gather(path, t, v.Values)
		}
		for _, f := range t.Fields {
			if !f.Personal {
				a.gather(path+"."+f.Name, f.Type, v.Field(f.Name))
			}
		}
	}
}

func (a Amounts) add(key amountKey, amount *value.Decimal) {
	a[key], _ = amount.Add(cmp.Or(a[key], &value.Decimal{})) // no log has enough amounts of 40 digits for a sum to have too many
}

// AddAll adds other amounts to these.
func (a Amounts) AddAll(more Amounts) {
	for key, amount := range more {
		a.add(key, amount)
	}
}

// List returns the sums, by argument and then by currency.
func (a Amounts) List() (all []*preceptv1.Stake) {
	order := func(x, y amountKey) int {
		return cmp.Or(cmp.Compare(x.argument, y.argument), cmp.Compare(x.currency, y.currency))
	}
	for _, key := range slices.SortedFunc(maps.Keys(a), order) {
		all = append(all, &preceptv1.Stake{Argument: key.argument, Amount: value.Money{Amount: a[key], Currency: key.currency}.String()})
	}
	return all
}
