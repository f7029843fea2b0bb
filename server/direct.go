package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/server/internal/console"
)

// A directConn is a connection to the API from within the process. Its calls pass the guard like
// any other, and it is all that the console has.
type directConn struct{ *router }

func (c directConn) Invoke(ctx context.Context, method string, req, reply any, _ ...grpc.CallOption) error {
	wire, err := proto.Marshal(req.(proto.Message)) // which refuses what no other transport could carry
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	sent, _ := metadata.FromOutgoingContext(ctx)
	res, err := c.guard.invoke(metadata.NewIncomingContext(ctx, sent), c.methods[method], func(_ context.Context, c *call, into proto.Message) error {
		if err := c.expect(len(wire)); err != nil {
			return err
		}
		return decodeWire(c, wire, into)
	})
	if err == nil {
		proto.Merge(reply.(proto.Message), res.(proto.Message))
	}
	return err
}

func (directConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, "every method of the API is unary")
}

// withConsole gives the console its paths, and the API all others.
func withConsole(api *router) http.Handler {
	pages := console.New(directConn{api})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
			http.Redirect(w, r, console.Path, http.StatusSeeOther)
		case strings.HasPrefix(r.URL.Path+"/", console.Path):
			r = r.WithContext(r.Context())
			r.TLS, _ = r.Context().Value(tlsKey{}).(*tls.ConnectionState)
			pages.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

type tlsKey struct{}

// noteTLS keeps what net/http cannot see through a [rewound] connection.
func noteTLS(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*rewound).Conn.(*tls.Conn); ok {
		return context.WithValue(ctx, tlsKey{}, new(secure.ConnectionState()))
	}
	return ctx
}
