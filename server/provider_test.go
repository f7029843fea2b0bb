package server_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const issuer = "https://login.example.com"

// A provider is an OIDC provider that a scene's first tenant trusts. It starts with the key "ec", and a grant to the subject "s1".
type provider struct {
	*fixture
	url string

	mu      sync.Mutex
	keys    map[string]crypto.Signer
	instead http.HandlerFunc // of listing the keys; may be nil
	fetches int
}

func newProvider(t *testing.T) *provider {
	p := &provider{fixture: newFixture(t), keys: map[string]crypto.Signer{"ec": newEC(t)}}
	s := httptest.NewServer(p)
	t.Cleanup(s.Close)
	p.url = s.URL
	p.trust(p.shop, "shop")
	p.grant(&v1.Grant{Name: "bot", Roles: []string{"agent"}, Actions: []string{"refund"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "s1"}})
	return p
}

func (p *provider) trust(s *shop, audience string) {
	must(p.t, s.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: issuer, JwksUrl: p.url, Audience: audience}})
}

func (p *provider) change(how func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	how()
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	instead := p.instead
	keys := []any{map[string]string{"kty": "OKP", "crv": "Ed448", "kid": "of a kind that is not known", "x": "AA"}}
	for id, key := range p.keys {
		listed := jose.JSONWebKey{Key: key.Public(), KeyID: id}
		if _, isRSA := key.(*rsa.PrivateKey); isRSA {
			listed.Algorithm = "RS256"
		}
		keys = append(keys, listed)
	}
	p.fetches++
	p.mu.Unlock()
	if instead != nil {
		instead(w, r)
	} else if err := json.MarshalWrite(w, map[string]any{"keys": keys}); err != nil {
		p.t.Error(err)
	}
}

func newEC(t *testing.T) crypto.Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

type jwtClaims = map[string]any

// sign returns a token of s1 for the next hour, with some claims changed. A nil one is left out.
func (p *provider) sign(method jose.SignatureAlgorithm, id string, key any, changes jwtClaims) string {
	claims := jwtClaims{"iss": issuer, "aud": "shop", "sub": "s1", "exp": p.now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, v any) bool { return v == nil })
	options := (&jose.SignerOptions{}).WithType("JWT")
	if id != "" {
		options.WithHeader("kid", id)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: method, Key: key}, options)
	if err != nil {
		p.t.Fatal(err)
	}
	text, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		p.t.Fatal(err)
	}
	return text
}

func (p *provider) token(changes jwtClaims) string {
	return p.sign(jose.ES256, "ec", p.keys["ec"], changes)
}

func (p *provider) who(token string) answer { return p.byGRPC(token, &v1.WhoAmIRequest{}) }
