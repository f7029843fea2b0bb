package erasure_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	shopSchema = `
sources: {erp: {feeds: ["*"]}}
nodes:
  Customer: {name: {type: string, personal: true}, country: string}
  Order: {address: {type: string, personal: true}, risk: {type: int, optional: true}}
  Product: {title: string}
  Agent: {}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  referred: {from: Customer, to: Customer, inverse: referrers, props: {how: {type: string, personal: true}}}
  reviewed: {from: Customer, to: Product, props: {text: {type: string, personal: true}}}
principal: Customer
actions:
  greet: {effect: read, args: {}}
  tip: {effect: irreversible, args: {to: Customer, euros: int, memo: {type: string, personal: true}}}
  wish: {effect: reversible, args: {product: Product, text: {type: string, personal: true}}}
  subscribe: {effect: reversible, args: {email: {type: string, personal: true}}}
  gossip: {effect: read, args: {}}
  ship: {effect: irreversible, args: {order: Order, n: int}}
`
	shopPolicies = `
{policy: all, version: 1, permits: [wish, subscribe]}
---
{policy: greet, version: 1, permits: [greet], rules: [{id: name, require: 'principal.name == ""', because: 'Hello, ${principal.name}.'}]}
---
policy: tip
version: 1
permits: [tip]
rules:
  - {id: cap, require: 'prior(args.to, "tip").sum(d, d.args.euros) + args.euros <= 10'}
  - {id: listed, when: args.euros == 0, require: 'args.to.name != "Nobody"'}
---
policy: gossip
version: 1
permits: [gossip]
rules: [{id: quote, require: 'prior(agent, "tip").size() == 0', because: '${prior(agent, "tip").map(d, d.args.memo)}'}]
---
policy: ship
version: 1
permits: [ship]
rules: [{id: large, require: args.n < 5 || principal.referred.size() == 0, else: review}, {id: risk, when: args.n > 5, require: args.order.risk < 5}]
`
	noon = "2026-06-01T12:00:00Z"
)

type (
	request = preceptv1.ValidateActionRequest
	erase   = preceptv1.EraseRequest
)

type shop struct {
	*Tenant
	t *testing.T
}

func line(what, props string) string {
	return fmt.Sprintf(`{%s,"props":{%s},"source":"erp","valid_from":"always","as_of":"2026-05-01T00:00:00Z"}`, what, props)
}

func edge(name, from, to string) string {
	return fmt.Sprintf(`"edge":%q,"from":%q,"to":%q`, name, from, to)
}

// openShop has Customer/7, all of whose values have "Alice" in them, and Customer/8, whose have "Bruno".
func openShop(t *testing.T, s store.Store) shop {
	tt := Open(t, s, noon)
	tt.Pack(shopSchema, shopPolicies)
	tt.Facts(CoverAll, line(`"node":"Product/1"`, `"title":"Kettle"`))
	for id, name := range map[string]string{"7": "Alice", "8": "Bruno"} {
		tt.Facts(line(`"node":"Customer/`+id+`"`, `"name":"`+name+` Born","country":"DE"`),
			line(`"node":"Order/`+id+`1"`, `"address":"`+name+`'s Street"`), line(edge("placed_by", "Order/"+id+"1", "Customer/"+id), ""),
			line(edge("reviewed", "Customer/"+id, "Product/1"), `"text":"`+name+` likes it"`))
	}
	tt.Facts(`{"node":"Customer/7","props":{"name":"Alice Married"},"source":"erp"}`, line(edge("referred", "Customer/8", "Customer/7"), `"how":"met Alice at school"`))
	return shop{tt, t}
}

func newShop(t *testing.T) shop { return openShop(t, NewStore(t)) }

func ask(action, principal, args string) *request {
	return &request{Action: action, Principal: principal, ArgsJson: args}
}

func tip(to string, euros int, memo string) *request {
	return ask("tip", "", fmt.Sprintf(`{"to":%q,"euros":%d,"memo":%q}`, to, euros, memo))
}

