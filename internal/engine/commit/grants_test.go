package commit_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

type taskRequest = preceptv1.CreateTaskCredentialRequest

const shopSchema = `
sources: {erp: {feeds: ["*"]}}
nodes: {Customer: {}, Order: {}}
principal: Customer
actions:
  look:   {effect: read, args: {order: Order}}
  edit:   {effect: reversible, args: {order: Order, customer: {type: Customer, optional: true}}}
  cancel: {effect: irreversible, args: {order: Order}}
`

func shopFixture(t *testing.T) *fixture {
	tt := tenanttest.New(t, noon)
	tt.Pack(shopSchema, `{policy: p, version: 1, permits: [look, edit, cancel]}`)
	for _, node := range []string{"Customer/7", "Customer/8", "Order/1", "Order/2"} {
		tt.Facts(`{"node":"` + node + `","source":"erp"}`)
	}
	return fixtureOf(t, tt)
}

func on(action, order string) *request {
	return &request{Action: action, ArgsJson: `{"order":"` + order + `"}`}
}

func (d *fixture) task(by *tenant.Caller, req *taskRequest) (*tenant.Caller, string) {
	d.t.Helper()
	res, err := d.CreateTaskCredential(d.t.Context(), by, req)
	if err != nil {
		d.t.Fatal(err)
	}
	return d.Recognise(res.GetToken()), res.GetToken()
}

func TestAGrantThatCouldNotMeanWhatItSaysIsRefused(t *testing.T) {
	d, agent := shopFixture(t), []string{"agent"}
	for mention, g := range map[string]*preceptv1.Grant{
		`no action "lok"; did you mean "look"`: {Roles: agent, Actions: []string{"lok"}},
		`no effect "write"`:                    {Roles: agent, Effects: []string{"write"}},
		`no node type "Ordr"`:                  {Roles: agent, Actions: []string{"*"}, Entities: []string{"Ordr/1"}},
		"expected Customer":                    {Roles: agent, Actions: []string{"*"}, Principal: "Order/1"},
		"needs actions or effects":             {Roles: agent},
		"no other role":                        {Roles: []string{"agent", "executor"}, Actions: []string{"*"}},
		"are for an agent":                     {Roles: []string{"analyst"}, Actions: []string{"look"}},
		`no role "root"`:                       {Roles: []string{"root"}},
		"at least one":                         {},
		"needs sources":                        {Roles: []string{"ingester"}},
		`no source "crm"`:                      {Roles: []string{"ingester"}, Sources: []string{"crm"}},
		"only a reviewer":                      {Roles: []string{"analyst"}, Groups: []string{"legal"}},
		"is not trusted":                       {Roles: []string{"analyst"}, Oidc: &preceptv1.OidcMatch{Issuer: "x", Value: "y"}},
	} {
		g.Name = "new"
		_, err := d.CreateGrant(t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: g})
		d.expectError(err, codes.InvalidArgument, mention)
	}
	_, err := d.CreateGrant(t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: &preceptv1.Grant{Name: "bot", Roles: []string{"analyst"}}})
	d.expectError(err, codes.AlreadyExists, "already has a grant")
	for _, name := range []string{"", "4", "precept", "a|b", "a b"} {
		_, err := d.CreateGrant(t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: &preceptv1.Grant{Name: name, Roles: []string{"analyst"}}})
		d.expectError(err, codes.InvalidArgument, "name:")
	}
}

