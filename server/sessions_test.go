package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	ann = issuer + "|ann"

	waiting  = v1.ReviewStatus_REVIEW_STATUS_OPEN
	approved = v1.ReviewStatus_REVIEW_STATUS_APPROVED
)

// An office is a provider whose group "staff" may review and write policies.
type office struct{ *provider }

func newOffice(t *testing.T) office {
	p := newProvider(t)
	p.grant(&v1.Grant{Name: "staff", Roles: []string{"reviewer", "author"}, Oidc: &v1.OidcMatch{Issuer: issuer, Claim: "groups", Value: "staff"}})
	return office{p}
}

// jwt returns a token that outlasts a session.
func (o office) jwt(subject string) string {
	return o.token(jwtClaims{
		"sub": subject, "groups": []string{"staff"}, "iat": o.now().Unix(), "exp": o.now().Add(24 * time.Hour).Unix(),
		"name": "Nomen " + subject, "email": subject + "@example.com", "email_verified": true,
	})
}

func (o office) caller(token string) *tenant.Caller {
	o.t.Helper()
	caller, err := o.Authenticate(o.t.Context(), token)
	if caller == nil {
		o.t.Fatalf("the token identifies nobody: %v", err)
	}
	return caller
}

func (o office) signIn(token string) string {
	o.t.Helper()
	return must(o.t, o.StartSession, o.caller(token), nil).GetToken()
}

func (o office) signInTerminal(token string) string {
	o.t.Helper()
	verifier := oauth2.GenerateVerifier()
	return must(o.t, o.StartSession, o.caller(token), &v1.StartSessionRequest{Challenge: oauth2.S256ChallengeFromVerifier(verifier)}).GetToken() + "." + verifier
}

func (o office) enrol(user, person string) {
	o.grant(&v1.Grant{Name: "slack-" + user, Roles: []string{"reviewer"}, SlackUser: user, SameAs: person})
}

// bySlackUser returns whom a Slack user is by all of the log.
func (o office) bySlackUser(user string) (*tenant.Caller, error) {
	state := access.NewState()
	for e, err := range record.LinkedEntries(o.t.Context(), o.store, record.LinkAccess, record.TenantTarget, store.Range{}) {
		if err != nil {
			return nil, err
		}
		state.Follow(e)
	}
	return state.IdentityBySlackUser(user, value.InstantOf(o.now()))
}

func (o office) inSlack(user string) *tenant.Caller {
	o.t.Helper()
	caller, err := o.bySlackUser(user)
	if err != nil {
		o.t.Fatal(err)
	}
	return caller
}

func (o office) approve(by *tenant.Caller, id string) v1.ReviewStatus {
	o.t.Helper()
	return must(o.t, o.AnswerReview, by, &v1.AnswerReviewRequest{ReviewId: id, Approve: true}).GetReview().GetStatus()
}

func (o office) propose(by *tenant.Caller) *v1.AnswerProposalRequest {
	o.t.Helper()
	must(o.t, o.SetPolicyApproval, tenant.Admin(), &v1.SetPolicyApprovalRequest{Required: true})
	pack, _ := packWithNewPolicy()
	return &v1.AnswerProposalRequest{ProposalId: must(o.t, o.LoadPack, by, pack).GetProposalId(), Approve: true}
}

func (o office) revoke(req *v1.RevokeGrantRequest) { must(o.t, o.RevokeGrant, tenant.Admin(), req) }

// restarted returns the first tenant in a new process, at the same time.
func (o office) restarted() *shop {
	s := openShop(o.t, o.store, o.Name())
	s.elapsed.Store(o.elapsed.Load())
	return s
}

