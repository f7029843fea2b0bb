package webhook_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const today = "2026-03-01"

// newShop returns a tenant in which a hold is a floor, and a refund above 50.00 needs review.
func newShop(t *testing.T) *tenanttest.Tenant {
	tt := tenanttest.New(t, today)
	tt.Pack(tenanttest.RefundSchema, `
policy: refunds
version: 1
permits: [refund]
rules:
  - {id: hold, floor: true, require: '!args.order.?held.orValue(false)', because: "${args.order.buyer} is on hold."}
  - {id: large, require: args.amount <= money("50.00 EUR"), else: review, because: It is large.}
`)
	tt.Facts(tenanttest.Order(1), tenanttest.Order(2), tenanttest.Order(3), `{"covers":["*"],"of":"Order/1","valid_from":"always","source":"erp"}`)
	tt.Facts(tenanttest.Hold(2))
	return tt
}

type delivery struct {
	body      []byte
	signature string
}

// A receiver is an address that notes what it is sent.
type receiver struct {
	t       *testing.T
	url     string
	arrived chan delivery
}

// listen starts a receiver, and sets it as a webhook. answer may be nil.
func listen(t *testing.T, tt *tenanttest.Tenant, hook *preceptv1.Webhook, answer http.HandlerFunc) *receiver {
	r := &receiver{t: t, arrived: make(chan delivery, 1000)}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.arrived <- (delivery{body, req.Header.Get("Precept-Signature")})
		if answer != nil {
			answer(w, req)
		}
	}))
	t.Cleanup(s.Close)
	r.url = s.URL + "/hook?secret=1"
	hook.Url = r.url
	set(t, tt, hook)
	return r
}

func set(t *testing.T, tt *tenanttest.Tenant, hook *preceptv1.Webhook) {
	t.Helper()
	if _, err := tt.SetWebhook(t.Context(), tenant.Admin(), &preceptv1.SetWebhookRequest{Webhook: hook}); err != nil {
		t.Fatal(err)
	}
}

func (r *receiver) next() delivery {
	r.t.Helper()
	select {
	case d := <-r.arrived:
		return d
	case <-time.After(time.Minute):
		r.t.Fatal("no event arrived")
		return delivery{}
	}
}

// expect checks the next event's id. Events come in order, so it also shows that there was none between.
func (r *receiver) expect(kind, decision string) map[string]any {
	r.t.Helper()
	var ev map[string]any
	if err := json.Unmarshal(r.next().body, &ev); err != nil || ev["id"] != kind+"-"+decision || ev["event"] != kind {
		r.t.Fatalf("got %v, %v; want the %s event of %s", ev, err, kind, decision)
	}
	return ev
}

// verify checks a delivery as a receiver would, at a time.
func verify(t *testing.T, tt *tenanttest.Tenant, d delivery, url, at string) error {
	res, err := tt.GetKeys(t.Context(), nil, nil)
	var set jose.JSONWebKeySet
	if err != nil || json.Unmarshal([]byte(res.GetJwksJson()), &set) != nil {
		t.Fatal(res, err)
	}
	token, err := jwt.ParseSigned(d.signature, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return err
	}
	var registered jwt.Claims
	var claims map[string]any
	if err := token.Claims(set, &registered, &claims); err != nil {
		return err
	}
	header := token.Headers[0].ExtraHeaders
	if header[jose.HeaderType] != "precept-webhook+jwt" || claims["body_sha256"] != fmt.Sprintf("%x", sha256.Sum256(d.body)) {
		return fmt.Errorf("it is not this body's signature: %v %v", header, claims)
	}
	now := tenanttest.Time(t, at).AsTime()
	if !registered.Expiry.Time().After(now) {
		return jwt.ErrExpired
	}
	return registered.ValidateWithLeeway(jwt.Expected{Issuer: "precept/default", AnyAudience: jwt.Audience{url}, Time: now}, 0)
}

func dry(req *preceptv1.ValidateActionRequest) *preceptv1.ValidateActionRequest {
	req.DryRun = true
	return req
}

