package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/test/databases"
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
	if !strings.Contains(fmt.Sprint(load.GetNotes()), "no decision sees 4 of its facts") {
		t.Errorf("the load's notes are %q", load.GetNotes())
	}
	s.Expect(dry(refund(2, 10)), deny, "not paid")
	s.Expect(dry(refund(9, 10)), deny, "UNKNOWN_ENTITY")
	s.Expect(dry(refund(1, 10)), allow)
	s.rule(`lookup("Refund", "6").hasValue()`, review) // no read gives a refund by its id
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
