package console

import (
	"cmp"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type overviewPage struct {
	*v1.GetOverviewResponse
	Total    *v1.VerdictCounts
	Sum      uint64
	Since    string
	Chart    chart
	Rankings []ranking
	Stale    []string
	Waiting  optional[*v1.ListReviewsResponse]
}

func (h *handler) overview() error {
	in := parameters{Values: h.query}
	days := uint32(in.number("days", 32))
	res, err := h.api.GetOverview(h.ctx, &v1.GetOverviewRequest{Days: days})
	if err = cmp.Or(in.err, err); err != nil {
		return err
	}
	p := overviewPage{GetOverviewResponse: res, Total: &v1.VerdictCounts{}, Chart: drawDays(res.GetDays())}
	for _, d := range res.GetDays() {
		p.Since = cmp.Or(p.Since, d.GetName())
		p.Total.Allow += d.GetAllow()
		p.Total.Deny += d.GetDeny()
		p.Total.Review += d.GetReview()
	}
	p.Sum = total(p.Total)
	p.Rankings = []ranking{
		rank("Rules that stood in the way", "rule", res.GetRules(), "since", p.Since),
		rank("Actions", "action", res.GetActions(), "since", p.Since), rank("Agents", "agent", res.GetAgents(), "since", p.Since),
	}
	for _, s := range res.GetSources() {
		if s.GetStale() {
			p.Stale = append(p.Stale, s.GetName())
		}
	}
	p.Waiting = callIfAllowed(h, "ListReviews", h.api.ListReviews, &v1.ListReviewsRequest{PageSize: 99})
	return h.show(page{template: "overview", Title: "Overview", Section: "overview", Data: p})
}