func TestASignatureBindsTheBodyTheAddressAndTheTime(t *testing.T) {
	tt := newShop(t)
	r := listen(t, tt, &preceptv1.Webhook{Name: "ops"}, nil)
	tt.Ask(tenanttest.Refund(1, 60))
	d := r.next()
	if err := verify(t, tt, d, r.url, today); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"another body":    verify(t, tt, delivery{append(slices.Clone(d.body), ' '), d.signature}, r.url, today),
		"another address": verify(t, tt, d, r.url+"2", today),
		"a later time":    verify(t, tt, d, r.url, today+"T00:05:01Z"),
		"another tenant":  verify(t, newShop(t), d, r.url, today),
	} {
		if err == nil {
			t.Errorf("it is valid for %s", name)
		}
	}
	if res, err := tt.Redeem(t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: d.signature, Action: "refund"}); err == nil {
		t.Errorf("it passes for a permit: %v", res)
	}
}

func TestReviewsAndFloors(t *testing.T) {
	tt := newShop(t)
	all := listen(t, tt, &preceptv1.Webhook{Name: "all"}, nil)
	floors := listen(t, tt, &preceptv1.Webhook{Name: "floors", Events: []string{"floor"}}, nil)
	tt.Expect(dry(tenanttest.Refund(1, 60)), tenanttest.Review)
	tt.Expect(dry(tenanttest.Refund(2, 10)), tenanttest.Deny)
	small, large := tenanttest.Refund(1, 10), tenanttest.Refund(1, 60)
	small.WantPermit, large.IdempotencyKey = true, "k"
	permit := tt.Expect(small, tenanttest.Allow)
	id := tt.Expect(large, tenanttest.Review).GetDecisionId()
	want := map[string]any{
		"id": "review-" + id, "event": "review", "tenant": "default", "at": today + "T00:00:00Z",
		"decision_id": id, "review_id": id, "verdict": "REVIEW", "agent": "admin", "action": "refund",
		"amounts": []any{map[string]any{"argument": "amount", "amount": "60.00 EUR"}}, "groups": []any{}, "reasons": []any{"It is large."},
	}
	if got := all.expect("review", id); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	tt.Expect(large, tenanttest.Review) // a retry opens no case, and nor does asking after one
	large.ReviewId = id
	tt.Expect(large, tenanttest.Review)

	held := tt.Expect(tenanttest.Refund(2, 10), tenanttest.Deny, "Buyer 2").GetDecisionId()
	want = map[string]any{
		"id": "floor-" + held, "event": "floor", "tenant": "default", "at": today + "T00:00:00Z",
		"decision_id": held, "verdict": "DENY", "agent": "admin", "action": "refund",
	}
	if got := all.expect("floor", held); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	doubt := tt.Expect(tenanttest.Refund(3, 10), tenanttest.Review).GetDecisionId()
	all.expect("review", doubt)
	all.expect("floor", doubt)

	tt.Facts(tenanttest.Hold(1))
	redeemed, err := tt.Redeem(t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: permit.GetPermit(), Action: "refund", ArgsJson: small.GetArgsJson()})
	if err != nil {
		t.Fatal(err)
	}
	if ev := all.expect("floor", redeemed.GetDecisionId()); ev["redeems"] != permit.GetDecisionId() {
		t.Errorf("got %v", ev)
	}
	for _, id := range []string{held, doubt, redeemed.GetDecisionId()} {
		floors.expect("floor", id)
	}
}

func TestACaseForThePrincipalAloneIsNoEvent(t *testing.T) {
	tt := newShop(t)
	tt.Pack(tenanttest.RefundSchema+"\nprincipal: Order\n", `{policy: refunds, version: 2, valid_from: always, permits: [refund], rules: [
  {id: agreed, require: "false", else: confirm, because: Agreed},
  {id: large, require: args.amount <= money("50.00 EUR"), else: review}]}`)
	all := listen(t, tt, &preceptv1.Webhook{Name: "all"}, nil)
	small, large := tenanttest.Refund(1, 10), tenanttest.Refund(1, 60)
	tt.Expect(small, tenanttest.Review) // with no principal, nobody can answer either
	tt.Expect(large, tenanttest.Review)
	small.Principal, large.Principal = "1", "1"
	tt.Expect(small, tenanttest.Review)
	all.expect("review", tt.Expect(large, tenanttest.Review).GetDecisionId())
}

