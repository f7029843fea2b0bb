package commit_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	contractSchema = `
sources: {crm: {feeds: [Contract, User]}, legal: {feeds: [Contract.on_hold]}}
nodes:
  User: {}
  Contract: {version: int, title: string, on_hold: bool, secrets: list<string>}
principal: User
actions:
  renew: {effect: irreversible, args: {contract: Contract, months: int}}
`
	contractPolicy = `
policy: renewals
version: 1
permits: [renew]
rules:
  - {id: legal, require: args.contract.version < 3, else: review, approvers: legal}
  - {id: long, require: args.months <= 12, else: review, approvers: finance, quorum: 2}
  - {id: hold, floor: true, require: '!args.contract.on_hold'}
  - {id: tries, require: 'attempts(args.contract, "renew").size() < 100', else: deny}
  - {id: hide, when: args.months > 1, obligations: {redact: args.contract.secrets, notify: args.contract}}
`
)

type contractFixture struct {
	*fixture
	lawyer *tenant.Caller
}

func newContractFixture(t *testing.T) contractFixture {
	tt := tenanttest.New(t, noon)
	tt.Pack(contractSchema, contractPolicy)
	d := contractFixture{fixture: fixtureOf(t, tt)}
	d.Facts(`{"node":"User/ana","source":"crm"}`)
	d.set(`"version":3,"title":"Supply","on_hold":false,"secrets":["price"]`)
	d.lawyer = d.reviewer("lee", "", "legal")
	return d
}

func (d contractFixture) set(props string) {
	d.Facts(`{"node":"Contract/1","props":{` + props + `},"source":"crm"}`)
}

func (d contractFixture) reviewer(name, principal string, groups ...string) *tenant.Caller {
	return d.Grant(&preceptv1.Grant{Name: name, Roles: []string{"reviewer"}, Groups: groups, Principal: principal})
}

func (d contractFixture) approve(by *tenant.Caller, id string) error {
	_, err := d.AnswerReview(d.t.Context(), by, &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: true})
	return err
}

// approved returns a case on a renewal of twelve months, which legal has approved.
func (d contractFixture) approved() string {
	d.t.Helper()
	id := d.ask(d.bot, renewal(12, ""), review, "renewals#legal").GetReviewId()
	d.expectError(d.approve(d.lawyer, id), codes.OK, "")
	return id
}

func (d contractFixture) expectStatus(id, want string) *preceptv1.Review {
	d.t.Helper()
	res, err := d.GetReview(d.t.Context(), tenant.Admin(), &preceptv1.GetReviewRequest{ReviewId: id})
	if err != nil || res.GetReview().GetStatus().String() != "REVIEW_STATUS_"+want {
		d.t.Errorf("the case is %s, %v; want %s", res.GetReview().GetStatus(), err, want)
	}
	return res.GetReview()
}

func renewal(months int, reviewID string) *request {
	return &request{Action: "renew", ArgsJson: fmt.Sprintf(`{"contract":"1","months":%d}`, months), Principal: "ana", ReviewId: reviewID}
}

func TestAnApprovalYieldsOneLinkedAllow(t *testing.T) {
	d := newContractFixture(t)
	id := d.ask(d.bot, keyed(renewal(12, ""), "k"), review).GetReviewId()
	if pending := d.ask(d.bot, keyed(renewal(12, id), "k"), review); pending.GetDecisionId() != id {
		t.Errorf("asking while the case is open opened %s", pending.GetDecisionId())
	}
	d.expectError(d.approve(d.lawyer, id), codes.OK, "")
	d.set(`"version":3,"title":"Renamed"`) // the same version again, and a fact that the rule did not read

	res, redeem := d.reopened(noon).permit(d.bot, keyed(renewal(12, id), "k"))
	made := d.recorded(res.GetDecisionId())
	if made.GetReviewId() != id || fmt.Sprint(made.GetApprovers()) != "[lee]" || made.GetLifted()[0].GetRule() != "renewals#legal" ||
		d.expectStatus(id, "USED").GetUsedBy() != res.GetDecisionId() {
		t.Errorf("the decision is not linked to its case: %v", made)
	}
	if retry := d.ask(d.bot, keyed(renewal(12, id), "k"), allow); retry.GetDecisionId() != res.GetDecisionId() {
		t.Errorf("the retry got %v", retry)
	}
	d.ask(d.bot, renewal(12, id), review, "APPROVAL_VOID", "has been used")
	var duties []string
	for _, o := range d.redeem(redeem, allow).GetObligations() {
		duties = append(duties, o.GetName()+"="+o.GetValueJson())
	}
	if got := strings.Join(duties, " "); got != `notify="Contract/1" redact=["price"]` {
		t.Errorf("the obligations are %s", got)
	}
}

