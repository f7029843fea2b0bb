package webhook_test

import (
	"crypto/ed25519"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
	"github.com/precept-graph/precept/internal/test/rig"
	"github.com/precept-graph/precept/internal/test/slacktest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	finance, legal, general, fraud = "CFINANCE", "CLEGAL", "CGENERAL", "CFRAUD"
	annInSlack, bobInSlack         = "UANN", "UBOB"
)

// An office is a tenant with a channel for each group, in which ann and bob of finance are enrolled.
type office struct {
	*tenanttest.Tenant
	t        *testing.T
	slack    *slacktest.Slack
	ann, bob *tenant.Caller
}

func newOffice(t *testing.T) *office {
	o := (&office{t: t, slack: slacktest.Start(t, finance, legal, general, fraud)}).replica(tenanttest.NewStore(t))
	withCases(o.Tenant)
	o.ann, o.bob = reviewer(o.Tenant, "ann", "finance"), reviewer(o.Tenant, "bob", "finance")
	o.enrol(annInSlack, "ann")
	o.enrol(bobInSlack, "bob")
	for channel, groups := range map[string][]string{finance: {"finance"}, legal: {"legal"}, fraud: {"fraud"}, general: nil} {
		set(t, o.Tenant, &preceptv1.Webhook{Name: channel, SlackChannel: channel, Groups: groups})
	}
	return o
}

func (o *office) replica(s store.Store) *office {
	other := *o
	other.Tenant = tenanttest.OpenWith(o.t, s, today, func(opts *tenant.Options) {
		withLinks(opts)
		opts.Slack = slackapp.New(o.slack.URL, slacktest.Token, slacktest.Secret)
	})
	return &other
}

func (o *office) enrol(user, person string) {
	grant := &preceptv1.Grant{Name: "slack-" + user, Roles: []string{"reviewer"}, SlackUser: user, SameAs: person}
	_, err := o.CreateGrant(o.t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: grant})
	rig.Check(o.t, err)
}

// signIn starts a session for someone who is in finance by their group at a provider.
func (o *office) signIn(claims map[string]any) *preceptv1.Session {
	public, private, err := ed25519.GenerateKey(nil)
	rig.Check(o.t, err)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.MarshalWrite(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public}}})
	}))
	o.t.Cleanup(provider.Close)
	issuer := &preceptv1.Issuer{Issuer: provider.URL, JwksUrl: provider.URL, Audience: "shop"}
	_, err = o.SetIssuer(o.t.Context(), tenant.Admin(), &preceptv1.SetIssuerRequest{Issuer: issuer})
	rig.Check(o.t, err)
	staff := &preceptv1.OidcMatch{Issuer: provider.URL, Claim: "groups", Value: "staff"}
	grant := &preceptv1.Grant{Name: "staff", Roles: []string{"reviewer"}, Groups: []string{"finance"}, Oidc: staff}
	_, err = o.CreateGrant(o.t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: grant})
	rig.Check(o.t, err)

	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	rig.Check(o.t, err)
	end := tenanttest.Time(o.t, today).AsTime().Add(time.Hour).Unix()
	token, err := jwt.Signed(signer).Claims(claims).Claims(map[string]any{"iss": provider.URL, "aud": "shop", "groups": "staff", "exp": end}).Serialize()
	rig.Check(o.t, err)
	caller, err := o.Authenticate(o.t.Context(), token)
	rig.Check(o.t, err)
	res, err := o.StartSession(o.t.Context(), caller, nil)
	rig.Check(o.t, err)
	return res.GetSession()
}

// shows checks a channel's last message: its buttons, and that it has some texts.
func (o *office) shows(channel, buttons string, texts ...string) slacktest.Message {
	o.t.Helper()
	rig.Check(o.t, o.SendEvents(o.t.Context()))
	all := o.slack.Messages(channel, "")
	if len(all) == 0 {
		o.t.Fatalf("%s has no message", channel)
	}
	m := all[len(all)-1]
	lacks := func(text string) bool { return !strings.Contains(m.Text(), text) }
	if got := strings.Join(slices.Sorted(maps.Keys(m.Buttons)), " "); got != buttons || slices.ContainsFunc(texts, lacks) {
		o.t.Fatalf("%s has the buttons %q, want %q and the texts %q in:\n%s", channel, got, buttons, texts, m.Text())
	}
	return m
}

