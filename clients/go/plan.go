package precept

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Step is one action of a plan.
type Step struct {
	Action string
	// Args are sent as [Guard] sends them.
	Args any
	// Principal may be empty, for the token's.
	Principal string
}

// A Forecast is what a step would get. It allows nothing: each step still needs its own verdict when it runs.
type Forecast struct {
	// WouldGet is UNSPECIFIED where there is an Err.
	WouldGet    preceptv1.Verdict
	Reasons     []*preceptv1.Reason
	Obligations []*preceptv1.Obligation
	// Err is why the step could not be judged.
	Err error
}

// ValidatePlan judges steps in order, each as if the allowed steps before it were done. It reserves nothing.
func (c *Client) ValidatePlan(ctx context.Context, steps ...Step) ([]Forecast, error) {
	req := &preceptv1.ValidatePlanRequest{}
	for i, step := range steps {
		_, args, err := copyArgs(step.Args)
		if err != nil {
			return nil, fmt.Errorf("the arguments of step %d are not JSON: %w", i+1, err)
		}
		req.Requests = append(req.Requests, &preceptv1.ValidateActionRequest{
			Action: step.Action, ArgsJson: string(args), Principal: step.Principal, OmitTrace: true,
		})
	}
	res, err := send(ctx, c, 0, preceptv1.NewDecisionServiceClient(c.Conn()).ValidatePlan, req)
	if err != nil {
		return nil, err
	} else if len(res.GetResults()) != len(steps) {
		return nil, fmt.Errorf("the answer has %d results for %d steps", len(res.GetResults()), len(steps))
	}
	forecasts := make([]Forecast, len(steps))
	for i, result := range res.GetResults() {
		switch f, r := result.GetFailure(), result.GetResponse(); {
		case f != nil:
			forecasts[i].Err = c.failure(status.New(codes.Code(f.GetCode()), f.GetMessage()))
		case r.GetVerdict() == preceptv1.Verdict_VERDICT_UNSPECIFIED:
			forecasts[i].Err = errNoVerdict
		default:
			forecasts[i] = Forecast{WouldGet: r.GetVerdict(), Reasons: r.GetReasons(), Obligations: r.GetObligations()}
		}
	}
	return forecasts, nil
}