func TestWhatEndsASessionAndWhatRestsOnIt(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(o office, session *tenant.Caller)
		voids bool
	}{
		"a sign-out":           {func(o office, s *tenant.Caller) { must(o.t, o.EndSession, s, nil) }, false},
		"time":                 {func(o office, _ *tenant.Caller) { o.advanceClock(8 * time.Hour) }, false},
		"revoking the session": {func(o office, s *tenant.Caller) { o.revoke(&v1.RevokeGrantRequest{Id: s.Session}) }, true},
		"revoking the person":  {func(o office, _ *tenant.Caller) { o.revoke(&v1.RevokeGrantRequest{Name: ann}) }, true},
		"revoking the grant":   {func(o office, _ *tenant.Caller) { o.revoke(&v1.RevokeGrantRequest{Name: "staff"}) }, true},
		"revoking the person after they have left": {func(o office, s *tenant.Caller) {
			must(o.t, o.EndSession, s, nil)
			o.advanceClock(9 * time.Hour)
			o.revoke(&v1.RevokeGrantRequest{Name: ann})
		}, true},
		"removing the provider": {func(o office, _ *tenant.Caller) {
			must(o.t, o.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: issuer}})
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			token, id := o.signIn(o.jwt("ann")), o.opened()
			o.approve(o.caller(token), id)
			proposal := o.propose(o.caller(token))
			if o.restarted().Recognise(token) == nil {
				t.Error("a restart ends the session")
			}

			c.end(o, o.caller(token))
			o.who(token).is(t, "the session", codes.Unauthenticated)
			o.refund(o.tokens["agent"], 1) // so that a restart knows the time
			restarted := o.restarted()
			for _, s := range []*shop{o.shop, restarted} {
				status := must(t, s.GetReview, tenant.Admin(), &v1.GetReviewRequest{ReviewId: id}).GetReview().GetStatus()
				if (status != approved) != c.voids || s.Recognise(token) != nil || len(must(t, s.GetAccess, tenant.Admin(), nil).GetSessions()) > 0 {
					t.Errorf("the case is %v, and the session is %v", status, s.Recognise(token))
				}
			}
			if _, err := restarted.AnswerProposal(t.Context(), tenant.Admin(), proposal); (err != nil) != c.voids {
				t.Errorf("approving the proposal gives %v", err)
			}
			must(t, o.ListChanges, tenant.Admin(), nil)
		})
	}
}

func TestARevokedPersonStartsAfresh(t *testing.T) {
	o := newOffice(t)
	old, other := o.jwt("ann"), o.signIn(o.jwt("bob"))
	sessions := []string{o.signIn(old), o.signInTerminal(old)}
	o.advanceClock(time.Minute)
	for _, name := range []string{"https://other.invalid|ann", issuer + "|", "staff"} {
		o.byGRPC(o.tokens["admin"], &v1.RevokeGrantRequest{Name: name, SessionsOnly: true}).is(t, name, codes.InvalidArgument)
	}
	o.byGRPC(o.tokens["agent"], &v1.RevokeGrantRequest{Name: ann}).is(t, "an agent's revocation", codes.InvalidArgument)
	o.revoke(&v1.RevokeGrantRequest{Name: ann})
	for _, token := range append(sessions, old, o.token(jwtClaims{"sub": "ann", "groups": []string{"staff"}, "iat": nil})) {
		o.who(token).is(t, "a token from before", codes.Unauthenticated)
	}
	o.who(other).is(t, "another person", codes.OK)
	if status := o.approve(o.caller(o.signIn(o.jwt("ann"))), o.opened()); status != approved {
		t.Errorf("after a new sign-in, an approval leaves its case %v", status)
	}
}

func TestRevokingAGrantsSessionsEndsItsProvidersTokens(t *testing.T) {
	o := newOffice(t)
	o.grant(&v1.Grant{Name: "dana", Roles: []string{"reviewer"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "7"}})
	old := o.jwt("7")
	o.signIn(old)
	o.advanceClock(time.Minute)
	o.revoke(&v1.RevokeGrantRequest{Name: "dana", SessionsOnly: true})
	o.who(old).is(t, "a token from before", codes.Unauthenticated)
	o.who(o.jwt("7")).is(t, "a new token", codes.OK)
}

