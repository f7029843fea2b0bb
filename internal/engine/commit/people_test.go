package commit_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (d contractFixture) withdraw(by *tenant.Caller, id string) error {
	_, err := d.AnswerReview(d.t.Context(), by, &preceptv1.AnswerReviewRequest{ReviewId: id, Withdraw: true})
	return err
}

func (d contractFixture) reject(id, note string) {
	d.t.Helper()
	_, err := d.AnswerReview(d.t.Context(), tenant.Admin(), &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true, Note: note})
	d.expectError(err, codes.OK, "")
}

func TestAPersonCountsForOneOfTheirGroups(t *testing.T) {
	d := newContractFixture(t) // 24 months take one of legal and two of finance
	for i, c := range []struct{ people, want string }{
		{"legal+finance", "OPEN"},
		{"legal+finance finance", "OPEN"},
		{"legal+finance legal+finance", "OPEN"},
		{"legal+finance legal legal", "OPEN"},
		{"legal+finance finance finance", "APPROVED"},
		{"finance finance legal+finance", "APPROVED"},
		{"legal+finance legal+finance legal", "APPROVED"},
		{"legal+finance legal+finance finance", "APPROVED"},
	} {
		id := d.ask(d.bot, renewal(24, ""), review).GetReviewId()
		for j, groups := range strings.Fields(c.people) {
			d.expectError(d.approve(d.reviewer(fmt.Sprintf("r%d.%d", i, j), "", strings.Split(groups, "+")...), id), codes.OK, "")
		}
		got := d.expectStatus(id, c.want)
		if t.Failed() {
			t.Fatalf("%s: %v", c.people, got.GetNeeds())
		}
	}
}

func TestOnePersonUnderSeveralNamesCountsOnce(t *testing.T) {
	d := withPolicy(t, `{id: r, require: "false", else: review, quorum: 2}`)
	id := d.approvedByAnyone()
	d.expectError(d.approve(d.reviewer("LEE", ""), id), codes.OK, "")
	d.expectError(d.approve(d.reviewer("l.smith", "User/lee"), id), codes.OK, "")
	d.expectStatus(id, "OPEN")
}

func TestAReviewerWhoIsNamedAsThePrincipalDoesNotApprove(t *testing.T) {
	d := newContractFixture(t)
	id := d.ask(d.bot, renewal(12, ""), review).GetReviewId()
	for name, principal := range map[string]string{"ana": "", "Ana": "", "a.smith": "User/ANA", "BOT": ""} {
		d.expectError(d.approve(d.reviewer(name, principal, "legal"), id), codes.PermissionDenied, "their own request")
	}
	d.expectError(d.approve(d.reviewer("anna", "", "legal"), id), codes.OK, "")
}

func TestWhereThePrincipalsAreStaffOnlyAKnownOneApproves(t *testing.T) {
	d := newContractFixture(t)
	_, err := d.TryPack(map[string]string{"schema.yaml": "staff: Contract", "policies/p.yaml": contractPolicy})
	d.expectError(err, codes.InvalidArgument, "Contract is staff, but no principal")
	d.Pack(`{sources: {crm: {feeds: [Vendor]}}, nodes: {Vendor: {}}, principal: Vendor, staff: User}`, contractPolicy)
	d.Facts(`{"node":"User/ben","source":"crm"}`, `{"node":"Vendor/v","source":"crm"}`)
	open := func(principal string) string {
		req := renewal(12, "")
		req.Principal = principal
		return d.ask(d.bot, req, review).GetReviewId()
	}
	id := open("User/ana")
	d.expectError(d.approve(d.lawyer, id), codes.PermissionDenied, "--principal")
	d.expectError(d.approve(d.lawyer, open("")), codes.PermissionDenied, "--principal")
	d.expectError(d.approve(d.reviewer("a.smith", "User/ana@example.com", "legal"), id), codes.PermissionDenied, "is not in the graph")
	d.expectError(d.approve(d.reviewer("b.jones", "User/ben", "legal"), id), codes.OK, "")
	d.expectError(d.approve(d.lawyer, open("Vendor/v")), codes.OK, "")
	d.reject(id, "")
}

