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

// stakes holds the sum of each money argument in each currency.
type stakes map[stake]*value.Decimal

type stake struct{ argument, currency string }

// stakes returns the amounts of a request that was no dry run.
func (r result) stakes() stakes {
	if r.GetDecision().GetRequest().GetDryRun() {
		return nil
	}
	return stakesOf(r.then, r.GetDecision().GetRequest())
}

// stakesOf returns the amounts in a request's arguments, at any depth, but for personal ones.
func stakesOf(s *schema.Schema, request *storedv1.Request) stakes {
	found := stakes{}
	if action := s.Actions[request.GetAction()]; action != nil {
		if args, err := s.ParseStoredArgs(action, record.Args(request), record.Erased(request.GetArgs())); err == nil {
			found.gather("", action.Args, args)
		}
	}
	return found
}

func (s stakes) gather(path string, t *schema.Type, v any) {
	switch v := v.(type) {
	case value.Money:
		s.add(stake{strings.TrimPrefix(path, "."), v.Currency}, v.Amount)
	case []any:
		for _, item := range v {
			s.gather(path, t.Elem, item)
		}
	case *value.Map:
		if t.Kind == schema.Map {
			s.gather(path, t, v.Values)
		}
		for _, f := range t.Fields {
			if !f.Personal {
				s.gather(path+"."+f.Name, f.Type, v.Field(f.Name))
			}
		}
	}
}

func (s stakes) add(key stake, amount *value.Decimal) {
	s[key], _ = amount.Add(cmp.Or(s[key], &value.Decimal{})) // no log has enough amounts of 40 digits for a sum to have too many
}

func (s stakes) addAll(more stakes) {
	for key, amount := range more {
		s.add(key, amount)
	}
}

func (s stakes) list() (all []*preceptv1.Stake) {
	for _, key := range slices.SortedFunc(maps.Keys(s), func(a, b stake) int {
		return cmp.Or(cmp.Compare(a.argument, b.argument), cmp.Compare(a.currency, b.currency))
	}) {
		all = append(all, &preceptv1.Stake{Argument: key.argument, Amount: value.Money{Amount: s[key], Currency: key.currency}.String()})
	}
	return all
}