func TestATaskCredentialDoesOnlyWhatItNames(t *testing.T) {
	d := shopFixture(t)
	task, _ := d.task(d.bot, &taskRequest{Task: "t1", Principal: "7", Actions: []string{"edit"}, Effects: []string{"read"}, Entities: []string{"Order/1"}})
	if made := d.recorded(d.ask(task, on("look", "1"), allow).GetDecisionId()); made.GetPrincipal() != "Customer/7" || made.GetTask() != "t1" || made.GetAgent() != "bot" {
		t.Errorf("the decision is not for the credential's principal and task: %v", made)
	}
	d.ask(task, &request{Action: "edit", ArgsJson: `{"order":"1","customer":"7"}`, Principal: "7"}, allow)
	for mention, req := range map[string]*request{
		"granted cancel": on("cancel", "1"), "granted Order/2": on("look", "2"), "granted Order/404": on("look", "404"),
		"granted Customer/8": {Action: "edit", ArgsJson: `{"order":"1","customer":"8"}`},
		"that principal":     {Action: "look", ArgsJson: `{"order":"1"}`, Principal: "8"},
		"dry runs":           {Action: "look", ArgsJson: `{"order":"1"}`, DryRun: true},
	} {
		d.ask(task, req, deny, "NOT_GRANTED", mention)
	}
	nobodys := d.Grant(&preceptv1.Grant{Name: "batch", Roles: []string{"agent"}, Actions: []string{"look"}})
	d.ask(nobodys, &request{Action: "look", ArgsJson: `{"order":"1"}`, Principal: "7"}, deny, "that principal")

	if res, _ := d.permit(task, &request{Action: "look", ArgsJson: `{"order":"1"}`, PermitTtl: durationpb.New(time.Hour)}); !res.GetPermitExpiresAt().AsTime().Equal(task.ExpiresAt().Time()) {
		t.Errorf("the permit outlasts its credential: %v", res)
	}
	d.SetClock("2026-06-01T12:15:00Z")
	_, err := d.ValidateAction(t.Context(), task, on("look", "1"))
	d.expectError(err, codes.Unauthenticated, "run out")
}

func TestHandingOnCanOnlyNarrow(t *testing.T) {
	d := shopFixture(t)
	parent, _ := d.task(d.bot, &taskRequest{Task: "t1", Principal: "7", Actions: []string{"edit"}, Effects: []string{"read"}, Entities: []string{"Order/*"}})
	for mention, req := range map[string]*taskRequest{
		"the action cancel": {Actions: []string{"cancel"}}, "the action *": {Actions: []string{"*"}}, "the effect reversible": {Effects: []string{"reversible"}},
		"Customer/8": {Entities: []string{"Customer/8"}}, "the task t2": {Task: "t2"}, "the principal Customer/8": {Principal: "8"},
		"dry runs": {DryRun: true}, "only an admin": {Agent: "admin"},
	} {
		_, err := d.CreateTaskCredential(t.Context(), parent, req)
		d.expectError(err, codes.PermissionDenied, mention)
	}
	_, err := d.CreateTaskCredential(t.Context(), parent, &taskRequest{Actions: []string{"nope"}})
	d.expectError(err, codes.InvalidArgument, `no action "nope"`)
	_, err = d.CreateTaskCredential(t.Context(), d.Agent("other", "*"), &taskRequest{Task: "t1", Actions: []string{"look"}})
	d.expectError(err, codes.AlreadyExists, "another agent's")

	child, _ := d.task(parent, &taskRequest{Actions: []string{"look"}, Entities: []string{"Order/1"}, Ttl: durationpb.New(time.Hour)})
	if child.ExpiresAt() != parent.ExpiresAt() || child.GetTask() != "t1" || child.GetName() != "bot" {
		t.Errorf("the child is %v", child)
	}
	d.ask(child, on("look", "1"), allow)
	d.ask(child, on("edit", "1"), deny, "NOT_GRANTED")
	// The child has the action only because it was a read.
	d.Pack("actions: {look: {effect: irreversible, args: {order: Order}}}", `{policy: p, version: 1, permits: [look, edit, cancel]}`)
	d.ask(child, on("look", "1"), deny, "NOT_GRANTED")
}

func TestARevocationStopsDescendantsAndTheirPermitsOnEveryReplica(t *testing.T) {
	d := shopFixture(t)
	replica := d.reopened(noon)
	parent, _ := d.task(d.bot, &taskRequest{Actions: []string{"*"}})
	child, token := d.task(parent, &taskRequest{})
	sibling, siblingToken := d.task(d.bot, &taskRequest{Actions: []string{"*"}})
	if found, err := replica.Authenticate(t.Context(), token); found == nil || err != nil {
		t.Fatalf("the replica does not know the new token: %v", err)
	}
	_, redeem := replica.permit(child, keyed(on("cancel", "1"), "k"))
	for _, by := range []*tenant.Caller{child, sibling} {
		_, err := d.RevokeGrant(t.Context(), by, &preceptv1.RevokeGrantRequest{Id: parent.Grants[0]})
		d.expectError(err, codes.InvalidArgument, "no such grant")
	}
	_, err := d.RevokeGrant(t.Context(), d.bot, &preceptv1.RevokeGrantRequest{Id: parent.Grants[0]})
	d.expectError(err, codes.OK, "")

	_, err = replica.ValidateAction(t.Context(), child, keyed(on("cancel", "1"), "k"))
	d.expectError(err, codes.Unauthenticated, "revoked")
	replica.redeem(redeem, deny, "has been revoked")
	if restarted := d.reopened(noon); restarted.Recognise(token) != nil || restarted.Recognise(siblingToken) == nil {
		t.Error("a restart revived a credential, or lost one")
	}
	d.revoke("bot")
	_, err = replica.ValidateActions(t.Context(), sibling, &preceptv1.ValidateActionsRequest{Requests: []*request{on("look", "1")}})
	d.expectError(err, codes.Unauthenticated, "revoked")
}

