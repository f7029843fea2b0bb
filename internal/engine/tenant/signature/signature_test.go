package signature_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stripe/stripe-go/v84/webhook"

	"github.com/precept-graph/precept/internal/engine/tenant/signature"
)

const (
	ours   = "whsec_b3Vycywgb25seSBmb3IgdGhlc2UgdGVzdHM="
	theirs = "whsec_dGhlaXJzLCBvbmx5IGZvciB0aGVzZSB0ZXN0cw=="
	body   = `{"id":"é"}` + "\n"
)

var now = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// sign returns the headers that a kind of sender gives the body, with a signature for each secret. Stripe's and
// those of Standard Webhooks come from their own libraries.
func sign(t *testing.T, kind string, at time.Time, secrets ...string) http.Header {
	t.Helper()
	h := http.Header{}
	for i, secret := range secrets {
		switch kind {
		case "stripe":
			header := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: []byte(body), Secret: secret, Timestamp: at}).Header
			if i > 0 {
				_, v1, _ := strings.Cut(header, ",")
				header = h.Get("Stripe-Signature") + ",v0=00,v1=no," + v1
			}
			h.Set("Stripe-Signature", header)
		case "standard":
			signer, err := standardwebhooks.NewWebhook(secret)
			if err != nil {
				t.Fatal(err)
			}
			v1, _ := signer.Sign("msg_1", at, []byte(body))
			h.Set("webhook-id", "msg_1")
			h.Set("webhook-timestamp", fmt.Sprint(at.Unix()))
			h.Set("webhook-signature", h.Get("webhook-signature")+" v1a,AAAA "+v1)
		default:
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte(body))
			h.Set("X-Shopify-Hmac-Sha256", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		}
	}
	return h
}

func verifier(t *testing.T, kind, secret string) *signature.Verifier {
	t.Helper()
	v, err := signature.New(kind, secret)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOnlyTheSecretSignsTheBody(t *testing.T) {
	kinds := []string{"stripe", "shopify", "standard"}
	for _, kind := range kinds {
		v := verifier(t, kind, ours)
		for _, signedAs := range kinds {
			h := sign(t, signedAs, now, ours)
			if isOurs, err := v.Verify(h, []byte(body), now); isOurs != (kind == signedAs) || err != nil || !signature.IsSigned(h) {
				t.Errorf("%s, signed as %s: %v, %v", kind, signedAs, isOurs, err)
			}
		}
		if isOurs, _ := v.Verify(sign(t, kind, now, theirs), []byte(body), now); isOurs {
			t.Errorf("%s: another secret passed", kind)
		}
		for i := range 8 * len(body) {
			changed := []byte(body)
			changed[i/8] ^= 1 << (i % 8)
			if isOurs, _ := v.Verify(sign(t, kind, now, ours), changed, now); isOurs {
				t.Errorf("%s: bit %d is not signed", kind, i)
			}
		}
	}
}

func TestASignatureLastsFiveMinutesAndMayBeOneOfSeveral(t *testing.T) {
	for _, kind := range []string{"stripe", "standard"} {
		v := verifier(t, kind, ours)
		for age, want := range map[time.Duration]bool{0: true, 300: true, 301: false, -300: true, -301: false} {
			for _, secrets := range [][]string{{ours}, {ours, theirs}, {theirs, ours}} {
				if isOurs, err := v.Verify(sign(t, kind, now.Add(-age*time.Second), secrets...), []byte(body), now); !isOurs || (err == nil) != want {
					t.Errorf("%s, %d seconds old, with %d signatures: %v, %v", kind, age, len(secrets), isOurs, err)
				}
			}
		}
	}
}

func TestTheTimeAndTheIDAreSigned(t *testing.T) {
	old := now.Add(-time.Hour)
	for name, c := range map[string]struct {
		kind, header string
		change       func(string) string
	}{
		"a second time": {"stripe", "Stripe-Signature", func(s string) string { return fmt.Sprint(s, ",t=", now.Unix()) }},
		"no time":       {"stripe", "Stripe-Signature", func(s string) string { return s[strings.Index(s, "v1"):] }},
		"version 0":     {"stripe", "Stripe-Signature", func(s string) string { return strings.Replace(s, "v1", "v0", 1) }},
		"a new time":    {"standard", "Webhook-Timestamp", func(string) string { return fmt.Sprint(now.Unix()) }},
		"a new id":      {"standard", "Webhook-Id", func(string) string { return "msg_2" }},
		"cut short":     {"shopify", "X-Shopify-Hmac-Sha256", func(s string) string { return s[:4] }},
	} {
		h := sign(t, c.kind, old, ours)
		h.Set(c.header, c.change(h.Get(c.header)))
		if isOurs, _ := verifier(t, c.kind, ours).Verify(h, []byte(body), now); isOurs {
			t.Errorf("%s passed", name)
		}
	}
}

func TestSecrets(t *testing.T) {
	for _, bad := range [][2]string{{"standard", "whsec_not base64, though long enough"}, {"standard", "whsec_c2hvcnQ="}, {"shopify", "hunter2"}, {"stripe", ours + "\n"}} {
		if _, err := signature.New(bad[0], bad[1]); err == nil || strings.Contains(err.Error(), bad[1]) {
			t.Errorf("%q: %v", bad, err)
		}
	}
	v := verifier(t, "standard", ours)
	if !v.SharesSecret(verifier(t, "standard", strings.Trim(ours[len("whsec_"):], "="))) || v.SharesSecret(verifier(t, "standard", theirs)) {
		t.Error("a secret is its key, however it is written")
	}
	if bytes.Equal(v.Fingerprint("a", []byte(body)), verifier(t, "standard", theirs).Fingerprint("a", []byte(body))) {
		t.Error("a fingerprint needs no secret")
	}
}
