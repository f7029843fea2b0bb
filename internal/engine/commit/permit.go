package commit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
)

const (
	defaultPermitTTL = 5 * time.Minute
	permitType       = "precept-permit+jwt"

	// A permit that must be redeemed has an audience of its own, so that an executor
	// which only checks signatures cannot accept it without redeeming it.
	offlineAudience = "precept-executor"
	redeemAudience  = "precept-redeem"
)

type permitClaims struct {
	Action      string       `json:"action"`
	Args        string       `json:"args_sha256"`
	Principal   string       `json:"principal,omitempty"`
	Task        string       `json:"task,omitempty"`
	Obligations []obligation `json:"obligations,omitempty"`
}

type obligation struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}

// Issuer returns the "iss" of what the tenant signs.
func (w *Writer) Issuer() string { return "precept/" + w.Tenant }

// Permit signs the permit of an ALLOW that has one.
func (w *Writer) Permit(ctx context.Context, e *record.Entry) (string, error) {
	d := e.GetDecision()
	digest := sha256.Sum256([]byte(record.CanonicalJSON(d.GetRequest().GetArgs().GetText())))
	own := permitClaims{
		Action: d.GetRequest().GetAction(), Args: hex.EncodeToString(digest[:]),
		Principal: d.GetRequest().GetPrincipal(), Task: d.GetCaller().GetTask(),
	}
	for _, o := range d.GetObligations() {
		own.Obligations = append(own.Obligations, obligation{o.GetName(), jsontext.Value(o.GetJson())})
	}
	registered := jwt.Claims{
		Issuer: w.Issuer(), Subject: d.GetCaller().GetAgent(), ID: e.ID(), Audience: jwt.Audience{offlineAudience},
		IssuedAt: jwt.NewNumericDate(value.Instant(d.GetNow()).Time()), Expiry: jwt.NewNumericDate(value.Instant(d.GetPermit().GetExpires()).Time()),
	}
	if d.GetPermit().GetLapses() {
		registered.Audience[0] = redeemAudience
	}
	return w.Keys.Sign(ctx, w.Ledger.Now(), permitType, registered, own)
}

// allowOfPermit returns the ALLOW that a permit was signed for.
func (w *Writer) allowOfPermit(ctx context.Context, permit string) (*record.Entry, error) {
	var claims jwt.Claims
	valid := func() bool { return w.Keys.Verify(permit, permitType, w.Ledger.Now(), &claims) }
	if !valid() { // its key may be one that another replica has just published
		if err := w.Ledger.CatchUp(ctx); err != nil {
			return nil, err
		} else if !valid() {
			return nil, input.Errorf("permit: none of this tenant's keys in force signed it; pass on the permit of a recent ALLOW unchanged")
		}
	}
	revision, _ := record.RevisionOf(claims.ID)
	if revision > w.Graph.Head().Revision() {
		if err := w.Ledger.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	e, err := record.GetSummary(ctx, w.Store, revision)
	if err == nil && (e == nil || e.ID() != claims.ID || claims.Issuer != w.Issuer() || e.GetDecision().GetPermit() == nil) {
		err = input.Errorf("permit: the log has no such ALLOW; ask again")
	}
	return e, err
}
