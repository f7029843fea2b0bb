package server

import (
	"context"
	"mime"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/authzen"
)

// The paths of the OpenID AuthZEN API.
const (
	evaluationPath    = "/access/v1/evaluation"
	evaluationsPath   = "/access/v1/evaluations"
	actionSearchPath  = "/access/v1/search/action"
	configurationPath = "/.well-known/authzen-configuration"
)

// evaluate answers an AuthZEN request, which passes the guard as a call of ValidateActions.
func (s *server) evaluate(r *http.Request, to *route) (answer []byte, err error) {
	ctx := contextOf(r)
	_, err = s.run(ctx, to, func(c *call) (any, error) {
		body, err := readAuthZEN(c, r)
		if err != nil {
			return nil, err
		}
		decided := &preceptv1.ValidateActionsResponse{} // for the call's span and its line in the log
		e := authzen.Evaluator{Agent: c.caller.GetName(), HTTPStatus: httpStatus}
		e.Decide = func(req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
			if len(decided.GetResults()) > 0 { // with a short circuit, the requests come one at a time
				c.ticket.Charge(1)
			}
			if err := c.accept(ctx, req); err != nil {
				return nil, err
			}
			res, err := c.tenant.Call(ctx, c.caller, c.method, req)
			batch := res.(*preceptv1.ValidateActionsResponse)
			decided.Results = append(decided.Results, batch.GetResults()...)
			return batch, err
		}
		if e.Schema, err = c.tenant.Schema(ctx); err != nil {
			return nil, err
		}
		if r.URL.Path == evaluationPath {
			answer, err = e.One(body)
		} else {
			answer, err = e.Many(body)
		}
		return decided, err
	})
	return answer, err
}

// searchActions answers an AuthZEN action search, which passes the guard as a call of ListOptions.
func (s *server) searchActions(r *http.Request, to *route) (answer []byte, err error) {
	ctx := contextOf(r)
	_, err = s.run(ctx, to, func(c *call) (any, error) {
		body, err := readAuthZEN(c, r)
		if err != nil {
			return nil, err
		}
		who, err := s.identify(ctx, c)
		if err != nil {
			return nil, err
		}
		searcher := authzen.Searcher{Agent: c.caller.GetName(), Actions: who.GetActions()}
		isFirst := true
		searcher.ListOptions = func(req *preceptv1.ListOptionsRequest) (*preceptv1.ListOptionsResponse, error) {
			if !isFirst {
				c.ticket.Charge(1)
			}
			isFirst = false
			if err := c.accept(ctx, req); err != nil {
				return nil, err
			}
			res, err := c.tenant.Call(ctx, c.caller, c.method, req)
			page, _ := res.(*preceptv1.ListOptionsResponse)
			return page, err
		}
		if searcher.Schema, err = c.tenant.Schema(ctx); err != nil {
			return nil, err
		}
		answer, err = searcher.Search(body)
		return &preceptv1.ListOptionsResponse{}, err
	})
	return answer, err
}

// identify returns the rights of a caller who searches. It refuses one without options, even if no action would be tried.
func (s *server) identify(ctx context.Context, c *call) (*preceptv1.WhoAmIResponse, error) {
	res, err := c.tenant.Call(ctx, c.caller, s.routes[preceptv1.AccessService_WhoAmI_FullMethodName].method, &preceptv1.WhoAmIRequest{})
	who, _ := res.(*preceptv1.WhoAmIResponse)
	if err == nil && !who.GetGrant().GetOptions() && !c.caller.Is(access.Admin) {
		return nil, status.Error(codes.PermissionDenied, "this token may not list options; grant it with --options")
	}
	return who, err
}

func readAuthZEN(c *call, r *http.Request) ([]byte, error) {
	body, err := readBody(c, r)
	if err != nil {
		return nil, err
	}
	return body, checkJSON(r.Header.Get("Content-Type"))
}

// checkJSON refuses a body that is labelled as something else. A form is let through, since curl -d labels every body as one.
func checkJSON(contentType string) error {
	media, _, _ := mime.ParseMediaType(contentType) // one that does not parse is neither
	if contentType == "" || media == "application/json" || media == "application/x-www-form-urlencoded" {
		return nil
	}
	return input.Errorf("Content-Type: it is %s; send application/json", input.Quote(contentType))
}

// serveAuthZENConfiguration tells where the endpoints are, under the address that its caller used.
func serveAuthZENConfiguration(w http.ResponseWriter, r *http.Request) {
	base := url.URL{Scheme: "http", Host: r.Host}
	if connOf(r.Context()).tlsState() != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		base.Scheme = "https"
	}
	body, _ := json.Marshal(map[string]string{ // an address is escaped, and so always marshals
		"policy_decision_point":       base.String(),
		"access_evaluation_endpoint":  base.String() + evaluationPath,
		"access_evaluations_endpoint": base.String() + evaluationsPath,
		"search_action_endpoint":      base.String() + actionSearchPath,
	}, json.Deterministic(true))
	w.Header().Set("Cache-Control", "private")
	writeJSON(w, http.StatusOK, body)
}
