package console

import v1 "github.com/precept-graph/precept/proto/precept/v1"

var changeRoutes = []route{
	{"GET /console/changes", "ListChanges", (*handler).changes},
	{"GET /console/looks", "ListLooks", (*handler).looks},
}

// changes lists who granted, approved or stopped what.
func (h *handler) changes() error {
	res, err := h.api.ListChanges(h.ctx, &v1.ListChangesRequest{PageSize: pageSize, PageToken: h.query.Get("page")})
	if err != nil {
		return err
	}
	return h.show(page{template: "access-changes", Title: "Changes", Section: "changes", Data: res})
}

// looks lists who was shown personal values.
func (h *handler) looks() error {
	in := parameters{Values: h.query}
	req := &v1.ListLooksRequest{Actor: in.text("by"), DecisionId: in.text("decision"), PageSize: pageSize, PageToken: in.text("page")}
	res, err := h.api.ListLooks(h.ctx, req)
	if err != nil {
		return err
	}
	return h.show(page{template: "looks", Title: "Who looked", Section: "changes", Data: res})
}
