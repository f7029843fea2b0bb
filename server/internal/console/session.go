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

type signInPage struct {
	Next, Problem string
	Ended         bool
}

// identify makes the request's calls with a token, and fails unless the API knows it.
func (v *request) identify(token string) (err error) {
	v.ctx = metadata.NewOutgoingContext(v.r.Context(), metadata.Pairs("authorization", "Bearer "+token))
	v.who, err = v.api.WhoAmI(v.ctx, &v1.WhoAmIRequest{})
	return err
}

func (v *request) resumeSession() error {
	// Two would mean that a neighbouring host has planted one.
	if cookies := v.r.CookiesNamed(sessionCookie); len(cookies) == 1 {
		if token, err := url.QueryUnescape(cookies[0].Value); err == nil {
			return v.identify(token)
		}
	}
	return status.Error(codes.Unauthenticated, "there is no session")
}

// signedInAs returns who is signed in. Every posted form carries it.
func (v *request) signedInAs() string { return v.who.GetGrant().GetName() + " in " + v.who.GetTenant() }

// checkFormUser refuses a form from a page that shows someone else.
// All tabs share the cookie, so a sign-in in one changes who the others act as.
func (v *request) checkFormUser(drawnFor string) error {
	if v.who == nil || drawnFor == v.signedInAs() {
		return nil
	}
	return status.Errorf(codes.FailedPrecondition, "This browser is now signed in as %s, "+
		"and that page was drawn for someone else, so nothing was done. Go back, and check who the page shows.", v.signedInAs())
}

// setSessionCookie sets the session's cookie. A negative time removes it.
func (v *request) setSessionCookie(token string, lifetime time.Duration) {
	// Behind a proxy that terminates TLS, the browser's Origin header still shows https.
	secure := v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://") || v.r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(v.w, &http.Cookie{
		Name: sessionCookie, Value: url.QueryEscape(token), Path: Path, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode, // Strict would turn away a link in an email
	})
}

func (v *request) sendToSignIn() {
	var ended string
	next := v.r.URL.RequestURI()
	if v.r.Method == http.MethodPost {
		next = v.cameFrom()
	}
	if len(v.r.CookiesNamed(sessionCookie)) > 0 {
		v.setSessionCookie("", -time.Second)
		ended = "1"
	}
	if next == Path {
		next = ""
	}
	_ = v.redirect(link("sign-in", "next", next, "ended", ended))
}

// localAddress returns an address if it is one of the console's, and otherwise the home page's.
func localAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, Path) || strings.Contains(u.Path, `\`) || !strings.HasPrefix(path.Clean(u.Path), Path) {
		return Path
	}
	return u.String()
}

func (v *request) signInForm() error {
	return v.show(page{template: "sign-in", Title: "Sign in", Data: signInPage{Next: v.query.Get("next"), Ended: v.query.Has("ended")}})
}

func (v *request) signIn() error {
	form, err := v.readForm(maxForm)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(form.Get("token"))
	next := v.query.Get("next")
	if err := v.tryToken(token); err != nil {
		code, _ := httpStatusAndTitle(err)
		return v.render(code, page{template: "sign-in", Title: "Sign in", Data: signInPage{Next: next, Problem: message(err)}})
	}
	v.setSessionCookie(token, sessionLifetime)
	return v.redirect(localAddress(next))
}

// tryToken says why a token cannot start a session, if it cannot.
func (v *request) tryToken(token string) error {
	if token == "" {
		return status.Error(codes.Unauthenticated, "An empty token is not one of this server's. Paste yours.")
	}
	if len(url.QueryEscape(token)) > maxToken {
		return invalid("That token is longer than the %d bytes that a browser's cookie can hold. "+
			"Use one with fewer claims, or a grant's own token.", maxToken)
	}
	err := v.identify(token)
	if status.Code(err) == codes.Unauthenticated {
		return status.Error(codes.Unauthenticated, "That token cannot be used: "+message(err)+".")
	}
	return err
}

func (v *request) signOut() error {
	v.setSessionCookie("", -time.Second)
	return v.redirect(link("sign-in"))
}
