// Package decide is the decision: a pure function of a request, its caller, a
// view of the graph and a time. It does no I/O but read the graph, so any
// decision can be made again. Recording it, and putting it into words, are left to others.
package decide

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	allow  = storedv1.Verdict_VERDICT_ALLOW
	review = storedv1.Verdict_VERDICT_REVIEW
	deny   = storedv1.Verdict_VERDICT_DENY
)

// Decide judges a request at the reader's time. The policies must be those of
// the reader's view. It fails only where the store does.
func Decide(reader *graph.Reader, policies *rules.Set, request *storedv1.Request, caller *storedv1.Caller) (*storedv1.Decision, error) {
	return FollowUp{}.Decide(reader, policies, request, caller)
}

// Decide is [Decide] for a request that follows earlier decisions.
func (s FollowUp) Decide(reader *graph.Reader, policies *rules.Set, request *storedv1.Request, caller *storedv1.Caller) (*storedv1.Decision, error) {
	d, reads, err := s.Judge(&Scratch{}, reader, policies, request, caller)
	if err == nil {
		err = reads.Into(d)
	}
	return d, err
}

// Judge is [FollowUp.Decide] on a docket, and may leave the decision's reads encoded, as they are stored.
func (s FollowUp) Judge(k *Scratch, reader *graph.Reader, policies *rules.Set, request *storedv1.Request, caller *storedv1.Caller) (*storedv1.Decision, record.Reads, error) {
	d := &k.decision
	*d = storedv1.Decision{Caller: caller, Now: int64(reader.Now()), Evaluator: reader.Evaluator(), Approval: s.Approval, Redemption: s.Redemption}
	plan := policies.Plan(request.GetAction())
	s.leaveOut(reader)

	admitted, refusals := admit(reader, plan, request, caller, k.about[:0])
	d.Request = admitted.recorded(request)
	if caller.GetRefusal() != nil {
		refusals = []*storedv1.Reason{caller.GetRefusal()}
	}
	about := admitted.nodes
	var f *finding
	if len(refusals) > 0 {
		d.Verdict, d.Reasons = deny, refusals
	} else {
		f = new(strictest(&k.enforced, reader, &admitted, plan, caller.GetObserved()))
		d.Verdict, d.Reasons, d.Policies, d.Obligations = f.verdict, f.reasons, f.results, f.obligations
		about, s.byProvenance = appendRefs(about, f.about), f.byProvenance
		if s.Redemption == nil {
			shadow(&k.shadow, reader, policies, &admitted, d)
		}
	}

	slices.Sort(about)
	d.About = slices.Compact(about)
	d.Nodes, k.reads = k.nodes[:0], slices.Grow(k.reads, docketBytes)
	reads, err := reader.Record(d, k.reads)
	if err == nil && s.Approval != nil { // which is bound to them
		err, reads = reads.Into(d), nil
		if err == nil {
			err = s.approve(reader, d)
		}
	}
	if err = cmp.Or(err, reader.Err()); err != nil {
		return nil, nil, err
	}
	if caller.GetObserved() {
		observe(d, plan, f)
	}
	s.holdToPermit(d)
	if d.GetVerdict() != allow {
		d.Obligations = nil
	}
	return d, reads, nil
}

// link finds the nodes of the action's "about".
func link(run *rules.Run, plan *rules.Plan) (nodes []value.Ref, unlinked []*storedv1.Reason) {
	for _, about := range plan.About {
		var doubt *storedv1.Value
		if nodes, doubt = run.Nodes(about, nodes); doubt != nil {
			unlinked = append(unlinked, &storedv1.Reason{Code: storedv1.Code_CODE_ABOUT_UNKNOWN, Message: doubt})
		}
	}
	run.Reads() // they belong to no rule
	return nodes, unlinked
}
