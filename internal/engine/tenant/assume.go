package tenant

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/load"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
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

// Assume records a decision as given, without evaluating it, and returns its id. It is linked to its agent, its
// task and the nodes in about. Only an offline tenant has it, so that a test case can set up earlier decisions.
func (t *Tenant) Assume(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionRequest, verdict storedv1.Verdict, about []string) (id string, _ error) {
	if !t.offline {
		return "", errNotOffline
	}
	s := t.graph.Head().Definitions().Schema
	d := &storedv1.Decision{
		Request: &storedv1.Request{Action: req.GetAction(), Args: &storedv1.Value{Text: cmp.Or(req.GetArgsJson(), "{}")}, Principal: req.GetPrincipal()},
		Caller:  &storedv1.Caller{Agent: caller.GetName(), Task: caller.GetTask()},
		Verdict: verdict, Now: int64(value.InstantOf(req.GetAt().AsTime())), About: []string{"Agent/" + caller.GetName()},
	}
	if caller.GetTask() != "" {
		d.About = append(d.About, "Task/"+caller.GetTask())
	}
	for _, node := range about {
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
	if invalid != nil && verdict != storedv1.Verdict_VERDICT_DENY {
		return "", input.Errorf("%v", invalid)
	}
	if invalid != nil {
		d.Reasons = []*storedv1.Reason{{Code: storedv1.Code_CODE_INVALID_ARGUMENTS}}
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