// receive returns once a click has been recorded or refused, which may be after it is acknowledged.
func (o *office) receive(body []byte) {
	o.t.Helper()
	o.acknowledge(body)
	rig.Check(o.t, o.SendEvents(o.t.Context()))
}

func (o *office) acknowledge(body []byte) {
	o.t.Helper()
	rig.Check(o.t, o.ReceiveFromSlack(o.t.Context(), slacktest.Sign(slacktest.Secret, body, time.Now()), body))
}

func (o *office) expectRefusal(m slacktest.Message, user, label, why string) {
	o.t.Helper()
	before := len(o.slack.Messages(m.Channel, user))
	o.receive(o.slack.Click(m, user, label))
	rig.Eventually(o.t, user+" is told", func() bool { return len(o.slack.Messages(m.Channel, user)) > before })
	if told := o.slack.Messages(m.Channel, user)[before].Text(); !strings.Contains(told, why) {
		o.t.Errorf("%s was told %q, want %q", user, told, why)
	}
}

const both = "Approve Reject"

func TestACaseGoesToTheChannelsOfItsGroups(t *testing.T) {
	o := newOffice(t)
	id := o.Ask(tenanttest.Refund(1, 90)).GetDecisionId()
	for _, channel := range []string{finance, legal} {
		o.shows(channel, both, "refund", "amount: 90.00 EUR", "It is large.\nIt is huge.", "finance (0 of 2) and legal (0 of 1)",
			"<https://precept.example.com/console/decisions/"+id+"|")
	}
	o.Ask(note())
	noted := o.shows(general, both, "<!channel> *(personal)* wrote (text).")
	if markup := strings.Join(noted.Markup, ""); strings.Contains(markup, "channel") || strings.Contains(noted.Text(), "7.77 EUR") {
		t.Errorf("the message is %v", noted)
	}
	o.Ask(tenanttest.Refund(1, 13))
	if text := o.shows(fraud, both, "This action needs a review.", "Waiting for approval.").Text(); strings.Contains(text, "fraud") {
		t.Errorf("the message is %s", text)
	}
	for _, channel := range []string{finance, legal, general, fraud} {
		if all := o.slack.Messages(channel, ""); len(all) != 1 {
			t.Errorf("%s has %v", channel, all)
		}
	}
}

func TestOnePersonCountsOnceAndAClickCountsOnce(t *testing.T) {
	o := newOffice(t)
	req := tenanttest.Refund(1, 60)
	req.ReviewId = o.Ask(req).GetDecisionId()
	m := o.shows(finance, both)
	click := o.slack.Click(m, annInSlack, "Approve")
	o.receive(click)
	o.receive(click)
	answer(t, o.Tenant, o.ann, req.GetReviewId(), "approve")
	o.shows(finance, both, "finance (1 of 2)", "ann approved.")
	o.Expect(req, tenanttest.Review)

	answer(t, o.Tenant, o.ann, req.GetReviewId(), "withdraw")
	o.receive(click)
	o.shows(finance, both, "finance (0 of 2)", "ann approved, and withdrew that.")

	o.receive(o.slack.Click(m, annInSlack, "Approve"))
	answer(t, o.Tenant, o.bob, req.GetReviewId(), "approve")
	o.shows(finance, "", "Approved.", "bob approved.")
	o.Expect(req, tenanttest.Allow)
	o.shows(finance, "", "used by the agent")
	o.expectRefusal(m, bobInSlack, "Reject", "has been used")

	o.Ask(tenanttest.Refund(2, 60))
	click = o.slack.Click(o.shows(finance, both), bobInSlack, "Reject")
	o.receive(click)
	o.shows(finance, "", "Rejected.")
}

