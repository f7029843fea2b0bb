package tenant

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/load"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

var errNotOffline = errors.New("only an offline tenant takes its past as given")

// AssumeLoad loads a file of facts as if it had arrived at a time. Only an offline tenant has it.
func (t *Tenant) AssumeLoad(ctx context.Context, f ingest.File, arrived value.Instant) error {
	if !t.offline {
		return errNotOffline
	}
	_, err := t.loader.Facts(ctx, hostCaller(), load.Request{File: f, Arrived: &arrived, IsTestPremise: true})
	return err
}

// Given is what a test case states of an earlier decision.
type Given struct {
	Verdict storedv1.Verdict
	About   []string // the nodes that it is linked to, beside its agent and its task

	// StatesChanges says that an ALLOW has the changes below, of which each has a node, a field, an operation
	// and a value's text. Otherwise they are worked out from its action.
	StatesChanges bool
	Changes       []*storedv1.Change
}

// Assume records a decision as given, without evaluating its policies, and returns its id.
// Only an offline tenant has it, so that a test case can set up earlier decisions.
func (t *Tenant) Assume(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionRequest, given Given) (id string, err error) {
	if !t.offline {
		return "", errNotOffline
	}
	s := t.graph.Head().Definitions().Schema
	d := &storedv1.Decision{
		Request: &storedv1.Request{Action: req.GetAction(), Args: &storedv1.Value{Text: cmp.Or(req.GetArgsJson(), "{}")}, Principal: req.GetPrincipal()},
		Caller:  &storedv1.Caller{Agent: caller.GetName(), Task: caller.GetTask()},
		Verdict: given.Verdict, Now: int64(value.InstantOf(req.GetAt().AsTime())), About: []string{"Agent/" + caller.GetName()},
	}
	if caller.GetTask() != "" {
		d.About = append(d.About, "Task/"+caller.GetTask())
	}
	for _, node := range given.About {
		ref, err := s.ParseRef(node, nil)
		if err != nil {
			return "", input.Errorf("about: %v", err)
		}
		d.About = append(d.About, string(ref))
	}
	invalid := input.Errorf("the schema has no action %s%s", input.Quote(req.GetAction()), input.HintFromKeys(req.GetAction(), s.Actions))
	if action := s.Actions[req.GetAction()]; action != nil {
		_, _, invalid = s.ParseArgs(action, d.GetRequest().GetArgs().GetText())
	}
	if invalid != nil && given.Verdict != storedv1.Verdict_VERDICT_DENY {
		return "", input.Errorf("%v", invalid)
	}
	if invalid != nil {
		d.Reasons = []*storedv1.Reason{{Code: storedv1.Code_CODE_INVALID_ARGUMENTS}}
	}
	if given.StatesChanges {
		d.Changes, err = completeChanges(s, given.Changes)
	} else if given.Verdict == storedv1.Verdict_VERDICT_ALLOW {
		d.Changes, err = t.changesOf(ctx, d)
	}
	if err != nil {
		return "", err
	}
	for _, c := range d.GetChanges() {
		if c.GetOperation() != storedv1.Operation_OPERATION_CREATE {
			d.About = append(d.About, c.GetNode())
		}
		if c.GetTo() != "" {
			d.About = append(d.About, c.GetTo())
		}
	}
	d.About = slices.Compact(slices.Sorted(slices.Values(d.GetAbout())))
	prepared, err := record.Prepare(&storedv1.Entry{Actor: caller.GetName(), Kind: &storedv1.Entry_Decision{Decision: d}})
	if err == nil {
		err = t.ledger.Commit(ctx, ledger.Write{Build: func(b *ledger.Batch) error {
			id = b.Add(prepared).ID()
			return nil
		}})[0]
	}
	if err != nil {
		return "", err
	}
	return id, nil
}

// changesOf works out what a valid request changes, on the latest view.
func (t *Tenant) changesOf(ctx context.Context, d *storedv1.Decision) ([]*storedv1.Change, error) {
	view, now := t.graph.Head(), value.Instant(d.GetNow())
	set := t.writer.PolicySets.Of(view)
	plan := set.Plan(d.GetRequest().GetAction())
	args, _, err := view.Definitions().Schema.ParseArgs(plan.Action, d.GetRequest().GetArgs().GetText())
	if err != nil {
		return nil, err
	}
	inputs := rules.Inputs{Args: args, Agent: value.Ref("Agent/" + d.GetCaller().GetAgent())}
	if task := d.GetCaller().GetTask(); task != "" {
		inputs.Task = value.Ref("Task/" + task)
	}
	reader := view.Reader(ctx, now)
	defer reader.Release()
	reader.ApplyChanges(set)
	changes, whyUnknown := rules.NewInterpreter(reader, inputs).EvalChanges(plan.Changes, now)
	if whyUnknown != nil {
		return nil, input.Errorf(`what this decision changes is unknown: %s; state that under "changes"`, whyUnknown.GetText())
	}
	return changes, reader.Err()
}

// completeChanges checks stated changes against the schema, and returns them as a decision stores them.
func completeChanges(s *schema.Schema, stated []*storedv1.Change) (all []*storedv1.Change, _ error) {
	for _, c := range stated {
		node, err := s.ParseRef(c.GetNode(), nil)
		if err != nil {
			return nil, input.Errorf("changes: %v", err)
		}
		f := s.Nodes[node.Type()].Fields[c.GetField()]
		switch {
		case f == nil:
			return nil, input.Errorf("changes: %v", s.Nodes[node.Type()].NoField(c.GetField()))
		case f.Edge != nil && f.Type.Kind == schema.List:
			return nil, input.Errorf(`changes: %s is a list; a change takes only a property or a "one" edge`, f.Name)
		case c.GetOperation() == storedv1.Operation_OPERATION_ADD && !f.Type.Leaf().IsAmount():
			return nil, input.Errorf(`changes: %s is no amount; use "set"`, f.QualifiedName)
		case c.GetOperation() != storedv1.Operation_OPERATION_CREATE && !f.MayChange:
			return nil, input.Errorf("changes: no action of the schema changes %s, so no rule would see this", f.QualifiedName)
		}
		v, err := s.ParseValue(f, []byte(c.GetValue().GetText()))
		if err != nil {
			return nil, input.Errorf("changes: %v", err)
		}
		to, _ := v.(value.Ref)
		change := &storedv1.Change{
			Node: string(node), Field: f.Name, Operation: c.GetOperation(), To: string(to),
			Value: &storedv1.Value{Text: value.JSON(v), Personal: f.HoldsPersonal()},
		}
		if f.Indexed {
			record.SetIndexedAs(change, f.QualifiedName)
		}
		all = append(all, change)
	}
	slices.SortStableFunc(all, func(a, b *storedv1.Change) int {
		return cmp.Or(cmp.Compare(a.GetNode(), b.GetNode()), cmp.Compare(a.GetField(), b.GetField()))
	})
	return all, nil
}
