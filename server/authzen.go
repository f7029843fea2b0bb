package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc"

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
func (rt *router) evaluate(ctx context.Context, w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	_, err = rt.guard.unary(ctx, nil, &grpc.UnaryServerInfo{FullMethod: preceptv1.DecisionService_ValidateActions_FullMethodName}, func(ctx context.Context, _ any) (_ any, err error) {
		c := ctx.Value(callKey{}).(call)
		v := authzen.Evaluator{Agent: c.caller.GetName(), HTTPStatus: httpStatus}
		v.Decide = func(req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
			return c.tenant.ValidateActions(ctx, c.caller, req)
		}
		if v.Schema, err = c.tenant.Schema(ctx); err != nil {
			return nil, err
		} else if r.URL.Path == evaluationPath {
			body, err = v.One(body)
		} else {
			body, err = v.Many(body)
		}
		return nil, err
	})
	return body, err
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
