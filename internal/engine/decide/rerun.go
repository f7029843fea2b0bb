package decide

import (
	"github.com/precept-graph/precept/graph"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// Rerun returns an interpreter in which the expressions behind one reason of a stored decision
// give what they gave then, so that the reason can be explained. It is nil for a decision that no policy saw.
func Rerun(reader *graph.Reader, policies *rules.PolicySet, d *storedv1.Decision, reason *storedv1.Reason) *rules.Interpreter {
	reader.UseEvaluatorVersion(d.GetEvaluatorVersion())
	reader.ApplyChanges(policies)
	FollowUp{Approval: d.GetApproval(), Redemption: d.GetRedemption()}.excludeEarlierDecisions(reader)
	request, refusals := checkRequest(reader, policies.Plan(d.GetRequest().GetAction()), d.GetRequest(), d.GetCaller())
	if len(refusals) > 0 {
		return nil
	}
	reader.Suppose(reason.GetSupposition())
	reader.Assume(reason.GetAssumptions())
	return rules.NewInterpreter(reader, request.inputs)
}
