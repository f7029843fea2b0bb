package server

import (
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

// evaluate answers an AuthZEN request, which passes the guard as a call of ValidateActions.
func (s *server) evaluate(r *http.Request, to *route) (answer []byte, err error) {
	ctx := contextOf(r)
	_, err = s.run(ctx, to, func(c *call) (any, error) {
		body, err := readBody(c, r)
		if err != nil {
			return nil, err
		}
		if err := checkJSON(r.Header.Get("Content-Type")); err != nil {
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
	}, json.Deterministic(true))
	w.Header().Set("Cache-Control", "private")
	writeJSON(w, http.StatusOK, body)
}