func (s shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s shop) erase(req *erase) *preceptv1.EraseResponse {
	s.t.Helper()
	res, err := s.Erase(s.t.Context(), tenant.Admin(), req)
	s.must(err)
	return res
}

// holding returns the keys of the records that have a text in them.
func (s shop) holding(text string) (keys []string) {
	for rec, err := range s.Store.Scan(s.t.Context(), store.Range{}) {
		s.must(err)
		if strings.Contains(strings.ToLower(rec.Key+string(rec.Body)), strings.ToLower(text)) {
			keys = append(keys, rec.Key)
		}
	}
	return keys
}

func (s shop) keys(prefix string) []string {
	return slices.DeleteFunc(s.holding(prefix), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

func (s shop) lacksAlice() {
	s.t.Helper()
	if keys := s.holding("Alice"); len(keys) > 0 {
		s.t.Errorf("her name is still in %q", keys)
	}
}

func (s shop) verify(earlier *preceptv1.TreeHead) *preceptv1.TreeHead {
	s.t.Helper()
	res, err := s.VerifyLog(s.t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{Earlier: earlier})
	s.must(err)
	if len(res.GetFaults()) > 0 {
		s.t.Error(res.GetFaults())
	}
	return res.GetHead()
}

func TestAPersonsValuesGoAndNobodyElses(t *testing.T) {
	s := newShop(t)
	replica, mute := shop{Open(t, s.Store, noon), t}, s.Agent("mute", "greet")
	var hers, his []string
	for ids, who := range map[*[]string][2]string{&hers: {"7", "Alice"}, &his: {"8", "Bruno"}} {
		id, name := who[0], who[1]
		for _, req := range []*request{
			ask("greet", id, `{}`),
			tip(id, 6, "for "+name),
			ask("wish", id, `{"product":"1","text":"`+name+` wants it"}`),
			ask("tip", "", `{"to":"`+id+`","euros":"`+name+`"}`),              // invalid, and so linked to nobody
			ask("tip", "", `{"to":"Customer/`+id+`","memo":"`+name),           // no JSON
			ask("unheard.of", "", `{"who":"`+strings.ToUpper(name)+` BORN"}`), // only the value gives it away
		} {
			*ids = append(*ids, replica.Ask(req).GetDecisionId())
		}
		refused, err := s.ValidateAction(t.Context(), mute, ask("tip", id, `{"memo":"`+name+` again"}`))
		s.must(err)
		*ids = append(*ids, refused.GetDecisionId())
	}
	hers = append(hers, replica.Expect(ask("gossip", "", `{}`), Deny, "for Alice").GetDecisionId())
	his = append(his, s.Ask(ask("tip", "", `{"to":"8","euros":7}`)).GetDecisionId()) // its 7 is no customer
	_, err := s.UploadChunk(t.Context(), tenant.Admin(), &preceptv1.UploadChunkRequest{Data: []byte("Alice,never loaded")})
	s.must(err)
	head, before := s.verify(nil), len(s.holding("Alice"))

	req := &erase{Node: "Customer/7", Follow: []string{"orders"}, Reason: "ticket 1", DryRun: true}
	want := &preceptv1.EraseResponse{
		Nodes: []string{"Customer/7", "Order/71"}, Facts: 5, Decisions: uint32(len(hers)), Digests: 1, Uploads: 1,
		Fields: map[string]uint32{"Customer.name": 2, "Order.address": 1, "reviewed.text": 1, "referred.how": 1},
		Notes:  []string{"these properties are not marked personal, so their facts stay: Customer.country"},
	}
	if got := s.erase(req); !proto.Equal(got, want) || len(s.holding("Alice")) != before || !proto.Equal(s.verify(nil), head) {
		t.Errorf("a dry run gave %v, want %v and no change", got, want)
	}
	req.DryRun, want.Revision = false, head.GetSize()+1
	if got := s.erase(req); !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	s.lacksAlice()
	s.verify(head)
	if digests := s.keys("d/"); len(digests) != 1 {
		t.Errorf("only the digest of Bruno's file should be left: %q", digests)
	}

	for _, id := range hers {
		res, err := replica.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: id})
		if err != nil || !audit.LacksErasedData(res) || strings.Contains(res.String(), "Alice") {
			t.Errorf("%s replays as %v, %v", id, res, err)
		}
	}
	for _, id := range his {
		replica.Replays(id)
	}
	// The replica had her name and her memo in its cache. What is erased is unknown, and the cap still counts.
	replica.Expect(ask("greet", "7", `{}`), Review, "erased")
	replica.Expect(tip("7", 0, "x"), Review, "erased")
	replica.Expect(tip("7", 5, "x"), Deny, "tip#cap")
	replica.Expect(tip("7", 4, "x"), Allow)
	replica.Ask(ask("gossip", "", `{}`))
	replica.Expect(ask("greet", "8", `{}`), Deny, "Bruno Born")
	s.lacksAlice()

	changes, err := s.ListChanges(t.Context(), tenant.Admin(), &preceptv1.ListChangesRequest{})
	s.must(err)
	if changes.GetChanges()[1].GetActor() != "admin" || !strings.Contains(changes.GetChanges()[1].GetSummary(), "Customer/7, Order/71: ticket 1") {
		t.Errorf("the changes are %v", changes)
	}
	s.Facts(`{"node":"Customer/7","props":{"name":"Carla"},"source":"erp"}`)
	replica.Expect(ask("greet", "7", `{}`), Deny, "Carla")
}

