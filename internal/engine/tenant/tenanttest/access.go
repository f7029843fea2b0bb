package tenanttest

import (
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Grant makes a grant, and returns the caller that its token identifies.
func (tt *Tenant) Grant(g *preceptv1.Grant) *tenant.Caller {
	tt.t.Helper()
	res, err := tt.CreateGrant(tt.t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: g})
	if err != nil {
		tt.t.Fatal(err)
	}
	tt.Approve(res.GetProposalId())
	return tt.Recognise(res.GetToken())
}

// SecondAdmin returns an admin who is another person than [tenant.Admin].
func SecondAdmin() *tenant.Caller {
	second := tenant.Admin()
	second.Name = "second-admin"
	return second
}

// Approve has a second person approve a proposal, unless the id is empty.
func (tt *Tenant) Approve(id string) {
	tt.t.Helper()
	if id == "" {
		return
	}
	req := &preceptv1.AnswerProposalRequest{ProposalId: id, Approve: true}
	if _, err := tt.AnswerProposal(tt.t.Context(), SecondAdmin(), req); err != nil {
		tt.t.Fatal(err)
	}
}

// Agent returns an agent that has some actions, and may name any principal.
func (tt *Tenant) Agent(name string, actions ...string) *tenant.Caller {
	tt.t.Helper()
	return tt.Grant(&preceptv1.Grant{Name: name, Roles: []string{"agent"}, Actions: actions, Principal: "*"})
}

// Observe switches some actions to observe mode, or back to being enforced.
func (tt *Tenant) Observe(on bool, actions ...string) {
	tt.t.Helper()
	if _, err := tt.SetMode(tt.t.Context(), tenant.Admin(), &preceptv1.SetModeRequest{Actions: actions, Observe: on}); err != nil {
		tt.t.Fatal(err)
	}
}

// Resume lifts the tenant's stop, such as the one that a restore leaves.
func (tt *Tenant) Resume() *Tenant {
	tt.t.Helper()
	req := &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "tenant"}}
	if _, err := tt.SetSwitch(tt.t.Context(), tenant.Admin(), req); err != nil {
		tt.t.Fatal(err)
	}
	return tt
}
