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
	keySetTTL          = 5 * time.Minute  // so that a key which the provider withdraws stops working
	minRefetchInterval = 10 * time.Second // at the soonest, so that made-up tokens cannot flood the provider
	fetchTimeout       = 5 * time.Second
	clockSkew          = time.Minute // how far a provider's clock may be ahead
	maxKeySetBytes     = 1 << 20
)

// ErrProviderUnavailable is the error of a token whose provider's keys cannot be fetched.
// Anyone can provoke it, so its cause goes only to the server's log.
var ErrProviderUnavailable = errors.New("the keys of the token's provider cannot be fetched; try again, and see the server's log for the cause")

// An OIDCToken is a provider's token that has been parsed, and not yet verified.
type OIDCToken struct {
	Issuer string
	token  *jwt.JSONWebToken
}

// ParseOIDCToken returns nil for a token that is no JWT with a public-key signature.
func ParseOIDCToken(token string) *OIDCToken {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	var claims jwt.Claims
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return nil
	}
	return &OIDCToken{claims.Issuer, parsed}
}

// Providers caches the providers' public keys. The zero value is ready to use. It does not use go-oidc's key set,
// which keeps a withdrawn key until some token fails, and then fetches again for every token that fails.
type Providers struct{ sets sync.Map } // of *keySet, by address

type keySet struct {
	cached atomic.Pointer[fetchedKeys] // so that a token of a known key never waits for a fetch

	fetching        sync.Mutex
	lastFetch       value.Instant
	lastFetchFailed bool
}

type fetchedKeys struct {
	jose.JSONWebKeySet
	fetchedAt value.Instant
}

// Verify returns a token's claims and its expiry. The claims are nil if the provider did not sign it, if it is
// for another audience, or if it is not valid now.
func (p *Providers) Verify(ctx context.Context, t *OIDCToken, i *storedv1.Issuer, now value.Instant) (map[string]any, value.Instant, error) {
	set, _ := p.sets.LoadOrStore(i.GetJwksUrl(), &keySet{})
	header := t.token.Headers[0]
	keys, err := set.(*keySet).find(ctx, i, header.KeyID, now)
	for _, key := range keys {
		var claims jwt.Claims
		var all map[string]any
		if key.Algorithm != "" && key.Algorithm != header.Algorithm || t.token.Claims(key, &claims, &all) != nil {
			continue
		}
		expected := jwt.Expected{Issuer: i.GetIssuer(), AnyAudience: jwt.Audience{i.GetAudience()}, Time: now.Time()}
		if claims.Expiry != nil && claims.Expiry.Time().After(now.Time()) && claims.ValidateWithLeeway(expected, clockSkew) == nil {
			return all, value.InstantOf(claims.Expiry.Time()), nil
		}
	}
	return nil, 0, err
}

// find returns the keys with an id, or all the keys if id is empty. If none is cached, it asks the provider.
func (s *keySet) find(ctx context.Context, i *storedv1.Issuer, id string, now value.Instant) ([]jose.JSONWebKey, error) {
	if keys := s.cachedKeys(id, now); len(keys) > 0 {
		return keys, nil
	}
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if len(s.cachedKeys(id, now)) == 0 && now >= s.lastFetch.Add(minRefetchInterval) {
		keys, err := fetchKeys(context.WithoutCancel(ctx), i.GetJwksUrl())
		s.lastFetch, s.lastFetchFailed = now, err != nil
		if s.lastFetchFailed {
			slog.Warn("the keys of an OIDC provider cannot be fetched", "issuer", i.GetIssuer(), "error", err)
		} else {
			s.cached.Store(&fetchedKeys{keys, now})
		}
	}
	if keys := s.cachedKeys(id, now); len(keys) > 0 || !s.lastFetchFailed {
		return keys, nil
	}
	return nil, ErrProviderUnavailable
}

func (s *keySet) cachedKeys(id string, now value.Instant) []jose.JSONWebKey {
	switch cached := s.cached.Load(); {
	case cached == nil || now >= cached.fetchedAt.Add(keySetTTL):
		return nil
	case id == "":
		return cached.Keys
	default:
		return cached.Key(id)
	}
}

// fetchKeys returns a provider's public keys for signatures. A key of a kind that is not known here does not spoil the others.
func fetchKeys(ctx context.Context, url string) (set jose.JSONWebKeySet, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return set, err
	}
	client := http.Client{Timeout: fetchTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if err != nil {
		return set, err
	}
	defer func() { err = errors.Join(err, res.Body.Close()) }()
	if res.StatusCode != http.StatusOK {
		return set, fmt.Errorf("its address answers %s", res.Status)
	}
	var listed struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.UnmarshalRead(io.LimitReader(res.Body, maxKeySetBytes), &listed); err != nil {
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
