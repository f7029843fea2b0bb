package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/test/databases"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestADecisionSeesTheRowsAsTheyAreNow(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		s.Expect(dry(refund(1, 60)), allow)
		s.db.Exec("insert into refunds values (1, 1, 50)")
		s.Expect(dry(refund(1, 60)), deny, "too much")
		s.db.Exec("delete from refunds")
		s.Expect(dry(refund(1, 60)), allow)
		s.db.Exec("update orders set status = 'cancelled'")
		s.Expect(dry(refund(1, 60)), deny, "not paid")
		s.db.Exec("delete from orders")
		s.Expect(dry(refund(1, 60)), deny, "UNKNOWN_ENTITY")
	})
}

func TestTheTraceNamesEachQueryAndItsTime(t *testing.T) {
	s, before := newShop(t, ""), time.Now().Truncate(time.Microsecond)
	res := s.Expect(refund(1, 10), allow)
	read := res.GetTrace().GetSourceReads()[0]
	if got := queriesOf(res); !slices.Equal(got, []string{"Order Order/1", "Order.refunds Order/1"}) {
		t.Errorf("it asked %q", got)
	}
	if read.GetQueries()[0].GetQuery() != "select * from orders where id = $1" || read.GetBeganAt().AsTime().Before(before) {
		t.Errorf("the read is %v", read)
	}
}

func TestEveryWayOfLookingReadsLive(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		s.db.Exec("update customers set boss = 8 where id = 7")
		s.rule(`o.placed_by.email == "zebedee@example.com"`, allow)
		s.rule(`o.placed_by.orders.map(x, x.total).sum() == 150`, allow)
		s.rule(`o.placed_by.reports_to.balance == 0 && !has(o.placed_by.reports_to.reports_to)`, allow)
		s.rule(`o.placed_by.reachable("reports_to").size() == 1`, allow)
		s.rule(`find("Order", "status", "paid").map(x, x.total).sum() == 110`, allow)
		s.rule(`find("Order", "status", "lost").size() == 0`, allow)
		s.rule(`lookup("Customer", "8").hasValue() && !lookup("Customer", "9").hasValue()`, allow)
		s.rule(`o.refunds.size() == 0`, allow)
	})
}

func TestAListsRowsNeedNoQueryOfTheirOwn(t *testing.T) {
	res := newShop(t, "").rule(`o.placed_by.orders.all(x, x.total > 0 && x.placed_by == o.placed_by)`, allow)
	if got := queriesOf(res); !slices.Equal(got, []string{"Order Order/1", "Customer Customer/7", "Customer.orders Customer/7"}) {
		t.Errorf("it asked %q", got)
	}
}

func TestWhatALiveSourceLoadedIsIgnored(t *testing.T) {
	s := newShop(t, "")
	soon := time.Now().Add(time.Minute).Format(time.RFC3339)
	load := s.Facts(
		`{"node":"Order/2","props":{"status":"paid"},"source":"erp","valid_from":"always","as_of":"`+soon+`"}`,
		`{"node":"Order/9","props":{"status":"paid","total":100},"source":"erp","valid_from":"always"}`,
		`{"node":"Refund/5","props":{"amount":100},"source":"erp","valid_from":"always"}`,
		`{"edge":"refund_of","from":"Refund/5","to":"Order/1","source":"erp","valid_from":"always"}`,
		`{"covers":["*"],"source":"erp","valid_from":"always"}`,
		`{"covers":["*"],"of":"Order/1","source":"erp","valid_from":"always"}`,
	)
	if !strings.Contains(fmt.Sprint(load.GetNotes()), "4 of its facts") {
		t.Errorf("the load's notes are %q", load.GetNotes())
	}
	s.Expect(dry(refund(2, 10)), deny, "not paid")
	s.Expect(dry(refund(9, 10)), deny, "UNKNOWN_ENTITY")
	s.Expect(dry(refund(1, 10)), allow)
	s.rule(`lookup("Refund", "6").hasValue()`, review, "none of its reads gives Refund/6")
	s.proxy.Stop()
	s.heldBack(refund(9, 10))
}