func TestACallThatIsUnderWayEndsWithItsPersonsSessions(t *testing.T) {
	for name, end := range map[string]func(office){
		"a revocation": func(o office) { o.revoke(&v1.RevokeGrantRequest{Name: ann}) },
		"a grant of their own": func(o office) {
			o.grant(&v1.Grant{Name: "ann", Roles: []string{"analyst"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "ann"}})
		},
		"an agent's grant to a group": func(o office) {
			o.grant(&v1.Grant{Name: "bots", Roles: []string{"agent"}, Actions: []string{"refund"}, Oidc: &v1.OidcMatch{Issuer: issuer, Claim: "groups", Value: "staff"}})
		},
	} {
		o := newOffice(t)
		underWay, agent, id := o.caller(o.jwt("ann")), o.caller(o.token(nil)), o.opened()
		end(o)
		_, sessionErr := o.StartSession(t.Context(), underWay, nil)
		_, answerErr := o.AnswerReview(t.Context(), underWay, &v1.AnswerReviewRequest{ReviewId: id, Approve: true})
		if !errors.Is(sessionErr, access.ErrRevoked) || !errors.Is(answerErr, access.ErrRevoked) {
			t.Errorf("after %s, a sign-in gives %v and an approval %v", name, sessionErr, answerErr)
		}
		must(t, o.shop.ValidateAction, agent, tenanttest.Refund("ours", 1)) // another's call goes on
	}
}

func TestASessionGivesNoMoreThanWhatStartedIt(t *testing.T) {
	o := newOffice(t)
	start := &v1.StartSessionRequest{}
	o.byGRPC(o.signIn(o.jwt("ann")), start).is(t, "a renewal", codes.PermissionDenied, "sign in again")
	o.byGRPC(o.token(nil), start).is(t, "a provider's agent", codes.PermissionDenied)

	idToken := o.token(jwtClaims{"sub": "ann", "groups": "staff", "nonce": "n"})
	short := o.signIn(idToken)
	o.byGRPC(idToken, start).is(t, "an ID token's second use", codes.PermissionDenied, "already started a session")
	o.advanceClock(time.Hour)
	o.who(short).is(t, "past its token's end", codes.Unauthenticated)

	challenge := oauth2.S256ChallengeFromVerifier("verifier")
	code := must(t, o.StartSession, o.caller(o.jwt("ann")), &v1.StartSessionRequest{Challenge: challenge}).GetToken()
	o.who(code).is(t, "a code alone", codes.Unauthenticated)
	o.who(code+"."+challenge).is(t, "all that a browser saw", codes.Unauthenticated)
	o.who(code+".verifier").is(t, "the terminal's token", codes.OK)
	o.grant(&v1.Grant{Name: "ann", Roles: []string{"analyst"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "ann"}})
	o.who(code+".verifier").is(t, "once its subject has a grant of its own", codes.Unauthenticated)

	admin := o.caller(o.signIn(o.tokens["admin"]))
	task := must(t, o.CreateTaskCredential, admin, &v1.CreateTaskCredentialRequest{Actions: []string{"refund"}}).GetToken()
	o.who(task).is(t, "a session's task", codes.OK)
	o.revoke(&v1.RevokeGrantRequest{Name: "ours-admin", SessionsOnly: true})
	o.who(task).is(t, "a revoked session's task", codes.Unauthenticated)
	o.who(o.tokens["admin"]).is(t, "the grant itself", codes.OK)
}

func TestNoSessionComesBackFromABackup(t *testing.T) {
	o := newOffice(t)
	token := o.signIn(o.jwt("ann"))
	var file bytes.Buffer
	_, err := backup.Write(&file, func(page string) (*v1.ExportRecordsResponse, error) {
		return o.ExportRecords(t.Context(), tenant.Admin(), &v1.ExportRecordsRequest{PageToken: page})
	})
	to := tenanttest.NewStore(t)
	if err == nil {
		_, err = backup.Restore(t.Context(), to, "the file", &file, o.now())
	}
	if err != nil {
		t.Fatal(err)
	}
	restored := openShop(t, to, "shop")
	must(t, restored.SetSwitch, tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "tenant"}})
	if restored.Recognise(token) != nil || restored.DisplayName(t.Context(), ann) == ann {
		t.Errorf("the session is %v, and the name %s", restored.Recognise(token), restored.DisplayName(t.Context(), ann))
	}
}

