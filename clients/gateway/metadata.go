package gateway

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	precept "github.com/precept-graph/precept/clients/go"
)

// metadataPath is where RFC 9728 has a host look for the providers whose tokens are taken.
const metadataPath = "/.well-known/oauth-protected-resource"

// issuersLast keeps strangers, who need no token to ask, from using up the executor's rate.
const issuersLast = time.Second

// issuers remembers what Precept last said of the tenant's OIDC providers.
type issuers struct {
	mu    sync.Mutex
	names []string
	err   error
	asked time.Time
}

func (i *issuers) get(ctx context.Context, executor *precept.Client) ([]string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if executor != nil && time.Since(i.asked) > issuersLast {
		who, err := executor.WhoAmI(context.WithoutCancel(ctx))
		i.names, i.err, i.asked = who.GetIssuers(), err, time.Now()
	}
	return i.names, i.err
}

// describe answers with the metadata of the resource whose path follows metadataPath.
func (g *Gateway) describe(w http.ResponseWriter, r *http.Request) {
	names, err := g.issuers.get(r.Context(), g.Executor)
	if err != nil {
		http.Error(w, "Precept could not say which providers it trusts; try again.", http.StatusServiceUnavailable)
		return
	}
	auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: originOf(r) + strings.TrimPrefix(r.URL.Path, metadataPath), AuthorizationServers: names, BearerMethodsSupported: []string{"header"},
	}).ServeHTTP(w, r)
}

// originOf returns the scheme and the host by which a request's sender knows the gateway.
func originOf(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
