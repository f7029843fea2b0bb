package console

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/access"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A destination is what a sign-in is for: a page of the console or, with a challenge, a terminal that runs precept login.
type destination struct {
	Tenant    string // whose providers they asked for; a token picks its own
	Next      string
	Challenge string
	Port      string // on which that terminal listens, on loopback
}

func destinationIn(query url.Values) destination {
	return destination{Tenant: query.Get("tenant"), Next: query.Get("next"), Challenge: query.Get("challenge"), Port: query.Get("port")}
}

func (d destination) link(path string, pairs ...any) string {
	return link(path, append(pairs, "tenant", d.Tenant, "next", d.Next, "challenge", d.Challenge, "port", d.Port)...)
}

type signInPage struct {
	destination
	FormLink, Problem string
	Choices           []providerChoice
	Ended, AsksTenant bool
}

type terminalPage struct{ Name, Code, Link string }

func (h *handler) signInForm() error { return h.showSignIn(destinationIn(h.query), nil) }

// showSignIn shows the ways to sign in, and why the last one failed, if it did.
func (h *handler) showSignIn(to destination, problem error) error {
	h.who = nil
	p := signInPage{destination: to, FormLink: to.link("sign-in"), Problem: message(problem), Ended: h.query.Has("ended")}
	p.Choices, p.AsksTenant = h.providerChoices(to)
	code, _ := httpStatusAndTitle(problem)
	return h.render(code, page{template: "sign-in", Title: "Sign in", Data: p})
}

// signIn trades a pasted token for a session.
func (h *handler) signIn(form url.Values) error {
	to := destinationIn(h.query)
	if err := h.tryToken(strings.TrimSpace(form.Get("token"))); err != nil {
		return h.showSignIn(to, err)
	}
	if grant := h.who.GetGrant(); slices.Contains(grant.GetRoles(), access.Agent) { // which gets no session
		h.who = nil
		return h.show(page{template: "credential", Title: "This token is for a program", Data: grant})
	}
	started, err := h.api.StartSession(h.ctx, &v1.StartSessionRequest{Challenge: to.Challenge})
	if err != nil {
		return h.showSignIn(to, err)
	}
	return h.arrive(to, started, h.usesTLS())
}

// tryToken says why a token cannot start a session, if it cannot.
func (h *handler) tryToken(token string) error {
	if token == "" {
		return status.Error(codes.Unauthenticated, "An empty token is not one of this server's. Paste yours.")
	}
	err := h.identify(token)
	if status.Code(err) == codes.Unauthenticated {
		return status.Error(codes.Unauthenticated, "That token cannot be used: "+message(err)+".")
	}
	return err
}

// arrive hands a new session to the browser, or to the terminal. The terminal's takes a click, since
// a provider may sign someone in with no question, and any program on their computer can open a link.
func (h *handler) arrive(to destination, started *v1.StartSessionResponse, secure bool) error {
	if to.Challenge == "" {
		_ = h.endSession() // the one that this replaces; if that fails, it runs out by itself
		h.setCookie(sessionCookie, started.GetToken(), access.SessionTTL, secure)
		return h.redirect(localAddress(to.Next))
	}
	p := terminalPage{Name: started.GetSession().GetDisplayName(), Code: started.GetToken()}
	if port, err := strconv.ParseUint(to.Port, 10, 16); err == nil {
		p.Link = fmt.Sprintf("http://127.0.0.1:%d/?code=%s", port, url.QueryEscape(p.Code))
	}
	h.who = nil
	return h.show(page{template: "terminal", Title: "Finish in your terminal", Data: p})
}
