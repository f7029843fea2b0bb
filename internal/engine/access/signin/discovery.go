package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	requestTimeout   = 10 * time.Second
	maxResponseBytes = 1 << 20
	maxScopes        = 50
)

var scopePattern = regexp.MustCompile(`^[!#-\[\]-~]{1,200}$`)

// Configure gives a provider the client that an admin asks for, if any. The endpoints come
// only from the issuer itself, so an admin cannot choose where the client's secret is sent.
func Configure(ctx context.Context, i *storedv1.Issuer, wanted *preceptv1.Issuer) error {
	if wanted.GetClientId() == "" && wanted.GetSecretName() == "" && len(wanted.GetScopes()) == 0 {
		return nil
	} else if err := checkClient(wanted); err != nil {
		return err
	}
	found, err := discover(ctx, i.GetIssuer())
	if err != nil {
		return err
	}
	scopes := slices.DeleteFunc(slices.Clone(wanted.GetScopes()), func(scope string) bool { return scope == oidc.ScopeOpenID })
	if len(wanted.GetScopes()) == 0 {
		scopes = found.usualScopes()
	}
	i.JwksUrl, i.Audience = cmp.Or(i.GetJwksUrl(), found.JwksURL), cmp.Or(i.GetAudience(), wanted.GetClientId())
	i.Client = &storedv1.OidcClient{
		Id: wanted.GetClientId(), SecretName: wanted.GetSecretName(), Scopes: scopes,
		AuthorizationUrl: found.AuthorizationURL, TokenUrl: found.TokenURL, UserInfoUrl: found.UserInfoURL,
	}
	return nil
}

func checkClient(wanted *preceptv1.Issuer) error {
	switch {
	case schema.CheckID(wanted.GetClientId()) != nil:
		return input.Errorf("client_id: give the id under which Precept is registered at the provider")
	case len(wanted.GetScopes()) > maxScopes || slices.ContainsFunc(wanted.GetScopes(), func(s string) bool { return !scopePattern.MatchString(s) }):
		return input.Errorf("scopes: give up to %d, each with no space or quote", maxScopes)
	case wanted.GetSecretName() != "":
		if _, err := clientSecret(wanted.GetSecretName(), wanted.GetIssuer()); err != nil {
			return input.Errorf("secret_name: %v", err)
		}
	}
	return access.CheckURL("issuer", wanted.GetIssuer())
}

// A document is what a provider publishes about itself.
type document struct {
	AuthorizationURL string   `json:"authorization_endpoint"`
	TokenURL         string   `json:"token_endpoint"`
	UserInfoURL      string   `json:"userinfo_endpoint"`
	JwksURL          string   `json:"jwks_uri"`
	Scopes           []string `json:"scopes_supported"`
}

func discover(ctx context.Context, issuer string) (d document, _ error) {
	provider, err := oidc.NewProvider(withClient(ctx), issuer)
	if err == nil {
		err = provider.Claims(&d)
	}
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return d, input.Errorf("issuer: the provider calls itself %s; give exactly that", input.Quote(mismatch.Discovered))
	} else if err != nil { // which may quote whatever is at that address
		slog.Warn("an OIDC provider's discovery failed", "issuer", issuer, "error", fmt.Sprintf("%.500s", err))
		return d, input.Errorf("issuer: the server cannot read /.well-known/openid-configuration there; check the address, and see the server's log for the cause")
	}
	return d, cmp.Or(access.CheckURL("the provider's authorization_endpoint", d.AuthorizationURL),
		access.CheckURL("the provider's token_endpoint", d.TokenURL), access.CheckURL("the provider's jwks_uri", d.JwksURL),
		access.CheckURL("the provider's userinfo_endpoint", cmp.Or(d.UserInfoURL, d.TokenURL)))
}

// usualScopes returns the scopes for a name, an address and groups. Some providers refuse a scope that they do not list.
func (d document) usualScopes() []string {
	if len(d.Scopes) == 0 {
		return []string{"profile", "email"}
	}
	return slices.DeleteFunc([]string{"profile", "email", "groups"}, func(scope string) bool { return !slices.Contains(d.Scopes, scope) })
}

// withClient has the libraries call providers with a timeout and a limit of size, and follow no redirect.
func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{
		Timeout: requestTimeout, Transport: limitedTransport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
}

type limitedTransport struct{}

func (limitedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		res.Body = http.MaxBytesReader(nil, res.Body, maxResponseBytes)
	}
	return res, err
}
