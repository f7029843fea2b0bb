package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The cookie has a session's token. The session itself is in the log, so any replica can serve it.
const (
	sessionCookie = "precept_session"
	formUserField = "drawn_for"
)

var sessionRoutes = []route{
	{"GET /console/sign-in", "", (*handler).signInForm},
	{"POST /console/sign-in", "", withForm(maxForm, (*handler).signIn)},
	{"GET /console/sign-in/provider", "", (*handler).sendToProvider},
	{"GET /console/callback/{host}", "", (*handler).returnFromProvider},
	{"POST /console/sign-out", "", (*handler).signOut},
}

// identify makes the request's calls with a token, and fails unless the API knows it.
func (h *handler) identify(token string) (err error) {
	h.ctx = metadata.NewOutgoingContext(h.r.Context(), metadata.Pairs("authorization", "Bearer "+token, tenant.NamesKey, "1"))
	h.who, err = h.api.WhoAmI(h.ctx, &v1.WhoAmIRequest{})
	return err
}

func (h *handler) resumeSession() error {
	// Two would mean that a neighbouring host has planted one.
	if cookies := h.r.CookiesNamed(sessionCookie); len(cookies) == 1 {
		if token, err := url.QueryUnescape(cookies[0].Value); err == nil {
			return h.identify(token)
		}
	}
	return status.Error(codes.Unauthenticated, "there is no session")
}

// signedInAs returns who is signed in. Every posted form carries it.
func (h *handler) signedInAs() string { return h.who.GetGrant().GetName() + " in " + h.who.GetTenant() }

// checkFormUser refuses a form from a page that shows someone else.
// All tabs share the cookie, so a sign-in in one changes who the others act as.
func (h *handler) checkFormUser(drawnFor string) error {
	if h.who == nil || drawnFor == h.signedInAs() {
		return nil
	}
	return status.Errorf(codes.FailedPrecondition, "This browser is now signed in as %s, "+
		"and that page was drawn for someone else, so nothing was done. Go back, and check who the page shows.", h.signedInAs())
}

// usesTLS reports whether the browser does. Behind a proxy that terminates TLS, its Origin and Referer headers still show https.
func (h *handler) usesTLS() bool {
	return h.r.TLS != nil || h.r.Header.Get("X-Forwarded-Proto") == "https" ||
		strings.HasPrefix(h.r.Header.Get("Origin"), "https://") || strings.HasPrefix(h.r.Referer(), "https://"+h.r.Host+"/")
}

// setCookie sets a cookie that no script can read. A negative lifetime removes it.
func (h *handler) setCookie(name, value string, lifetime time.Duration, secure bool) {
	http.SetCookie(h.w, &http.Cookie{
		Name: name, Value: value, Path: Path, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode, // Strict would turn away a link in an email, and a provider's callback
	})
}

func (h *handler) removeCookie(name string) { h.setCookie(name, "", -time.Second, h.usesTLS()) }

func (h *handler) sendToSignIn() {
	var ended string
	next := h.r.URL.RequestURI()
	if h.r.Method == http.MethodPost {
		next = h.cameFrom()
	}
	if len(h.r.CookiesNamed(sessionCookie)) > 0 {
		h.removeCookie(sessionCookie)
		ended = "1"
	}
	if next == Path {
		next = ""
	}
	_ = h.redirect(link("sign-in", "next", next, "ended", ended))
}

// localAddress returns an address if it is one of the console's, and otherwise the home page's.
func localAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, Path) || strings.Contains(u.Path, `\`) || !strings.HasPrefix(path.Clean(u.Path), Path) {
		return Path
	}
	return u.String()
}

// signOut ends the session on the server. The browser forgets it even if that fails.
func (h *handler) signOut() error {
	h.removeCookie(sessionCookie)
	if err := h.endSession(); err != nil {
		return status.Errorf(codes.Unavailable, "This browser is signed out, but the session could not be ended on the server: %s. "+
			"It runs out by itself, or an admin can revoke it.", message(err))
	}
	return h.redirect(link("sign-in"))
}

// endSession ends the session in the request's cookie, if there is one.
func (h *handler) endSession() error {
	err := h.resumeSession()
	if h.who.GetSession() != nil {
		_, err = h.api.EndSession(h.ctx, &v1.EndSessionRequest{})
	}
	h.who = nil
	if status.Code(err) == codes.Unauthenticated {
		return nil
	}
	return err
}
