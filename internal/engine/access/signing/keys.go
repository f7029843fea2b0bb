// Package signing signs permits and webhooks. Each process makes its own key, keeps
// it in memory alone, and publishes the public half in the log. So no secret is
// stored or shared, and any replica can check what another signed.
package signing

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	// keyLifetime is how long a key signs.
	keyLifetime = 24 * time.Hour
	// MaxTokenLifetime is the longest that a signed token may be valid.
	MaxTokenLifetime = record.MaxPermitTTL
)

// Keys are one tenant's keys. Publish must be set before anything is signed.
type Keys struct {
	// Publish makes an entry durable and known to Follow, and returns its revision.
	Publish func(context.Context, *storedv1.Key) (uint64, error)

	mu                        sync.RWMutex
	public                    map[string]*record.Entry // by id
	lastRotation, lastVoiding uint64                   // the revisions of the last rotation, and of the last that voided earlier permits

	privateMu       sync.Mutex
	private         jose.JSONWebKey
	privateRevision uint64
	privateExpires  value.Instant
}

func keyID(public []byte) string {
	sum := sha256.Sum256(public)
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// Follow applies an entry of the log.
func (k *Keys) Follow(e *record.Entry) {
	if e.GetKey() == nil && e.GetRotation() == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.public, func(_ string, old *record.Entry) bool { return old.GetKey().GetExpires() <= e.GetTime() })
	if e.GetRotation().GetVoid() {
		k.public, k.lastVoiding = nil, e.GetRevision()
	}
	switch {
	case e.GetRotation() != nil:
		k.lastRotation = e.GetRevision()
	case k.public == nil:
		k.public = map[string]*record.Entry{keyID(e.GetKey().GetPublic()): e}
	default:
		k.public[keyID(e.GetKey().GetPublic())] = e
	}
}

// Voided reports whether a rotation has made void what was signed for the entry at a revision.
func (k *Keys) Voided(revision uint64) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.lastVoiding > revision
}

// PublicKeys returns the public keys that are valid.
func (k *Keys) PublicKeys(now value.Instant) jose.JSONWebKeySet {
	k.mu.RLock()
	defer k.mu.RUnlock()
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	for id, e := range k.public {
		if key := e.GetKey(); value.Instant(key.GetExpires()) > now {
			set.Keys = append(set.Keys, jose.JSONWebKey{Key: ed25519.PublicKey(key.GetPublic()), KeyID: id, Algorithm: string(jose.EdDSA), Use: "sig"})
		}
	}
	slices.SortFunc(set.Keys, func(a, b jose.JSONWebKey) int { return cmp.Compare(a.KeyID, b.KeyID) })
	return set
}

// Sign returns a JWT whose "typ" header is typ, and whose payload merges all the claims.
func (k *Keys) Sign(ctx context.Context, now value.Instant, typ string, claims ...any) (string, error) {
	key, err := k.current(ctx, now)
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, (&jose.SignerOptions{}).WithType(jose.ContentType(typ)))
	if err != nil {
		return "", err
	}
	token := jwt.Signed(signer)
	for _, c := range claims {
		token = token.Claims(c)
	}
	return token.Serialize()
}

// current returns this process's key. It publishes a new one at first, after a day, and after a rotation.
func (k *Keys) current(ctx context.Context, now value.Instant) (jose.JSONWebKey, error) {
	k.privateMu.Lock()
	defer k.privateMu.Unlock()
	k.mu.RLock()
	usable := k.privateRevision > k.lastRotation && now < k.privateExpires
	k.mu.RUnlock()
	if usable {
		return k.private, nil
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return jose.JSONWebKey{}, err
	}
	revision, err := k.Publish(ctx, &storedv1.Key{Public: public, Expires: int64(now.Add(keyLifetime + MaxTokenLifetime))})
	if err != nil {
		return jose.JSONWebKey{}, err
	}
	k.private = jose.JSONWebKey{Key: private, KeyID: keyID(public)}
	k.privateRevision, k.privateExpires = revision, now.Add(keyLifetime)
	return k.private, nil
}

// Verify reports whether one of the keys signed a JWT of that "typ", and reads its claims. It does not check their times.
func (k *Keys) Verify(token, typ string, now value.Instant, claims any) bool {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.EdDSA})
	return err == nil && parsed.Headers[0].ExtraHeaders[jose.HeaderType] == typ && parsed.Claims(k.PublicKeys(now), claims) == nil
}