func TestALoadedSourceStillOutranksALiveOne(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("update orders set note = 'from the database'")
	s.rule(`o.note == "from the database"`, allow)
	s.Facts(`{"node":"Order/1","props":{"note":"from the desk"},"source":"desk"}`)
	s.rule(`o.note == "from the desk"`, allow)
}

func TestThePastHasOnlyWhatTheRowsState(t *testing.T) {
	s := newShop(t, "")
	s.rule(`o.status == "paid"`, allow)
	s.rule(`o.at(now - duration("5s")).status == "paid"`, review)
	s.rule(`o.fact("status").valid_from > now - duration("1h")`, review, "does not say since when")
	s.rule(`o.fact("status").source == "erp" && o.fact("status").as_of > now - duration("1h")`, allow)

	files := packFiles()
	files["maps/orders.yaml"] = strings.Replace(files["maps/orders.yaml"], "props:", `valid_from: 'date("2020-01-01")', props:`, 1)
	_, err := s.TryPack(files)
	s.must(err)
	s.rule(`o.at(timestamp("2021-01-01T00:00:00Z")).status == "paid"`, allow)
	s.rule(`o.at(timestamp("2021-01-01T00:00:00Z")).refunds.size() == 0`, review)
}

func TestARowFromAClockThatIsAheadStillCounts(t *testing.T) {
	s, files := newShop(t, ""), packFiles()
	files["maps/refunds.yaml"] = strings.NewReplacer("columns: {", "columns: {at: {type: timestamp}, ", "  - {", "  - {valid_from: row.at, ").Replace(files["maps/refunds.yaml"])
	s.db.Exec("alter table refunds add at timestamptz")
	_, err := s.TryPack(files)
	s.must(err)
	s = s.replica(s.file)
	s.db.Exec("insert into refunds values (1, 1, 100, now() + interval '300 ms')")
	s.Expect(refund(1, 10), deny, "too much")
}

func TestAnIdStaysAValueAndHasOneSpelling(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		for _, id := range []string{"1; drop table orders", "1 or 1=1", "../1", "1?b=c", "01", "1.0", "1x", "+1"} {
			if res := s.Ask(refund(id, 1)); res.GetVerdict() == allow || res.GetVerdict() == review && !res.GetReasons()[0].GetNeedsFacts() {
				s.t.Errorf("%q got %v", id, res.GetVerdict())
			}
		}
		s.Expect(refund(1, 1), allow)
	})
}

func TestRowsOfAnotherNodeAreNoAnswer(t *testing.T) {
	s := shopIn(t, databases.Postgres(t), "postgres", strings.Replace(reads, "order_id = $1", "order_id <> $1", 1))
	s.db.Exec("insert into refunds values (1, 3, 5)")
	s.heldBack(refund(1, 10), "its answer to Order.refunds does not fit the map refunds")
}

func TestMaxAgeLetsAReadServeLaterDecisions(t *testing.T) {
	s := newShop(t, "  max_age: 1h")
	first := s.Expect(dry(refund(1, 10)), allow)
	s.db.Exec("update orders set status = 'cancelled'")
	req := refund(1, 10)
	req.WantPermit = true
	second := s.Expect(req, allow)
	if a, b := first.GetTrace().GetSourceReads()[0], second.GetTrace().GetSourceReads()[0]; !a.GetBeganAt().AsTime().Equal(b.GetBeganAt().AsTime()) {
		t.Errorf("the reads are %v and %v", a, b)
	}
	s.redeem(req, second, deny)
}

func TestAChainThatIsTooLongRunsOutOfRounds(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("insert into customers select i, 'x', 0, i + 1 from generate_series(100, 200) i; update customers set boss = 100 where id = 7")
	_, err := s.tryRule(fmt.Sprintf("require: 'o.placed_by%s.balance == 0'", strings.Repeat(".reports_to", 40)))
	s.must(err)
	s.heldBack(check(1), "rounds")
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
