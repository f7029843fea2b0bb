package live

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAPendingMoveOfARowWithNoReadOfItsOwnCounts(t *testing.T) {
	for name, own := range map[string]string{"with a read": `    Refund: {query: "select * from refunds where id = $1", map: refunds}`, "without": ""} {
		t.Run(name, func(t *testing.T) {
			s := variant{sql: "insert into refunds values (1, 2, 90)", reads: reads + own, schema: []string{"  ping:", `  merge:
    effect: irreversible
    args: {from: Order, into: Order}
    changes: [{each: args.from.refunds, node: item, set: {refund_of: args.into}}]
  ping:`}}.open(t)
			_, err := s.TryPack(map[string]string{"schema.yaml": "pack: merges", "policies/p.yaml": "{policy: merges, version: 1, permits: [merge]}"})
			s.must(err)
			s.Expect(action("merge", `{"from":"2","into":"1"}`), allow)
			s.neverPasses(`o.refunds.sum(r, r.amount) < 50`)
		})
	}
}

// withdrawTwice allows a withdrawal of 80 from 100, and asks for another. The first one's tool
// commits between two of the second's calls, so only the later call has the row that names it.
func withdrawTwice(t *testing.T, rule string) (*shop, *preceptv1.ValidateActionResponse) {
	var decision atomic.Value
	decision.Store("")
	v := variant{
		http: func(w http.ResponseWriter, r *http.Request) {
			switch id := decision.Load(); {
			case r.URL.Path == "/customers/7": // the tool commits just after this call
				_, _ = fmt.Fprint(w, `{"id":7,"balance":100,"boss":8}`)
			case r.URL.Path == "/customers/8":
				_, _ = fmt.Fprint(w, `{"id":8,"balance":0}`)
			case r.URL.Path == "/teams/8" && id == "":
				_, _ = fmt.Fprint(w, `[{"id":7,"balance":100,"boss":8}]`)
			case r.URL.Path == "/teams/8":
				_, _ = fmt.Fprintf(w, `[{"id":7,"balance":20,"boss":8,"by":%q}]`, id)
			default:
				w.WriteHeader(http.StatusNotFound)
			}
		},
		schema: []string{"one: true, optional: true", "one: true, optional: true, inverse: team"},
		maps: map[string]string{"customers": `
columns: {id: {type: int}, balance: {type: int}, boss: {type: int, optional: true, missing: blank}, by: {optional: true, missing: blank}}
decision: row.by
facts:
  - {node: {Customer: row.id}, props: {balance: row.balance}}
  - {edge: reports_to, when: has(row.boss), from: {Customer: row.id}, to: {Customer: row.boss}}`},
		reads: `
  read:
    Customer: {get: "/customers/{id}", map: customers}
    Customer.team: {get: "/teams/{id}", map: customers}`,
	}
	v.policies = "{policy: withdrawals, version: 1, permits: [withdraw], rules: [{id: r, require: '" + rule + "'}]}"
	s := v.open(t)
	decision.Store(s.Expect(withdraw(80), allow).GetDecisionId())
	return s, s.Expect(dry(withdraw(80)), deny)
}

func TestOneCallsRowDoesNotBookAChangeInAnothersValue(t *testing.T) {
	withdrawTwice(t, "args.customer.reports_to.team.size() < 5 ? args.n <= args.customer.balance : false")
}

func TestAChangeIsWeighedAgainInALaterRound(t *testing.T) {
	s, res := withdrawTwice(t, "args.n <= args.customer.balance + args.customer.reports_to.team.size()")
	s.replica("").Replays(res.GetDecisionId())
}

func TestAnOldRowDoesNotBookANewOne(t *testing.T) {
	s := variant{sql: "insert into refunds values (1, 1, 10)", schema: []string{"lag: 0s", "lag: 1h"}}.open(t)
	s.succeeded(s.Expect(refund(1, 80), allow), "1") // the ALLOW's own read had that row
	s.Expect(dry(refund(1, 80)), deny)
}

func TestAChangeThatItsOwnReadsCannotDeriveIsNotApprovable(t *testing.T) {
	s := newShop(t, "")
	s.Expect(refund(1, 10), allow) // it does not read the customer
	_, err := s.TryPack(variant{schema: []string{"refund_of: args.order}}]", "refund_of: args.order}}, {node: args.order.placed_by, subtract: {balance: args.n}}]"}}.files())
	s.must(err)
	req := withdraw(100) // with loaded facts this is a DENY, since 10 of the 100 are spent
	if res := s.Ask(req); res.GetVerdict() != deny && s.answer(res, true) == nil {
		req.ReviewId = res.GetReviewId()
		t.Errorf("it was approved, and then got %v", s.Ask(req).GetVerdict())
	}
}
