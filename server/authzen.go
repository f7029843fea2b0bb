package server

import (
	"context"
	"mime"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/base/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/authzen"
)

// The paths of the OpenID AuthZEN API.
const (
	evaluationPath    = "/access/v1/evaluation"
	evaluationsPath   = "/access/v1/evaluations"
	configurationPath = "/.well-known/authzen-configuration"
)

// evaluated is the answer to an AuthZEN request, with the decisions behind it.
type evaluated struct {
	body    []byte
	decided *preceptv1.ValidateActionsResponse
}

// evaluate answers an AuthZEN request, which passes the guard as a call of ValidateActions.
func (rt *router) evaluate(r *http.Request, to route) ([]byte, error) {
	e := evaluated{decided: &preceptv1.ValidateActionsResponse{}}
	_, err := rt.guard.answer(contextOf(r), to.method, func(ctx context.Context, c *call) (any, error) {
		body, err := readBody(ctx, c, r)
		if err != nil {
			return nil, err
		} else if err := checkJSON(r.Header.Get("Content-Type")); err != nil {
			return nil, err
		}
		v := authzen.Evaluator{Agent: c.caller.GetName(), HTTPStatus: httpStatus}
		v.Decide = func(req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
			if len(e.decided.GetResults()) > 0 { // with a short circuit, they come one at a time
				c.pass.Charge(1)
			}
			if err := c.accept(ctx, req); err != nil {
				return nil, err
			}
			res, err := c.tenant.ValidateActions(ctx, c.caller, req)
			e.decided.Results = append(e.decided.Results, res.GetResults()...)
			return res, err
		}
		if v.Schema, err = c.tenant.Schema(ctx); err != nil {
			return nil, err
		} else if r.URL.Path == evaluationPath {
			e.body, err = v.One(body)
		} else {
			e.body, err = v.Many(body)
		}
		return e, err
	})
	return e.body, err
}

// checkJSON refuses a body that says it is something else. curl -d calls each body a form, so that says nothing.
func checkJSON(contentType string) error {
	media, _, _ := mime.ParseMediaType(contentType) // one that does not parse is neither
	if contentType == "" || media == "application/json" || media == "application/x-www-form-urlencoded" {
		return nil
	}
	return input.Errorf("Content-Type: it is %s; send application/json", input.Quote(contentType))
}

// configuration tells where the endpoints are, under the address that its caller used.
func configuration(w http.ResponseWriter, r *http.Request) {
	base := url.URL{Scheme: "http", Host: r.Host}
	if r.Context().Value(tlsKey{}) != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		base.Scheme = "https"
	}
	body, _ := json.Marshal(map[string]string{ // an address is escaped, and so always marshals
		"policy_decision_point":       base.String(),
		"access_evaluation_endpoint":  base.String() + evaluationPath,
		"access_evaluations_endpoint": base.String() + evaluationsPath,
	}, json.Deterministic(true))
	w.Header().Set("Cache-Control", "private")
	reply(w, http.StatusOK, body)
}
