package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// decision returns the type of an earlier decision on an action. Where that is nil it is on any, and has no args.
func (sh *shapes) decision(name string, a *schema.Action) *types.Type {
	text := func(get func(*graph.Prior) string) *member {
		return property(cel.StringType, func(p *graph.Prior) any { return get(p) })
	}
	return sh.define("decision:"+name, &shape{action: a, members: func() map[string]*member {
		members := map[string]*member{
			"id":           text((*graph.Prior).ID),
			"agent":        text(func(p *graph.Prior) string { return p.Agent }),
			"task":         text(func(p *graph.Prior) string { return p.Task }),
			"action":       text(func(p *graph.Prior) string { return p.Action }),
			"record":       text((*graph.Prior).RecordID),
			"verdict":      text(func(p *graph.Prior) string { return strings.TrimPrefix(p.Verdict.String(), "VERDICT_") }),
			"time":         {typ: cel.TimestampType, get: timeOf},
			"completed_at": property(cel.TimestampType, completedAt),
			"cost":         property(moneyType, cost),
			"repeats":      {typ: cel.BoolType, versus: sh.repeats},
		}
		actions := slices.Collect(maps.Keys(sh.schema.Actions))
		if a != nil {
			actions = []string{name}
			members["args"] = property(sh.args(a), func(p *graph.Prior) any { return result(p.Args(sh.schema, a)) })
		}
		members["verdict"].vet = oneOf("verdict", []string{"ALLOW", "DENY", "REVIEW"})
		members["action"].vet = oneOf("action", actions)
		return members
	}})
}

func oneOf(name string, texts []string) func(string) error {
	return func(text string) error {
		if slices.Contains(texts, text) {
			return nil
		}
		return fmt.Errorf("%s is never %s%s", name, input.Quote(text), input.Hint(text, texts))
	}
}

func timeOf(r *Run, of any) any {
	p, ok := of.(*graph.Prior)
	if !ok {
		return misfit(of)
	}
	return r.reader.TimeOf(p).Time()
}

func completedAt(p *graph.Prior) any {
	if at, done := p.CompletedAt(); done {
		return at.Time()
	}
	return absent("completed_at")
}

func cost(p *graph.Prior) any {
	m, err := p.Cost()
	if errors.Is(err, graph.ErrNoCost) {
		return &unknown{message: "cost has no value: decision " + p.ID() + " was reported done without one", absent: true}
	}
	return result(m, err)
}

// repeats returns the getter of whether a decision was on the same action and arguments as the request.
func (sh *shapes) repeats(a *schema.Action) getter {
	return func(r *Run, of any) any {
		p, ok := of.(*graph.Prior)
		if !ok {
			return misfit(of)
		} else if p.Action != a.Name {
			return false
		}
		args, err := p.Args(sh.schema, a)
		if errors.Is(err, graph.ErrInvalidArgs) {
			return false // the request's are valid
		} else if err != nil {
			return result(args, err)
		}
		erased := false
		same := r.alike(args, r.inputs.Args, &erased)
		if same && erased {
			return failf("repeats is unknown: an argument of decision %s was erased", p.ID())
		}
		return same
	}
}

// alike reports whether two arguments are the same but for what was erased of
// the first, and notes if anything was. Amounts in two currencies simply differ.
func (r *Run) alike(a, b any, erased *bool) bool {
	r.steps++
	r.weigh(a)
	switch a := a.(type) {
	case value.Erased:
		*erased = true
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, func(x, y any) bool { return r.alike(x, y, erased) })
	case *value.Map:
		b, ok := b.(*value.Map)
		return ok && r.alike(a.Keys, b.Keys, erased) && r.alike(a.Values, b.Values, erased)
	}
	return value.Same(a, b)
}