func TestARetryGetsNoFirstAnswerFromAGrantThatNoLongerHasTheAction(t *testing.T) {
	d := shopFixture(t)
	d.ask(d.bot, keyed(on("cancel", "1"), "k"), allow)
	d.revoke("bot")
	d.ask(d.Agent("bot", "look"), keyed(on("cancel", "1"), "k"), deny, "NOT_GRANTED")
}

func TestAKillSwitchStopsDecisionsRetriesAndUnspentPermits(t *testing.T) {
	for kind, target := range map[string]string{"agent": "bot", "task": "t1", "action": "cancel", "tenant": ""} {
		t.Run(kind, func(t *testing.T) {
			d := shopFixture(t)
			task, _ := d.task(d.bot, &taskRequest{Task: "t1", Actions: []string{"*"}})
			first, during := d.permit(task, keyed(on("cancel", "1"), "k"))
			_, after := d.permit(task, on("cancel", "2"))
			d.reopened(noon).setSwitch(kind, target, true)

			d.ask(task, keyed(on("cancel", "1"), "k"), deny, "STOPPED", "The "+kind)
			d.reopened(noon).ask(task, keyed(on("cancel", "2"), "new"), deny, "STOPPED")
			d.ask(d.Agent("other", "*"), on("look", "1"), map[bool]preceptv1.Verdict{true: deny, false: allow}[kind == "tenant"])
			d.redeem(during, deny, "STOPPED")

			d.setSwitch(kind, target, false)
			d.redeem(after, deny, "STOPPED")
			_, fresh := d.permit(task, keyed(on("cancel", "2"), "new"))
			d.redeem(fresh, allow)
			if got := d.recorded(first.GetDecisionId()).GetOutcomes(); len(got) != 1 || got[0].GetStatus() != preceptv1.OutcomeStatus_OUTCOME_STATUS_REFUSED {
				t.Errorf("the stopped permit's outcomes are %v", got)
			}
		})
	}
	d := shopFixture(t)
	for mention, s := range map[string]*preceptv1.Switch{
		`did you mean "bot"`: {Kind: "agent", Target: "bott", Stop: true}, "no action": {Kind: "action", Target: "x", Stop: true},
		"kind of switch": {Kind: "all", Stop: true}, "is not stopped": {Kind: "tenant"},
	} {
		_, err := d.SetSwitch(t.Context(), tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: s})
		d.expectError(err, codes.InvalidArgument, mention)
	}
}

func TestAStoppedCallerIsLinkedToNoNodeThatItNames(t *testing.T) {
	d := shopFixture(t)
	d.setSwitch("agent", "bot", true)
	res := d.ask(d.bot, &request{Action: "look", ArgsJson: `{"order":"1"}`, Principal: "8"}, deny, "STOPPED")
	if about := d.recorded(res.GetDecisionId()).GetTrace().GetAbout(); len(about) != 1 || about[0] != "Agent/bot" {
		t.Errorf("it is linked to %v", about)
	}
}

func TestAnAgentsTaskCredentialsAreBounded(t *testing.T) {
	d, large := shopFixture(t), &taskRequest{Actions: []string{"look"}}
	for i := range 990 {
		large.Entities = append(large.Entities, fmt.Sprintf("Order/%0500d", i))
	}
	var err error
	for made := 0; err == nil && made < 100; made++ {
		_, err = d.CreateTaskCredential(t.Context(), d.bot, large)
	}
	d.expectError(err, codes.FailedPrecondition, "too many task credentials")
	d.task(d.Agent("other", "*"), large)
	d.SetClock("2026-06-01T12:15:00Z")
	d.task(d.bot, large)
}
