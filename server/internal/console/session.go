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

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A session is the user's token in a cookie, so any replica can serve it, and it ends with the token.
const (
	sessionCookie   = "precept_session"
	formUserField   = "drawn_for"
	sessionLifetime = 12 * time.Hour
	maxToken        = 4000 // bytes; a browser drops a cookie of over 4,096
)

var sessionRoutes = []route{
	{"GET /console/sign-in", "", (*handler).signInForm},
	{"POST /console/sign-in", "", withForm(maxForm, (*handler).signIn)},
	{"POST /console/sign-out", "", (*handler).signOut},
}

type signInPage struct {
	Next, Problem string
	Ended         bool
}

// identify makes the request's calls with a token, and fails unless the API knows it.
func (h *handler) identify(token string) (err error) {
	h.ctx = metadata.NewOutgoingContext(h.r.Context(), metadata.Pairs("authorization", "Bearer "+token))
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

// setSessionCookie sets the session's cookie. A negative lifetime removes it.
func (h *handler) setSessionCookie(token string, lifetime time.Duration) {
	// Behind a proxy that terminates TLS, the browser's Origin header still shows https.
	secure := h.r.TLS != nil || strings.HasPrefix(h.r.Header.Get("Origin"), "https://") || h.r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(h.w, &http.Cookie{
		Name: sessionCookie, Value: url.QueryEscape(token), Path: Path, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode, // Strict would turn away a link in an email
	})
}

func (h *handler) sendToSignIn() {
	var ended string
	next := h.r.URL.RequestURI()
	if h.r.Method == http.MethodPost {
		next = h.cameFrom()
	}
	if len(h.r.CookiesNamed(sessionCookie)) > 0 {
		h.setSessionCookie("", -time.Second)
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

func (h *handler) signInForm() error {
	return h.show(page{template: "sign-in", Title: "Sign in", Data: signInPage{Next: h.query.Get("next"), Ended: h.query.Has("ended")}})
}

func (h *handler) signIn(form url.Values) error {
	token := strings.TrimSpace(form.Get("token"))
	next := h.query.Get("next")
	if err := h.tryToken(token); err != nil {
		code, _ := httpStatusAndTitle(err)
		return h.render(code, page{template: "sign-in", Title: "Sign in", Data: signInPage{Next: next, Problem: message(err)}})
	}
	h.setSessionCookie(token, sessionLifetime)
	return h.redirect(localAddress(next))
}

// tryToken says why a token cannot start a session, if it cannot.
func (h *handler) tryToken(token string) error {
	if token == "" {
		return status.Error(codes.Unauthenticated, "An empty token is not one of this server's. Paste yours.")
	}
	if len(url.QueryEscape(token)) > maxToken {
		return invalid("That token is longer than the %d bytes that a browser's cookie can hold. "+
			"Use one with fewer claims, or a grant's own token.", maxToken)
	}
	err := h.identify(token)
	if status.Code(err) == codes.Unauthenticated {
		return status.Error(codes.Unauthenticated, "That token cannot be used: "+message(err)+".")
	}
	return err
}

func (h *handler) signOut() error {
	h.setSessionCookie("", -time.Second)
	return h.redirect(link("sign-in"))
}
