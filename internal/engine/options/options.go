// Package options tells what an agent could get by asking: which actions are open on which nodes, and within which limits.
// It has no second evaluator that could disagree with the first. Every verdict comes from a real decision, by package decide.
//
//  1. candidates.go settles the arguments that name a node. Each choice of those is one option.
//  2. The option's other arguments are open. space.go numbers their values, and region.go has sets of those numbers.
//  3. explore.go decides one request, under a [rules.Watch]. trial.go finds from the watch the region for which that
//     decision speaks. The rest is explored likewise, until the space is split into cells.
//  4. ranges.go reads the outlook and each argument's ranges off the cells, and [Asker.Option] confirms each end of a range.
//  5. text.go puts that into words.
//
// lint.go explores one rule in the same way, with the facts open too. Reading the log, and writing to it, is left to package tenant.
package options

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// An Asker works out the options of one action, for one caller and principal.
type Asker struct {
	// Plan is from a set that is [rules.PolicySet.Watching].
	Plan *rules.ActionPlan
	// Decide makes the decision that a request with some arguments, as JSON, would get. It is valid until the next call.
	Decide func(args string, watch *rules.Watch) (*storedv1.Decision, error)
	// Describe returns some of a decision's reasons as an agent may see them.
	Describe func(*storedv1.Decision, []*storedv1.Reason) []*preceptv1.Reason
	// Candidates returns, in order, the nodes of a type to try in an argument, given some of the others.
	Candidates func(arg *schema.Field, t *schema.Type, others Args) ([]value.Ref, error)

	currency string // in which the last option's amount fared best
}

// Args are some of a request's arguments.
type Args map[string]any

// Record returns the arguments as rules see them.
func (args Args) Record() *value.Map {
	m := &value.Map{}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		m.Keys, m.Values = append(m.Keys, name), append(m.Values, args[name])
	}
	return m
}

// An attempt is the work on one option.
type attempt struct {
	*Asker
	space
	settled  Args
	open     []*schema.Field
	claims   []*schema.Field // the settled arguments that are not just nodes
	isProbed bool            // a confidential rule tests one of them, or some rule does so against a personal value
	err      error           // of finding candidates
}

// Option works out what the requests with some arguments get, whatever their others are.
func (a *Asker) Option(settled Args) (*preceptv1.Option, error) {
	at := &attempt{Asker: a, settled: settled}
	at.space = space{currency: cmp.Or(a.currency, "USD"), nodes: at.candidates}
	for _, f := range a.Plan.Action.Args.Fields {
		if settled[f.Name] == nil {
			at.open = append(at.open, f)
			at.add(f.Name, f, f.Signed)
		} else if f.Type.Leaf().Kind != schema.NodeRef {
			at.claims = append(at.claims, f)
		}
	}
	cells, err := at.explore(at.try)
	if err != nil {
		return nil, err
	}
	s := newSurvey(&at.space, cells)
	option := &preceptv1.Option{Action: a.Plan.Action.Name, Args: &structpb.Struct{}, Outlook: s.outlook()}
	if at.isProbed { // or a caller could find the hidden value by trying one claim after another
		option.Outlook = preceptv1.Outlook_OUTLOOK_DEPENDS
	}
	shown := value.AppendJSON(nil, asWritten(settled.Record()))
	if err := option.GetArgs().UnmarshalJSON(shown); err != nil {
		return nil, err
	}
	best, _ := s.best(nil)
	switch option.GetOutlook() {
	case preceptv1.Outlook_OUTLOOK_CLOSED:
		option.Reasons = s.allReasons()
	case preceptv1.Outlook_OUTLOOK_DEPENDS:
		option.DependsOn = at.dependsOn(s)
	case preceptv1.Outlook_OUTLOOK_NEEDS_REVIEW:
		option.Reasons = best.reasons
		fallthrough
	default:
		err = at.addRanges(option, s, best.verdict)
	}
	for _, arg := range at.arguments {
		if arg.currency != nil && best.verdict != deny {
			a.currency = arg.currency.texts[best.tried[arg.currency].Int64()]
		}
	}
	option.Text = describe(option, string(shown), a.Plan.Action)
	return option, err
}

// dependsOn names the arguments that keep the outlook from being known. Of the claims it names all or none,
// since which of them a hidden test gets to may turn on the outcome of another.
func (at *attempt) dependsOn(s survey) (all []string) {
	if !at.isProbed {
		return names(s.unexplained())
	}
	for _, f := range at.claims {
		all = append(all, f.Name)
	}
	return all
}

// asWritten returns a value with each node as its bare id, which is how an argument is usually given.
func asWritten(v any) any {
	switch v := v.(type) {
	case value.Ref:
		if !strings.Contains(v.ID(), "/") { // or it could be taken for a type
			return v.ID()
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = asWritten(item)
		}
		return items
	case *value.Map:
		return &value.Map{Keys: v.Keys, Values: asWritten(v.Values).([]any)}
	}
	return v
}

func (at *attempt) candidates(arg *schema.Field, t *schema.Type) []value.Ref {
	nodes, err := at.Candidates(arg, t, at.settled)
	at.err = cmp.Or(at.err, err)
	return nodes
}

// decide decides the request at a point. isWhole is false if it lacks an argument for which no value can be made up.
func (at *attempt) decide(p point, watch *rules.Watch) (d *storedv1.Decision, args Args, isWhole bool, err error) {
	args, isWhole = maps.Clone(at.settled), true
	for _, arg := range at.arguments {
		if v, ok := at.valueAt(arg, p); !ok {
			isWhole = false
		} else if v != nil {
			args[arg.name] = v
		}
	}
	d, err = at.Decide(value.JSON(args.Record()), watch)
	return d, args, isWhole, cmp.Or(err, at.err)
}