func TestWhatStaysIsPointedOut(t *testing.T) {
	s := newShop(t)
	s.Facts(line(`"node":"Order/72"`, `"address":"A gift"`), line(edge("placed_by", "Order/72", "Customer/7"), ""))
	s.Facts(`{` + edge("placed_by", "Order/72", "Customer/8") + `,"source":"erp"}`)
	id := s.Expect(ask("subscribe", "", `{"email":"alice born <a@example.org>"}`), Allow).GetDecisionId()
	for want, req := range map[string]*erase{
		"Customer.orders leads to Order": {Node: "Customer/7"},
		id:                               {Node: "Customer/7"},
		"same edge to them: Order/72;":   {Node: "Customer/7", Follow: []string{"orders"}},
		"same edge to them: Product/1;":  {Node: "Customer/7", Follow: []string{"reviewed"}},
	} {
		req.DryRun = true
		if notes := s.erase(req).GetNotes(); !strings.Contains(fmt.Sprint(notes), want) {
			t.Errorf("%v: the notes %q lack %q", req, notes, want)
		}
	}
	s.erase(&erase{Node: "Customer/7", Follow: []string{"orders"}, DecisionIds: []string{id}})
	s.lacksAlice()
	if len(s.holding("A gift")) != 1 {
		t.Error("a shared order was erased")
	}
}

func TestAnArgumentThatWasMarkedTooLateIsPointedOut(t *testing.T) {
	s := newShop(t)
	plain := s.Expect(ask("ship", "7", `{"order":"71","n":1}`), Allow).GetDecisionId()
	partly := s.Expect(tip("7", 1, "for Alice"), Allow).GetDecisionId()
	s.Expect(tip("8", 1, "for Bruno"), Allow)
	kept := func() []string { return s.erase(&erase{Node: "Customer/7", DryRun: true}).GetNotErased() }
	if got := kept(); len(got) > 0 {
		t.Errorf("it cannot erase %s", got)
	}
	const personal = "{type: int, personal: true}"
	s.Pack(strings.NewReplacer("euros: int", "euros: "+personal, "n: int", "n: "+personal).Replace(shopSchema), shopPolicies)
	s.Expect(tip("7", 1, "for Alice"), Allow)
	if got, want := kept(), []string{plain, partly}; !slices.Equal(got, want) {
		t.Errorf("it cannot erase %s, want %s", got, want)
	}
}

