package expr

import (
	"errors"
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
			"record":       text((*graph.Prior).RecordID),
			"verdict":      text(func(p *graph.Prior) string { return strings.TrimPrefix(p.Verdict.String(), "VERDICT_") }),
			"time":         runProperty(cel.TimestampType, func(r *Run, p *graph.Prior) any { return r.reader.TimeOf(p).Time() }),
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

// enumCheck returns a check that refuses any text but those listed.
func enumCheck(name string, texts []string) func(string) {
	return func(text string) {
		if !slices.Contains(texts, text) {
			failf("%s is never %s%s", name, input.Quote(text), input.Hint(text, texts))
		}
	}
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
	return getterOf(func(r *Run, p *graph.Prior) any {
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
func (r *Run) sameArgument(a, b any, erased *bool) bool {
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
