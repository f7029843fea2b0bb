package server

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/server/internal/console"
)

// An inProcessConn is the console's connection to the API, and all the access that it has.
// Its calls pass the guard like any other.
type inProcessConn struct{ *server }

func (s inProcessConn) Invoke(ctx context.Context, method string, req, reply any, _ ...grpc.CallOption) error {
	to := s.routes[method]
	if to == nil {
		return status.Errorf(codes.Unimplemented, "there is no method %s", method)
	}
	wire, err := proto.Marshal(req.(proto.Message)) // which refuses what no other transport could carry
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	sent, _ := metadata.FromOutgoingContext(ctx)
	res, err := s.invoke(metadata.NewIncomingContext(ctx, sent), to, func(c *call, into proto.Message) error {
		if err := c.reserve(len(wire)); err != nil {
			return err
		}
		return decodeWire(c, wire, into)
	})
	if err == nil {
		proto.Merge(reply.(proto.Message), res.(proto.Message))
	}
	return err
}

func (inProcessConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, "every method of the API is unary")
}

// withConsole gives the console its paths, and the API all others.
func (s *server) withConsole() http.Handler {
	pages := console.New(inProcessConn{s})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
			http.Redirect(w, r, console.Path, http.StatusSeeOther)
		case strings.HasPrefix(r.URL.Path+"/", console.Path):
			r = r.WithContext(console.WithProviders(r.Context(), providers{s}))
			r.TLS = connOf(r.Context()).tlsState()
			pages.ServeHTTP(w, r)
		default:
			s.serveAPI(w, r)
		}
	})
}
