package live

import (
	"fmt"
	"strings"
	"testing"
)

func TestALoadedMemberStaysOutOfAListThatARowCovers(t *testing.T) {
	s := itemsInTheRow.open(t)
	s.rule(`o.items.exists(i, i.sku == "laptop")`, deny)
	s.Facts(`{"node":"Item/9","props":{"sku":"laptop"},"source":"erp"}`, `{"edge":"item_of","from":"Item/9","to":"Order/1","source":"erp"}`)
	s.neverPasses(`o.items.exists(i, i.sku == "laptop")`)
}

func TestALoadedListThatNoReadGivesStillForbids(t *testing.T) {
	s := tags("", "").open(t)
	s.Facts(`{"node":"Tag/fraud","source":"erp"}`, `{"edge":"tags","from":"Order/1","to":"Tag/fraud","source":"erp"}`, `{"covers":["tags"],"source":"erp"}`)
	s.neverPasses(`!o.known("tags").exists(x, x.id == "fraud")`)
}

func TestAFieldThatNoReadGivesComesFromLoads(t *testing.T) {
	s := variant{schema: []string{"total: int, note", "held: bool, total: int, note"}}.open(t)
	s.Facts(`{"node":"Order/1","props":{"held":true},"source":"erp"}`)
	s.rule(`!o.held`, deny)
	s.db.Exec("delete from orders")
	s.Expect(check(1), deny, "UNKNOWN_ENTITY")
}

func TestALoadedTypeKeepsAnEdgeThatItSharesWithALiveOne(t *testing.T) {
	s := variant{schema: []string{
		"Refund, placed_by", "Refund, Quote, placed_by", "  Score:", "  Quote: {}\n  Score:", "placed_by: {from: Order,", "placed_by: {from: [Order, Quote],",
	}, reads: strings.Replace(reads, "Customer.orders", "# ", 1)}.open(t)
	s.Facts(`{"node":"Quote/1","source":"erp"}`, `{"edge":"placed_by","from":"Quote/1","to":"Customer/8","source":"erp"}`)
	s.rule(`lookup("Quote", "1").value().placed_by == o.placed_by`, deny)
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
