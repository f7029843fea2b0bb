package live

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A variant is the shop with some differences.
type variant struct {
	sql    string            // run after its tables are made
	schema []string          // pairs of an old text and a new one
	maps   map[string]string // of erp; added, or in place of the shop's
	reads  string            // in place of the shop's
	http   http.HandlerFunc  // in place of the database

	policies string // in place of the shop's
}

func (v variant) files() map[string]string {
	files := packFiles()
	files["schema.yaml"] = strings.NewReplacer(v.schema...).Replace(schema)
	files["policies/p.yaml"] = cmp.Or(v.policies, policies)
	for name, text := range v.maps {
		files["maps/"+name+".yaml"] = fmt.Sprintf("map: %s\nsource: erp%s", name, text)
	}
	return files
}

// try returns the shop, and the error of its start. A test may take such a refusal for a right answer.
func (v variant) try(t *testing.T) (*shop, error) {
	t.Helper()
	s := &shop{t: t}
	if v.reads == "" {
		v.reads = reads
	}
	if v.http != nil {
		server := httptest.NewServer(v.http)
		t.Cleanup(server.Close)
		s.file = "erp:\n  timeout: 1m\n  http: " + server.URL + v.reads
	} else {
		s.db = databases.Postgres(t)
		s.db.Exec(tables + ";" + v.sql)
		s.proxy = tcpproxy.New(t, s.db.URL)
		s.file = "erp:\n  timeout: 1m\n  postgres: " + s.proxy.URL + v.reads
	}
	s.Tenant = open(t, tenanttest.NewStore(t), s.file)
	if _, err := s.TryPack(v.files()); err != nil {
		return s, err
	}
	_, err := s.StartSources(t.Context())
	return s, err
}

func (v variant) open(t *testing.T) *shop {
	t.Helper()
	s, err := v.try(t)
	s.must(err)
	return s
}

// neverPasses checks that a rule is refused, or that nobody can get the first order past it.
func (s *shop) neverPasses(condition string) {
	s.t.Helper()
	loaded, err := s.tryRule("require: '" + condition + "'")
	if err != nil {
		s.t.Log("refused:", err)
		return
	}
	if res := s.Ask(check(1)); res.GetVerdict() == allow || res.GetVerdict() == review && !res.GetReasons()[0].GetNeedsFacts() {
		s.t.Errorf("%s: got %v %v; the pack's warnings were %q", condition, res.GetVerdict(), res.GetReasons(), loaded.GetWarnings())
	}
}

func action(name, args string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: name, ArgsJson: args}
}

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

// itemsInTheRow gives each order's row its items, which the map covers.
var itemsInTheRow = variant{
	sql: `alter table orders add items jsonb default '[{"id":1,"sku":"pen"}]'`,
	schema: []string{
		"Refund, placed_by", "Refund, Item, item_of, placed_by", "  Score:", "  Item: {sku: string}\n  Score:",
		"  reports_to:", "  item_of: {from: Item, to: Order, one: true, inverse: items}\n  reports_to:",
	},
	maps: map[string]string{"orders": strings.Replace(maps["orders"], "columns: {", "columns: {items: {type: list<record>, fields: {id: {type: int}, sku: }}, ", 1) + `
  - {each: row.items, node: {Item: item.id}, props: {sku: item.sku}}
  - {each: row.items, edge: item_of, from: {Item: item.id}, to: {Order: row.id}}
  - {covers: [items], of: {Order: row.id}}`},
}

func TestALoadedMemberStaysOutOfAListThatARowCovers(t *testing.T) {
	s := itemsInTheRow.open(t)
	s.rule(`o.items.exists(i, i.sku == "laptop")`, deny)
	s.Facts(`{"node":"Item/9","props":{"sku":"laptop"},"source":"erp"}`, `{"edge":"item_of","from":"Item/9","to":"Order/1","source":"erp"}`)
	s.neverPasses(`o.items.exists(i, i.sku == "laptop")`)
}

func TestAMentionDoesNotBringBackASoftDeletedNode(t *testing.T) {
	for name, end := range map[string]string{"retract": "retract: has(row.deleted)", "valid_to": "valid_from: always, valid_to: row.deleted"} {
		t.Run(name, func(t *testing.T) {
			s := variant{
				sql:   "alter table customers add deleted timestamptz; update customers set deleted = '2020-01-01' where id = 7",
				reads: strings.Replace(reads, "from orders where", "from orders, lateral (select email from customers c where c.id = customer_id) c where", 3),
				maps: map[string]string{
					"customers": strings.NewReplacer("columns: {", "columns: {deleted: {type: timestamp, optional: true}, ", "props:", end+", props:").Replace(maps["customers"]),
					"orders": strings.Replace(maps["orders"], "columns: {", "columns: {email: {personal: true}, ", 1) + `
  - {node: {Customer: row.customer_id}, props: {email: row.email}}`,
				},
			}.open(t)
			req := dry(withdraw(1))
			s.Expect(req, deny, "UNKNOWN_ENTITY")
			req = dry(refund(1, 10))
			req.Principal = "7"
			s.Expect(req, deny, "UNKNOWN_ENTITY")
		})
	}
}

