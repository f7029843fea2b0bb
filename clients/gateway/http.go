package gateway

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
)

// Path is where streamable HTTP is served.
const Path = "/mcp"

// ConfirmerHeader has the token with which a host answers for its customer. Any holder of an agent's token can
// reach the port, so over HTTP the gateway's own tokens confirm nothing.
const ConfirmerHeader = "Precept-Confirmer"

// lastWithSessions is the last version of the protocol that has a handshake and sessions.
const lastWithSessions = "2025-11-25"

// Serve answers streamable HTTP until the context ends. Each request's bearer token is its agent's.
func (g *Gateway) Serve(ctx context.Context, l net.Listener) error {
	server := func(*http.Request) *mcp.Server { return g.server }
	// Only a session lets an older client cancel a call, or hear that the list has changed.
	withSessions := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{SessionTimeout: 24 * time.Hour})
	stateless := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	mux := http.NewServeMux()
	mux.Handle(Path, g.authenticate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") > lastWithSessions {
			stateless.ServeHTTP(w, r)
		} else {
			withSessions.ServeHTTP(w, r)
		}
	})))
	mux.HandleFunc(metadataPath, g.serveMetadata)
	mux.HandleFunc(metadataPath+Path, g.serveMetadata)
	s := &http.Server{Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	serveErr := make(chan error, 1)
	go func() { serveErr <- s.Serve(l) }()
	select {
	case err := <-serveErr:
		return errors.Join(err, s.Close())
	case <-ctx.Done():
	}
	g.drain()
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
	defer cancel()
	_ = s.Shutdown(shutdownCtx) // time for the last replies; a stream of notifications never ends by itself
	return s.Close()
}

// authenticate asks Precept whose token a request has, and has the SDK restrict each session to the agent that began it,
// and to its confirmer's token, since an answer to a form is a request of its own.
func (g *Gateway) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		confirmer := r.Header.Get(ConfirmerHeader)
		c := caller{Client: g.Client.As(token).WithConfirmer(confirmer), secret: confirmer, requestCtx: r.Context()}
		err := status.Error(codes.Unauthenticated, "")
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
			verifier := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
				owner := fmt.Sprintf("%s %x", c.name(), sha256.Sum256([]byte(confirmer)))
				return &auth.TokenInfo{UserID: owner, Extra: map[string]any{callerKey: c}}, nil
			}
			auth.RequireBearerToken(verifier, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(next).ServeHTTP(w, r)
		}
	})
}

// metadataPath is where RFC 9728 has a host look for the providers whose tokens are taken.
const metadataPath = "/.well-known/oauth-protected-resource"

// issuersTTL is how long the providers are cached. Anyone may ask for them, and must not use up the executor's rate limit.
const issuersTTL = time.Second

// An issuerCache holds the tenant's OIDC providers, as Precept last listed them.
type issuerCache struct {
	mu        sync.Mutex
	names     []string
	err       error
	fetchedAt time.Time
}

func (i *issuerCache) get(ctx context.Context, executor *precept.Client) ([]string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if executor != nil && time.Since(i.fetchedAt) > issuersTTL {
		who, err := executor.WhoAmI(context.WithoutCancel(ctx))
		i.names, i.err = who.GetIssuers(), err
		i.fetchedAt = time.Now()
	}
	return i.names, i.err
}

// serveMetadata answers with the metadata of the resource whose path follows metadataPath.
func (g *Gateway) serveMetadata(w http.ResponseWriter, r *http.Request) {
	names, err := g.issuers.get(r.Context(), g.Executor)
	if err != nil {
		http.Error(w, "Precept could not say which providers it trusts; try again.", http.StatusServiceUnavailable)
		return
	}
	auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource:             originOf(r) + strings.TrimPrefix(r.URL.Path, metadataPath),
		AuthorizationServers: names, BearerMethodsSupported: []string{"header"},
	}).ServeHTTP(w, r)
}

// originOf returns the scheme and the host by which a request's sender knows the gateway.
func originOf(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
