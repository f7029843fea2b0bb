package erasure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	deskSchema = `
sources: {erp: {feeds: ["*"]}}
records:
  Line: {label: string, euros: int}
nodes:
  Customer: {name: {type: string, personal: true}}
  Host: {label: {type: string, indexed: true}}
actions:
  pay:
    effect: irreversible
    args:
      to: Customer
      euros: int
      kind: {type: string, enum: [gift, refund]}
      note: {type: string, nullable: true}
      lines: {type: list<Line>, optional: true}
      extra: {type: map<int>, optional: true}
  mail: {effect: irreversible, args: {to: Customer, subject: string, body: {type: string, personal: true}}}
  fetch: {effect: read, args: {host: string}}
  unnoted: {effect: read, args: {to: Customer}}
  recall: {effect: read, args: {}}
`
	deskPolicies = `
{policy: mail, version: 1, permits: [mail], rules: [{id: held, require: 'false', else: review, because: 'About ${args.subject}.'}]}
---
policy: pay
version: 1
permits: [pay]
rules:
  - {id: cap, require: 'prior(args.to, "pay").filter(d, d.args.kind == "gift").sum(d, d.args.euros) + args.euros <= 10'}
  - {id: small, require: args.euros != 3, else: review, because: 'Check ${args}.'}
  - {id: file, require: 'true', obligations: {file_as: args.note}}
---
policy: fetch
version: 1
permits: [fetch]
rules:
  - {id: listed, require: 'lookup("Host", args.host.lowerAscii()).hasValue()', because: '${args.host.upperAscii()} is not listed.'}
  - {id: labelled, require: 'find("Host", "label", args.host).size() > 0'}
---
{policy: unnoted, version: 1, permits: [unnoted], rules: [{id: none, require: 'prior(args.to, "pay").all(d, d.args.note == null)'}]}
---
policy: recall
version: 1
permits: [recall]
rules: [{id: tell, require: 'true', obligations: {notes: 'prior(agent, "pay").map(d, d.args.note)'}}]
`
)

func newTextShop(t *testing.T) shop {
	tt := Open(t, NewStore(t), noon)
	tt.Pack(deskSchema, deskPolicies)
	tt.Facts(CoverAll, line(`"node":"Customer/7"`, `"name":"Alice Born"`), line(`"node":"Customer/8"`, `"name":"Bruno Born"`))
	return shop{tt, t}
}

func pay(to string, euros int, note string) *request {
	return ask("pay", "", fmt.Sprintf(`{"to":%q,"euros":%d,"kind":"gift","note":%q}`, to, euros, note))
}

func (s shop) answer(id string, approve bool, note string) {
	s.t.Helper()
	_, err := s.AnswerReview(s.t.Context(), SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: approve, Reject: !approve, Note: note})
	s.must(err)
}