func TestOfManyUsesOfOneApprovalOneIsAllowed(t *testing.T) {
	d := newContractFixture(t)
	id, desks, verdicts := d.approved(), []*fixture{d.fixture, d.reopened(noon)}, make([]preceptv1.Verdict, 16)
	var agents sync.WaitGroup
	for i := range verdicts {
		agents.Go(func() {
			res, err := desks[i%2].ValidateAction(t.Context(), d.bot, renewal(12, id))
			d.expectError(err, codes.OK, "")
			verdicts[i] = res.GetVerdict()
		})
	}
	agents.Wait()
	if strings.Count(fmt.Sprint(verdicts), "ALLOW") != 1 {
		t.Errorf("got %v", verdicts)
	}
}

func TestAnApprovalIsBoundToWhatWasApproved(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(contractFixture, *request)
		want    preceptv1.Verdict
		mention string
	}{
		"version 4":         {func(d contractFixture, _ *request) { d.set(`"version":4`) }, review, "facts that it was given on have changed"},
		"other arguments":   {func(_ contractFixture, r *request) { r.ArgsJson = renewal(11, "").GetArgsJson() }, review, "another request"},
		"another principal": {func(_ contractFixture, r *request) { r.Principal = "" }, review, "another request"},
		"a day later":       {func(d contractFixture, _ *request) { d.SetClock("2026-06-02T12:00:00Z") }, review, "has run out"},
		"a revoked lawyer":  {func(d contractFixture, _ *request) { d.revoke("lee") }, review, "renewals#legal"},
		"a hold":            {func(d contractFixture, _ *request) { d.set(`"on_hold":true`) }, deny, "renewals#hold"},
		"a hold in doubt": {func(d contractFixture, _ *request) {
			d.Facts(`{"node":"Contract/1","props":{"on_hold":true},"source":"legal"}`)
		}, review, "nobody can approve"},
		"a new rule": {func(d contractFixture, _ *request) {
			d.Pack(contractSchema, `{policy: more, version: 1, restricts: [renew], rules: [{id: all, require: "false", else: review}]}`)
		}, review, "other rules"},
		"a new version of the rule": {func(d contractFixture, _ *request) {
			d.Pack(contractSchema, strings.Replace(contractPolicy, "version: 1", "version: 2\nvalid_from: always", 1))
		}, review, "other rules"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newContractFixture(t)
			req := renewal(12, d.approved())
			c.change(d, req)
			d.ask(d.bot, req, c.want, c.mention)
		})
	}

	d := newContractFixture(t)
	id := d.approved()
	_, err := d.ValidateAction(t.Context(), d.Agent("other", "*"), renewal(12, id))
	d.expectError(err, codes.NotFound, "case")
	_, redeem := d.permit(d.bot, renewal(12, id))
	d.set(`"version":4`)
	d.redeem(redeem, review, "have changed")
}

func TestAnApprovalOfADoubtfulExceptionCoversOnlyTheRulesThatFailedThen(t *testing.T) {
	d := newContractFixture(t)
	d.Pack(contractSchema, `
{policy: terms, version: 1, restricts: [renew], rules: [{id: short, require: args.months < 6}, {id: timely, require: 'now < timestamp("2026-06-01T13:00:00Z")'}]}
---
{policy: waiver, version: 1, amends: [renew], scope: task.id == "vip", rules: [{id: all, require: "true", overrides: [terms#short, terms#timely]}]}`)
	first, second := d.approved(), d.approved()
	d.ask(d.bot, renewal(12, first), allow)
	d.SetClock("2026-06-01T13:00:00Z")
	d.ask(d.bot, renewal(12, second), review, "other rules")
}

