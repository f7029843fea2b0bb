// Package console serves the pages in which people read decisions, answer reviews and try
// policies. It is a client of the API and no more: each page is made of calls with the user's
// own token, so who may see or do what is left to the API. It keeps no state.
package console

import (
	"html/template"
	"net/http"
	"slices"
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
	maxForm      = 64 << 10    // bytes; a draft's form may be larger
)

// A route is a page, a download or a form's target.
type route struct {
	pattern string
	// needs is the API method that the user's roles must cover. It is empty where no session is needed.
	needs string
	serve func(*handler) error
}

var routes = slices.Concat(sessionRoutes, authorRoutes, changeRoutes, []route{
	{"GET /console/static/{file}", "", (*handler).asset},
	{"GET /console/{$}", "WhoAmI", (*handler).home},
	{"GET /console/overview", "GetOverview", (*handler).overview},
	{"GET /console/switch", "SetSwitch", (*handler).killSwitch},
	{"POST /console/switch", "SetSwitch", (*handler).killSwitch},
	{"GET /console/rollout", "GetOverview", (*handler).rollout},
	{"GET /console/mode", "SetMode", (*handler).mode},
	{"POST /console/mode", "SetMode", (*handler).mode},
	{"GET /console/search", "ListDecisions", (*handler).search},
	{"GET /console/decisions", "ListDecisions", (*handler).decisions},
	{"GET /console/decisions.csv", "ListDecisions", (*handler).exportDecisions},
	{"GET /console/decisions/{id}", "GetDecision", (*handler).decision},
	{"GET /console/decisions/{id}/evidence", "ExportDecision", (*handler).evidence},
	{"GET /console/task", "ListDecisions", (*handler).task},
	{"GET /console/unsettled", "ListUnsettled", (*handler).unsettled},
	{"GET /console/entity", "GetNodeHistory", (*handler).entity},
	{"GET /console/reviews", "ListReviews", (*handler).reviews},
	{"POST /console/reviews/{id}", "AnswerReview", withForm(maxForm, (*handler).answerReview)},
	{"/console/", "WhoAmI", func(*handler) error { return status.Error(codes.NotFound, "There is no page at this address.") }},
})

// api has the calls that pages are made of.
type api struct {
	v1.AccessServiceClient
	v1.AnalysisServiceClient
	v1.AuditServiceClient
	v1.GraphServiceClient
	v1.PolicyServiceClient
	v1.ProofServiceClient
	v1.ReviewServiceClient
	v1.DecisionServiceClient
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
			v1.NewPolicyServiceClient(conn), v1.NewProofServiceClient(conn), v1.NewReviewServiceClient(conn), v1.NewDecisionServiceClient(conn),
		},
		mux: http.NewServeMux(), needs: map[string]string{}, origins: http.NewCrossOriginProtection(),
		templates: parseTemplates(), release: digestAssets(),
	}
	for _, to := range routes {
		c.needs[to.pattern] = to.needs
		c.mux.HandleFunc(to.pattern, func(w http.ResponseWriter, r *http.Request) {
			h := &handler{console: c, w: w, r: r, ctx: r.Context(), query: r.URL.Query()}
			if err := h.serve(to); err != nil {
				h.fail(err)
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
