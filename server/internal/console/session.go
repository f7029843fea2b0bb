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

// A session is the visitor's token in a cookie, so any replica can serve it, and it ends with the token.
const (
	sessionCookie = "precept_session"
	signerField   = "drawn_for"
	sessionLasts  = 12 * time.Hour
	longestToken  = 4000 // bytes; a browser drops a cookie of over 4,096
)

type signInPage struct {
	Next, Problem string
	Ended         bool
}

// identify makes a token the visit's own, if the API knows it.
func (v *visit) identify(token string) (err error) {
	v.ctx = metadata.NewOutgoingContext(v.r.Context(), metadata.Pairs("authorization", "Bearer "+token))
	v.who, err = v.api.WhoAmI(v.ctx, &v1.WhoAmIRequest{})
	return err
}

func (v *visit) resume() error {
	// Two would mean that a neighbouring host has planted one.
	if cookies := v.r.CookiesNamed(sessionCookie); len(cookies) == 1 {
		if token, err := url.QueryUnescape(cookies[0].Value); err == nil {
			return v.identify(token)
		}
	}
	return status.Error(codes.Unauthenticated, "there is no session")
}

// signer returns who is signed in, as every form that is posted names them.
func (v *visit) signer() string { return v.who.GetGrant().GetName() + " in " + v.who.GetTenant() }

// checkSigner refuses a form from a page that shows someone else. All tabs share the cookie, so a sign-in in one changes who the others act as.
func (v *visit) checkSigner(drawnFor string) error {
	if v.who == nil || drawnFor == v.signer() {
		return nil
	}
	return status.Errorf(codes.FailedPrecondition, "This browser is now signed in as %s, and that page was drawn for someone else, so nothing was done. Go back, and check who the page shows.", v.signer())
}

// keep sets the session's cookie. A negative time removes it.
func (v *visit) keep(token string, lasts time.Duration) {
	// Behind a proxy that ends TLS, the browser's own Origin still tells.
	secure := v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://") || v.r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(v.w, &http.Cookie{
		Name: sessionCookie, Value: url.QueryEscape(token), Path: Path, MaxAge: int(lasts.Seconds()),
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode, // Strict would turn away a link in a mail
	})
}

func (v *visit) sendToSignIn() {
	next, ended := v.r.URL.RequestURI(), ""
	if v.r.Method == http.MethodPost {
		next = v.cameFrom()
	}
	if len(v.r.CookiesNamed(sessionCookie)) > 0 {
		v.keep("", -time.Second)
		ended = "1"
	}
	if next == Path {
		next = ""
	}
	_ = v.redirect(link("sign-in", "next", next, "ended", ended))
}

// inside returns an address if it is one of the console's, and otherwise the first page's.
func inside(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, Path) || strings.Contains(u.Path, `\`) || !strings.HasPrefix(path.Clean(u.Path), Path) {
		return Path
	}
	return u.String()
}

func (v *visit) signInForm() error {
	return v.show(page{template: "sign-in", Title: "Sign in", Data: signInPage{Next: v.query.Get("next"), Ended: v.query.Has("ended")}})
}

func (v *visit) signIn() error {
	form, err := v.form(maxForm)
	if err != nil {
		return err
	}
	token, next := strings.TrimSpace(form.Get("token")), v.query.Get("next")
	if token == "" {
		err = status.Error(codes.Unauthenticated, "An empty token is not one of this server's. Paste yours.")
	} else if len(url.QueryEscape(token)) > longestToken {
		err = invalid("That token is longer than the %d bytes that a browser's cookie can hold. Use one with fewer claims, or a grant's own token.", longestToken)
	} else if err = v.identify(token); status.Code(err) == codes.Unauthenticated {
		err = status.Error(codes.Unauthenticated, "That token cannot be used: "+message(err)+".")
	}
	if err != nil {
		code, _ := describe(err)
		return v.render(code, page{template: "sign-in", Title: "Sign in", Data: signInPage{Next: next, Problem: message(err)}})
	}
	v.keep(token, sessionLasts)
	return v.redirect(inside(next))
}

func (v *visit) signOut() error {
	v.keep("", -time.Second)
	return v.redirect(link("sign-in"))
}
