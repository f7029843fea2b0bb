package console

import (
	"strings"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type unsettledPage struct {
	Choices  *v1.FindNodesResponse // where the entity that was typed is not just one node
	Allows   []*v1.UnsettledAllow
	Next     string
	Filtered bool
	Problem  string
}

func (h *handler) unsettled() error {
	in := parameters{Values: h.query}
	req := &v1.ListUnsettledRequest{Action: in.text("action"), Agent: in.text("agent")}
	req.Since, req.Until = in.period()
	if wait := in.text("wait"); wait != "" {
		req.Wait = v1.Wait(v1.Wait_value["WAIT_"+strings.ToUpper(wait)])
		if req.GetWait() == 0 {
			in.reject("wait", "unreported, reported or overdue")
		}
	}
	var p unsettledPage
	err := in.err
	if err == nil {
		req.Node, p.Choices, err = h.findNode(in.text("entity"))
	}
	p.Filtered = req.String() != ""
	if err == nil && p.Choices == nil {
		p.Allows, p.Next, err = fillPage(h, func(size uint32, token string) ([]*v1.UnsettledAllow, string, error) {
			req.PageSize, req.PageToken = size, token
			res, err := h.api.ListUnsettled(h.ctx, req)
			return res.GetAllows(), res.GetNextPageToken(), err
		})
	}
	p.Problem = message(err)
	return h.showWithError(err, page{template: "unsettled", Title: "Unsettled", Section: "unsettled", Data: p})
}
