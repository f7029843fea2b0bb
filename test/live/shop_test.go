package live

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review
)

const tables = `
create table customers (id int primary key, email varchar(50), balance int, boss int);
create table orders (id int primary key, customer_id int, status varchar(20), total int, note varchar(50));
create table refunds (id int primary key, order_id int, amount int);
insert into customers values (7, 'zebedee@example.com', 100, null), (8, 'other@example.com', 0, null);
insert into orders values (1, 7, 'paid', 100, null), (2, 7, 'cancelled', 50, null), (3, 8, 'paid', 10, null)`

const schema = `
pack: shop
sources:
  erp: {rank: 10, feeds: [Customer, Order, Refund, placed_by, refund_of, reports_to], lag: 0s, fresh_for: 30d}
  desk: {rank: 20, feeds: [Order.note], fresh_for: ever}
  risk: {rank: 5, feeds: [Score], fresh_for: ever}
nodes:
  Customer: {email: {type: string, personal: true}, balance: int}
  Order: {status: {type: string, indexed: true}, total: int, note: {type: string, optional: true}}
  Refund: {amount: int}
  Score: {points: int}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  refund_of: {from: Refund, to: Order, one: true, inverse: refunds}
  reports_to: {from: Customer, to: Customer, one: true, optional: true}
principal: Customer
actions:
  refund:
    effect: irreversible
    args: {order: Order, n: int}
    changes: [{create: Refund, set: {amount: args.n, refund_of: args.order}}]
    record: id
  withdraw:
    effect: irreversible
    args: {customer: Customer, n: int}
    changes: [{node: args.customer, subtract: {balance: args.n}}]
  check: {effect: read, args: {order: Order}}
  ping: {effect: read}
`

const policies = `
policy: refunds
version: 1
permits: [refund]
rules:
  - {id: paid, require: args.order.status == "paid", because: The order is not paid.}
  - {id: cap, require: "args.order.refunds.map(r, r.amount).sum() + args.n <= args.order.total", because: That is too much.}
  - {id: large, require: args.n * 10 <= args.order.total * 9, else: review}
---
{policy: withdrawals, version: 1, permits: [withdraw], rules: [{id: funds, require: args.n <= args.customer.balance}]}
---
{policy: open, version: 1, permits: [check, ping]}
`

var maps = map[string]string{
	"customers": `
columns: {id: {type: int}, email: {personal: true}, balance: {type: int}, boss: {type: int, optional: true}}
facts:
  - {node: {Customer: row.id}, props: {email: row.email, balance: row.balance}}
  - {edge: reports_to, when: has(row.boss), from: {Customer: row.id}, to: {Customer: row.boss}}`,
	"orders": `
columns: {id: {type: int}, customer_id: {type: int}, status: , total: {type: int}, note: {optional: true}}
facts:
  - {node: {Order: row.id}, props: {status: row.status, total: row.total, note: row.note}}
  - {edge: placed_by, from: {Order: row.id}, to: {Customer: row.customer_id}}`,
	"refunds": `
columns: {id: {type: int}, order_id: {type: int}, amount: {type: int}}
facts:
  - {node: {Refund: row.id}, props: {amount: row.amount}}
  - {edge: refund_of, from: {Refund: row.id}, to: {Order: row.order_id}}`,
	"scores": `
columns: {id: , points: {type: int}}
facts: [{node: {Score: row.id}, props: {points: row.points}}]`,
}

const reads = `
  read:
    Customer: {query: "select * from customers where id = $1", map: customers}
    Customer.orders: {query: "select * from orders where customer_id = $1 order by id", map: orders}
    Order: {query: "select * from orders where id = $1", map: orders}
    Order.status: {query: "select * from orders where status = $1 order by id", map: orders}
    Order.refunds: {query: "select * from refunds where order_id = $1 order by id", map: refunds}
`

// A shop is a tenant that reads a database through a proxy, and has the host's clock.
type shop struct {
	*tenanttest.Tenant
	t      *testing.T
	db     *databases.DB
	proxy  *tcpproxy.Proxy
	file   string
	checks int
}

// onEachDatabase runs a test on a new shop in PostgreSQL, and on one in MySQL.
func onEachDatabase(t *testing.T, test func(*shop)) {
	t.Run("postgres", func(t *testing.T) { test(newShop(t, "")) })
	t.Run("mysql", func(t *testing.T) {
		tenanttest.Slow(t)
		test(shopIn(t, databases.MySQL(t), "mysql", strings.ReplaceAll(reads, "$1", "?")))
	})
}

