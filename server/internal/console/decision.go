package console

import (
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type decisionPage struct {
	*v1.Decision
	IfEnforced *v1.Decision // as it would be if its action were enforced, and not observed
	Explained  optional[*v1.ExplainDecisionResponse]
	Replay     optional[*v1.ReplayDecisionResponse]
	Case       optional[*v1.GetReviewResponse]
	Causes     *diagram
	Obstacles  []obstacle
}

// Linked reports whether the decision is linked to a node. A principal that was refused is not linked.
func (p decisionPage) Linked(node string) bool { return slices.Contains(p.GetTrace().GetAbout(), node) }

// LacksSource reports whether a live source gave no answer.
func (p decisionPage) LacksSource() bool {
	return slices.ContainsFunc(p.IfEnforced.GetReasons(), record.IsSourceUnavailable)
}

// An obstacle is a reason, with what would change it.
type obstacle struct {
	*v1.Reason
	Version uint32
	Cites   string
	Change  *v1.Obstacle
}

func (h *handler) decision() error {
	id := h.r.PathValue("id")
	res, err := h.api.GetDecision(h.ctx, &v1.GetDecisionRequest{DecisionId: id})
	if err != nil {
		return err
	}
	d := res.GetDecision()
	p := decisionPage{Decision: d, IfEnforced: record.IfEnforced(d)}
	p.Explained = callIfAllowed(h, "ExplainDecision", h.api.ExplainDecision, &v1.ExplainDecisionRequest{DecisionId: id})
	p.Replay = callIfAllowed(h, "ReplayDecision", h.api.ReplayDecision, &v1.ReplayDecisionRequest{DecisionId: id})
	if d.GetVerdict() == v1.Verdict_VERDICT_REVIEW && !d.GetDryRun() && d.GetRedeems() == "" {
		p.Case = callIfAllowed(h, "GetReview", h.api.GetReview, &v1.GetReviewRequest{ReviewId: id})
	}
	if d.GetTrace() != nil {
		p.Causes = drawCauses(p.IfEnforced)
	}
	for _, r := range record.BriefReasons(p.IfEnforced.GetReasons()) {
		p.Obstacles = append(p.Obstacles, obstacleOf(r, d.GetTrace(), p.Explained.Answer.GetObstacles()))
	}
	h.justAnswered = h.query.Has("answered")
	section := "decisions"
	if !h.may("ListDecisions") {
		section = "reviews"
	}
	return h.show(page{template: "decision", Title: "Decision " + id, Section: section, Data: p})
}

func obstacleOf(r *v1.Reason, trace *v1.Trace, changes []*v1.Obstacle) obstacle {
	o := obstacle{Reason: r}
	if record.IsSourceUnavailable(r) {
		return o
	}
	if i := slices.IndexFunc(changes, func(c *v1.Obstacle) bool { return c.GetRule() == r.GetRule() }); i >= 0 {
		o.Change = changes[i]
	}
	for _, p := range trace.GetPolicies() {
		for _, rule := range p.GetRules() {
			if rule.GetDecisive() && rule.GetRule() == r.GetRule() && o.Version == 0 {
				o.Version, o.Cites = p.GetVersion(), rule.GetCites()
			}
		}
	}
	return o
}
