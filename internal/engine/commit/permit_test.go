package commit_test

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAPermitRedeemsOnceAndLeavesOutItsOwnCount(t *testing.T) {
	d := refundFixture(t)
	allowed, req := d.permit(d.bot, tenanttest.Refund(1, 60))
	req.ArgsJson, req.IdempotencyKey = ` {"amount": "60.00 EUR", "order": "1"}`, "run-1"
	replica := d.reopened(noon)
	first := replica.redeem(req, allow)
	if again := d.redeem(req, allow); again.GetDecisionId() != first.GetDecisionId() || first.GetPermitDecisionId() != allowed.GetDecisionId() {
		t.Errorf("the retry got %v, after %v", again, first)
	}
	for _, req.IdempotencyKey = range []string{"", "run-2"} {
		d.redeem(req, deny, "PERMIT_REFUSED", "already redeemed")
	}
	d.expectLeft(40)
	if got := d.recorded(allowed.GetDecisionId()).GetRedemption(); got != first.GetDecisionId() {
		t.Errorf("the ALLOW names the redemption %q, want %s", got, first.GetDecisionId())
	}

	req.IdempotencyKey = "run-1"
	d.Facts(tenanttest.Hold(1))
	d.redeem(req, deny, "refunds#hold")
	d.Facts(`{"node":"Order/1","props":{"held":false},"source":"erp"}`)
	d.expectLeft(40)
	d.expectError(d.report(first.GetDecisionId(), failed), codes.OK, "")
	d.redeem(req, deny, "the action failed")
	d.expectLeft(100)
}

func TestOfManyWhoRedeemOnePermitOneMayAct(t *testing.T) {
	d := refundFixture(t)
	_, req := d.permit(d.bot, tenanttest.Refund(1, 60))
	desks, verdicts := []*fixture{d, d.reopened(noon)}, make([]preceptv1.Verdict, 20)
	var executors sync.WaitGroup
	for i := range verdicts {
		executors.Go(func() {
			res, err := desks[i%2].Redeem(t.Context(), d.executor, req)
			d.expectError(err, codes.OK, "")
			verdicts[i] = res.GetVerdict()
		})
	}
	executors.Wait()
	if strings.Count(fmt.Sprint(verdicts), "ALLOW") != 1 {
		t.Errorf("got %v", verdicts)
	}
	d.expectLeft(40)
}

func TestAHoldBetweenVerdictAndRedeemStopsTheAction(t *testing.T) {
	d := refundFixture(t)
	allowed, req := d.permit(d.bot, tenanttest.Refund(1, 60))
	d.Facts(tenanttest.Hold(1))
	second := d.recorded(d.redeem(req, deny, "refunds#hold").GetDecisionId())
	if rule := second.GetTrace().GetPolicies()[0].GetRules()[0]; second.GetRedeems() != allowed.GetDecisionId() || second.GetRedeemedBy() != "payments" ||
		rule.GetRule() != "refunds#hold" || rule.GetFacts()[0].GetField() != "held" || rule.GetFacts()[0].GetValue() != "true" {
		t.Errorf("the trace does not lead from the permit to the hold: %v", second)
	}
	d.Facts(`{"node":"Order/1","props":{"held":false},"source":"erp"}`)
	d.redeem(req, deny, "its redemption was refused")
	d.expectLeft(100)
}

func TestAPermitIsForItsOwnCallAndItsOwnTime(t *testing.T) {
	d := refundFixture(t)
	_, req := d.permit(d.bot, tenanttest.Refund(1, 60))
	for _, other := range []*preceptv1.RedeemRequest{
		{ArgsJson: tenanttest.Refund(1, 59).GetArgsJson()}, {ArgsJson: tenanttest.Refund(2, 60).GetArgsJson()}, {Action: "note"},
		{ArgsJson: `{"order":"1","amount":"1.00 EUR","amount":"60.00 EUR"}`},
	} {
		changed := proto.CloneOf(req)
		proto.Merge(changed, other)
		d.redeem(changed, deny, "other arguments")
	}
	parts := strings.Split(req.GetPermit(), ".")
	_, foreign := refundFixture(t).permit(tenant.Admin(), tenanttest.Refund(1, 60))
	for _, permit := range []string{"x", parts[0] + "." + parts[1] + ".", foreign.GetPermit()} {
		_, err := d.Redeem(t.Context(), d.executor, &preceptv1.RedeemRequest{Permit: permit, Action: "refund", ArgsJson: req.GetArgsJson()})
		d.expectError(err, codes.InvalidArgument, "permit")
	}

	_, timely := d.permit(d.bot, tenanttest.Refund(2, 60))
	d.SetClock("2026-06-01T12:04:59Z")
	d.redeem(timely, allow)
	d.SetClock("2026-06-01T12:05:00Z")
	d.redeem(req, deny, "ran out")
	d.expectError(d.LapsePermits(t.Context()), codes.OK, "")
	d.expectLeft(40) // its executor may have acted on the signature alone
}

