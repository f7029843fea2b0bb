// Package signature checks the signatures that Stripe, Shopify and senders of Standard Webhooks put on their events.
// Each is an HMAC-SHA-256 under a shared secret. What an event means is left to its map.
package signature

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tolerance is how far the time in a signature may be from ours, in either direction.
const Tolerance = 5 * time.Minute

// The headers that hold signatures.
const (
	stripeHeader   = "Stripe-Signature"
	shopifyHeader  = "X-Shopify-Hmac-Sha256"
	standardHeader = "Webhook-Signature"
)

// IsSigned reports whether a request has a signature of any kind.
func IsSigned(h http.Header) bool {
	return h.Get(stripeHeader)+h.Get(shopifyHeader)+h.Get(standardHeader) != ""
}

// A Verifier checks one kind of signature under one secret.
type Verifier struct {
	key     []byte
	parse   func(http.Header) claim
	hasTime bool
}

// A claim is what a request's headers say of its body.
type claim struct {
	prefix     string   // what was signed ahead of the body
	seconds    string   // the Unix time of signing, which is in the prefix
	signatures [][]byte // a sender that is changing its secret signs with both
}

// New returns the verifier for a kind of signature: stripe, shopify or standard. Its error does not quote the secret.
func New(kind, secret string) (*Verifier, error) {
	const minKeyBytes = 16
	v := &Verifier{key: []byte(secret), hasTime: true}
	switch kind {
	case "stripe":
		v.parse = parseStripe
	case "shopify":
		v.parse, v.hasTime = parseShopify, false
	case "standard":
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
		if err != nil {
			return nil, errors.New("a secret of Standard Webhooks is whsec_ and then base64; copy it whole from the sender")
		}
		v.parse, v.key = parseStandard, key
	default:
		return nil, fmt.Errorf("there is no signature %q; choose stripe, shopify or standard", kind)
	}
	if secret != strings.TrimSpace(secret) {
		return nil, errors.New("the secret has a space or a line break around it, so no signature would match; remove that")
	} else if len(v.key) < minKeyBytes {
		return nil, fmt.Errorf("the secret has fewer than %d bytes, and could be guessed; copy it whole from the sender", minKeyBytes)
	}
	return v, nil
}

func parseStripe(h http.Header) (c claim) {
	for part := range strings.SplitSeq(h.Get(stripeHeader), ",") {
		switch name, text, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "t":
			c.prefix, c.seconds = text+".", text
		case "v1":
			c.add(hex.DecodeString(text))
		}
	}
	return c
}

func parseShopify(h http.Header) (c claim) {
	c.add(base64.StdEncoding.DecodeString(h.Get(shopifyHeader)))
	return c
}

func parseStandard(h http.Header) (c claim) {
	id := h.Get("Webhook-Id")
	if id == "" {
		return c
	}
	c.seconds = h.Get("Webhook-Timestamp")
	c.prefix = id + "." + c.seconds + "."
	for part := range strings.FieldsSeq(strings.Join(h.Values(standardHeader), " ")) {
		if text, isHMAC := strings.CutPrefix(part, "v1,"); isHMAC {
			c.add(base64.StdEncoding.DecodeString(text))
		}
	}
	return c
}

// add passes over a signature that cannot be decoded, since another may be right.
func (c *claim) add(signature []byte, err error) {
	if err == nil && len(signature) == sha256.Size {
		c.signatures = append(c.signatures, signature)
	}
}

// Verify reports whether a body was signed with the secret. If it was, but not at about this time, it also returns an error.
// It goes over the body once, however many signatures there are.
func (v *Verifier) Verify(h http.Header, body []byte, now time.Time) (isOurs bool, _ error) {
	c := v.parse(h)
	seconds, err := strconv.ParseInt(c.seconds, 10, 48)
	if len(c.signatures) == 0 || v.hasTime && err != nil {
		return false, nil
	}
	want := sum(v.key, c.prefix, body)
	if !slices.ContainsFunc(c.signatures, func(got []byte) bool { return hmac.Equal(got, want) }) {
		return false, nil
	}
	if signed := time.Unix(seconds, 0); v.hasTime && now.Sub(signed).Abs() > Tolerance {
		return true, fmt.Errorf("the event was signed at %s, which is over five minutes from the server's time, %s; send it again, or set the clock",
			signed.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return true, nil
}

// HasTime reports whether a signature covers its time. One that does not is valid for ever, to anyone who has seen it.
func (v *Verifier) HasTime() bool { return v.hasTime }

// SharesSecret reports whether two verifiers have one secret.
func (v *Verifier) SharesSecret(other *Verifier) bool { return hmac.Equal(v.key, other.key) }

// Fingerprint identifies a body within some scope. It is no valid signature, and without the secret it confirms no guess at the body.
func (v *Verifier) Fingerprint(scope string, body []byte) []byte {
	key := sha256.Sum256(slices.Concat([]byte("precept event fingerprint\x00"), v.key))
	return sum(key[:], scope+"\x00", body)
}

func sum(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}
