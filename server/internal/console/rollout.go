package console

import (
	"cmp"
	"net/http"
	"slices"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// recentUnenforced is how many decisions the rollout page lists of each kind.
const recentUnenforced = 6

type rolloutPage struct {
	*v1.GetOverviewResponse
	Enforced         []string // the other actions
	InShadow         []*v1.PolicyVersion
	Observed, Shadow unenforced
}

// unenforced is the verdicts of one kind that were recorded, but not enforced.
type unenforced struct {
	Kind, Since string
	Total       *v1.VerdictCounts
	Rankings    []ranking
	Recent      []*v1.Decision
}

func (h *handler) rollout() error {
	in := parameters{Values: h.query}
	res, err := h.api.GetOverview(h.ctx, &v1.GetOverviewRequest{Days: uint32(in.number("days", 32))})
	if err = cmp.Or(in.err, err); err != nil {
		return err
	}
	policies, err := h.api.ListPolicies(h.ctx, &v1.ListPoliciesRequest{})
	if err != nil {
		return err
	}
	p := rolloutPage{GetOverviewResponse: res}
	p.InShadow = slices.DeleteFunc(policies.GetVersions(), func(version *v1.PolicyVersion) bool { return version.GetStanding() != "in shadow" })
	p.Enforced = slices.DeleteFunc(res.GetActionNames(), func(name string) bool {
		return slices.ContainsFunc(res.GetObservedActions(), func(o *v1.Observation) bool { return o.GetAction() == name })
	})
	since := res.GetDays()[0].GetName()
	if p.Observed, err = h.unenforced(v1.Rollout_ROLLOUT_OBSERVED, res.GetObserved(), since); err != nil {
		return err
	}
	if p.Shadow, err = h.unenforced(v1.Rollout_ROLLOUT_SHADOW, res.GetShadow(), since); err != nil {
		return err
	}
	return h.show(page{template: "rollout", Title: "Rollout", Section: "rollout", Data: p})
}

func (h *handler) unenforced(kind v1.Rollout, counts *v1.RolloutCounts, since string) (unenforced, error) {
	u := unenforced{Kind: enumText(kind), Since: since, Total: counts.GetTotal()}
	u.Rankings = []ranking{
		rank("By rule", "reason", counts.GetRules(), "since", since, "rollout", u.Kind),
		rank("By action", "action", counts.GetActions(), "since", since, "rollout", u.Kind),
	}
	res, err := h.api.ListDecisions(h.ctx, &v1.ListDecisionsRequest{Rollout: kind, Kind: v1.DecisionKind_DECISION_KIND_ATTEMPT, PageSize: recentUnenforced})
	u.Recent = res.GetDecisions()
	return u, err
}

// mode asks to confirm the mode that the address names and, on a POST, sets it.
func (h *handler) mode() error {
	if h.query.Get("action") == "" {
		return invalid("Name the action.")
	}
	m := &v1.SetModeRequest{Actions: []string{h.query.Get("action")}, Observe: h.query.Has("observe")}
	if h.r.Method != http.MethodPost {
		return h.show(page{template: "mode", Title: "Mode", Section: "rollout", Data: m})
	}
	form, err := h.readForm(maxForm)
	if err != nil {
		return err
	}
	m.Reason = form.Get("reason")
	res, err := h.api.SetMode(h.ctx, m)
	if err != nil {
		return err
	} else if res.GetProposalId() != "" {
		return h.redirect(proposalLink(res.GetProposalId()))
	}
	return h.redirect(link("rollout", "done", res.GetRevision()))
}
