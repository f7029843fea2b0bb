package fuzz

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// What is signed or salted differs from run to run, so a target that needs a sound file gets an edit to make in it.
func edits(f *testing.F) {
	f.Add(uint16(0), uint8(0), "")
	f.Add(uint16(90), uint8(1), "A")
	f.Add(uint16(700), uint8(200), "")
}

func edit(text string, at uint16, cut uint8, put string) string {
	start := int(at) % (len(text) + 1)
	return text[:start] + put + text[min(len(text), start+int(cut)):]
}

// refunded returns a tenant in which 60 of an order's 100 EUR have been refunded, and the DENY of a second 60.
func refunded(t testing.TB) (*tenanttest.Tenant, *preceptv1.ValidateActionResponse) {
	tt := tenanttest.Open(t, tenanttest.InMemory(t), today).Refunds(1)
	tt.Expect(tenanttest.Refund(1, 60), tenanttest.Allow)
	return tt, tt.Expect(tenanttest.Refund(1, 60), tenanttest.Deny)
}

func FuzzCheckpoints(f *testing.F) {
	signer, want := must(checkpoint.NewSigner([]byte("secret"), "log")), checkpoint.Checkpoint{Origin: "log", Size: 7}
	f.Add(must(signer.Sign(want.Text())), signer.Key)
	f.Fuzz(func(t *testing.T, signed, key string) {
		c, err := checkpoint.Parse(signed)
		if err == nil && !strings.HasPrefix(signed, c.Text()) {
			t.Fatalf("%q is read as %v", signed, c)
		}
		var keys checkpoint.Keys
		if keys.Add(key) != nil {
			keys = nil
			must(0, keys.Add(signer.Key))
		}
		if text, err := keys.Open(signed, c.Origin); err == nil && text != want.Text() {
			t.Fatalf("%q passes for signed", signed)
		}
	})
}

// A changed bundle is refused, or cannot be replayed, or shows the same decision. The edit is made in its JSON, and in its fields.
func FuzzEvidenceBundles(f *testing.F) {
	tt, denial := refunded(f)
	file := string(must(tt.ExportDecision(f.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: denial.GetDecisionId()})).GetBundle())
	var sound storedv1.Bundle
	var keys checkpoint.Keys
	must(0, protojson.Unmarshal([]byte(file), &sound))
	must(0, keys.Add(sound.GetSigner()))
	wire := string(must(proto.Marshal(&sound)))
	edits(f)
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, put string) {
		files := []string{edit(file, at, cut, put)}
		if changed := (&storedv1.Bundle{}); proto.Unmarshal([]byte(edit(wire, at, cut, put)), changed) == nil {
			files = append(files, protojson.Format(changed))
		}
		for _, text := range files {
			b, err := evidence.Open("bundle.json", strings.NewReader(text), keys)
			if err != nil && (text == file || !strings.Contains(err.Error(), "bundle.json")) {
				t.Fatal(err)
			} else if err != nil {
				continue
			}
			if res, err := b.Replay(t.Context()); err == nil && res.GetSame() && res.GetRecorded().GetVerdict() != tenanttest.Deny {
				t.Fatalf("%s replays as %v", text, res)
			}
		}
	})
}

// A changed backup is refused and leaves nothing, or gives a tenant that verifies and still knows of the refund.
func FuzzBackups(f *testing.F) {
	tt, denial := refunded(f)
	var file bytes.Buffer
	must(backup.Write(&file, func(token string) (*preceptv1.ExportRecordsResponse, error) {
		return tt.ExportRecords(f.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
	}))
	pages, empty := string(must(io.ReadAll(must(gzip.NewReader(&file))))), stores(f)
	edits(f)
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, put string) {
		var file bytes.Buffer
		w, changed := must(gzip.NewWriterLevel(&file, gzip.NoCompression)), edit(pages, at, cut, put)
		must(io.WriteString(w, changed))
		must(0, w.Close())
		s := empty()
		_, err := backup.Restore(t.Context(), s, "b.gz", &file, tenanttest.Time(t, today).AsTime())
		restored := tenanttest.Open(t, s, today)
		res := must(restored.VerifyLog(t.Context(), tenant.Admin(), nil))
		if err != nil && (changed == pages || res.GetHead().GetSize() > 0) || len(res.GetFaults()) > 0 {
			t.Fatalf("the restore gave %v, and verify %v", err, res)
		} else if err == nil {
			restored.Expect(tenanttest.Refund(1, 60), tenanttest.Deny)
			if got := must(restored.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: denial.GetDecisionId()})); got.GetDecision().GetVerdict() != tenanttest.Deny {
				t.Fatalf("the denial came back as %v", got)
			}
		}
	})
}

// However a permit is written, it is spent at most once, and only on its own arguments.
func FuzzPermits(f *testing.F) {
	tt := tenanttest.Open(f, tenanttest.InMemory(f), today).Refunds(1)
	req := tenanttest.Refund(1, 10)
	req.WantPermit = true
	spent, unspent := tt.Ask(req).GetPermit(), tt.Ask(req).GetPermit()
	if res := must(tt.Redeem(f.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: spent, Action: req.GetAction(), ArgsJson: req.GetArgsJson()})); res.GetVerdict() != tenanttest.Allow {
		f.Fatal(res)
	}
	edits(f)
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, put string) {
		for permit, args := range map[string]string{edit(spent, at, cut, put): req.GetArgsJson(), edit(unspent, at, cut, put): tenanttest.Refund(1, 11).GetArgsJson()} {
			res, err := tt.Redeem(t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: permit, Action: req.GetAction(), ArgsJson: args})
			if res.GetVerdict() != tenanttest.Deny && tenant.Code(err) != codes.InvalidArgument {
				t.Fatalf("%q gave %v, %v", permit, res, err)
			}
		}
	})
}

// The provider signs any claims. They pass only with its name, the audience and a later end; and never once they are changed.
func FuzzAssertions(f *testing.F) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must(0, json.MarshalWrite(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: private.Public()}}}))
	}))
	f.Cleanup(provider.Close)
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil))
	issuer, now := &storedv1.Issuer{Issuer: "idp", Audience: "shop", JwksUrl: provider.URL}, value.Instant(1000e6)
	var providers access.Providers
	f.Add(`{"iss":"idp","aud":["x","shop"],"sub":"ada","exp":2000,"nbf":5}`, uint16(30), "A")
	f.Add(`{"iss":"idp","aud":"shop","exp":1e3}`, uint16(0), "")
	f.Fuzz(func(t *testing.T, claims string, at uint16, put string) {
		token := must(must(signer.Sign([]byte(claims))).CompactSerialize())
		var signed struct {
			Issuer   string  `json:"iss"`
			Audience any     `json:"aud"`
			Subject  any     `json:"sub"`
			Ends     float64 `json:"exp"`
		}
		unreadable := json.Unmarshal([]byte(claims), &signed) != nil
		for _, text := range []string{token, edit(token, at, 1, put)} {
			a := access.ParseOIDCToken(text)
			if a == nil {
				continue
			}
			got, until, err := providers.Verify(t.Context(), a, issuer, now)
			must(0, err)
			if got != nil && (until <= now || !unreadable && (signed.Issuer != "idp" || signed.Ends <= 1000 ||
				got["sub"] != signed.Subject || !strings.Contains(string(must(json.Marshal(signed.Audience))), `"shop"`))) {
				t.Fatalf("%s passes as %v until %s", claims, got, until)
			}
		}
	})
}
