package tenant

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/options"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// This file gives package options the decisions and the nodes that it asks for.

func (l *optionLister) callerFor(action string) *storedv1.Caller {
	return l.writer.Access.Caller(l.caller, &storedv1.Request{Action: action, Principal: string(l.principal)}, l.view.Definitions().Schema)
}

// isStopped reports whether a kill switch is on, in which case the caller learns nothing of the graph.
func (l *optionLister) isStopped(action string) bool { return l.callerFor(action).GetRefusal() != nil }

// read reads the view, with what that needs of the live sources.
func (l *optionLister) read(ctx context.Context, read func(*graph.Reader) error) error {
	reads := &sources.Reads{TimedOut: l.timedOut, DatedAt: &l.now}
	defer reads.Release()
	var readErr error
	err := l.writer.Sources.ReadInRounds(ctx, reads, func() *graph.Reader {
		reader := reads.On(l.view).Reader(ctx, l.now)
		reader.ApplyChanges(l.writer.PolicySets.Of(l.view))
		err := read(reader)
		readErr = cmp.Or(reader.Err(), err)
		return reader
	})
	return cmp.Or(err, readErr)
}

func (l *optionLister) asker(ctx context.Context, action string, reads *sources.Reads) *options.Asker {
	policies, caller := l.writer.PolicySets.Of(l.view).Watching(), l.callerFor(action)
	plan := policies.Plan(action)
	return &options.Asker{
		Plan: plan,
		Decide: func(args string, watch *rules.Watch) (*storedv1.Decision, error) {
			request := &storedv1.Request{Action: action, Args: &storedv1.Value{Text: args}, Principal: string(l.principal)}
			return l.writer.Try(ctx, l.view, l.now, reads, decide.Input{Policies: policies, Request: request, Caller: caller, Scratch: &l.scratch, Watch: watch})
		},
		Describe: func(d *storedv1.Decision, reasons []*storedv1.Reason) []*preceptv1.Reason {
			return audit.ReasonsForAgent(policies, d, reasons)
		},
		Candidates: func(arg *schema.Field, t *schema.Type, others options.Args) ([]value.Ref, error) {
			if caller.GetRefusal() != nil {
				return nil, nil
			}
			return l.candidates(ctx, plan.Candidates[arg.Name], t, others)
		},
	}
}

// candidates returns, in order, the nodes of a type that an argument's own program gives or,
// if that is nil, the principal and its neighbours. It leaves out those that the caller may not name.
func (l *optionLister) candidates(ctx context.Context, own *rules.Program, t *schema.Type, others options.Args) (nodes []value.Ref, _ error) {
	if found, isKnown := l.neighbours[t.Name]; isKnown && own == nil {
		return found, nil
	}
	mayName := func(node value.Ref) bool {
		return node == l.principal || decide.GrantCovers(l.caller.GetEntities(), string(node))
	}
	err := l.read(ctx, func(reader *graph.Reader) error {
		inputs := rules.Inputs{Args: others.Record(), Principal: l.principal, Agent: value.Ref("Agent/" + l.caller.GetName())}
		switch {
		case own != nil && !slices.ContainsFunc(rules.NodesIn(inputs.Args), func(node value.Ref) bool { return !mayName(node) }):
			nodes = nameable(reader, t, rules.NewInterpreter(reader, inputs).EvalCandidates(own))
		case own == nil && l.principal != "":
			nodes = l.neighboursOf(reader, t)
		}
		return nil
	})
	nodes = slices.DeleteFunc(nodes, func(node value.Ref) bool { return !mayName(node) })
	if own == nil {
		l.neighbours[t.Name] = nodes
	}
	return nodes, err
}

// neighboursOf returns those of the principal and its neighbours that are of a type.
// A list that fills many pages is read for the first, and is kept in the cache for the others.
func (l *optionLister) neighboursOf(reader *graph.Reader, t *schema.Type) []value.Ref {
	name := fmt.Sprint("neighbours ", t.Name, " ", l.firstPageAt)
	if kept, isKept := l.graph.Recall(name, string(l.principal)).([]value.Ref); isKept && l.isLaterPage {
		return slices.Clone(kept)
	}
	nodes := nameable(reader, t, append(rules.Neighbours(reader, l.principal, t), l.principal))
	if len(nodes) > audit.MaxPage && reader.Err() == nil && len(reader.Unanswered()) == 0 {
		l.graph.Remember(name, string(l.principal), slices.Clone(nodes), 64*len(nodes))
	}
	return nodes
}

// nameable returns, in order, those of some nodes that a request could name as an argument of a type.
func nameable(reader *graph.Reader, t *schema.Type, nodes []value.Ref) []value.Ref {
	nodes = slices.DeleteFunc(nodes, func(node value.Ref) bool { return !t.Admits(node.Type()) || reader.Node(node).IsCreatedByChange() })
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