func TestEachGroupGivesItsQuorumOfDifferentPeople(t *testing.T) {
	d := newContractFixture(t)
	id := d.ask(d.bot, renewal(24, ""), review, "renewals#legal", "renewals#long").GetReviewId()
	fay := d.reviewer("fay", "User/fay", "finance")
	d.expectError(d.approve(d.reviewer("sam", "", "sales"), id), codes.PermissionDenied, "is for finance and legal")
	d.expectError(d.approve(tenant.Admin(), id), codes.PermissionDenied, "no such group")
	d.expectError(d.approve(d.reviewer("ana", "ana", "finance", "legal"), id), codes.PermissionDenied, "their own request")
	for _, by := range []*tenant.Caller{d.lawyer, fay, fay, d.reviewer("fay-at-home", "User/fay", "finance")} {
		d.expectError(d.approve(by, id), codes.OK, "")
	}
	if open := d.expectStatus(id, "OPEN"); len(open.GetAnswers()) != 2 || open.GetNeeds()[0].GetApproved() != 1 || open.GetNeeds()[0].GetQuorum() != 2 {
		t.Errorf("one person counted twice: %v", open)
	}
	for group, want := range map[string]int{"": 1, "finance": 1} {
		if list, err := d.ListReviews(t.Context(), fay, &preceptv1.ListReviewsRequest{Group: group}); err != nil || len(list.GetReviews()) != want {
			t.Errorf("the queue of %q is %v, %v", group, list, err)
		}
	}
	list, err := d.ListReviews(t.Context(), fay, &preceptv1.ListReviewsRequest{Group: "finanse"})
	if err != nil || len(list.GetReviews()) > 0 || !strings.Contains(strings.Join(list.GetWarnings(), ""), `did you mean "finance"`) {
		t.Errorf("the queue of a misspelt group is %v, %v", list, err)
	}
	d.expectError(d.approve(d.reviewer("flo", "", "finance"), id), codes.OK, "")
	d.ask(d.bot, renewal(24, id), allow)

	own := d.ask(tenant.Admin(), renewal(12, ""), review).GetReviewId()
	d.expectError(d.approve(tenant.Admin(), own), codes.PermissionDenied, "their own request")
	d.SetClock("2026-06-08T12:00:00Z")
	d.expectError(d.approve(d.lawyer, own), codes.FailedPrecondition, "has run out")
}

func TestARejectionEndsACaseUntilItsApprovalIsUsed(t *testing.T) {
	d := newContractFixture(t)
	id := d.approved()
	_, err := d.AnswerReview(t.Context(), d.reviewer("lou", "", "legal"), &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true, Note: "no"})
	d.expectError(err, codes.OK, "")
	d.ask(d.bot, renewal(12, id), deny, "REJECTED")
	d.expectError(d.approve(d.lawyer, id), codes.FailedPrecondition, "was rejected")
}

func TestNobodyApprovesAFloorOrAnObligationInDoubt(t *testing.T) {
	for _, doubt := range []string{"on_hold", "secrets"} {
		d := newContractFixture(t)
		d.Facts(`{"node":"Contract/1","props":{"` + doubt + `":null},"retract":true,"source":"crm"}`)
		res := d.ask(d.bot, renewal(12, ""), review, doubt+" is unknown")
		d.expectStatus(res.GetReviewId(), "NEEDS_FACTS")
		d.expectError(d.approve(d.lawyer, res.GetReviewId()), codes.FailedPrecondition, "nobody can approve")
		if again := d.ask(d.bot, renewal(12, res.GetReviewId()), review); len(again.GetObligations()) > 0 {
			t.Errorf("a REVIEW has obligations: %v", again)
		}
	}
}

func TestACallerWaitsForTheAnswerThatAnotherReplicaTakes(t *testing.T) {
	d := newContractFixture(t)
	id := d.ask(d.bot, renewal(12, ""), review).GetReviewId()
	answered := make(chan *preceptv1.Review)
	go func() {
		res, err := d.GetReview(t.Context(), d.bot, &preceptv1.GetReviewRequest{ReviewId: id, Wait: durationpb.New(time.Hour)})
		d.expectError(err, codes.OK, "")
		answered <- res.GetReview()
	}()
	d.expectError(contractFixture{fixture: d.reopened(noon)}.approve(d.lawyer, id), codes.OK, "")
	if got := <-answered; got.GetStatus() != preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED || got.GetDecision() != nil || len(got.GetNeeds())+len(got.GetAnswers()) > 0 {
		t.Errorf("the agent got %v", got)
	}
}

