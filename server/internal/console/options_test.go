package console_test

import (
	"fmt"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestAPrincipalsPageShowsWhatIsOpen(t *testing.T) {
	s := emptyShop(t)
	s.Pack(shopSchema+"principal: Customer\n", fmt.Sprintf(shopPolicy, 1, 50))
	s.Facts(tenanttest.CoverAll, `{"node":"Customer/7","valid_from":"always","source":"erp"}`)
	for i := range 21 {
		id := fmt.Sprintf("<b>%02d", i)
		s.Facts(orderLine(id, "100.00", "always"), `{"edge":"placed_by","from":"Order/`+id+`","to":"Customer/7","valid_from":"always","source":"erp"}`)
	}
	v := openAsAdmin(s)
	v.get("entity?id=Customer/7").is(200, "What is open now", "More options", "refund order <b>19",
		"amount: up to 50.00 EUR is allowed; over 50.00 EUR and up to 100.00 EUR needs a reviewer's approval", "!refund order <b>20")
	v.get("entity?id=Customer/7&at=2026-01-01").is(200, "!What is open now")
	v.get("entity?id=Order/%3Cb%3E01").is(200, "!What is open now", "!principal")
}
