package tenanttest

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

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

// PlanThenRun sends a plan, and then runs its steps for real. It checks that the plan left nothing unsettled,
// and that each step got the answer that running it gets. It returns the real answers.
func (tt *Tenant) PlanThenRun(steps ...*preceptv1.ValidateActionRequest) (real []*preceptv1.ValidateActionResponse) {
	tt.t.Helper()
	before := tt.unsettled()
	planned := tt.Plan(steps...)
	if after := tt.unsettled(); !slices.Equal(before, after) {
		tt.t.Fatalf("before the plan %q were unsettled, and now %q are", before, after)
	}
	var story []string
	for i, step := range steps {
		real = append(real, tt.Run(step))
		story = append(story, fmt.Sprint(step.GetAction(), " ", step.GetArgsJson(), ": ", Gist(real[i])))
		if Gist(planned[i]) != Gist(real[i]) {
			tt.t.Fatalf("%s\nbut in the plan, the last step got %s: %v", strings.Join(story, "\n"), Gist(planned[i]), planned[i].GetReasons())
		}
	}
	return real
}

// Run sends a request and, if it is allowed, redeems its permit where that is required, and reports a success.
func (tt *Tenant) Run(req *preceptv1.ValidateActionRequest) *preceptv1.ValidateActionResponse {
	tt.t.Helper()
	req = proto.CloneOf(req)
	req.OmitTrace = true
	res, err := tt.ValidateAction(tt.t.Context(), tenant.Admin(), req)
	if err == nil && res.GetRedeemRequired() {
		redeem := &preceptv1.RedeemRequest{Permit: res.GetPermit(), Action: req.GetAction(), ArgsJson: req.GetArgsJson()}
		_, err = tt.Redeem(tt.t.Context(), tenant.Admin(), redeem)
	}
	if err != nil {
		tt.t.Fatal(err)
	} else if res.GetVerdict() == Allow {
		tt.Settle(res.GetDecisionId(), "SUCCEEDED")
	}
	return res
}

// Gist returns an answer's verdicts, reasons and obligations, without the ids and the messages that differ between two logs.
func Gist(res *preceptv1.ValidateActionResponse) string {
	text := res.GetVerdict().String()
	if res.GetObserved() != nil {
		text += ", truly " + res.GetObserved().GetVerdict().String()
	}
	for _, r := range slices.Concat(res.GetReasons(), res.GetObserved().GetReasons()) {
		text += fmt.Sprint(", ", r.GetCode(), " ", r.GetRule())
	}
	for _, o := range res.GetObligations() {
		text += ", " + o.GetName() + " " + o.GetValueJson()
	}
	return text
}

func (tt *Tenant) unsettled() (all []string) {
	tt.t.Helper()
	res, err := tt.ListUnsettled(tt.t.Context(), tenant.Admin(), &preceptv1.ListUnsettledRequest{})
	if err != nil {
		tt.t.Fatal(err)
	}
	for _, u := range res.GetAllows() {
		all = append(all, u.String())
	}
	return all
}
