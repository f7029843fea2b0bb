package server

import (
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/base/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// eventsPath, with a map's name after it, is LoadEvent for a relay that can only pass a webhook's body on.
const eventsPath = "/events/"

func isEvent(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, eventsPath) }

func decodeEvent(r *http.Request, body []byte, req *preceptv1.LoadEventRequest) error {
	for key, values := range r.URL.Query() {
		if key != "source" || len(values) > 1 {
			return status.Errorf(codes.InvalidArgument, "the query has %s; an event takes only source, once", input.Quote(key))
		}
		req.Source = values[0]
	}
	req.Map = strings.TrimPrefix(r.URL.Path, eventsPath)
	req.PayloadJson = string(body)
	return nil
}
