package access

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	keysLast     = 5 * time.Minute  // so that a key which the provider withdraws stops working
	refetchAfter = 10 * time.Second // at the soonest, so that made-up tokens cannot flood the provider
	fetchTimeout = 5 * time.Second
	clockSkew    = time.Minute // that a provider's clock may be ahead
	maxKeySet    = 1 << 20     // bytes
)

// ErrProviderAway is the error of a token whose provider's keys cannot be had. Anyone can get it, so the cause is only logged.
var ErrProviderAway = errors.New("the keys of the token's provider cannot be fetched; try again, and see the server's log for the cause")

// An Assertion is an OIDC token that has been parsed, and not yet verified.
type Assertion struct {
	Issuer string
	token  *jwt.JSONWebToken
}

// ParseAssertion returns nil for a token that is no JWT with a public-key signature.
func ParseAssertion(token string) *Assertion {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	var claims jwt.Claims
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return nil
	}
	return &Assertion{claims.Issuer, parsed}
}

// Providers holds the providers' public keys. The zero value is ready to use.
type Providers struct{ sets sync.Map } // of *keySet, by address

type keySet struct {
	held atomic.Pointer[fetchedKeys] // so that a token of a known key never waits for a fetch

	fetching sync.Mutex
	tried    value.Instant
	failed   bool
}

type fetchedKeys struct {
	jose.JSONWebKeySet
	at value.Instant
}

// Verify returns a token's claims and its end. They are nil where it is not the provider's, is for another audience, or is not valid now.
func (p *Providers) Verify(ctx context.Context, a *Assertion, i *storedv1.Issuer, now value.Instant) (all map[string]any, until value.Instant, _ error) {
	set, _ := p.sets.LoadOrStore(i.GetJwksUrl(), &keySet{})
	header := a.token.Headers[0]
	keys, err := set.(*keySet).find(ctx, i, header.KeyID, now)
	for _, key := range keys {
		var claims jwt.Claims
		if key.Algorithm != "" && key.Algorithm != header.Algorithm || a.token.Claims(key, &claims, &all) != nil {
			continue
		}
		expected := jwt.Expected{Issuer: i.GetIssuer(), AnyAudience: jwt.Audience{i.GetAudience()}, Time: now.Time()}
		if claims.Expiry != nil && claims.Expiry.Time().After(now.Time()) && claims.ValidateWithLeeway(expected, clockSkew) == nil {
			return all, value.InstantOf(claims.Expiry.Time()), nil
		}
	}
	return nil, 0, err
}

// find returns the keys that have an id, or all for none. It asks the provider where it holds none.
func (s *keySet) find(ctx context.Context, i *storedv1.Issuer, id string, now value.Instant) ([]jose.JSONWebKey, error) {
	if keys := s.fresh(id, now); len(keys) > 0 {
		return keys, nil
	}
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if len(s.fresh(id, now)) == 0 && now >= s.tried.Add(refetchAfter) {
		keys, err := fetchKeys(context.WithoutCancel(ctx), i.GetJwksUrl())
		s.tried, s.failed = now, err != nil
		if s.failed {
			slog.Warn("the keys of an OIDC provider cannot be fetched", "issuer", i.GetIssuer(), "error", err)
		} else {
			s.held.Store(&fetchedKeys{keys, now})
		}
	}
	if keys := s.fresh(id, now); len(keys) > 0 || !s.failed {
		return keys, nil
	}
	return nil, ErrProviderAway
}

func (s *keySet) fresh(id string, now value.Instant) []jose.JSONWebKey {
	switch held := s.held.Load(); {
	case held == nil || now >= held.at.Add(keysLast):
		return nil
	case id == "":
		return held.Keys
	default:
		return held.Key(id)
	}
}

// fetchKeys returns a provider's public keys for signatures. A key of a kind that is not known here does not spoil the others.
func fetchKeys(ctx context.Context, url string) (set jose.JSONWebKeySet, _ error) {
	var listed struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := fetchJSON(ctx, url, &listed); err != nil {
		return set, err
	} else if listed.Keys == nil {
		return set, errors.New(`its address gives no "keys"; set jwks_url to the provider's jwks_uri`)
	}
	for _, text := range listed.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			set.Keys = append(set.Keys, key)
		}
	}
	return set, nil
}

func fetchJSON(ctx context.Context, url string, into any) (err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: fetchTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, res.Body.Close()) }()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("its address answers %s", res.Status)
	}
	return json.UnmarshalRead(io.LimitReader(res.Body, maxKeySet), into)
}
