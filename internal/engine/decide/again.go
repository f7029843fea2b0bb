package decide

import (
	"github.com/precept-graph/precept/graph"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// Run returns a run in which the expressions behind one of a recorded decision's reasons
// give what they gave. It is nil for a decision that no policy saw.
func (s FollowUp) Run(reader *graph.Reader, plan *rules.Plan, d *storedv1.Decision, r *storedv1.Reason) *rules.Run {
	reader.EvaluateAs(d.GetEvaluator())
	s.leaveOut(reader)
	admitted, refusals := admit(reader, plan, d.GetRequest(), d.GetCaller(), nil)
	if len(refusals) > 0 || d.GetCaller().GetRefusal() != nil {
		return nil
	}
	reader.Suppose(r.GetSupposition())
	return rules.NewRun(reader, admitted.inputs)
}
