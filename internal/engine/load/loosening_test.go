package load_test

import (
	"errors"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (d *fixture) grant(g *preceptv1.Grant) *preceptv1.CreateGrantResponse {
	d.t.Helper()
	res, err := d.CreateGrant(d.t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: g, Replace: true})
	if err != nil {
		d.t.Fatal(err)
	}
	return res
}

func TestItTakesTwoToMakeSomeoneWhoApproves(t *testing.T) {
	d := newFixture(t)
	for name, role := range map[string]string{"cy": "author", "di": "admin", "eve": "reviewer", "ann": "author"} {
		res := d.grant(&preceptv1.Grant{Name: name, Roles: []string{role}})
		d.approve(tenant.Admin(), res.GetProposalId(), codes.PermissionDenied, "their own")
		if d.Recognise(res.GetToken()) != nil {
			t.Errorf("the token of %s works before its approval", name)
		}
		d.approve(d.bob, res.GetProposalId(), codes.OK)
		if d.Recognise(res.GetToken()) == nil || Open(t, d.Store, now).Recognise(res.GetToken()) == nil {
			t.Errorf("the token of %s does not work after its approval", name)
		}
	}
	if res := d.grant(&preceptv1.Grant{Name: "flo", Roles: []string{"analyst", "executor"}}); d.Recognise(res.GetToken()) == nil {
		t.Error("a grant that approves nothing waits")
	}

	late := d.grant(&preceptv1.Grant{Name: "gus", Roles: []string{"author"}}).GetProposalId()
	d.grant(&preceptv1.Grant{Name: "gus", Roles: []string{"analyst"}})
	d.approve(d.bob, late, codes.FailedPrecondition, "has changed since")
}

func TestItTakesTwoToObserveToTrustAProviderAndToEndApproval(t *testing.T) {
	d := newFixture(t)
	ctx, admin := t.Context(), tenant.Admin()
	providers := func() int {
		res, err := d.GetAccess(ctx, admin, nil)
		if err != nil {
			t.Fatal(err)
		}
		return len(res.GetIssuers())
	}
	restarted := Open(t, d.Store, now)
	mode, modeErr := restarted.SetMode(ctx, admin, &preceptv1.SetModeRequest{Actions: []string{"refund"}, Observe: true})
	issuer, issuerErr := d.SetIssuer(ctx, admin, &preceptv1.SetIssuerRequest{Issuer: &preceptv1.Issuer{Issuer: "idp", JwksUrl: "https://idp.invalid/keys", Audience: "shop"}})
	off, offErr := d.SetPolicyApproval(ctx, admin, &preceptv1.SetPolicyApprovalRequest{})
	if err := errors.Join(modeErr, issuerErr, offErr); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{mode.GetProposalId(), issuer.GetProposalId(), off.GetProposalId()} {
		d.approve(admin, id, codes.PermissionDenied, "their own")
	}
	d.Expect(Refund(1, 500), Deny)
	if providers() != 0 || !d.list().GetApprovalRequired() {
		t.Fatal("one admin was enough")
	}
	d.approve(d.bob, mode.GetProposalId(), codes.OK)
	d.approve(d.bob, issuer.GetProposalId(), codes.OK)
	d.Expect(Refund(1, 500), Allow)
	if providers() != 1 {
		t.Error("the provider is not trusted")
	}

	// What takes rights away waits for nobody.
	d.Observe(false, "refund")
	d.Expect(Refund(1, 500), Deny)
	if _, err := d.SetIssuer(ctx, admin, &preceptv1.SetIssuerRequest{Issuer: &preceptv1.Issuer{Issuer: "idp"}}); err != nil || providers() != 0 {
		t.Errorf("the provider is still trusted: %v", err)
	}

	d.approve(d.bob, off.GetProposalId(), codes.OK)
	if res := d.grant(&preceptv1.Grant{Name: "cy", Roles: []string{"author"}}); d.list().GetApprovalRequired() || res.GetProposalId() != "" {
		t.Error("approval is still required")
	}
}

func TestALoadOfAnIngesterWhoWasRevokedMeanwhileIsNotCommitted(t *testing.T) {
	d := newFixture(t)
	if _, err := d.RevokeGrant(t.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: "ann"}); err != nil {
		t.Fatal(err)
	}
	// The server has let her call in by now, so only the commit can tell.
	_, err := d.LoadFacts(t.Context(), d.ann, &preceptv1.LoadFactsRequest{File: &preceptv1.File{Name: "late.jsonl", Text: `{"node":"Order/9","source":"erp"}`}})
	if tenant.Code(err) != codes.Unauthenticated {
		t.Errorf("got %v", err)
	}
}