// try returns what the decision at a point shows, or nil if there is no valid request there that it can make up.
func (at *attempt) try(p point) (*trial, error) {
	if err := at.findProbed(p); err != nil {
		return nil, err
	}
	watch := &rules.Watch{Open: at.open}
	d, args, isWhole, err := at.decide(p, watch)
	if err != nil {
		return nil, err
	}
	watched := watchedDecision{d, at.Plan, watch}
	t, reasons := watched.toTrial()
	code := firstCode(d.GetReasons())
	if code == storedv1.Code_CODE_STOPPED { // whatever the arguments are
		t.mildest = deny
	} else if !isWhole || code == storedv1.Code_CODE_INVALID_ARGUMENTS {
		return nil, nil
	}
	for _, arg := range at.arguments { // a rejection is of these very values, and other nodes may be missing or stale
		if code == storedv1.Code_CODE_REJECTED || t.mildest != deny && len(rules.NodesIn(args[arg.name])) > 0 {
			t.conditions = append(t.conditions,
				rules.Condition{Variable: rules.Variable{Name: arg.name, Aspect: rules.Presence}},
				rules.Condition{Variable: rules.Variable{Name: arg.name, Aspect: rules.Content}})
		}
	}
	watched.blankTriedValues()
	t.reasons = at.Describe(d, reasons)
	if slices.ContainsFunc(at.arguments, func(arg *argument) bool { return arg.content.hasFactText }) {
		dropCauses(t.reasons)
	}
	return t, nil
}

// dropCauses takes out of some reasons why a value is unknown, since that may quote a text that was only tried.
func dropCauses(reasons []*preceptv1.Reason) {
	for _, r := range reasons {
		if what, _, hasCause := strings.Cut(r.GetMessage(), ": "); hasCause && r.GetCode() != preceptv1.ReasonCode_REASON_CODE_RULE_FAILED {
			r.Message = what + "."
		}
	}
}

// findProbed notes whether the decision at a point tests a claim against something that agents may not learn.
func (at *attempt) findProbed(p point) error {
	if len(at.claims) == 0 || at.isProbed {
		return nil
	}
	watch := &rules.Watch{Open: at.claims}
	d, _, _, err := at.decide(p, watch)
	if err != nil {
		return err
	}
	at.isProbed = slices.ContainsFunc(watchedDecision{d, at.Plan, watch}.allConditions(), func(c rules.Condition) bool { return c.IsHidden })
	return nil
}

func firstCode(reasons []*storedv1.Reason) storedv1.Code {
	if len(reasons) == 0 {
		return storedv1.Code_CODE_UNSPECIFIED
	}
	return reasons[0].GetCode()
}

// addRanges gives an option the ranges of each argument that has them, and names the others that bear on it.
func (at *attempt) addRanges(option *preceptv1.Option, s survey, best storedv1.Verdict) error {
	var limits []*limit
	for _, arg := range s.bearing() {
		l := s.limitOf(arg)
		if isConfirmed, err := at.confirm(l); err != nil {
			return err
		} else if isConfirmed {
			limits = append(limits, l)
		}
	}
	if !s.areIndependent(limits) {
		limits = nil
	}
	for _, arg := range s.bearing() {
		i := slices.IndexFunc(limits, func(l *limit) bool { return l.argument == arg })
		var ranges []*preceptv1.Range
		if i >= 0 {
			ranges = s.ranges(limits[i])
		}
		option.Ranges = append(option.Ranges, ranges...)
		isWorseWithout := func(p piece) bool { return !p.isValue && p.verdict != best }
		if len(ranges) == 0 || slices.ContainsFunc(limits[i].pieces, isWorseWithout) {
			option.DependsOn = append(option.DependsOn, arg.name)
		}
	}
	return nil
}

// confirm reports whether real decisions agree with a limit, which may be nil, at the end of each range and just past it.
func (at *attempt) confirm(l *limit) (bool, error) {
	if l == nil {
		return false, nil
	}
	for _, edge := range l.edges() {
		p := at.pick(edge.region)
		if edge.tried == nil || maps.EqualFunc(p, edge.tried, func(a, b *big.Int) bool { return a.Cmp(b) == 0 }) {
			continue
		}
		if d, _, _, err := at.decide(p, nil); err != nil || d.GetVerdict() != edge.verdict {
			return false, err
		}
	}
	return true, nil
}

// allReasons returns each reason once, those of the cells that hold the smallest values first.
func (s survey) allReasons() (all []*preceptv1.Reason) {
	const maxReasons = 5
	for _, c := range s.cells {
		for _, reason := range c.reasons {
			isSame := func(old *preceptv1.Reason) bool {
				return proto.Equal(old, reason) || old.GetRule() != "" && old.GetRule() == reason.GetRule()
			}
			if len(all) < maxReasons && !slices.ContainsFunc(all, isSame) {
				all = append(all, reason)
			}
		}
	}
	return all
}

// unexplained returns the arguments that keep the outlook from being known.
func (s survey) unexplained() []*argument {
	return slices.DeleteFunc(slices.Clone(s.arguments), func(arg *argument) bool {
		return !slices.ContainsFunc(s.cells, func(c cell) bool { return slices.Contains(c.opaque, arg) })
	})
}

func names(arguments []*argument) (all []string) {
	for _, arg := range arguments {
		all = append(all, arg.name)
	}
	return all
}