func TestABurstIsSentOnceAcrossReplicasAndRestarts(t *testing.T) {
	a := newShop(t)
	b := tenanttest.Open(t, a.Store, today)
	madeUp := &preceptv1.ValidateActionRequest{Action: "mail jo@example.com"}
	a.Ask(madeUp) // before there is a webhook
	r := listen(t, a, &preceptv1.Webhook{Name: "ops", Burst: 3}, nil)
	a.Ask(madeUp)
	a.Ask(dry(&preceptv1.ValidateActionRequest{Action: "nothing"}))
	if _, err := a.ValidateAction(t.Context(), a.Agent("other", "refund"), madeUp); err != nil {
		t.Fatal(err)
	}
	b.Ask(madeUp)
	c := tenanttest.Open(t, a.Store, today)
	ev := r.expect("denials", c.Ask(madeUp).GetDecisionId())
	if ev["denials"] != 3.0 || ev["window_seconds"] != 60.0 || ev["agent"] != "admin" || ev["action"] != nil {
		t.Errorf("got %v", ev)
	}
	replicas := []*tenanttest.Tenant{a, b, c, tenanttest.Open(t, a.Store, today)}
	for _, replica := range replicas {
		for range 3 {
			replica.Ask(madeUp)
		}
		r.expect("review", replica.Ask(tenanttest.Refund(1, 60)).GetDecisionId())
	}
	for _, replica := range replicas { // a lease that lapsed before its delivery was noted would repeat that event
		sendAt(t, replica, today)
	}
	b.SetClock(today + "T00:01:01Z")
	b.Ask(madeUp)
	b.Ask(madeUp)
	r.expect("denials", a.Ask(madeUp).GetDecisionId())
}

func TestARedirectIsRetriedAndNotFollowed(t *testing.T) {
	tt := newShop(t)
	elsewhere := listen(t, tt, &preceptv1.Webhook{Name: "elsewhere", Events: []string{"floor"}}, nil)
	once := make(chan string, 1)
	once <- elsewhere.url
	r := listen(t, tt, &preceptv1.Webhook{Name: "ops"}, func(w http.ResponseWriter, req *http.Request) {
		if len(once) > 0 {
			http.Redirect(w, req, <-once, http.StatusTemporaryRedirect)
		}
	})
	id := tt.Ask(tenanttest.Refund(1, 60)).GetDecisionId()
	r.expect("review", id)
	sendAt(t, tt, today)
	sendAt(t, tt, today+"T00:00:01Z")
	r.expect("review", id)
	held := tt.Ask(tenanttest.Refund(2, 10)).GetDecisionId()
	r.expect("floor", held)
	elsewhere.expect("floor", held)
}

func TestASilentAddressHoldsUpNothing(t *testing.T) {
	tt := newShop(t)
	hungUp := make(chan struct{}, 100)
	silent := listen(t, tt, &preceptv1.Webhook{Name: "silent"}, func(_ http.ResponseWriter, req *http.Request) {
		<-req.Context().Done()
		hungUp <- struct{}{}
	})
	quick := listen(t, tt, &preceptv1.Webhook{Name: "quick"}, nil)
	for range 5 {
		quick.expect("review", tt.Ask(tenanttest.Refund(1, 60)).GetDecisionId())
	}
	silent.next()
	if len(hungUp) > 0 {
		t.Error("the others waited until it was given up on")
	}
	set(t, tt, &preceptv1.Webhook{Name: "silent"})
	<-hungUp
	quick.expect("review", tt.Ask(tenanttest.Refund(1, 60)).GetDecisionId())
	if len(silent.arrived) > 0 {
		t.Error("a webhook that was removed is still sent events")
	}
}

func TestAStopSendsWhatItCanAndEnds(t *testing.T) {
	tenanttest.Slow(t)
	for range 3 { // a stop waits only a moment, which a busy machine may miss
		if sentByAStop(t, 3) == 3 {
			return
		}
	}
	t.Error("no stop sent all its events")
}