func TestARedemptionIsRefusedWhereItWouldCountAgainstOtherNodes(t *testing.T) {
	tt := tenanttest.New(t, noon)
	tt.Pack(`{sources: {erp: {feeds: ["*"]}}, nodes: {Order: {}, Customer: {}}, edges: {by: {from: Order, to: Customer, one: true}},
  actions: {ship: {effect: irreversible, args: {order: Order}, about: [args.order.by]}}}`, `{policy: p, version: 1, permits: [ship]}`)
	by := func(customer string) {
		tt.Facts(`{"node":"Order/1","source":"erp"}`, `{"node":"Customer/`+customer+`","source":"erp"}`, `{"edge":"by","from":"1","to":"`+customer+`","source":"erp"}`)
	}
	d := fixtureOf(t, tt)
	by("a")
	_, req := d.permit(d.bot, &request{Action: "ship", ArgsJson: `{"order":"1"}`})
	by("b")
	d.redeem(req, deny, "is about has changed")
}

func TestAnUnspentPermitLapsesWhereItMustBeRedeemed(t *testing.T) {
	tt := tenanttest.New(t, noon)
	tt.Pack(strings.Replace(tenanttest.RefundSchema, "effect: irreversible,", "effect: irreversible, redeem: required,", 1), tenanttest.RefundPolicy)
	tt.Facts(tenanttest.CoverAll, tenanttest.Order(1))
	d := fixtureOf(t, tt)
	unspent := d.ask(d.bot, keyed(tenanttest.Refund(1, 50), "k"), allow)
	_, spent := d.permit(d.bot, tenanttest.Refund(1, 30))
	d.redeem(spent, allow)
	if _, err := d.verifyOffline(unspent.GetPermit()); !unspent.GetRedeemRequired() || !errors.Is(err, jwt.ErrInvalidAudience) {
		t.Errorf("the permit stands by itself: %v, %v", unspent, err)
	}
	d.SetClock("2026-06-01T12:04:59Z")
	d.expectError(d.LapsePermits(t.Context()), codes.OK, "")
	d.expectLeft(20)

	later := d.reopened("2026-06-02T00:00:00Z")
	for _, replica := range []*fixture{later, d, later} {
		d.expectError(replica.LapsePermits(t.Context()), codes.OK, "")
	}
	later.expectLeft(70)
	later.ask(d.bot, keyed(tenanttest.Refund(1, 50), "k"), deny, "RELEASED", "not redeemed in time")
	if got := later.recorded(unspent.GetDecisionId()).GetOutcomes(); len(got) != 1 || got[0].GetStatus() != preceptv1.OutcomeStatus_OUTCOME_STATUS_LAPSED {
		t.Errorf("the outcomes are %v", got)
	}
	for rec, err := range d.Store.Scan(t.Context(), store.Prefix(record.DuePrefix)) {
		t.Errorf("%s is still due: %v", rec.Key, err)
	}
}

func TestAPermitDoesNotOutlastTheWindowOfItsCap(t *testing.T) {
	d := refundFixture(t)
	d.Pack(tenanttest.RefundSchema, `{policy: rate, version: 1, restricts: [refund], rules: [{id: one, require: 'prior(agent, "*", duration("1m")).size() < 1'}]}`)
	_, hoarded := d.permit(d.bot, tenanttest.Refund(1, 10))
	d.SetClock("2026-06-01T12:01:01Z")
	d.redeem(hoarded, deny, "ran out")
	d.ask(d.bot, tenanttest.Refund(1, 10), deny) // it may have been run on its signature a moment ago
	d.SetClock("2026-06-01T12:02:01Z")
	_, fresh := d.permit(d.bot, tenanttest.Refund(1, 10))
	d.redeem(fresh, allow)
}

func TestRevokingItsOwnCredentialReleasesNoCountOfAnAgent(t *testing.T) {
	d := refundFixture(t)
	task, _ := d.task(d.bot, &taskRequest{Actions: []string{"refund"}})
	_, req := d.permit(task, tenanttest.Refund(1, 60))
	_, err := d.RevokeGrant(t.Context(), task, &preceptv1.RevokeGrantRequest{Id: task.Grants[0]})
	d.expectError(err, codes.OK, "")
	d.redeem(req, deny, "revoked")
	d.expectLeft(40)
}

// verifyOffline checks a permit as an executor would, with a JWT library and the published keys.
func (d *fixture) verifyOffline(permit string) (claims map[string]any, _ error) {
	keys, err := d.GetKeys(d.t.Context(), nil, nil)
	var set jose.JSONWebKeySet
	if err = errors.Join(err, json.Unmarshal([]byte(keys.GetJwksJson()), &set)); err != nil {
		d.t.Fatal(err)
	}
	if slices.ContainsFunc(set.Keys, func(key jose.JSONWebKey) bool { return !key.IsPublic() }) {
		d.t.Fatal("a private key is published")
	}
	token, err := jwt.ParseSigned(permit, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return nil, err
	}
	var registered jwt.Claims
	if err := token.Claims(set, &registered, &claims); err != nil {
		return nil, err
	}
	now := tenanttest.Time(d.t, noon).AsTime()
	if !registered.Expiry.Time().After(now) {
		return claims, jwt.ErrExpired
	}
	return claims, registered.ValidateWithLeeway(jwt.Expected{Issuer: "precept/default", AnyAudience: jwt.Audience{"precept-executor"}, Time: now}, 0)
}