func TestFreeTextGoesAlthoughItIsNotMarked(t *testing.T) {
	s := newTextShop(t)
	first := ask("pay", "", `{"to":"7","euros":6,"kind":"gift","note":"for Alice","lines":[{"label":"Alice's","euros":1}],"extra":{"Alice":1}}`)
	first.IdempotencyKey = "Alice-1"
	paid := s.Expect(first, Allow)
	if got := paid.GetObligations()[0].GetValueJson(); got != `"for Alice"` {
		t.Errorf("the obligation is %s", got)
	}
	s.answer(s.Expect(pay("7", 3, "Alice again"), Review, "Alice again").GetDecisionId(), false, "Alice rang")
	quoting := s.Expect(ask("recall", "", `{}`), Allow).GetDecisionId()
	unlinked := s.Expect(ask("fetch", "", `{"host":"Alice Born"}`), Deny).GetDecisionId()
	s.Expect(ask("pay", "", `{"to":"7","euros":1,"kind":"Alice","note":null}`), Deny, "Alice")
	his := s.Expect(pay("8", 1, "for Bruno"), Allow).GetDecisionId()
	for _, id := range []string{paid.GetDecisionId(), quoting, unlinked} {
		s.Replays(id)
	}
	head := s.verify(nil)

	if res := s.erase(&erase{Node: "Customer/7", Reason: "Alice Born asked"}); len(res.GetNotErased()) > 0 || res.GetDecisions() != 5 {
		t.Errorf("the erasure gave %v", res)
	}
	s.lacksAlice()
	s.verify(head)
	s.Replays(his)
	for _, id := range []string{paid.GetDecisionId(), quoting, unlinked} {
		res, err := s.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: id})
		if err != nil || !audit.LacksErasedData(res) {
			t.Errorf("%s replays as %v, %v", id, res, err)
		}
	}

	// Nothing has become milder, and a cap that needs no text is still known.
	s.Expect(pay("7", 5, "more"), Deny, "pay#cap")
	s.Expect(ask("unnoted", "", `{"to":"7"}`), Review, "erased")
	s.Expect(pay("7", 3, "another word"), Deny, "rejected")
	s.Expect(pay("7", 4, "more"), Allow)
	if _, err := s.ValidateAction(t.Context(), tenant.Admin(), first); !strings.Contains(fmt.Sprint(err), "has been erased") {
		t.Errorf("its key gave %v", err)
	}
}

func TestADecisionsTextGoesByItsID(t *testing.T) {
	s := newTextShop(t)
	secret := ask("fetch", "", `{"host":"Alice.example.org"}`)
	id := s.Expect(secret, Deny, "ALICE.EXAMPLE.ORG").GetDecisionId()
	s.Expect(secret, Deny)
	other := s.Expect(ask("fetch", "", `{"host":"other.example.org"}`), Deny).GetDecisionId()
	if res := s.erase(&erase{DecisionIds: []string{id}}); res.GetDecisions() != 2 {
		t.Errorf("the erasure gave %v", res)
	}
	if keys := s.holding("alice.example"); len(keys) > 0 {
		t.Errorf("the host is still in %q", keys)
	}
	s.Replays(other)
	d, err := s.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: id})
	s.must(err)
	if d.GetDecision().GetArgsJson() != `{"host":"(erased)"}` {
		t.Errorf("it reads %v", d)
	}
	s.verify(nil)
}

func TestAnAgentSeesFreeTextBesidePersonalValues(t *testing.T) {
	s := newTextShop(t)
	bot := s.Agent("bot", "*")
	res, err := s.ValidateAction(t.Context(), bot, ask("mail", "", `{"to":"7","subject":"your kettle","body":"Dear Alice"}`))
	s.must(err)
	d, err := s.GetDecision(t.Context(), bot, &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()})
	s.must(err)
	if got := d.GetDecision(); got.GetArgsJson() != `{"body":null,"subject":"your kettle","to":"Customer/7"}` || got.GetReasons()[0].GetMessage() != "About your kettle." {
		t.Errorf("the agent sees %v", got)
	}
}

func TestAReasonGoesByItsRevision(t *testing.T) {
	s := newTextShop(t)
	res, err := s.SetSwitch(t.Context(), tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "action", Target: "pay", Stop: true, Reason: "it leaked hunter2"}})
	s.must(err)
	reason := func() string {
		access, err := s.GetAccess(t.Context(), tenant.Admin(), &preceptv1.GetAccessRequest{})
		s.must(err)
		return access.GetSwitches()[0].GetReason()
	}
	if got := reason(); got != "it leaked hunter2" {
		t.Errorf("the reason is %q", got)
	}
	s.erase(&erase{Changes: []uint64{res.GetRevision()}})
	if got, keys := reason(), s.holding("hunter2"); got != "(erased)" || len(keys) > 0 {
		t.Errorf("the reason is %q, and is in %q", got, keys)
	}
	s.Expect(pay("7", 1, "x"), Deny, "stopped")
	s.verify(nil)
}