func TestOnePersonCountsOnceUnderAnyCredential(t *testing.T) {
	for _, person := range []string{ann, "own-grant"} {
		o := newOffice(t)
		const policy = `{policy: two, version: 1, restricts: [refund], rules: [{id: r, require: "false", else: review, quorum: 2}]}`
		pack := shopPack(&v1.File{Name: "policies/two.yaml", Text: policy})
		pack.Files[0].Text = strings.Replace(shopSchema, "{Order:", "{User: {}, Order:", 1) + "principal: User\n"
		must(t, o.LoadPack, tenant.Admin(), pack)
		must(t, o.LoadFacts, tenant.Admin(), &v1.LoadFactsRequest{File: &v1.File{Name: "u.jsonl", Text: `{"node":"User/ann@example.com","valid_from":"always","source":"erp"}`}})
		if person != ann {
			o.grant(&v1.Grant{Name: person, Roles: []string{"reviewer", "author"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "ann"}})
		}
		o.enrol("UANN", person)
		jwt, fromBefore := o.jwt("ann"), o.signIn(o.jwt("ann"))
		credentials := []*tenant.Caller{
			o.caller(jwt), o.caller(o.signIn(jwt)), o.caller(o.signInTerminal(jwt)), o.restarted().Recognise(fromBefore), o.inSlack("UANN"),
		}
		own := tenanttest.Refund("ours", 1)
		own.Principal = "ann@example.com"
		ownCase := must(t, o.shop.ValidateAction, tenant.Admin(), own).GetReviewId()
		bob := o.caller(o.signIn(o.jwt("bob")))

		for i, first := range credentials {
			id := o.refund(o.tokens["agent"], 2+i).GetReviewId()
			o.approve(first, id)
			for j, second := range credentials {
				if status := o.approve(second, id); status != waiting {
					t.Errorf("%s: credentials %d and %d leave the case %v", person, i, j, status)
				}
			}
			if status := o.approve(bob, id); status != approved {
				t.Errorf("a second person leaves the case %v", status)
			}
			if _, err := o.AnswerReview(t.Context(), first, &v1.AnswerReviewRequest{ReviewId: ownCase, Approve: true}); !strings.Contains(fmt.Sprint(err), "their own request") {
				t.Errorf("%s: credential %d on its own request: %v", person, i, err)
			}
		}
		for i, author := range credentials[:4] { // Slack has no proposals
			proposal := o.propose(author)
			for j, approver := range credentials[:4] {
				if _, err := o.AnswerProposal(t.Context(), approver, proposal); !strings.Contains(fmt.Sprint(err), "their own proposal") {
					t.Errorf("%s: credential %d on the proposal of %d: %v", person, j, i, err)
				}
			}
			must(t, o.AnswerProposal, bob, proposal)
		}
	}
}