func TestAStandardLibraryChecksAPermitAcrossRotations(t *testing.T) {
	d := refundFixture(t)
	rotate := func(void bool) {
		_, err := d.reopened(noon).RotateKeys(t.Context(), tenant.Admin(), &preceptv1.RotateKeysRequest{VoidPermits: void})
		d.expectError(err, codes.OK, "")
	}
	header := func(res *response) string { return strings.Split(res.GetPermit(), ".")[0] }
	old, oldReq := d.permit(d.bot, tenanttest.Refund(1, 10))
	rotate(false)
	current, currentReq := d.permit(d.bot, keyed(tenanttest.Refund(1, 10), "k"))
	digest := sha256.Sum256([]byte(`{"amount":"10.00 EUR","order":"1"}`))
	for _, res := range []*response{old, current} {
		claims, err := d.verifyOffline(res.GetPermit())
		if err != nil || claims["jti"] != res.GetDecisionId() || claims["sub"] != "bot" || claims["action"] != "refund" ||
			claims["args_sha256"] != hex.EncodeToString(digest[:]) || header(old) == header(current) {
			t.Errorf("got %v, %v", claims, err)
		}
	}
	d.redeem(oldReq, allow)

	rotate(true)
	if _, err := d.verifyOffline(current.GetPermit()); err == nil {
		t.Error("a void permit still checks")
	}
	_, err := d.Redeem(t.Context(), d.executor, currentReq)
	d.expectError(err, codes.InvalidArgument, "keys in force")
	d.ask(d.bot, keyed(tenanttest.Refund(1, 10), "k"), deny, "withdrawn")

	fresh, _ := d.permit(d.bot, tenanttest.Refund(1, 10))
	d.SetClock("2026-06-02T12:00:00Z")
	if next, _ := d.permit(d.bot, tenanttest.Refund(1, 10)); header(next) == header(fresh) {
		t.Error("a key signed for more than a day")
	}
}

func TestOutcomesSayWhetherAnAllowCounts(t *testing.T) {
	d := refundFixture(t)
	id := d.ask(d.bot, keyed(tenanttest.Refund(1, 60), "k"), allow).GetDecisionId()
	for _, step := range []struct {
		status preceptv1.OutcomeStatus
		code   codes.Code
		left   int
	}{
		{failed, codes.OK, 100}, {succeeded, codes.OK, 40}, {failed, codes.OK, 40}, {succeeded, codes.OK, 40}, {undone, codes.OK, 100}, {succeeded, codes.OK, 100},
	} {
		d.expectError(d.report(id, step.status), step.code, "")
		d.reopened(noon).expectLeft(step.left)
		d.ask(d.bot, keyed(tenanttest.Refund(1, 60), "k"), deny, map[int]string{100: "RELEASED", 40: "ALREADY_DONE"}[step.left])
	}
	if got := d.recorded(id).GetOutcomes(); len(got) != 3 || got[0].GetReportedBy() != "payments" {
		t.Errorf("the repeats were recorded too: %v", got)
	}

	done, reversed := d.ask(d.bot, tenanttest.Refund(2, 10), allow).GetDecisionId(), d.ask(d.bot, tenanttest.Refund(2, 10), allow).GetDecisionId()
	d.expectError(errors.Join(d.report(done, succeeded), d.report(reversed, undone)), codes.OK, "")
	d.expectError(d.report(done, failed), codes.FailedPrecondition, "report it as undone")
	d.expectError(d.report(reversed, succeeded), codes.FailedPrecondition, "final")
	d.expectError(d.report(d.ask(d.bot, tenanttest.Refund(2, 500), deny).GetDecisionId(), succeeded), codes.FailedPrecondition, "allowed nothing")
	for mention, req := range map[string]*preceptv1.ReportOutcomeRequest{
		"status": {Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_LAPSED}, "negative": {Status: succeeded, Cost: "-1 USD"},
		"currency": {Status: succeeded, Cost: "1 usd"}, "only a success": {Status: failed, Record: "r"},
		"ahead": {Status: succeeded, At: tenanttest.Time(t, "2026-06-02")},
	} {
		req.DecisionId = done
		_, err := d.ReportOutcome(t.Context(), d.executor, req)
		d.expectError(err, codes.InvalidArgument, mention)
	}
	_, err := d.ReportOutcome(t.Context(), d.executor, &preceptv1.ReportOutcomeRequest{DecisionId: done, Status: succeeded, Cost: "0.0042 USD"})
	d.expectError(err, codes.AlreadyExists, "never changes")
}
