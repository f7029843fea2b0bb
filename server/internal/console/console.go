// Package console serves the pages in which people read decisions, answer reviews and try
// policies. It is a client of the API and no more: each page is made of calls with the visitor's
// own token, so who may see or do what is left to the API. It keeps no state.
package console

import (
	"html/template"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Path is where the console is served.
const Path = "/console/"

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	writeTimeout = time.Minute // for a page, or for one piece of a download
	maxForm      = 64 << 10    // bytes, but for a draft's
)

// A route is a page, a download or a form's target.
type route struct {
	pattern string
	// needs is the method of the API without which it is of no use. Empty where it needs no session.
	needs string
	serve func(*visit) error
}

func routes() []route {
	return []route{
		{"GET /console/static/{file}", "", (*visit).asset},
		{"GET /console/sign-in", "", (*visit).signInForm},
		{"POST /console/sign-in", "", (*visit).signIn},
		{"POST /console/sign-out", "", (*visit).signOut},
		{"GET /console/{$}", "WhoAmI", (*visit).home},
		{"GET /console/overview", "GetOverview", (*visit).overview},
		{"GET /console/switch", "SetSwitch", (*visit).confirmSwitch},
		{"POST /console/switch", "SetSwitch", (*visit).setSwitch},
		{"GET /console/rollout", "GetOverview", (*visit).rollout},
		{"GET /console/mode", "SetMode", (*visit).confirmMode},
		{"POST /console/mode", "SetMode", (*visit).setMode},
		{"GET /console/search", "ListDecisions", (*visit).search},
		{"GET /console/decisions", "ListDecisions", (*visit).decisions},
		{"GET /console/decisions.csv", "ListDecisions", (*visit).exportDecisions},
		{"GET /console/decisions/{id}", "GetDecision", (*visit).decision},
		{"GET /console/decisions/{id}/evidence", "ExportDecision", (*visit).evidence},
		{"GET /console/entity", "GetNodeHistory", (*visit).entity},
		{"GET /console/reviews", "ListReviews", (*visit).reviews},
		{"POST /console/reviews/{id}", "AnswerReview", (*visit).answerReview},
		{"GET /console/policies", "ListPolicies", (*visit).policies},
		{"GET /console/policies/{name}", "ListPolicies", (*visit).policy},
		{"GET /console/proposals/{id}", "ListPolicies", (*visit).proposal},
		{"POST /console/proposals/{id}", "AnswerProposal", (*visit).answerProposal},
		{"GET /console/backtest", "Backtest", (*visit).backtest},
		{"POST /console/backtest", "Backtest", (*visit).submitDraft},
		{"GET /console/look-back", "LookBack", (*visit).lookBack},
		{"/console/", "WhoAmI", func(*visit) error { return status.Error(codes.NotFound, "There is no page at this address.") }},
	}
}

// api is the calls that pages are made of.
type api struct {
	v1.AccessServiceClient
	v1.AnalysisServiceClient
	v1.AuditServiceClient
	v1.GraphServiceClient
	v1.PolicyServiceClient
	v1.ProofServiceClient
	v1.ReviewServiceClient
}

type console struct {
	api       api
	mux       *http.ServeMux
	needs     map[string]string // by pattern
	origins   *http.CrossOriginProtection
	templates *template.Template
	release   string // changes when an asset does
}

// New returns the handler of every path under [Path].
func New(conn grpc.ClientConnInterface) http.Handler {
	c := &console{
		api: api{
			v1.NewAccessServiceClient(conn), v1.NewAnalysisServiceClient(conn), v1.NewAuditServiceClient(conn), v1.NewGraphServiceClient(conn),
			v1.NewPolicyServiceClient(conn), v1.NewProofServiceClient(conn), v1.NewReviewServiceClient(conn),
		},
		mux: http.NewServeMux(), needs: map[string]string{}, origins: http.NewCrossOriginProtection(),
		templates: parseTemplates(), release: digestAssets(),
	}
	for _, to := range routes() {
		c.needs[to.pattern] = to.needs
		c.mux.HandleFunc(to.pattern, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{console: c, w: w, r: r, ctx: r.Context(), query: r.URL.Query()}
			if err := v.follow(to); err != nil {
				v.fail(err)
			}
		})
	}
	return c
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	c.mux.ServeHTTP(w, r)
}