func TestAMessageNamesWhoSignedInUntilThatIsErased(t *testing.T) {
	o := newOffice(t)
	session := o.signIn(map[string]any{"sub": "7", "name": "Dana Wu", "email": "dana@example.com", "email_verified": true})
	o.enrol("UDANA", session.GetPerson())
	o.Ask(tenanttest.Refund(1, 60))
	o.receive(o.slack.Click(o.shows(finance, both), "UDANA", "Approve"))
	o.shows(finance, both, "Dana Wu (dana@example.com) approved.")

	_, err := o.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Changes: []uint64{session.GetId()}})
	rig.Check(t, err)
	o.SetClock(today + "T00:05:00Z")
	o.shows(finance, both, "A reviewer approved.")
}

func TestANewHolderOfANameIsNotItsSlackUser(t *testing.T) {
	o := newOffice(t)
	o.Ask(tenanttest.Refund(1, 60))
	m := o.shows(finance, both)
	_, err := o.RevokeGrant(t.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: "ann"})
	rig.Check(t, err)
	reviewer(o.Tenant, "ann", "finance")
	o.expectRefusal(m, annInSlack, "Approve", "enrol you again")

	newToken := &preceptv1.Grant{Name: "bob", Roles: []string{"reviewer"}, Groups: []string{"finance"}}
	_, err = o.CreateGrant(t.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: newToken, Replace: true})
	rig.Check(t, err)
	o.receive(o.slack.Click(m, bobInSlack, "Approve"))
	o.shows(finance, both, "finance (1 of 2)", "bob approved.")
}

func TestACopyOfAClickCountsOnNoReplica(t *testing.T) {
	o := newOffice(t)
	id := o.Ask(tenanttest.Refund(1, 60)).GetDecisionId()
	click := o.slack.Click(o.shows(finance, both), annInSlack, "Approve")
	o.receive(click)
	answer(t, o.Tenant, o.ann, id, "withdraw")
	o.replica(o.Store).receive(click)
	res, err := o.GetReview(t.Context(), o.ann, &preceptv1.GetReviewRequest{ReviewId: id})
	if err != nil || len(res.GetReview().GetAnswers()) != 1 || res.GetReview().GetNeeds()[0].GetApproved() != 0 {
		t.Errorf("%v %v", res.GetReview().GetAnswers(), err)
	}
}

func TestWhoseClickDoesNotCount(t *testing.T) {
	o := newOffice(t)
	reviewer(o.Tenant, "cy", "sales")
	o.enrol("UCY", "cy")
	o.Grant(&preceptv1.Grant{Name: "di", Roles: []string{"reviewer"}, Groups: []string{"finance"}, Principal: "Order/2"})
	o.enrol("UDI", "di")
	req := tenanttest.Refund(1, 60)
	req.Principal = "2"
	o.Ask(req)
	m := o.shows(finance, both)
	o.expectRefusal(m, "USTRANGER", "Reject", "is not enrolled")
	o.expectRefusal(m, "UCY", "Approve", "is in no such group")
	o.expectRefusal(m, "UDI", "Approve", "nobody approves their own request")
	o.shows(finance, both, "finance (0 of 2)")

	o.receive(o.slack.Click(m, annInSlack, "Approve"))
	o.shows(finance, both, "finance (1 of 2)")
	_, err := o.RevokeGrant(t.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: "ann"})
	rig.Check(t, err)
	o.expectRefusal(m, annInSlack, "Approve", "does not count")
	o.shows(finance, both, "finance (0 of 2)")

	copied := tenanttest.NewStore(t)
	_, err = backup.Copy(t.Context(), copied, "the store", o.Store, tenanttest.Time(t, today).AsTime())
	rig.Check(t, err)
	o.replica(copied).expectRefusal(m, bobInSlack, "Approve", "restored")
}