// newShop returns one in PostgreSQL. more is added to its sources file.
func newShop(t *testing.T, more string) *shop {
	t.Helper()
	return shopIn(t, databases.Postgres(t), "postgres", reads+more)
}

func shopIn(t *testing.T, db *databases.DB, kind, settings string) *shop {
	t.Helper()
	db.Exec(tables)
	s := &shop{t: t, db: db, proxy: tcpproxy.New(t, db.URL)}
	if !strings.Contains(settings, "timeout") {
		settings = "\n  timeout: 1m" + settings // so that a busy machine fails no test
	}
	s.file = fmt.Sprintf("erp:\n  %s: %s%s", kind, s.proxy.URL, settings)
	s.Tenant = open(t, tenanttest.NewStore(t), s.file)
	_, err := s.TryPack(packFiles())
	s.must(err)
	_, err = s.StartSources(t.Context())
	s.must(err)
	return s
}

func packFiles() map[string]string {
	files := map[string]string{"schema.yaml": schema, "policies/p.yaml": policies}
	for name, text := range maps {
		files["maps/"+name+".yaml"] = fmt.Sprintf("map: %s\nsource: %s%s", name, cmp.Or(map[string]string{"scores": "risk"}[name], "erp"), text)
	}
	return files
}

// open opens a tenant with a sources file, which may be empty for none.
func open(t *testing.T, in store.Store, file string) *tenanttest.Tenant {
	t.Helper()
	return tenanttest.OpenWith(t, in, "2026-03-10", func(o *tenant.Options) {
		o.Clock = time.Now
		if file == "" {
			return
		}
		var err error
		if o.Sources, err = live.ParseFile(input.File{Name: "sources.yaml", Text: file}, nil); err != nil {
			t.Fatal(err)
		}
	})
}

// replica returns the shop as another process has it.
func (s *shop) replica(file string) *shop {
	other := *s
	other.Tenant = open(s.t, s.Store, file)
	return &other
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func refund(order any, n int) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: fmt.Sprintf(`{"order":"%v","n":%d}`, order, n)}
}

func withdraw(n int) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "withdraw", ArgsJson: fmt.Sprintf(`{"customer":"7","n":%d}`, n)}
}

func check(order any) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "check", ArgsJson: fmt.Sprintf(`{"order":"%v"}`, order)}
}

func dry(req *preceptv1.ValidateActionRequest) *preceptv1.ValidateActionRequest {
	req.DryRun = true
	return req
}

// tryRule gives the action "check" one rule, in place of any other. It can call the order o.
func (s *shop) tryRule(rule string) (*preceptv1.LoadPackResponse, error) {
	s.checks++
	return s.TryPack(map[string]string{
		"schema.yaml":     "pack: checks",
		"policies/p.yaml": fmt.Sprintf("{policy: checks, version: %d, valid_from: always, restricts: [check], let: {o: args.order}, rules: [{id: r, %s}]}", s.checks, rule),
	})
}

// rule checks the verdict that a condition gives on the first order.
func (s *shop) rule(condition string, want preceptv1.Verdict, mentions ...string) *preceptv1.ValidateActionResponse {
	s.t.Helper()
	_, err := s.tryRule("require: '" + condition + "'")
	s.must(err)
	return s.Expect(check(1), want, mentions...)
}

func (s *shop) succeeded(res *preceptv1.ValidateActionResponse, record string) {
	s.t.Helper()
	_, err := s.ReportOutcome(s.t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{
		DecisionId: res.GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Record: record,
	})
	s.must(err)
}

func (s *shop) answer(res *preceptv1.ValidateActionResponse, approve bool) error {
	_, err := s.AnswerReview(s.t.Context(), tenanttest.SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: res.GetReviewId(), Approve: approve, Reject: !approve})
	return err
}

// heldBack checks that a request gets a REVIEW that names a source, and that nobody can approve.
func (s *shop) heldBack(req *preceptv1.ValidateActionRequest, mentions ...string) {
	s.t.Helper()
	res := s.Expect(req, review, append(mentions, "SOURCE_UNAVAILABLE")...)
	if first := res.GetReasons()[0]; !first.GetNeedsFacts() || !first.GetRetryable() {
		s.t.Errorf("the first reason is %v", first)
	}
	if err := s.answer(res, true); !strings.Contains(fmt.Sprint(err), "nobody can approve") {
		s.t.Errorf("approving gave %v", err)
	}
}

func queriesOf(res *preceptv1.ValidateActionResponse) (names []string) {
	for _, read := range res.GetTrace().GetSourceReads() {
		for _, q := range read.GetQueries() {
			names = append(names, strings.TrimSpace(q.GetRead()+" "+q.GetNode()))
		}
	}
	return names
}
