package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAnEntityAsItWasKnownHasItsOldValue(t *testing.T) {
	s := emptyShop(t)
	s.Pack(strings.Replace(shopSchema, `feeds: ["*"]`, `feeds: ["*"], fresh_for: 2d`, 1), fmt.Sprintf(shopPolicy, 1, 50))
	s.Facts(tenanttest.CoverAll, orderLine("ours", "100.00", "always"))
	before := s.revision()
	s.SetClock("2026-03-20T12:00:00Z")
	s.Facts(tenanttest.CoverAll, orderLine("ours", "80.00", "always"))
	v := openAsAdmin(s)
	for _, view := range []string{"known=2026-03-02", "known=2026-03-02&at=2026-03-20", fmt.Sprint("revision=", before)} {
		v.get("entity?id=Order/ours&"+view).is(http.StatusOK, "total 100.00 EUR erp , always", "!total unknown")
	}
	v.get("entity?id=Order/ours").is(http.StatusOK, "total 80.00 EUR erp , always")
	for _, view := range []string{"known=soon", "at=2026-02-30", "revision=9999"} {
		v.get("entity?id=Order/ours&"+view).is(http.StatusBadRequest, "As known at", "!Nothing was known", "!Fields", "!Timeline")
	}
}

func TestADecisionNamesWhatStandsAgainstItToday(t *testing.T) {
	s := newShop(t)
	v := openAsAdmin(s)
	today := func(id string, texts ...string) {
		t.Helper()
		a := v.get("decisions/" + id)
		_, a.body, _ = strings.Cut(a.body, `id="today"`)
		a.body, _, _ = strings.Cut(a.body, "</section>")
		a.is(http.StatusOK, texts...)
	}
	v.post("switch?kind=agent&target=ours-bot")
	stopped := s.refund(1)
	today(stopped, "deny", "The agent was stopped")
	v.post("switch?kind=agent&target=ours-bot&resume=1")
	today(stopped, "allow", "Nothing stands against it")

	rejected := s.refund(60)
	v.post("reviews/"+rejected, "answer", "reject")
	again := s.refund(60)
	today(again, "deny", "A reviewer rejected this request")
	v.get("decisions/" + again).link("decisions/" + rejected)

	must(t, s.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "ours-bot"})
	today(stopped, "deny", "grant has ended")
}

func TestADenialThatACorrectionMadeRightNamesTheFact(t *testing.T) {
	s := newShop(t)
	s.Facts(orderLine("ours", "10.00", "always"))
	denied := s.refund(20)
	s.Facts(orderLine("ours", "30.00", "always"), orderLine("other", "77.00", "always"))
	openAsAdmin(s).get("decisions/"+denied).is(http.StatusOK, "Another verdict", "Learnt since, from erp: Order/ours total 30.00 EUR", "!77.00")
}

func TestTheEarlierDecisionsThatARuleCountedAreLinks(t *testing.T) {
	s := newShop(t)
	s.Pack(shopSchema, fmt.Sprintf(shopPolicy, 2, 50)+`  - {id: once, require: 'prior(args.order, "refund").size() == 0'}`)
	first := s.refund(1)
	openAsAdmin(s).get("decisions/" + s.refund(2)).link("decisions/" + first)
}

func TestTheSearchOffersNamesAndExportsWhatIsTyped(t *testing.T) {
	s := newShop(t)
	s.grantRole("idle-bot", "agent")
	must(t, s.ValidateAction, s.agent, &v1.ValidateActionRequest{Action: "refund", ArgsJson: `{"order":"ours","amount":"1.00 EUR","note":"Gr\u00f6\u00dfe \u202e"}`})
	v := openAsAdmin(s)
	_, form, _ := strings.Cut(v.get("decisions").body, `aria-label="Filters"`)
	form, _, _ = strings.Cut(form, "</form>")
	for _, want := range []string{`<option value="refund">`, `<option value="idle-bot">`, `formaction="/console/decisions.csv"`} {
		if !strings.Contains(form, want) {
			t.Errorf("the filters lack %s", want)
		}
	}
	if csv := v.get("decisions.csv?entity=&verdict=&kind=").body; !strings.Contains(csv, `Größe \u202e`) {
		t.Errorf("the export is %s", csv)
	}
}
