package console

import (
	"regexp"
	"slices"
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
	Total     uint64
	AtLeast   bool // there may be more than Total
	Names     *v1.ListNamesResponse
	Filtered  bool
	Problem   string
}

// filter reads the list's filters. Where the entity is not just one node, it returns those that may be meant.
func (h *handler) filter() (req *v1.ListDecisionsRequest, choices *v1.FindNodesResponse, err error) {
	p := parameters{Values: h.query}
	req = &v1.ListDecisionsRequest{
		Node: p.text("entity"), Action: p.text("action"), Agent: p.text("agent"), Rule: p.text("rule"), Reason: p.text("reason"),
	}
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
	if kind := p.text("kind"); kind != "" {
		req.Kind = v1.DecisionKind(v1.DecisionKind_value["DECISION_KIND_"+strings.ToUpper(strings.ReplaceAll(kind, "-", "_"))])
		if req.GetKind() == 0 {
			p.reject("kind", "attempt, dry-run or redemption")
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
		p.Filter.Count = true
		p.Decisions, p.Next, err = fillPage(h, func(size uint32, token string) ([]*v1.Decision, string, error) {
			p.Filter.PageSize, p.Filter.PageToken = size, token
			res, err := h.api.ListDecisions(h.ctx, p.Filter)
			if p.Filter.GetCount() {
				p.Total, p.AtLeast, p.Filter.Count = res.GetTotal(), res.GetTotalIsLowerBound(), false
			}
			return res.GetDecisions(), res.GetNextPageToken(), err
		})
	}
	p.Total = max(p.Total, uint64(len(p.Decisions))) // a page may reach further back than the count did
	p.Names = h.names(p.Decisions)
	p.Problem = message(err)
	return h.showWithError(err, page{template: "decisions", Title: "Decisions", Section: "decisions", Data: p})
}

// names returns the actions and the agents to offer as filters: the tenant's, and the agents of some decisions.
func (h *handler) names(shown []*v1.Decision) *v1.ListNamesResponse {
	known, _ := h.api.ListNames(h.ctx, &v1.ListNamesRequest{}) // a name can be typed without them
	agents := known.GetAgents()
	for _, d := range shown {
		agents = append(agents, d.GetAgent())
	}
	slices.Sort(agents)
	return &v1.ListNamesResponse{Actions: known.GetActions(), Agents: slices.Compact(agents)}
}

// attemptsLink leads to the decisions that a figure counts, which are never dry runs or redemptions.
func attemptsLink(filters ...any) string {
	return link("decisions", append([]any{"kind", "attempt"}, filters...)...)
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