// sentByAStop opens some cases and stops their replica. It returns how many events arrive beside a receiver that never answers.
func sentByAStop(t *testing.T, cases int) int {
	tt, stopping := newShop(t), make(chan struct{})
	quick := listen(t, tt, &preceptv1.Webhook{Name: "quick"}, func(http.ResponseWriter, *http.Request) { <-stopping })
	listen(t, tt, &preceptv1.Webhook{Name: "silent"}, func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
	rig.Check(t, tt.Close()) // which leaves the sending to the replica
	replica := tenanttest.Open(t, tt.Store, today)
	openCases(t, replica, cases)
	close(stopping)
	rig.Check(t, replica.Close())
	return len(quick.arrived)
}

// casePolicy asks finance above 50.00, and legal too above 80.00. A note asks anyone, and its rule quotes the agent.
const (
	caseSchema = `
sources: {erp: {feeds: ["*"]}}
principal: Order
nodes:
  Order: {total: money, buyer: {type: string, personal: true, optional: true}, held: {type: bool, optional: true}}
actions:
  refund: {effect: irreversible, args: {order: Order, amount: money}}
  note: {effect: reversible, args: {order: Order, text: string, fee: {type: money, personal: true}}}
`
	casePolicy = `
policy: refunds
version: 1
permits: [refund]
rules:
  - {id: large, require: args.amount <= money("50.00 EUR"), else: review, approvers: finance, quorum: 2, because: It is large.}
  - {id: huge, require: args.amount <= money("80.00 EUR"), else: review, approvers: legal, because: It is huge.}
  - {id: secret, require: args.amount != money("13.00 EUR"), else: review, approvers: fraud, confidential: true, because: Unlucky.}
---
policy: notes
version: 1
permits: [note]
rules:
  - {id: noted, require: "false", else: review, because: "<!channel> *${args.order.buyer}* wrote ${args.text}."}
`
)

func withCases(tt *tenanttest.Tenant) *tenanttest.Tenant {
	tt.Pack(caseSchema, casePolicy)
	tt.Facts(tenanttest.Order(1), tenanttest.Order(2), tenanttest.CoverAll)
	return tt
}

func withLinks(o *tenant.Options) { o.PublicURL = "https://precept.example.com" }

func note() *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "note", ArgsJson: `{"order":"1","text":"call Jo","fee":"7.77 EUR"}`}
}

func reviewer(tt *tenanttest.Tenant, name string, groups ...string) *tenant.Caller {
	return tt.Grant(&preceptv1.Grant{Name: name, Roles: []string{"reviewer"}, Groups: groups})
}

func answer(t *testing.T, tt *tenanttest.Tenant, by *tenant.Caller, id, how string) {
	t.Helper()
	req := &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: how == "approve", Reject: how == "reject", Withdraw: how == "withdraw", Note: "ask Jo"}
	_, err := tt.AnswerReview(t.Context(), by, req)
	rig.Check(t, err)
}

// expectFields checks some fields of the next event, and returns its body.
func (r *receiver) expectFields(want map[string]any) string {
	r.t.Helper()
	var ev map[string]any
	body := r.next().body
	rig.Check(r.t, json.Unmarshal(body, &ev))
	for name, value := range want {
		if fmt.Sprint(ev[name]) != fmt.Sprint(value) {
			r.t.Errorf("%s is not %v in %s", name, value, body)
		}
	}
	return string(body)
}

func TestACasesEventHidesWhatIsPersonalFreeOrConfidential(t *testing.T) {
	tt := withCases(tenanttest.OpenWith(t, tenanttest.NewStore(t), today, withLinks))
	r := listen(t, tt, &preceptv1.Webhook{Name: "ops"}, nil)
	id := tt.Ask(tenanttest.Refund(1, 90)).GetDecisionId()
	r.expectFields(map[string]any{"groups": "[finance legal]", "reasons": "[It is large. It is huge.]", "link": "https://precept.example.com/console/decisions/" + id})
	tt.Ask(note())
	tt.Ask(tenanttest.Refund(1, 13))
	bodies := r.expectFields(map[string]any{"reasons": "[<!channel> *(personal)* wrote (text).]", "amounts": "[]"}) +
		r.expectFields(map[string]any{"reasons": "[This action needs a review.]", "groups": "[]"})
	for _, hidden := range []string{"Buyer", "Jo", "7.77 EUR", "fraud", "Unlucky", "secret"} {
		if strings.Contains(bodies, hidden) {
			t.Errorf("%s is in %s", hidden, bodies)
		}
	}
}