func TestAHashedIdIsNoKeyForARead(t *testing.T) {
	s, err := variant{
		sql:    "create table disputes (id int, email text); insert into disputes values (1, 'zebedee@example.com')",
		schema: []string{"Refund, placed_by", "Refund, Dispute, raised_by, placed_by", "  Score:", "  Dispute: {}\n  Score:", "  reports_to:", "  raised_by: {from: Dispute, to: Customer, one: true, inverse: disputes}\n  reports_to:"},
		maps: map[string]string{"orders": `
columns: {id: {type: int}, email: {personal: true}, status: , total: {type: int}}
facts:
  - {node: {Order: row.id}, props: {status: row.status, total: row.total}}
  - {node: {Customer: hash(row.email)}, props: {email: row.email}}
  - {edge: placed_by, from: {Order: row.id}, to: {Customer: hash(row.email)}}`, "disputes": `
columns: {id: {type: int}, email: {personal: true}}
facts:
  - {node: {Dispute: row.id}}
  - {edge: raised_by, from: {Dispute: row.id}, to: {Customer: hash(row.email)}}`},
		reads: `
  read:
    Order: {query: "select o.*, email from orders o join customers c on c.id = customer_id where o.id = $1", map: orders}
    Customer.disputes: {query: "select * from disputes where email = $1", map: disputes}`,
	}.try(t)
	if err != nil {
		t.Log("refused:", err)
		return
	}
	s.neverPasses(`o.placed_by.disputes.size() == 0`)
}

