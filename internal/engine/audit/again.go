package audit

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// followUpOf returns what tied a recorded decision to earlier ones.
func (a *Auditor) followUpOf(ctx context.Context, was *storedv1.Decision) (decide.FollowUp, error) {
	sequel := decide.FollowUp{Approval: was.GetApproval(), Redemption: was.GetRedemption()}
	if approval := was.GetApproval(); approval != nil && approval.GetVoid() == "" {
		approved, err := a.Find(ctx, approval.GetId())
		if err != nil {
			return sequel, err
		}
		sequel.Reviewed = approved.GetDecision()
	}
	return sequel, nil
}

// DecideWith decides a recorded request for its recorded caller. Its arguments must not have been erased.
func (a *Auditor) DecideWith(ctx context.Context, reader *graph.Reader, policies *rules.Set, was *storedv1.Decision) (*storedv1.Decision, error) {
	sequel, err := a.followUpOf(ctx, was)
	if err != nil {
		return nil, err
	}
	return decide.Decide(reader, decide.Input{Policies: policies, Request: was.GetRequest(), Caller: was.GetCaller(), FollowUp: sequel})
}

// GraphFor returns a view with every fact, on which to decide a recorded request again. Far from
// the head it is that of a graph of its own, or a window then would have to be fetched from there up to now.
func (a *Auditor) GraphFor(e *record.Entry) graph.View {
	const near = 1000 // revisions
	head := a.Graph.Head()
	if head.Revision() < e.GetRevision()+near {
		return head
	}
	return head.Replay(e.GetRevision()-1, ReplayCacheBytes).Advance(nil)
}

// Prefetch reads, in one round trip, the nodes that some decisions read.
func Prefetch(ctx context.Context, view graph.View, entries []*record.Entry) error {
	reader := view.Reader(ctx, value.Always)
	defer reader.Release()
	var nodes []*graph.Node
	for _, e := range entries {
		for _, ref := range e.GetDecision().GetNodes() {
			if ref != "" {
				nodes = append(nodes, reader.Node(value.Ref(ref)))
			}
		}
	}
	reader.Prefetch(nodes)
	return reader.Err()
}

// schemaForEarlierRequest returns a later schema for judging an earlier request. Actions take the arguments that they took
// then, and sources stay fresh as long as they did, unless it is the later schema that changes them from the head's.
func schemaForEarlierRequest(later, head, then *schema.Schema) (*schema.Schema, error) {
	if later == then {
		return then, nil
	}
	decl := proto.CloneOf(later.Decl)
	for i, action := range decl.GetActions() {
		named := func(other *storedv1.Action) bool { return other.GetName().GetText() == action.GetName().GetText() }
		if old := firstMatch(then.Decl.GetActions(), named); old != nil && input.SameMeaning(action, firstMatch(head.Decl.GetActions(), named)) {
			decl.Actions[i] = old
		}
	}
	for _, source := range decl.GetSources() {
		named := func(other *storedv1.Source) bool { return other.GetName().GetText() == source.GetName().GetText() }
		if old := firstMatch(then.Decl.GetSources(), named); old != nil && sameFreshness(source, firstMatch(head.Decl.GetSources(), named)) {
			source.FreshFor = old.FreshFor
		}
	}
	return schema.New(decl)
}

func sameFreshness(a, b *storedv1.Source) bool {
	return a.GetFreshFor() == b.GetFreshFor() && (a.FreshFor == nil) == (b.FreshFor == nil)
}

func ReadErased(d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetReads(), func(r *storedv1.Read) bool { return r.GetState() == storedv1.State_STATE_ERASED })
}