func TestAMessageFollowsItsCaseAcrossRestarts(t *testing.T) {
	o := newOffice(t)
	bare := tenanttest.Open(t, o.Store, today) // it has no app, and so sends nothing
	o.Ask(tenanttest.Refund(1, 60))
	o.shows(finance, both)
	o.Observe(true, "refund")
	o.Expect(tenanttest.Refund(1, 60), tenanttest.Allow)
	o.Observe(false, "refund")
	o.SetClock(today + "T00:00:05Z")
	o.shows(finance, "", "only observed")

	o.Ask(tenanttest.Refund(2, 60))
	o.shows(finance, both)
	id := o.Ask(note()).GetDecisionId()
	o.shows(general, both)
	set(t, o.Tenant, &preceptv1.Webhook{Name: general}) // its messages are still seen through
	rig.Check(t, o.Close())
	answer(t, bare, o.ann, id, "reject")
	o = o.replica(o.Store)
	rig.Eventually(t, "the message changes", func() bool { return len(o.slack.Messages(general, "")[0].Buttons) == 0 })
	o.shows(general, "", "Rejected.", "ann rejected.")
	o.SetClock("2026-03-09")
	o.shows(finance, "", "Expired.")
	if all := o.slack.Messages(finance, ""); len(all) != 2 {
		t.Errorf("the channel has %v", all)
	}
}

func TestSlacksLimitsAndFailures(t *testing.T) {
	o := newOffice(t)
	o.slack.Limit(30)
	first := o.Ask(tenanttest.Refund(1, 60)).GetDecisionId()
	sendAt(t, o.Tenant, today)
	calls := o.slack.Limit(0)
	sendAt(t, o.Tenant, today+"T00:00:29Z")
	if calls != 1 || o.slack.Limit(0) != 1 {
		t.Errorf("Slack was called %d times before its Retry-After", o.slack.Limit(0))
	}
	o.SetClock(today + "T00:00:30Z")
	o.slack.Delete(o.shows(finance, both, first))
	answer(t, o.Tenant, o.ann, first, "approve")

	set(t, o.Tenant, &preceptv1.Webhook{Name: finance, SlackChannel: "CNEW", Groups: []string{"finance"}})
	second := o.Ask(tenanttest.Refund(2, 60)).GetDecisionId()
	sendAt(t, o.Tenant, today+"T00:00:30Z")
	res, err := o.GetAccess(t.Context(), tenant.Admin(), nil)
	if err != nil || !strings.Contains(res.GetWebhooks()[3].GetDelivery().GetLastError(), "invite the app") {
		t.Errorf("%v %v", res.GetWebhooks(), err)
	}
	o.slack.Invite("CNEW")
	o.SetClock(today + "T00:02:00Z")
	o.shows("CNEW", both, second)

	long := strings.Repeat("é<&", 5000)
	app := slackapp.New(o.slack.URL, slacktest.Token, slacktest.Secret)
	many := slices.Repeat([]string{long, ""}, 100)
	_, err = app.Post(t.Context(), general, slackapp.Message{CaseID: "1", Action: long, Agent: long, Amounts: many, Reasons: many, Answers: many, Status: long})
	rig.Check(t, err)
}

func TestMistakesInAChannelsSettings(t *testing.T) {
	o := newOffice(t)
	for want, hook := range map[string]*preceptv1.Webhook{
		"not its name":         {SlackChannel: "#finance"},
		"either an https url":  {SlackChannel: finance, Url: "https://hooks.example.com"},
		"or a slack_channel":   {Url: "slack:" + finance},
		"gets only cases":      {SlackChannel: finance, Events: []string{"floor"}},
		"only a Slack channel": {Url: "https://hooks.example.com", Groups: []string{"finance"}},
		"is not a name":        {SlackChannel: finance, Groups: []string{""}},
	} {
		hook.Name = "desk"
		if _, err := o.SetWebhook(t.Context(), tenant.Admin(), &preceptv1.SetWebhookRequest{Webhook: hook}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v gave %v, want %q", hook, err, want)
		}
	}
}

func TestAClickIsAcknowledgedWhileTheStoreIsBusy(t *testing.T) {
	tenanttest.Slow(t)
	o := newOffice(t)
	o.Ask(tenanttest.Refund(1, 60))
	click := o.slack.Click(o.shows(finance, both), annInSlack, "Approve")
	rig.Check(t, o.Store.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		o.acknowledge(click) // with the log locked, so it cannot be recorded yet
		return nil, head, nil
	}))
	o.shows(finance, both, "ann approved.")
}