func TestAnswersHaveTheStatusThatTheyLeftHoweverLateTheyAreSent(t *testing.T) {
	tt := withCases(tenanttest.New(t, today))
	ann, bob := reviewer(tt, "ann", "finance"), reviewer(tt, "bob", "finance")
	usual := listen(t, tt, &preceptv1.Webhook{Name: "usual"}, nil)
	r, status := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops", Events: []string{"answer"}}, http.StatusServiceUnavailable)
	id := tt.Ask(tenanttest.Refund(1, 60)).GetDecisionId()
	answer(t, tt, ann, id, "approve")
	answer(t, tt, bob, id, "approve")
	answer(t, tt, bob, id, "withdraw")
	answer(t, tt, bob, id, "reject")
	sendAt(t, tt, today)
	r.next()
	status.Store(http.StatusOK)
	sendAt(t, tt, "2026-03-03")
	for _, want := range [][3]string{{"ann", "approved", "OPEN"}, {"bob", "approved", "APPROVED"}, {"bob", "withdrawn", "OPEN"}, {"bob", "rejected", "REJECTED"}} {
		body := r.expectFields(map[string]any{"event": "answer", "review_id": id, "groups": "[finance]", "answered_by": want[0], "answer": want[1], "status": want[2]})
		if strings.Contains(body, "ask Jo") {
			t.Errorf("the note is in %s", body)
		}
	}
	usual.expect("review", id)
	usual.expectNoMore()
}

func TestAnApprovedPolicy(t *testing.T) {
	tt := withCases(tenanttest.New(t, today))
	r := listen(t, tt, &preceptv1.Webhook{Name: "ops", Events: []string{"policy"}}, nil)
	_, err := tt.SetPolicyApproval(t.Context(), tenant.Admin(), &preceptv1.SetPolicyApprovalRequest{Required: true})
	rig.Check(t, err)
	id := tt.Pack(caseSchema, strings.Replace(casePolicy, "version: 1", "version: 2\nvalid_from: always", 1)).GetProposalId()
	sendAt(t, tt, today)
	r.expectNoMore()
	tt.Approve(id)
	r.expectFields(map[string]any{"event": "policy", "proposal_id": id, "proposed_by": "admin", "policies": "[map[name:refunds version:2]]"})
}

func TestASourceIsReportedOnceEachTimeThatItGoesStale(t *testing.T) {
	tt := tenanttest.New(t, today)
	tt.Pack(strings.Replace(tenanttest.RefundSchema, `["*"]`, `["*"], fresh_for: 1h`, 1), tenanttest.RefundPolicy)
	tt.Facts(tenanttest.CoverAll)
	r, status := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops", Events: []string{"stale"}}, http.StatusServiceUnavailable)
	sendAt(t, tt, today+"T00:59:00Z")
	r.expectNoMore()
	sendAt(t, tt, today+"T01:01:00Z")
	first := r.expectFields(map[string]any{"event": "stale", "source": "erp", "at": today + "T01:00:00Z"})
	tt.Facts(tenanttest.CoverAll) // it recovers before the receiver does
	sendAt(t, tt, today+"T01:01:00Z")
	status.Store(http.StatusOK)
	sendAt(t, tt, today+"T01:02:00Z")
	if again := string(r.next().body); again != first {
		t.Errorf("it was %s, and is now %s", first, again)
	}
	sendAt(t, tt, today+"T03:00:00Z")
	r.expectFields(map[string]any{"source": "erp", "at": today + "T02:01:00Z"})
	sendAt(t, tenanttest.Open(t, tt.Store, today+"T03:00:00Z"), "2026-03-05")
	r.expectNoMore()
}

func TestALiveSourceThatFailsIsReportedEachHour(t *testing.T) {
	bank := tenanttest.NewBank(t, "1")
	tt := tenanttest.ReadingLive(t, bank.Files(), nil)
	tt.Skip(time.Until(time.Now().Truncate(time.Hour).Add(time.Hour + time.Minute))) // so that no hour ends within the test
	r := listen(t, tt, &preceptv1.Webhook{Name: "ops", Events: []string{"stale"}}, nil)
	bank.Down.Store(true)
	for range 2 {
		for range 2 {
			tt.Expect(tenanttest.Pay(1, 10), tenanttest.Review)
			rig.Check(t, tt.SendEvents(t.Context()))
		}
		r.expectFields(map[string]any{"event": "stale", "source": "bank", "live": true})
		r.expectNoMore()
		tt.Skip(time.Hour)
	}
}

func TestAnErasureLeavesAWaitingEventAsItWas(t *testing.T) {
	tt := withCases(tenanttest.New(t, today))
	r, status := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops"}, http.StatusServiceUnavailable)
	tt.Ask(note())
	sendAt(t, tt, today)
	before := r.next().body
	_, err := tt.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Node: "Order/1", Reason: "asked for"})
	rig.Check(t, err)
	status.Store(http.StatusOK)
	sendAt(t, tt, "2026-03-02")
	if after := r.next().body; !slices.Equal(before, after) {
		t.Errorf("it was %s, and is now %s", before, after)
	}
}
