package live

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/databases"
)

func TestMistakesInTheSourcesFileAreNamedAtTheStart(t *testing.T) {
	s := newShop(t, "")
	for mistake, want := range map[[2]string]string{
		{"erp:", "epr:"}:                        `sources.yaml:1:1: the schema has no source "epr"`,
		{"    Customer:", "    Costumer:"}:      `sources.yaml:5:5: the schema has no node type "Costumer"`,
		{"Order.refunds", "Order.refund"}:       `Order has no field "refund"`,
		{"Order.status", "Order.total"}:         "neither a list nor an indexed property",
		{"map: refunds", "map: refund"}:         `there is no map "refund"`,
		{"map: refunds", "map: orders"}:         "the map orders gives no refund_of",
		{"* from refunds", "id from refunds"}:   `the map refunds needs the column "order_id"`,
		{"* from refunds", "nope from refunds"}: "nope",
		{"from refunds", "from nowhere"}:        "nowhere",
	} {
		_, err := open(t, s.Store, strings.Replace(s.file, mistake[0], mistake[1], 1)).StartSources(t.Context())
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", mistake[1], err)
		}
	}
	s.Expect(refund(1, 10), allow) // no start that failed has changed what is live
}

func TestASourceThatIsDownDoesNotStopTheStart(t *testing.T) {
	s := newShop(t, "")
	s.proxy.Stop()
	s = s.replica(s.file)
	_, err := s.StartSources(t.Context())
	s.must(err)
	s.proxy.Resume()
	s.Expect(refund(1, 10), allow)
}

func TestAPackMustFitTheReads(t *testing.T) {
	withoutSome := strings.NewReplacer("    Order.status", "    #", "    Customer.orders", "    #").Replace(reads)
	s := shopIn(t, databases.Postgres(t), "postgres", withoutSome)
	for _, in := range []*shop{s, s.replica("")} {
		if _, err := in.tryRule(`require: 'find("Order", "status", "paid").size() == 0'`); !strings.Contains(fmt.Sprint(err), "no read serves this search") {
			t.Errorf("a search gave %v", err)
		}
	}
	res, err := s.tryRule(`require: 'o.placed_by.orders.size() < 2'`)
	if err != nil || !strings.Contains(fmt.Sprint(res.GetWarnings()), "add the read Customer.orders") {
		t.Errorf("a list gave %v %v", res.GetWarnings(), err)
	}
	s.heldBack(check(1), "none of its reads gives Customer/7.orders")

	files := packFiles()
	delete(files, "maps/refunds.yaml")
	if _, err := s.TryPack(files); !strings.Contains(fmt.Sprint(err), `there is no map "refunds"`) {
		t.Errorf("dropping a map gave %v", err)
	}
}

const tagsRead = `    Order.tags: {query: "select * from tags where order_id = $1", map: tags}`

func TestALiveMapMovesNoEdge(t *testing.T) {
	if _, err := tags(", key: row.slot, moves: true, valid_from: row.since", tagsRead).try(t); !strings.Contains(fmt.Sprint(err), "works only in a load") {
		t.Errorf("got %v", err)
	}
}

func TestTheWarningNamesTheListThatLacksARead(t *testing.T) {
	s := tags("", tagsRead).open(t)
	res, err := s.tryRule("require: o.tags.size() == 0")
	s.must(err)
	if len(res.GetWarnings()) > 0 {
		t.Errorf("Order.tags has a read, and the warnings are %q", res.GetWarnings())
	}
}
