package console

import (
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	pageSize = 50
	// maxSearches is how many of the API's pages, which may be short, are read to fill one of the console's.
	maxSearches = 5
)

var decisionID = regexp.MustCompile(`^\d+-[0-9a-f]{8}$`)

// search leads to the decision that has an id, or else to those about an entity.
func (h *handler) search() error {
	typed := strings.TrimSpace(h.query.Get("q"))
	if decisionID.MatchString(typed) {
		if _, err := h.api.GetDecision(h.ctx, &v1.GetDecisionRequest{DecisionId: typed}); status.Code(err) != codes.NotFound {
			return h.redirect(decisionLink(typed))
		}
	}
	return h.redirect(link("decisions", "entity", typed))
}

type decisionsPage struct {
	Filter    *v1.ListDecisionsRequest
	Choices   *v1.FindNodesResponse // where the entity that was typed is not just one node
	Decisions []*v1.Decision
	Next      string
	Export    string
	Filtered  bool
	Problem   string
}

// filter reads the list's filters. Where the entity is not just one node, it returns those that may be meant.
func (h *handler) filter() (req *v1.ListDecisionsRequest, choices *v1.FindNodesResponse, err error) {
	p := parameters{Values: h.query}
	req = &v1.ListDecisionsRequest{Node: p.text("entity"), Action: p.text("action"), Agent: p.text("agent"), Rule: p.text("rule")}
	req.Since, req.Until = p.period()
	if verdict := p.text("verdict"); verdict != "" {
		req.Verdict = v1.Verdict(v1.Verdict_value["VERDICT_"+strings.ToUpper(verdict)])
		if req.GetVerdict() == 0 {
			p.reject("verdict", "allow, deny or review")
		}
	}
	if kind := p.text("rollout"); kind != "" {
		req.Rollout = v1.Rollout(v1.Rollout_value["ROLLOUT_"+strings.ToUpper(kind)])
		if req.GetRollout() == 0 {
			p.reject("rollout", "observed or shadow")
		}
	}
	relied := &v1.Reliance{
		Node: p.text("fact_node"), Field: p.text("fact_field"), Revision: p.number("fact_revision", 63), Line: uint32(p.number("fact_line", 32)),
		Source: p.text("source"), Policy: p.text("policy"), Version: uint32(p.number("version", 32)),
	}
	if relied.String() != "" {
		req.ReliedOn = relied
	}
	if p.err != nil {
		return req, nil, p.err
	}
	req.Node, choices, err = h.findNode(req.GetNode())
	return req, choices, err
}

// findNode returns the one node that a typed id names. Otherwise it returns the id, and the nodes that may be meant.
func (h *handler) findNode(typed string) (node string, choices *v1.FindNodesResponse, _ error) {
	if typed == "" {
		return "", nil, nil
	}
	found, err := h.api.FindNodes(h.ctx, &v1.FindNodesRequest{Query: typed})
	if err != nil {
		return typed, nil, err
	} else if exact := found.GetExact(); len(exact) == 1 {
		return exact[0], nil, nil
	}
	return typed, found, nil
}

func (h *handler) decisions() error {
	var p decisionsPage
	var err error
	p.Filter, p.Choices, err = h.filter()
	if err == nil && p.Choices == nil {
		p.Filtered = p.Filter.String() != ""
		p.Export = linkWithQuery("decisions.csv", h.query, "page", "")
		p.Decisions, p.Next, err = fillPage(h, func(size uint32, token string) ([]*v1.Decision, string, error) {
			p.Filter.PageSize, p.Filter.PageToken = size, token
			res, err := h.api.ListDecisions(h.ctx, p.Filter)
			return res.GetDecisions(), res.GetNextPageToken(), err
		})
	}
	p.Problem = message(err)
	return h.showWithError(err, page{template: "decisions", Title: "Decisions", Section: "decisions", Data: p})
}

// fillPage returns a page of a list, which is short only at the end or after a long search. get returns one of the API's pages.
func fillPage[T any](h *handler, get func(size uint32, token string) (_ []T, next string, _ error)) (found []T, next string, _ error) {
	next = h.query.Get("page")
	for range maxSearches {
		some, token, err := get(uint32(pageSize-len(found)), next)
		if err != nil {
			return nil, "", err
		}
		found, next = append(found, some...), token
		if next == "" || len(found) >= pageSize {
			break
		}
	}
	return found, next, nil
}
