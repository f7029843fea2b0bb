package tenant

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/commit"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// MaxBatch is the most requests in one call of [Tenant.ValidateActions].
const MaxBatch = 1000

// maxTracedEntry is the size in bytes of the largest entry whose trace comes with its verdict. A trace is some twenty times as large.
const maxTracedEntry = 256 << 10

// ValidateAction decides one action, and returns once the decision is durable.
func (t *Tenant) ValidateAction(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionRequest) (*preceptv1.ValidateActionResponse, error) {
	r, err := t.parseRequest(ctx, caller, req)
	if err != nil {
		return nil, err
	}
	return t.respondWithPermit(ctx, caller, req.GetOmitTrace(), t.writer.Decide(ctx, caller, []commit.Request{r})[0])
}

// ValidateActions decides actions in order. A request that fails does not stop the others.
func (t *Tenant) ValidateActions(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
	all := req.GetRequests()
	if len(all) > MaxBatch {
		return nil, input.Errorf("requests: there are %d; send at most %d at a time", len(all), MaxBatch)
	}
	results := make([]*preceptv1.ValidateActionResult, len(all))
	valid := make([]commit.Request, 0, len(all))
	positions := make([]int, 0, len(all)) // of the valid requests, in the batch
	for i, one := range all {
		if r, err := t.parseRequest(ctx, caller, one); err != nil {
			results[i] = resultOf(nil, err)
		} else {
			valid = append(valid, r)
			positions = append(positions, i)
		}
	}
	decided := t.writer.Decide(ctx, caller, valid)
	if !slices.ContainsFunc(decided, func(o commit.Result) bool { return o.Err == nil }) {
		if err := t.writer.Access.CheckInForce(caller, t.ledger.Now()); err != nil {
			return nil, err
		}
	}
	for i, result := range decided {
		results[positions[i]] = resultOf(t.respondWithPermit(ctx, caller, all[positions[i]].GetOmitTrace(), result))
	}
	return &preceptv1.ValidateActionsResponse{Results: results}, nil
}

func resultOf(res *preceptv1.ValidateActionResponse, err error) *preceptv1.ValidateActionResult {
	if err != nil {
		return &preceptv1.ValidateActionResult{Result: &preceptv1.ValidateActionResult_Failure{
			Failure: &preceptv1.Failure{Code: uint32(Code(err)), Message: strings.ToValidUTF8(err.Error(), "?")},
		}}
	}
	return &preceptv1.ValidateActionResult{Result: &preceptv1.ValidateActionResult_Response{Response: res}}
}

// respondWithPermit responds to a request that was decided, with its permit if it has one.
func (t *Tenant) respondWithPermit(ctx context.Context, caller *Caller, omitTrace bool, result commit.Result) (*preceptv1.ValidateActionResponse, error) {
	if result.Err != nil {
		return nil, result.Err
	}
	e := result.Entry
	res, err := t.respond(ctx, caller, e, omitTrace)
	if permit := e.GetDecision().GetPermit(); err == nil && permit != nil {
		res.PermitExpiresAt = timestamppb.New(value.Instant(permit.GetExpires()).Time())
		res.RedeemRequired = permit.GetLapses()
		res.Permit, err = t.writer.Permit(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	res.Repeated = result.Repeated
	res.AttemptId = result.FirstAttempt()
	res.Execution = t.execution(e)
	return res, nil
}

// respond returns as much of a decision as the caller may see.
func (t *Tenant) respond(ctx context.Context, caller *Caller, e *record.Entry, omitTrace bool) (_ *preceptv1.ValidateActionResponse, err error) {
	var d *preceptv1.Decision
	switch {
	case !caller.Is(access.Analyst):
		d = t.auditor.ForAgent(e)
	case omitTrace, e.EncodedSize() > maxTracedEntry:
		d = t.auditor.Summary(e)
	default:
		if d, err = t.withTrace(ctx, caller, e); err != nil {
			return nil, err
		}
	}
	res := &preceptv1.ValidateActionResponse{
		DecisionId: d.GetDecisionId(), Revision: d.GetRevision(), Verdict: d.GetVerdict(), Reasons: d.GetReasons(),
		Trace: d.GetTrace(), Obligations: d.GetObligations(), DryRun: d.GetDryRun(), Observed: d.GetObserved(), Shadow: d.GetShadow(),
	}
	if commit.IsCase(e.GetDecision()) {
		res.ReviewId = d.GetDecisionId()
	}
	return res, nil
}

// withTrace returns a decision with its trace.
func (t *Tenant) withTrace(ctx context.Context, caller *Caller, e *record.Entry) (*preceptv1.Decision, error) {
	return budget.Answer(ctx, &t.auditor.Large, caller.GetName(), func(ctx context.Context) (*preceptv1.Decision, error) {
		return t.auditor.Describe(ctx, e)
	})
}
