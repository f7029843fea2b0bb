package tenant

import (
	"context"
	"strings"

	"github.com/precept-graph/precept/internal/audit"
	"github.com/precept-graph/precept/internal/control"
	"github.com/precept-graph/precept/internal/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// MaxBatch is the most requests in one call of [Tenant.ValidateActions].
const MaxBatch = 1000

// ValidateAction decides one action, and returns once the decision is durable.
func (t *Tenant) ValidateAction(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionRequest) (*preceptv1.ValidateActionResponse, error) {
	r, err := t.request(req)
	if err != nil {
		return nil, err
	}
	return t.respond(ctx, req, t.decisions.Decide(ctx, caller, []control.Request{r})[0])
}

// ValidateActions decides actions in order. A request that fails does not stop the others.
func (t *Tenant) ValidateActions(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
	all := req.GetRequests()
	if len(all) > MaxBatch {
		return nil, input.Errorf("requests: there are %d; send at most %d at a time", len(all), MaxBatch)
	}
	results := make([]*preceptv1.ValidateActionResult, len(all))
	sound, places := make([]control.Request, 0, len(all)), make([]int, 0, len(all))
	for i, one := range all {
		if r, err := t.request(one); err != nil {
			results[i] = resultOf(nil, err)
		} else {
			sound, places = append(sound, r), append(places, i)
		}
	}
	for i, outcome := range t.decisions.Decide(ctx, caller, sound) {
		results[places[i]] = resultOf(t.respond(ctx, all[places[i]], outcome))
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

func (t *Tenant) respond(ctx context.Context, req *preceptv1.ValidateActionRequest, outcome control.Outcome) (*preceptv1.ValidateActionResponse, error) {
	e, err := outcome.Entry, outcome.Err
	if err != nil {
		return nil, err
	}
	res := &preceptv1.ValidateActionResponse{
		DecisionId: e.ID(), Revision: e.GetRevision(), Verdict: audit.Verdict(e.GetDecision().GetVerdict()), Reasons: t.auditor.Reasons(e),
	}
	if !req.GetOmitTrace() {
		if res.Trace, err = t.auditor.Trace(ctx, e); err != nil {
			return nil, err
		}
	}
	return res, nil
}
