package tenanttest

import (
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Plan sends a plan, and checks that each step is a dry run that replays the same.
func (tt *Tenant) Plan(steps ...*preceptv1.ValidateActionRequest) (responses []*preceptv1.ValidateActionResponse) {
	tt.t.Helper()
	res, err := tt.ValidatePlan(tt.t.Context(), tenant.Admin(), &preceptv1.ValidatePlanRequest{Requests: steps})
	if err != nil {
		tt.t.Fatal(err)
	}
	for i, result := range res.GetResults() {
		if !result.GetResponse().GetDryRun() {
			tt.t.Fatalf("step %d is no dry run: %v", i+1, result)
		}
		tt.Replays(result.GetResponse().GetDecisionId())
		responses = append(responses, result.GetResponse())
	}
	return responses
}

// ExpectPlan sends a plan, and checks its verdicts.
func (tt *Tenant) ExpectPlan(steps []*preceptv1.ValidateActionRequest, want ...preceptv1.Verdict) []*preceptv1.ValidateActionResponse {
	tt.t.Helper()
	responses := tt.Plan(steps...)
	for i, res := range responses {
		if res.GetVerdict() != want[i] {
			tt.t.Errorf("step %d, %s %s: got %s, want %s: %v", i+1, steps[i].GetAction(), steps[i].GetArgsJson(), res.GetVerdict(), want[i], res.GetReasons())
		}
	}
	return responses
}
