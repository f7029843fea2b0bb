// Package signin is Precept's side of OpenID Connect's code flow: it finds a provider's endpoints, and turns a code
// into verified claims. It keeps no state. What those claims give a person is left to package access.
package signin

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

var (
	// ErrNotOffered is the error of an attempt with a tenant or a provider that has no sign-in.
	ErrNotOffered = input.Errorf("nobody can sign in here with that provider; choose another way")
	// ErrUnavailable is the error of a sign-in that failed between the server and the provider.
	// Anyone can provoke it, so its cause goes only to the server's log.
	ErrUnavailable = errors.New("the server could not finish the sign-in with the provider; try again, and have an admin see the server's log for the cause")
)

// An Attempt is one sign-in that has begun. The browser keeps it, so any replica can finish it.
type Attempt struct {
	Issuer      string
	RedirectURL string
	// Verifier is PKCE's secret. The state and the nonce are derived from it.
	Verifier string
}

// NewAttempt begins a sign-in at a server's origin, such as "https://precept.example.com".
func NewAttempt(issuer, origin string) Attempt {
	return Attempt{Issuer: issuer, RedirectURL: origin + CallbackPath(issuer), Verifier: oauth2.GenerateVerifier()}
}

// CallbackPath returns the path to which a provider sends people back. Each provider's host has its own,
// so that one provider cannot have a person sign in at another, and then be sent that code (RFC 9700, section 4.4).
func CallbackPath(issuer string) string { return "/console/callback/" + url.PathEscape(Host(issuer)) }

// Host returns the host name in an issuer.
func Host(issuer string) string {
	u, err := url.Parse(issuer)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// State returns the text that the provider must send back with the code.
func (a Attempt) State() string { return a.derive("state") }

func (a Attempt) nonce() string { return a.derive("nonce") }

func (a Attempt) derive(purpose string) string {
	return base64.RawURLEncoding.EncodeToString(access.Hash(purpose + " " + a.Verifier))
}

func (a Attempt) config(c *storedv1.OidcClient) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.GetId(), RedirectURL: a.RedirectURL, Scopes: append([]string{oidc.ScopeOpenID}, c.GetScopes()...),
		Endpoint: oauth2.Endpoint{AuthURL: c.GetAuthorizationUrl(), TokenURL: c.GetTokenUrl(), AuthStyle: oauth2.AuthStyleInParams},
	}
}

// AuthorizationURL returns the address at the provider to which to send the person.
func (a Attempt) AuthorizationURL(i *storedv1.Issuer) string {
	return a.config(i.GetClient()).AuthCodeURL(a.State(), oauth2.S256ChallengeOption(a.Verifier), oidc.Nonce(a.nonce()))
}

// Redeem trades the provider's code for the person's claims: those of the ID token, and any others that UserInfo has.
func (a Attempt) Redeem(ctx context.Context, i *storedv1.Issuer, code string, keys *access.Providers, now func() value.Instant) (map[string]any, error) {
	ctx = withClient(ctx)
	tokens, err := a.exchange(ctx, i, code)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return nil, input.Errorf("the provider says that this sign-in is too old, or was already used; sign in again")
	} else if err != nil {
		return nil, unavailable(i, err)
	}
	claims, err := a.verify(ctx, i, tokens, keys, now())
	if err == nil && i.GetClient().GetUserInfoUrl() != "" {
		claims, err = withUserInfo(ctx, i, tokens, claims)
	}
	if err != nil {
		return nil, unavailable(i, err)
	}
	return claims, nil
}

func unavailable(i *storedv1.Issuer, cause error) error {
	slog.Warn("a sign-in failed", "issuer", i.GetIssuer(), "error", fmt.Sprintf("%.500s", cause))
	return ErrUnavailable
}

func (a Attempt) exchange(ctx context.Context, i *storedv1.Issuer, code string) (_ *oauth2.Token, err error) {
	config := a.config(i.GetClient())
	if name := i.GetClient().GetSecretName(); name != "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleAutoDetect
		if config.ClientSecret, err = clientSecret(name, i.GetIssuer()); err != nil {
			return nil, err
		}
	}
	return config.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
}

// verify returns the claims of the ID token, if the provider made it for this client and this attempt.
func (a Attempt) verify(ctx context.Context, i *storedv1.Issuer, tokens *oauth2.Token, keys *access.Providers, now value.Instant) (map[string]any, error) {
	text, _ := tokens.Extra("id_token").(string)
	idToken := access.ParseOIDCToken(text)
	if idToken == nil {
		return nil, errors.New("the provider sent no ID token that is signed with a public key")
	}
	clientID := i.GetClient().GetId()
	claims, _, err := keys.Verify(ctx, idToken, &storedv1.Issuer{Issuer: i.GetIssuer(), JwksUrl: i.GetJwksUrl(), Audience: clientID}, now)
	switch {
	case err != nil:
		return nil, err
	case claims == nil:
		return nil, errors.New("the ID token has the wrong signature, issuer or audience, or is not valid at this server's time")
	case claims["nonce"] != a.nonce(), claims["azp"] != nil && claims["azp"] != clientID:
		return nil, errors.New("the ID token is for another sign-in, or another client")
	}
	return claims, nil
}

// withUserInfo adds the claims that an ID token lacks. By the standard, it need not have the name or the groups.
func withUserInfo(ctx context.Context, i *storedv1.Issuer, tokens *oauth2.Token, signed map[string]any) (map[string]any, error) {
	provider := (&oidc.ProviderConfig{UserInfoURL: i.GetClient().GetUserInfoUrl(), JWKSURL: i.GetJwksUrl()}).NewProvider(ctx)
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, fmt.Errorf("UserInfo: %w", err)
	} else if signed["sub"] != info.Subject {
		return nil, errors.New("UserInfo is about another subject than the ID token")
	}
	claims := map[string]any{}
	if err := info.Claims(&claims); err != nil {
		return nil, err
	}
	maps.Copy(claims, signed)
	return claims, nil
}
