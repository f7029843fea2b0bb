// Package audit reads the log: it finds decisions, puts them into words, replays
// them, and checks the whole against its Merkle tree. It never writes.
package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// ErrNotFound is wrapped by the error of asking for what the tenant does not have.
var ErrNotFound = errors.New("not found")

// An Auditor reads one tenant's log, as far as its graph has followed it.
type Auditor struct {
	Store   store.Store
	Graph   *graph.Graph
	Catalog *rules.Catalog
	// Large is shared by the calls that make traces, replays and bundles.
	Large budget.Pool

	rerunning turn
	activity  activity
}

// Find returns the entry of a decision.
func (a *Auditor) Find(ctx context.Context, id string) (*record.Entry, error) {
	e, err := a.FindSummary(ctx, id)
	if err != nil {
		return nil, err
	}
	return whole(ctx, e)
}

func whole(ctx context.Context, e *record.Entry) (*record.Entry, error) {
	if err := budget.SpendBytes(ctx, e.EncodedSize()); err != nil {
		return nil, err
	}
	return e.Full()
}

// FindSummary is [Auditor.Find] for those who need neither the decision's nodes nor its reads.
func (a *Auditor) FindSummary(ctx context.Context, id string) (*record.Entry, error) {
	if revision, ok := record.RevisionOf(id); ok && revision <= a.Graph.Head().Revision() {
		e, err := record.GetSummary(ctx, a.Store, revision)
		if err != nil || e != nil && e.GetDecision() != nil && e.ID() == id {
			return e, err
		}
	}
	return nil, NoDecision(id)
}

// NoDecision returns the error of an id that names no decision.
func NoDecision(id string) error {
	return fmt.Errorf("decision %s: %w; give a decision_id that this tenant returned, such as 41-9f3c2ab1", input.Quote(id), ErrNotFound)
}

// viewOf returns the view that a decision had.
func (a *Auditor) viewOf(e *record.Entry) graph.View { return a.Graph.Head().At(e.GetRevision() - 1) }

// Summary returns a decision without its trace.
func (a *Auditor) Summary(e *record.Entry) *preceptv1.Decision {
	out := &preceptv1.Decision{} // inlined, it stays on the stack of a caller that only takes some fields
	a.fillSummary(e, out)
	return out
}

func (a *Auditor) fillSummary(e *record.Entry, out *preceptv1.Decision) {
	d := e.GetDecision()
	*out = preceptv1.Decision{
		DecisionId: e.ID(), Revision: e.GetRevision(), RecordedAt: timestampOf(value.Instant(e.GetTime())),
		Action: d.GetRequest().GetAction(), ArgsJson: record.Args(d.GetRequest()), Principal: d.GetRequest().GetPrincipal(),
		Agent: d.GetCaller().GetAgent(), Task: d.GetCaller().GetTask(), DryRun: d.GetRequest().GetDryRun(),
		Verdict: Verdict(d.GetVerdict()), Reasons: a.reasons(e, d.GetReasons()), EvaluatorVersion: d.GetEvaluator(),
		ReviewId: d.GetApproval().GetId(), Approvers: d.GetApproval().GetApprovers(), Lifted: a.reasons(e, d.GetLifted()), Redeems: d.GetRedemption().GetId(),
	}
	if d.GetRedemption() != nil {
		out.RedeemedBy = e.GetActor()
	}
	if d.GetObserved() != nil || d.GetShadow() != nil {
		a.addUnenforced(e, out)
	}
	for _, o := range d.GetObligations() {
		out.Obligations = append(out.Obligations, &preceptv1.Obligation{Name: o.GetName(), ValueJson: o.GetJson(), Rule: o.GetRule()})
	}
}

// Describe returns a decision with its trace.
func (a *Auditor) Describe(ctx context.Context, e *record.Entry) (*preceptv1.Decision, error) {
	e, err := whole(ctx, e)
	if err != nil {
		return nil, err
	}
	d := a.Summary(e)
	return d, a.addTraces(ctx, e, d)
}

// Verdict returns a stored verdict as the API gives it.
func Verdict(v storedv1.Verdict) preceptv1.Verdict {
	switch v {
	case storedv1.Verdict_VERDICT_ALLOW:
		return preceptv1.Verdict_VERDICT_ALLOW
	case storedv1.Verdict_VERDICT_REVIEW:
		return preceptv1.Verdict_VERDICT_REVIEW
	default:
		return preceptv1.Verdict_VERDICT_DENY
	}
}

func textOf(v *storedv1.Value) string {
	if record.Erased(v) {
		return value.Text(value.Erased{})
	}
	return v.GetText()
}

// timestampOf returns nil for either end of time.
func timestampOf(t value.Instant) *timestamppb.Timestamp {
	if t.Stored() == nil || t.Time().Before(time.Time{}) {
		return nil
	}
	return timestamppb.New(t.Time())
}
