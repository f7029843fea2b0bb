package agent

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A validatePlanFunc is the ValidatePlan of a server, or of a tenant in memory.
type validatePlanFunc func(context.Context, *preceptv1.ValidatePlanRequest, ...grpc.CallOption) (*preceptv1.ValidatePlanResponse, error)

// runPlan judges the whole file as one plan. It prints an answer or a failure for each step, and returns nil only if all were allowed.
func (c *checker) runPlan(ctx context.Context, validate validatePlanFunc) error {
	plan, err := c.readPlan()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	res, err := validate(ctx, &preceptv1.ValidatePlanRequest{Requests: plan.requests})
	if err != nil {
		return err
	} else if len(res.GetResults()) != len(plan.requests) {
		return fmt.Errorf("the server gave %d answers to %d steps; treat them all as refused", len(res.GetResults()), len(plan.requests))
	}
	var failures error
	for i, result := range res.GetResults() {
		if hasVerdict(result.GetResponse()) {
			err = c.print(ctx, plan.requests[i], result.GetResponse())
		} else {
			failures = errors.Join(failures, c.failure(plan.lines[i:], res.GetResults()[i:i+1]))
			err = c.printFailure(plan.requests[i], result)
		}
		if err != nil {
			return err
		}
		c.verdicts[result.GetResponse().GetVerdict()]++
	}
	if failures != nil {
		return failures
	}
	return c.exitStatus()
}

func (c *checker) readPlan() (plan batch, _ error) {
	for b, err := range batches(c.name, c.in) {
		if err != nil {
			return plan, err
		}
		plan.requests, plan.lines = append(plan.requests, b.requests...), append(plan.lines, b.lines...)
		if len(plan.requests) > tenant.MaxSteps {
			return plan, fmt.Errorf("%s:%d: a plan may have at most %d steps", c.name, plan.lines[tenant.MaxSteps], tenant.MaxSteps)
		}
	}
	for _, req := range plan.requests {
		req.OmitTrace = req.GetOmitTrace() && c.asJSON // the tree is drawn from the trace
	}
	return plan, nil
}

func (c *checker) printFailure(req *preceptv1.ValidateActionRequest, result *preceptv1.ValidateActionResult) error {
	if c.asJSON {
		return show.JSON(c.out, result)
	}
	return c.printAnswer("ERROR  "+req.GetAction(), "└─ "+result.GetFailure().GetMessage())
}