func TestEnrollingASlackUser(t *testing.T) {
	o := newOffice(t)
	o.enrol("UANN", ann)
	o.enrol("UREV", "ours-reviewer")
	reviewer := []string{"reviewer"}
	for want, g := range map[string]*v1.Grant{
		"give a Slack member ID":       {Roles: reviewer, SlackUser: "@ann", SameAs: ann},
		"can only answer cases":        {Roles: []string{"admin"}, SlackUser: "U123", SameAs: ann},
		"already enrolled":             {Roles: reviewer, SlackUser: "UANN", SameAs: "ours-reviewer"},
		"so that they count once":      {Roles: reviewer, SlackUser: "U123"},
		"leave them out":               {Roles: reviewer, SlackUser: "U123", SameAs: ann, Groups: []string{"legal"}},
		`"staff" is neither`:           {Roles: reviewer, SlackUser: "U123", SameAs: "staff"},
		`"ours-agent" is neither`:      {Roles: reviewer, SlackUser: "U123", SameAs: "ours-agent"},
		`"slack-UREV" is neither`:      {Roles: reviewer, SlackUser: "U123", SameAs: "slack-UREV"},
		`"elsewhere|ann" is neither`:   {Roles: reviewer, SlackUser: "U123", SameAs: "elsewhere|ann"},
		"slack_user: give a Slack mem": {Roles: reviewer, SameAs: ann},
	} {
		g.Name = "new"
		if _, err := o.CreateGrant(t.Context(), tenant.Admin(), &v1.CreateGrantRequest{Grant: g}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	isRefused := func(user, want string) {
		t.Helper()
		if _, err := o.bySlackUser(user); tenant.Code(err) != codes.PermissionDenied || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", user, err, want)
		}
	}
	isRefused("UNOBODY", "not enrolled")
	isRefused("UANN", "sign in to the console first")
	session := o.signIn(o.jwt("ann"))
	if caller := o.inSlack("UANN"); caller.GetName() != ann || caller.Is("author") || o.inSlack("UREV").GetName() != "ours-reviewer" {
		t.Errorf("in Slack she is %v", caller)
	}
	must(t, o.EndSession, o.caller(session), nil)
	isRefused("UANN", "sign in to the console first")
	o.revoke(&v1.RevokeGrantRequest{Name: "ours-reviewer"})
	isRefused("UREV", "no grant in force")
}

func TestPeopleAppearByANameThatCanBeErased(t *testing.T) {
	o := newOffice(t)
	o.signIn(o.jwt("ann"))
	session, id := o.caller(o.signIn(o.jwt("ann"))), o.opened()
	o.approve(session, id)
	getReview, _ := tenant.FindMethod("GetReview")
	shownTo := func(token string, md metadata.MD) string {
		res, err := o.Call(metadata.NewIncomingContext(t.Context(), md), o.caller(token), getReview, &v1.GetReviewRequest{ReviewId: id})
		return fmt.Sprint(res, err)
	}
	const name = "Nomen ann (ann@example.com)"
	asking := metadata.Pairs(tenant.NamesKey, "1")
	if got := shownTo(o.tokens["analyst"], asking); !strings.Contains(got, name) {
		t.Errorf("a person is shown %s", got)
	}
	if got := shownTo(o.tokens["analyst"], nil); !strings.Contains(got, ann) || strings.Contains(got+shownTo(o.tokens["agent"], asking), "Nomen") {
		t.Errorf("a program is shown %s", got)
	}

	for i, claims := range []jwtClaims{
		{"name": name}, {"name": "admin"}, {"name": "Nomen\u202e ann\n（ann＠example.com）"}, {"name": strings.Repeat("x", 5000)},
		{"name": "Nomen ann", "email": "ann@example.com", "email_verified": false}, {"name": "Nomen ann", "email": "ann@example.com"},
	} {
		claims["sub"], claims["groups"] = fmt.Sprint("other", i), "staff"
		got := must(t, o.StartSession, o.caller(o.token(claims)), nil).GetSession().GetDisplayName()
		if strings.ContainsAny(got, "@＠（\n\u202e") || strings.Count(got, "(") != 1 || !strings.Contains(got, " (#") || len(got) > 100 {
			t.Errorf("%.80v is shown as %q", claims, got)
		}
	}

	changes := must(t, o.ListChanges, tenant.Admin(), nil).GetChanges()
	must(t, o.Erase, tenant.Admin(), &v1.EraseRequest{Changes: []uint64{session.Session}})
	if got := shownTo(o.tokens["analyst"], asking); strings.Contains(got+fmt.Sprint(changes), "Nomen") {
		t.Errorf("after the erasure, a person is shown %s", got)
	}
	for _, r := range must(t, o.ExportRecords, tenant.Admin(), nil).GetRecords() {
		if bytes.Contains(r.GetBody(), []byte(name)) {
			t.Errorf("%q keeps the name", r.GetKey())
		}
	}
}