func TestASearchByAValueThatTheColumnCannotHoldIsNoEmptyList(t *testing.T) {
	s := variant{
		sql:    "alter table orders add held smallint default 0; update orders set held = 1 where id = 2",
		schema: []string{"total: int, note", "held: {type: bool, indexed: true}, total: int, note"},
		maps:   map[string]string{"orders": strings.NewReplacer("columns: {", "columns: {held: {type: bool}, ", "props: {", "props: {held: row.held, ").Replace(maps["orders"])},
		reads:  reads + `    Order.held: {query: "select * from orders where held = $1", map: orders}`,
	}.open(t)
	s.rule(`lookup("Order", "2").value().held`, allow)
	s.neverPasses(`find("Order", "held", true).size() == 0`)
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

// tags gives orders a list of edges, which only some variants read.
func tags(mapKeys, read string) variant {
	return variant{
		sql:    "create table tags (order_id int, tag text, slot text, since date)",
		schema: []string{"Refund, placed_by", "Refund, Tag, tags, placed_by", "  Score:", "  Tag: {}\n  Score:", "  reports_to:", "  tags: {from: Order, to: Tag}\n  reports_to:"},
		maps: map[string]string{"tags": `
columns: {order_id: {type: int}, tag: , slot: {optional: true}, since: {type: date, optional: true}}
facts:
  - {node: {Tag: row.tag}}
  - {edge: tags, from: {Order: row.order_id}, to: {Tag: row.tag}` + mapKeys + `}`},
		reads: reads + read,
	}
}

const tagsRead = `    Order.tags: {query: "select * from tags where order_id = $1", map: tags}`

func TestAnEdgeThatMovesLeavesItsOldEnd(t *testing.T) {
	s := tags(", key: row.slot, moves: true, valid_from: row.since", tagsRead).open(t)
	s.db.Exec("insert into tags values (1, 'cleared', 'risk', '2020-01-01'), (1, 'fraud', 'risk', '2021-01-01')")
	s.neverPasses(`o.tags.exists(x, x.id == "cleared")`)
}

func TestALoadedListThatNoReadGivesStillForbids(t *testing.T) {
	s := tags("", "").open(t)
	s.Facts(`{"node":"Tag/fraud","source":"erp"}`, `{"edge":"tags","from":"Order/1","to":"Tag/fraud","source":"erp"}`, `{"covers":["tags"],"source":"erp"}`)
	s.neverPasses(`!o.known("tags").exists(x, x.id == "fraud")`)
}

func TestAFieldThatNoReadGivesIsNotApprovable(t *testing.T) {
	s := variant{schema: []string{"total: int, note", "held: bool, total: int, note"}}.open(t)
	s.Facts(`{"node":"Order/1","props":{"held":true},"source":"erp"}`)
	s.neverPasses(`!o.held`)
}

func TestALoadedTypeKeepsAnEdgeThatItSharesWithALiveOne(t *testing.T) {
	s := variant{schema: []string{
		"Refund, placed_by", "Refund, Quote, placed_by", "  Score:", "  Quote: {}\n  Score:", "placed_by: {from: Order,", "placed_by: {from: [Order, Quote],",
	}, reads: strings.Replace(reads, "Customer.orders", "# ", 1)}.open(t)
	s.Facts(`{"node":"Quote/1","source":"erp"}`, `{"edge":"placed_by","from":"Quote/1","to":"Customer/8","source":"erp"}`)
	s.rule(`lookup("Quote", "1").value().placed_by == o.placed_by`, deny)
}

func TestAnotherReplicasFileDoesNotBringBackLoadedFacts(t *testing.T) {
	s := newShop(t, "")
	s.Facts(`{"node":"Order/2","props":{"status":"paid","total":100},"source":"erp"}`, `{"covers":["*"],"source":"erp"}`)
	s.Expect(dry(refund(2, 10)), deny)
	_, err := s.replica("{}").StartSources(t.Context())
	s.must(err)
	if res := s.Ask(dry(refund(2, 10))); res.GetVerdict() == allow {
		t.Error("a server whose own file reads Order live allowed a refund of a cancelled order, on a loaded fact")
	}
}

func TestAnApprovalEndsWithAListThatAnUnknownRuleNeverReached(t *testing.T) {
	s, req := tags("", tagsRead).open(t), check(1)
	_, err := s.tryRule(`require: 'o.note.size() + o.tags.size() < 1'`)
	s.must(err)
	res := s.Expect(req, review)
	s.must(s.answer(res, true))
	req.ReviewId = res.GetReviewId()
	s.db.Exec("insert into tags values (1, 'fraud')")
	s.Expect(req, review, "APPROVAL_VOID")
}

func TestTheServersLogQuotesNoRow(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	s := variant{sql: "alter table orders alter total type text; update orders set total = 'a secret'"}.open(t)
	s.Expect(refund(1, 10), review)
	if strings.Contains(log.String(), "a secret") {
		t.Errorf("it logged %s", &log)
	}
}

func TestAShadowRuleCannotHoldBackTheVerdict(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("insert into refunds values (1, 1, null)")
	s.Expect(check(1), allow)
	_, err := s.TryPack(map[string]string{
		"schema.yaml": "pack: shadow", "policies/p.yaml": "{policy: shadow, version: 1, shadow: true, restricts: [check], rules: [{id: r, require: args.order.refunds.size() < 5}]}",
	})
	s.must(err)
	s.Expect(check(1), allow)
}

func TestMaxAgeDoesNotPileUpOtherDecisionsQueries(t *testing.T) {
	s := variant{reads: reads + "  max_age: 1h", schema: []string{"  ping:", "  pay: {effect: read, args: {payee: string}}\n  ping:"}}.open(t)
	_, err := s.TryPack(map[string]string{
		"schema.yaml": "pack: pays", "policies/p.yaml": `{policy: pays, version: 1, permits: [pay], rules: [{id: r, require: 'principal.balance > 0 ? !lookup("Customer", args.payee).hasValue() : false'}]}`,
	})
	s.must(err)
	var last *preceptv1.ValidateActionResponse
	for i := range 30 {
		req := action("pay", fmt.Sprintf(`{"payee":"%d"}`, 100+i))
		req.Principal = "7"
		last = s.Expect(req, allow)
	}
	if got := queriesOf(last); len(got) > 2 {
		t.Errorf("the last decision needs 2 answers, and has %d; all took %v queries", len(got), s.metric("precept_source_queries_total"))
	}
}

func TestNodesThatWereOnceLoadedCostNoQueries(t *testing.T) {
	s := newShop(t, "")
	var lines []string
	for i := range 1001 {
		lines = append(lines, fmt.Sprintf(`{"node":"Order/%d","props":{"status":"open"},"source":"erp"}`, 100+i))
	}
	s.Facts(lines...)
	s.rule(`find("Order", "status", "open").size() == 0`, allow)
}

func TestTheWarningNamesTheListThatLacksARead(t *testing.T) {
	s := tags("", tagsRead).open(t)
	res, err := s.tryRule("require: o.tags.size() == 0")
	s.must(err)
	if len(res.GetWarnings()) > 0 {
		t.Errorf("Order.tags has a read, and the warnings are %q", res.GetWarnings())
	}
}

func TestWaitingForAClockCountsAgainstTheTimeout(t *testing.T) {
	s := variant{
		sql:   "insert into customers select i, 'x', 0, i + 1 from generate_series(100, 110) i; update customers set boss = 100 where id = 7",
		reads: strings.Replace(reads, "* from customers", "*, clock_timestamp() + interval '600 ms' as at from customers", 1),
		maps:  map[string]string{"customers": strings.NewReplacer("columns: {", "columns: {at: {type: timestamp}, ", "props:", "valid_from: row.at, props:").Replace(maps["customers"])},
	}.open(t)
	_, err := s.tryRule("require: o.placed_by.reports_to.reports_to.reports_to.reports_to.balance == 0")
	s.must(err)
	s, began := s.replica(strings.Replace(s.file, "timeout: 1m", "timeout: 1s", 1)), time.Now()
	if res := s.Ask(check(1)); res.GetVerdict() == allow && time.Since(began) > 2*time.Second {
		t.Errorf("it read for %v, with a timeout of 1s", time.Since(began))
	}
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
