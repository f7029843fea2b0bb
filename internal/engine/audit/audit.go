// Package audit reads the log: it finds decisions, describes them, replays them, and verifies the log against
// its Merkle tree. It never writes. Deciding under other policies or later facts is left to package backtest.
package audit

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"golang.org/x/sync/semaphore"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// ErrNotFound is wrapped by the error of asking for what the tenant does not have.
var ErrNotFound = errors.New("not found")

// An Auditor reads one tenant's log, as far as its graph has followed it.
type Auditor struct {
	Store      store.Store
	Graph      *graph.Graph
	PolicySets *rules.SetCache
	// Large bounds the memory of the calls that make traces, replays and bundles.
	Large budget.Pool

	activity       activity
	factSources    factSources
	loadsAreLinked atomic.Pointer[bool] // nil until it is known
}

// New returns an auditor of the log in a store.
func New(s store.Store, g *graph.Graph, sets *rules.SetCache) *Auditor {
	return &Auditor{Store: s, Graph: g, PolicySets: sets, activity: activity{lock: semaphore.NewWeighted(1)}}
}

// Find returns the entry of a decision.
func (a *Auditor) Find(ctx context.Context, id string) (*record.Entry, error) {
	e, err := a.FindSummary(ctx, id)
	if err != nil {
		return nil, err
	}
	return logread.Full(ctx, e)
}

// FindSummary is [Auditor.Find] without the decision's nodes and reads.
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

// viewOf returns the view on which a decision was made.
func (a *Auditor) viewOf(e *record.Entry) graph.View { return a.Graph.Head().At(e.GetRevision() - 1) }

// policiesOf returns the policies that a decision was made with.
func (a *Auditor) policiesOf(e *record.Entry) *rules.PolicySet { return a.PolicySets.Of(a.viewOf(e)) }

// Summary returns a decision without its trace.
func (a *Auditor) Summary(e *record.Entry) *preceptv1.Decision {
	out := &preceptv1.Decision{} // Summary is inlined, so this stays on the stack of a caller that takes only some fields
	a.fillSummary(e, out)
	return out
}

func (a *Auditor) fillSummary(e *record.Entry, out *preceptv1.Decision) {
	d := e.GetDecision()
	*out = preceptv1.Decision{
		DecisionId: e.ID(), Revision: e.GetRevision(), RecordedAt: timestampOf(value.Instant(e.GetTime())),
		Action: d.GetRequest().GetAction(), ArgsJson: record.Args(d.GetRequest()), Principal: d.GetRequest().GetPrincipal(),
		Agent: d.GetCaller().GetAgent(), Task: d.GetCaller().GetTask(), DryRun: d.GetRequest().GetDryRun(),
		Verdict: Verdict(d.GetVerdict()), Reasons: a.reasons(e, d.GetReasons()), EvaluatorVersion: d.GetEvaluatorVersion(),
		ReviewId: d.GetApproval().GetId(), Approvers: d.GetApproval().GetApprovers(), Lifted: a.reasons(e, d.GetLifted()),
		Redeems: d.GetRedemption().GetId(), ConfirmedBy: confirmerOf(d), Personal: SummaryIsPersonal(d),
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

// Describe returns a decision with its trace and its changes.
func (a *Auditor) Describe(ctx context.Context, e *record.Entry) (*preceptv1.Decision, error) {
	e, err := logread.Full(ctx, e)
	if err != nil {
		return nil, err
	}
	d := a.Summary(e)
	d.Personal = d.GetPersonal() || messagesArePersonal(e.GetDecision())
	for _, c := range e.GetDecision().GetChanges() {
		d.Changes = append(d.Changes, fieldChangeOf(c))
	}
	if err := a.addConfirmedText(ctx, d); err != nil {
		return nil, err
	}
	return d, a.addTraces(ctx, e, d)
}

// Verdict returns a stored verdict as the API gives it.
func Verdict(v storedv1.Verdict) preceptv1.Verdict {
	switch v {
	case storedv1.Verdict_VERDICT_ALLOW:
		return preceptv1.Verdict_VERDICT_ALLOW
	case storedv1.Verdict_VERDICT_REVIEW:
		return preceptv1.Verdict_VERDICT_REVIEW
	}
	return preceptv1.Verdict_VERDICT_DENY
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

// Outcome returns a settlement as the API gives it.
func Outcome(e *record.Entry) *preceptv1.Outcome {
	s := e.GetSettlement()
	return &preceptv1.Outcome{
		Status: preceptv1.OutcomeStatus(s.GetStatus()), ReportedBy: e.GetActor(), At: timestampOf(value.Instant(s.GetAt())),
		ResultDigest: s.GetDigest(), Cost: s.GetCost(), Record: s.GetRecord(), Ending: s.GetEnding(), Revision: e.GetRevision(),
	}
}

// AddFollowUps adds an ALLOW's redemption and outcomes to its description.
func (a *Auditor) AddFollowUps(ctx context.Context, e *record.Entry, d *preceptv1.Decision) error {
	if !record.IsCountedAllow(e.GetDecision()) {
		return nil
	}
	redeemedKey := record.MilestoneKey(e.GetRevision(), record.PermitRedeemed)
	pointers, err := logread.Pointers(ctx, a.Store, redeemedKey)
	if err != nil {
		return err
	}
	for later, err := range record.FollowUps(ctx, a.Store, e.GetRevision()) {
		switch {
		case err != nil:
			return err
		case later.GetSettlement() != nil:
			o := Outcome(later)
			o.AddsRecord = len(d.Outcomes) > 0 && d.Outcomes[len(d.Outcomes)-1].GetStatus() == o.GetStatus()
			d.Outcomes = append(d.Outcomes, o)
		case later.GetRevision() == pointers[redeemedKey]:
			d.Redemption = later.ID()
		}
	}
	return nil
}
