package console

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/access/signin"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	attemptCookie   = "precept_sign_in_" // and then the state, so that each tab has its own
	attemptLifetime = 15 * time.Minute
	maxAttempts     = 4    // in one browser, whose cookies must fit a request's headers
	maxAttemptBytes = 4000 // a browser drops a cookie of over 4,096
)

// A Provider is an OIDC provider with which people can sign in to a tenant.
type Provider struct{ Tenant, Issuer string }

// Providers does the steps of a sign-in that come before there is a token.
type Providers interface {
	// PublicURL returns the server's origin as people reach it, or "" if only a request tells.
	PublicURL() string
	List(context.Context) []Provider
	// Begin returns the address at the provider to send the person to.
	Begin(ctx context.Context, tenant string, attempt signin.Attempt) (string, error)
	// Finish starts a session from the provider's code. The challenge is a terminal's, or empty.
	Finish(ctx context.Context, tenant string, attempt signin.Attempt, code, challenge string) (*v1.StartSessionResponse, error)
}

type providersKey struct{}

// WithProviders returns the context that each request to the console must have.
func WithProviders(ctx context.Context, p Providers) context.Context {
	return context.WithValue(ctx, providersKey{}, p)
}

func (h *handler) providers() Providers { return h.r.Context().Value(providersKey{}).(Providers) }

type providerChoice struct{ Label, Link string }

// providerChoices labels each provider with as little as tells it from the others. Where several
// tenants have providers, it gives only those of the one that was named, so that the page lists no tenants.
func (h *handler) providerChoices(to destination) (choices []providerChoice, asksTenant bool) {
	all := h.providers().List(h.r.Context())
	if slices.ContainsFunc(all, func(p Provider) bool { return p.Tenant != all[0].Tenant }) {
		all = slices.DeleteFunc(all, func(p Provider) bool { return !strings.EqualFold(p.Tenant, strings.TrimSpace(to.Tenant)) })
		asksTenant = len(all) == 0
	}
	for _, p := range all {
		label := signin.Host(p.Issuer)
		if slices.ContainsFunc(all, func(other Provider) bool { return other.Issuer != p.Issuer && signin.Host(other.Issuer) == label }) {
			_, label, _ = strings.Cut(p.Issuer, "://")
		}
		to.Tenant = p.Tenant
		choices = append(choices, providerChoice{label, h.publicLink(to.link("sign-in/provider", "issuer", p.Issuer))})
	}
	return choices, asksTenant
}

// publicLink leads to the server's public address, where it has one, since the provider sends people back there, and a cookie is one host's.
func (h *handler) publicLink(path string) string { return h.providers().PublicURL() + path }

// A pendingSignIn is what the browser keeps while the person is at their provider.
type pendingSignIn struct {
	Attempt signin.Attempt
	To      destination
}

func (p pendingSignIn) usesTLS() bool { return strings.HasPrefix(p.Attempt.RedirectURL, "https://") }

func (p pendingSignIn) encode() string {
	text, _ := json.Marshal(p) // text that is not UTF-8 leaves a cookie that cannot be read
	return base64.RawURLEncoding.EncodeToString(text)
}

func (h *handler) sendToProvider() error {
	origin := "http://" + h.r.Host
	if h.usesTLS() {
		origin = "https://" + h.r.Host
	}
	attempt := signin.NewAttempt(h.query.Get("issuer"), cmp.Or(h.providers().PublicURL(), origin))
	pending := pendingSignIn{attempt, destinationIn(h.query)}
	address, err := h.providers().Begin(h.r.Context(), pending.To.Tenant, attempt)
	if err != nil {
		return h.showSignIn(pending.To, asSentence(err))
	}
	if len(pending.encode()) > maxAttemptBytes {
		pending.To.Next = ""
	}
	h.dropOldAttempts()
	h.setCookie(attemptCookie+attempt.State(), pending.encode(), attemptLifetime, pending.usesTLS())
	return h.redirect(address)
}

// dropOldAttempts makes room for one more. A browser sends its oldest cookies first.
func (h *handler) dropOldAttempts() {
	var names []string
	for _, c := range h.r.Cookies() {
		if strings.HasPrefix(c.Name, attemptCookie) {
			names = append(names, c.Name)
		}
	}
	for _, name := range names[:max(0, len(names)+1-maxAttempts)] {
		h.removeCookie(name)
	}
}

// takePending returns the sign-in that this browser began with a state, and has the browser forget it.
func (h *handler) takePending(state string) (p pendingSignIn, found bool) {
	cookies := h.r.CookiesNamed(attemptCookie + state)
	if len(cookies) != 1 {
		return p, false
	}
	h.removeCookie(cookies[0].Name)
	text, err := base64.RawURLEncoding.DecodeString(cookies[0].Value)
	if err != nil || json.Unmarshal(text, &p) != nil {
		return pendingSignIn{}, false
	}
	return p, p.Attempt.State() == state
}

func (h *handler) returnFromProvider() error {
	pending, found := h.takePending(h.query.Get("state"))
	if !found {
		return h.showSignIn(destination{}, invalid("That sign-in is too old, was already used, or began in another browser. Sign in again."))
	}
	if err := h.checkCallback(pending.Attempt); err != nil {
		return h.showSignIn(pending.To, err)
	}
	started, err := h.providers().Finish(h.r.Context(), pending.To.Tenant, pending.Attempt, h.query.Get("code"), pending.To.Challenge)
	if err != nil {
		return h.showSignIn(pending.To, asSentence(err))
	}
	return h.arrive(pending.To, started, pending.usesTLS())
}

// checkCallback refuses an answer that has no code, or that is not from the provider to which the person was sent.
func (h *handler) checkCallback(attempt signin.Attempt) error {
	switch refusal := h.query.Get("error"); {
	case h.r.PathValue("host") != signin.Host(attempt.Issuer), h.query.Has("iss") && h.query.Get("iss") != attempt.Issuer:
		return invalid("The answer came from another provider than the one that you chose, so you were not signed in.")
	case refusal != "":
		why := strings.TrimSuffix(clip(100, refusal)+": "+clip(300, h.query.Get("error_description")), ": ")
		return status.Errorf(codes.PermissionDenied, "The provider did not sign you in. It says “%s”. Try again, or tell an admin.", why)
	case h.query.Get("code") == "":
		return invalid("The provider sent no code. Sign in again.")
	}
	return nil
}

func asSentence(err error) error {
	return status.Errorf(status.Code(err), "You were not signed in: %s.", strings.TrimPrefix(message(err), "not allowed: "))
}
