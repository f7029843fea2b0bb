package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Path is where streamable HTTP is served.
const Path = "/mcp"

// lastWithSessions is the last version of the protocol that has a handshake and sessions.
const lastWithSessions = "2025-11-25"

// Serve answers streamable HTTP until the context ends. Each request's bearer token is its agent's.
func (g *Gateway) Serve(ctx context.Context, l net.Listener) error {
	server := func(*http.Request) *mcp.Server { return g.server }
	// Only a session lets an older client cancel a call, or hear that the list has changed.
	older := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{SessionTimeout: 24 * time.Hour})
	newer := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	mux := http.NewServeMux()
	mux.Handle(Path, g.authenticate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") > lastWithSessions {
			newer.ServeHTTP(w, r)
		} else {
			older.ServeHTTP(w, r)
		}
	})))
	mux.HandleFunc(metadataPath, g.describe)
	mux.HandleFunc(metadataPath+Path, g.describe)
	s := &http.Server{Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(l) }()
	select {
	case err := <-failed:
		return errors.Join(err, s.Close())
	case <-ctx.Done():
	}
	g.drain()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
	defer cancel()
	_ = s.Shutdown(last) // time for the last replies; a stream of notifications never ends by itself
	return s.Close()
}

// authenticate asks Precept whose each request is, and has the SDK keep a session to the agent that began it.
func (g *Gateway) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		c, err := caller{Client: g.Client.As(token), present: r.Context()}, status.Error(codes.Unauthenticated, "")
		if strings.EqualFold(scheme, "Bearer") && !strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
			c.who, err = c.WhoAmI(r.Context())
		}
		switch {
		case status.Code(err) == codes.Unauthenticated:
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+originOf(r)+metadataPath+Path+`"`)
			http.Error(w, "Send an agent's token that Precept knows, as Authorization: Bearer TOKEN.", http.StatusUnauthorized)
		case err != nil:
			http.Error(w, "Precept could not decide, so nothing ran: "+err.Error(), http.StatusServiceUnavailable)
		default:
			known := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
				return &auth.TokenInfo{UserID: c.name(), Extra: map[string]any{callerKey: c}}, nil
			}
			auth.RequireBearerToken(known, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(next).ServeHTTP(w, r)
		}
	})
}
