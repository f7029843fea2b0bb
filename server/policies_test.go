package server_test

import (
	"crypto/rand"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func packWithNewPolicy() (req *v1.LoadPackRequest, name string) {
	req = shopPack()
	name = "ours-" + rand.Text()
	req.Files[0].Text = "pack: " + name + "\n" + req.GetFiles()[0].GetText()
	req.Files = append(req.Files, &v1.File{Name: "policies/new.yaml", Text: "{policy: " + name + ", version: 1, restricts: [refund]}"})
	return req, name
}

func (s *fixture) proposed() string {
	must(s.t, s.SetPolicyApproval, tenant.Admin(), &v1.SetPolicyApprovalRequest{Required: true})
	req, _ := packWithNewPolicy()
	return must(s.t, s.LoadPack, tenant.Admin(), req).GetProposalId()
}

func TestAProvidersSubjectIsOnePersonUnderAnyGrant(t *testing.T) {
	p := newProvider(t)
	p.grant(&v1.Grant{Name: "authors", Roles: []string{"author"}, Oidc: &v1.OidcMatch{Issuer: issuer, Claim: "groups", Value: "legal"}})
	as := func(subject string) string {
		return p.token(jwtClaims{"sub": subject, "groups": []string{"legal"}})
	}
	must(t, p.SetPolicyApproval, tenant.Admin(), &v1.SetPolicyApprovalRequest{Required: true})
	pack, _ := packWithNewPolicy()
	p.byGRPC(as("ann"), pack).is(t, "the proposal", codes.OK)
	answer := &v1.AnswerProposalRequest{ProposalId: must(t, p.ListPolicies, tenant.Admin(), nil).GetProposals()[0].GetProposalId(), Approve: true}

	p.grant(&v1.Grant{Name: "a.smith", Roles: []string{"author"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "ann"}})
	p.byGRPC(as("ann"), answer).is(t, "under a grant of her own", codes.PermissionDenied, "their own")
	p.byGRPC(as("bob"), answer).is(t, "another of the group", codes.OK, "approved")
}