func TestAMistakeErasesNothing(t *testing.T) {
	s := newShop(t)
	s.Ask(tip("7", 1, "x"))
	head := s.verify(nil)
	for want, req := range map[string]*erase{
		"name the person":                  {},
		`did you mean "Customer"`:          {Node: "Custmer/7"},
		"no fact or decision is about":     {Nodes: []string{"Customer/7", "Customer/77"}},
		`did you mean "orders"`:            {Node: "Customer/7", Follow: []string{"order"}},
		`have no edge "name"`:              {Node: "Customer/7", Follow: []string{"orders.name"}},
		"Agent/admin is no person":         {Node: "Agent/admin", Shared: true},
		"would take the values of several": {Node: "Product/1"},
		"revision 1 is no change with a":   {Changes: []uint64{1}},
		"99-00000000":                      {Node: "Customer/7", DecisionIds: []string{"99-00000000"}},
	} {
		if _, err := s.Erase(t.Context(), tenant.Admin(), req); !strings.Contains(fmt.Sprint(err), want) || strings.HasPrefix(tenant.Code(err).String(), "Internal") {
			t.Errorf("%v gave %v, want %q", req, err, want)
		}
	}
	if !proto.Equal(s.verify(nil), head) || s.erase(&erase{Node: "Product/1", Shared: true}).GetFacts() != 2 {
		t.Error("the log has changed, or a shared node cannot be erased on purpose")
	}
}

func TestErasureRevivesNoApproval(t *testing.T) {
	for name, c := range map[string]struct {
		n      int // above 5, a rule is in doubt
		change string
		erase  *erase
	}{
		"a property": {6, `{"node":"Order/71","props":{"address":"Elsewhere"},"source":"erp"}`, &erase{Node: "Order/71"}},
		"an edge":    {5, `{` + edge("referred", "Customer/8", "Customer/7") + `,"props":{"how":"paid for it"},"source":"erp"}`, &erase{Node: "Customer/7"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			bot, req := s.Agent("bot", "*"), ask("ship", "8", fmt.Sprintf(`{"order":"71","n":%d}`, c.n))
			verdict := func() *preceptv1.ValidateActionResponse {
				res, err := s.ValidateAction(t.Context(), bot, req)
				s.must(err)
				s.Replays(res.GetDecisionId())
				return res
			}
			req.ReviewId = verdict().GetReviewId()
			_, err := s.AnswerReview(t.Context(), tenant.Admin(), &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true})
			s.must(err)
			req.WantPermit = true
			allowed := verdict()
			if allowed.GetVerdict() != Allow {
				t.Fatal(allowed)
			}
			req.ReviewId = ""
			req.ReviewId = verdict().GetReviewId()
			_, err = s.AnswerReview(t.Context(), tenant.Admin(), &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true})
			s.must(err)

			s.Facts(c.change) // which voids both approvals, until nothing shows it any more
			s.erase(c.erase)
			redeemed, err := s.Redeem(t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: allowed.GetPermit(), Action: "ship", ArgsJson: req.GetArgsJson()})
			s.must(err)
			s.Replays(redeemed.GetDecisionId())
			if redeemed.GetVerdict() == Allow || verdict().GetVerdict() == Allow {
				t.Errorf("it goes ahead on an approval of other facts; the redemption is %s", redeemed.GetVerdict())
			}
		})
	}
}

// A failingStore is a store that goes away at one of its writes, and stays away.
type failingStore struct {
	store.Store
	left atomic.Int32
}

var errAway = fmt.Errorf("%w: it is away", store.ErrUnavailable)

func (f *failingStore) Purge(ctx context.Context, keys []string) error {
	for _, key := range keys { // as a store may, it deletes some and then fails
		if f.left.Add(-1) < 0 {
			return errAway
		} else if err := f.Store.Purge(ctx, []string{key}); err != nil {
			return err
		}
	}
	return nil
}

