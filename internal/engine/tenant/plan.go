package tenant

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/commit"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// MaxSteps is the most steps in one call of [Tenant.ValidatePlan].
const MaxSteps = 100

// ValidatePlan judges steps in order, each as a dry run, and as if those before it had been run.
// A step that is invalid does not stop the others.
func (t *Tenant) ValidatePlan(ctx context.Context, caller *Caller, req *preceptv1.ValidatePlanRequest) (*preceptv1.ValidatePlanResponse, error) {
	all := req.GetRequests()
	if len(all) > MaxSteps {
		return nil, input.Errorf("requests: there are %d, and a plan may have at most %d steps", len(all), MaxSteps)
	} else if err := t.checkInForce(ctx, caller); err != nil {
		return nil, err
	}
	results := make([]*preceptv1.ValidateActionResult, len(all))
	var steps []commit.Step
	for i, one := range all {
		if r, err := t.parseStep(ctx, caller, one); err != nil {
			results[i] = resultOf(nil, err)
		} else {
			steps = append(steps, commit.Step{Request: r, Number: uint32(i + 1)})
		}
	}
	entries, err := t.writer.DecidePlan(ctx, caller, steps)
	if err != nil {
		return nil, err
	}
	for i, e := range entries {
		at := steps[i].Number - 1
		results[at] = resultOf(t.respond(ctx, caller, e, all[at].GetOmitTrace()))
	}
	return &preceptv1.ValidatePlanResponse{Results: results}, nil
}

// parseStep converts a step to a dry run.
func (t *Tenant) parseStep(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionRequest) (commit.Request, error) {
	if req.GetReviewId() != "" {
		return commit.Request{}, input.Errorf("review_id: a step of a plan cannot offer an approval; leave it out")
	}
	dryRun := &preceptv1.ValidateActionRequest{DryRun: true}
	proto.Merge(dryRun, req)
	return t.parseRequest(ctx, caller, dryRun)
}