func TestAnApprovalCanBeWithdrawnUntilItIsUsed(t *testing.T) {
	d := newContractFixture(t)
	id := d.approved()
	d.expectError(d.withdraw(d.reviewer("lou", "", "legal"), id), codes.FailedPrecondition, "no approval")
	for range 2 {
		d.expectError(d.withdraw(d.lawyer, id), codes.OK, "")
	}
	if answers := d.expectStatus(id, "OPEN").GetAnswers(); len(answers) != 1 || answers[0].GetWithdrawnAt() == nil {
		t.Errorf("the answers are %v", answers)
	}
	d.reopened(noon).ask(d.bot, renewal(12, id), review)
	other := d.ask(d.bot, renewal(12, ""), review).GetReviewId() // a withdrawal is no rejection
	if similar := d.expectStatus(other, "OPEN").GetSimilarRejections(); len(similar) > 0 {
		t.Errorf("it shows %v", similar)
	}
	d.expectError(d.approve(d.lawyer, id), codes.OK, "")
	d.ask(d.bot, renewal(12, id), allow)
	d.expectError(d.withdraw(d.lawyer, id), codes.FailedPrecondition, "has been used")
}

func TestACaseListsTheRejectionsOfSimilarRequests(t *testing.T) {
	d := newContractFixture(t)
	d.Facts(`{"node":"User/ben","source":"crm"}`, `{"node":"Contract/2","props":{"version":3,"on_hold":false,"secrets":[]},"source":"crm"}`)
	open := func(principal string, contract, months int) string {
		return d.ask(d.bot, &request{Action: "renew", Principal: principal, ArgsJson: fmt.Sprintf(`{"contract":"%d","months":%d}`, contract, months)}, review).GetReviewId()
	}
	shows := func(d contractFixture, id, want string) {
		t.Helper()
		var notes []string
		for _, s := range d.expectStatus(id, "OPEN").GetSimilarRejections() {
			notes = append(notes, s.GetAnswer().GetNote())
		}
		if got := strings.Join(notes, " "); got != want {
			t.Errorf("it shows %q, want %q", got, want)
		}
	}
	d.reject(open("ana", 1, 12), "first")
	near := open("ana", 1, 11)
	shows(d, near, "first")
	shows(d, open("ana", 2, 12), "first")
	shows(d, open("ben", 1, 12), "first")
	shows(d, open("ben", 2, 12), "")
	d.reject(open("ana", 1, 10), "second")
	shows(d, near, "second first")
	shows(contractFixture{fixture: d.reopened(noon)}, near, "second first")
	if res, err := d.GetReview(t.Context(), d.bot, &preceptv1.GetReviewRequest{ReviewId: near}); err != nil || len(res.GetReview().GetSimilarRejections()) > 0 {
		t.Errorf("the agent got %v, %v", res, err)
	}
}

func TestAReviewerReportsOnlyOnWhatTheyApproved(t *testing.T) {
	d := newContractFixture(t)
	undo := func(by *tenant.Caller, id string) error {
		_, err := d.ReportOutcome(t.Context(), by, &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: undone})
		return err
	}
	approved := d.ask(d.bot, renewal(12, d.approved()), allow).GetDecisionId()
	d.set(`"version":2`)
	d.expectError(undo(d.lawyer, d.ask(d.bot, renewal(12, ""), allow).GetDecisionId()), codes.PermissionDenied, "their own approval")
	d.expectError(undo(d.reviewer("lou", "", "legal"), approved), codes.PermissionDenied, "their own approval")
	d.expectError(undo(d.lawyer, approved), codes.OK, "")
}

func TestAnAdminTokenThatHasEndedStaysSoAtTheNextStart(t *testing.T) {
	d := refundFixture(t)
	start := func(given string) string {
		made, err := d.reopened(noon).EnsureAdmin(t.Context(), given)
		d.expectError(err, codes.OK, "")
		d.expectError(d.Ready(t.Context()), codes.OK, "")
		return made
	}
	start("leaked")
	start("its successor")
	if made := start("leaked"); made != "" || d.Recognise("leaked") != nil || d.Recognise("its successor") == nil {
		t.Error("a token that was replaced came back")
	}
	d.revoke("admin")
	if made := start("its successor"); d.Recognise(made) == nil || d.Recognise("its successor") != nil {
		t.Error("a revoked token came back, or no admin is left")
	}
}