func TestAnotherProcessFinishesAnErasureThatWasCutShort(t *testing.T) {
	step := int32(1)
	if OnSharedStore() {
		step = 5
	}
	for writes := int32(0); ; writes += step {
		f := &failingStore{Store: NewStore(t)}
		s := openShop(t, f)
		s.Ask(tip("7", 1, "for Alice"))
		s.Ask(ask("gossip", "", `{}`))
		s.Ask(ask("unheard.of", "", `"Alice Born"`))
		f.left.Store(writes)
		_, err := s.Erase(t.Context(), tenant.Admin(), &erase{Node: "Customer/7", Follow: []string{"orders"}})
		if err == nil {
			if writes < 9 {
				t.Errorf("it took only %d deletions", writes)
			}
			return
		} else if !errors.Is(err, errAway) || !strings.Contains(err.Error(), "will go on") {
			t.Fatal(err)
		}
		s.Ask(ask("greet", "7", `{}`)) // which may copy her name from the cache

		restarted := shop{Open(t, f.Store, noon), t}
		s.must(restarted.ResumeErasures(t.Context()))
		s.Expect(ask("greet", "7", `{}`), Review, "erased")
		restarted.lacksAlice()
		restarted.verify(nil)
		if len(restarted.keys(record.ErasingPrefix)) > 0 {
			t.Error("the erasure is still pending")
		}
	}
}

func TestDecisionsThatAreUnderWayKeepNoValue(t *testing.T) {
	s := newShop(t)
	s.Ask(tip("7", 1, "for Alice"))
	replicas := []*Tenant{s.Tenant, Open(t, s.Store, noon)}
	var asking, started sync.WaitGroup
	var erased atomic.Bool
	for i := range 6 {
		started.Add(1)
		asking.Go(func() {
			begun := sync.OnceFunc(started.Done)
			defer begun()
			for last := false; !last; begun() {
				last = erased.Load()
				res, err := replicas[i%2].ValidateAction(t.Context(), tenant.Admin(), ask([]string{"greet", "greet", "gossip"}[i%3], []string{"7", "7", ""}[i%3], `{}`))
				if err != nil || last && strings.Contains(res.String(), "Alice") {
					t.Errorf("after the erasure: %v, %v", res, err)
					return
				}
			}
		})
	}
	started.Wait()
	_, err := s.Erase(t.Context(), tenant.Admin(), &erase{Node: "Customer/7", Follow: []string{"orders"}})
	erased.Store(true)
	asking.Wait()
	s.must(err)
	s.lacksAlice()
	s.verify(nil)
}

func TestALoadThatWasAbandonedIsErasedToo(t *testing.T) {
	f := &failingStore{Store: NewStore(t)}
	s := openShop(t, f)
	lines := []string{line(`"node":"Customer/7"`, `"name":"Alice Staged"`)}
	for i := range 1001 {
		lines = append(lines, line(fmt.Sprintf(`"node":"Product/p%d"`, i), `"title":"x"`))
	}
	if _, err := s.TryFacts(append(lines, "a bad line")...); err == nil || len(s.holding("Alice Staged")) != 1 {
		t.Fatalf("nothing was left staged: %v", err)
	}
	f.left.Store(1000)
	s.erase(&erase{Node: "Customer/7", Follow: []string{"orders"}})
	s.lacksAlice()
}

// A pausingStore is a store that does something once, when the first chunk of a load has been staged.
type pausingStore struct {
	store.Store
	then func()
}

func (p *pausingStore) Stage(ctx context.Context, recs []store.Record) error {
	err := p.Store.Stage(ctx, recs)
	isFact := func(r store.Record) bool { return r.Label == record.LabelFact }
	if then := p.then; then != nil && slices.ContainsFunc(recs, isFact) {
		p.then = nil
		then()
	}
	return err
}

func TestALoadThatIsUnderWayLosesWhatItHasStaged(t *testing.T) {
	p := &pausingStore{Store: NewStore(t)}
	s := openShop(t, p)
	text := `{"node":"Customer/7","props":{"name":"Alice Staged"},"source":"erp"}` + strings.Repeat("\n"+line(`"node":"Product/2"`, `"title":"x"`), 1001)
	p.then = func() { s.erase(&erase{Node: "Customer/7", Follow: []string{"orders"}}) }
	_, err := s.LoadFile(t.Context(), ingest.TextFile("large.jsonl", text), nil)
	s.must(err)
	s.lacksAlice()
	s.verify(nil)
	s.Expect(ask("greet", "7", `{}`), Review, "erased")
}