// withPolicy returns a fixture with one more policy, on contracts of version 2, which legal need not see.
func withPolicy(t *testing.T, rule string) contractFixture {
	d := newContractFixture(t)
	d.set(`"version":2`)
	d.Pack(`{sources: {crm: {feeds: [Contract]}}, nodes: {Contract: {cleared: bool}}}`, `{policy: more, version: 1, restricts: [renew], rules: [`+rule+`]}`)
	return d
}

func (d contractFixture) approvedByAnyone() string {
	d.t.Helper()
	id := d.ask(d.bot, renewal(1, ""), review, "more#r").GetReviewId()
	d.expectError(d.approve(d.lawyer, id), codes.OK, "")
	return id
}

func TestAnApprovalIsBoundToWhatARuleDependsOnBeyondItsValues(t *testing.T) {
	for rule, change := range map[string]string{
		`{id: r, require: args.contract.cleared == (args.contract.version > 0)}`:         `{"node":"Contract/1","props":{"version":1},"source":"crm"}`,
		`{id: r, require: 'args.contract.fact("title").valid_from > now', else: review}`: `{"node":"Contract/1","props":{"title":"Supply"},"valid_from":"2026-05-01","source":"crm"}`,
	} {
		d := withPolicy(t, rule)
		kept, voided := d.approvedByAnyone(), d.approvedByAnyone()
		d.set(`"version":2`)
		d.ask(d.bot, renewal(1, kept), allow)
		d.Facts(change)
		d.ask(d.bot, renewal(1, voided), review, "have changed")
	}
}

func TestAnApprovalKeepsTheObligationsOfARuleThatMayApply(t *testing.T) {
	d := withPolicy(t, `{id: r, when: args.contract.cleared, require: "false", obligations: {redact: '["price"]'}}`)
	if res := d.ask(d.bot, renewal(1, d.approvedByAnyone()), allow); len(res.GetObligations()) != 1 {
		t.Errorf("the obligations are %v", res.GetObligations())
	}
}

func TestAKeyYieldsOneAllowWhicheverCasesComeWithIt(t *testing.T) {
	d := withPolicy(t, `{id: r, floor: true, require: args.contract.cleared}`)
	first := d.ask(d.bot, keyed(renewal(1, ""), "k"), review).GetReviewId()
	second := d.ask(d.bot, keyed(renewal(1, first), "k"), review).GetReviewId()
	d.set(`"cleared":true`)
	for key, cases := range map[string][]string{"k": {first, second, first}, "plain first": {"", first, second}, "case first": {first, "", second}} {
		allows := map[string]bool{}
		for _, id := range cases {
			allows[d.ask(d.bot, keyed(renewal(1, id), key), allow).GetDecisionId()] = true
		}
		if len(allows) != 1 {
			t.Errorf("the key %q got %v", key, allows)
		}
	}
}

func TestOnlyVotesAndItsOneUseFollowACase(t *testing.T) {
	d := newContractFixture(t)
	id, lagging := d.approved(), d.reopened(noon)
	_, redeem := d.permit(d.bot, renewal(12, id))
	lagging.redeem(redeem, allow)
	for range 3 {
		d.ask(d.bot, renewal(12, id), review)
	}
	revision, _ := record.RevisionOf(id)
	n := 0
	for _, err := range record.FollowUps(t.Context(), d.Store, revision) {
		d.expectError(err, codes.OK, "")
		n++
	}
	if n != 2 {
		t.Errorf("%d entries follow the case, and each is read under the log's lock", n)
	}
}

func TestARevokedReviewersPlaceInAQuorumCanBeTaken(t *testing.T) {
	d := withPolicy(t, `{id: r, require: "false", else: review, quorum: 2}`)
	id := d.approvedByAnyone()
	d.revoke("lee")
	d.expectError(d.approve(d.reviewer("gus", ""), id), codes.OK, "")
	d.expectStatus(id, "OPEN")
	d.expectError(d.approve(d.reviewer("fay", ""), id), codes.OK, "")
	d.expectStatus(id, "APPROVED")
}
