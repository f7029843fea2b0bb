package console_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func openAsAdmin(s *shop) browser { return serve(s.t, s).as(s.grantRole("boss", "admin")) }

func (a answer) decisions() (ids []string) {
	for _, m := range regexp.MustCompile(`data-decision="([^"]*)"`).FindAllStringSubmatch(a.body, -1) {
		ids = append(ids, m[1])
	}
	return ids
}

func TestEachFilterListsAndExportsItsDecisions(t *testing.T) {
	s := newShop(t)
	allowed, held := s.refund(1), s.refund(60)
	s.SetClock("2026-03-02T23:59:00Z")
	denied := s.refund(200)
	s.SetClock("2026-03-03")
	s.Facts(orderLine("second", "5.00", "always"))
	other := s.Ask(tenanttest.Refund("second", 1)).GetDecisionId()
	v := openAsAdmin(s)
	for query, want := range map[string][]string{
		"":                                      {other, denied, held, allowed},
		"entity=ours":                           {denied, held, allowed},
		"entity=Order/second":                   {other},
		"entity=ours&verdict=ALLOW":             {allowed},
		"agent=ours-bot&action=refund":          {denied, held, allowed},
		"action=other":                          nil,
		"rule=refunds%23total":                  {denied},
		"since=2026-03-02&until=2026-03-02":     {denied},
		"until=2026-03-02+23:59":                {held, allowed},
		"since=2026-03-03T01:00:00%2B01:00":     {other},
		"fact_node=Order/second":                {other},
		"policy=refunds&version=1&verdict=deny": {denied},
	} {
		if got := v.get("decisions?" + query).is(200).decisions(); !slices.Equal(got, want) {
			t.Errorf("%s: the page has %v, want %v", query, got, want)
		}
		if got := v.get("decisions.csv?" + query).exported(); !slices.Equal(got, want) {
			t.Errorf("%s: the export has %v, want %v", query, got, want)
		}
	}
	v.get("search?q=+" + held).leadsTo("/console/decisions/" + held)
	v.get("search?q=ours").leadsTo("/console/decisions?entity=ours")

	s.Facts(`{"node":"Customer/second","valid_from":"always","source":"erp"}`)
	v.get("decisions?entity=second").is(200, "Several entities", "Customer/second", "Order/second")
	v.get("decisions.csv?entity=second").is(400, "just one entity")
	v.get("decisions?entity=sec").is(200, "No entity has the id", "Order/second")
}

func (a answer) exported() (ids []string) {
	a.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(a.body)).ReadAll()
	if err != nil || a.status != 200 {
		a.t.Fatalf("%s: %d %v", a.what, a.status, err)
	}
	for _, row := range rows[1:] {
		ids = append(ids, row[0])
	}
	return ids
}

func TestPagesAndExportsHoldEveryDecisionOnce(t *testing.T) {
	s := newShop(t)
	var all, denied []string
	for batch := range 11 {
		req := &v1.ValidateActionsRequest{Requests: slices.Repeat([]*v1.ValidateActionRequest{tenanttest.Refund("ours", 1)}, 100)}
		req.Requests[batch] = tenanttest.Refund("ours", 200)
		for i, r := range must(t, s.ValidateActions, s.agent, req).GetResults() {
			all = append(all, r.GetResponse().GetDecisionId())
			if i == batch {
				denied = append(denied, r.GetResponse().GetDecisionId())
			}
		}
	}
	slices.Reverse(all)
	v := openAsAdmin(s)
	if got := v.get("decisions.csv").exported(); !slices.Equal(got, all) {
		t.Errorf("the export has %d of %d decisions, or another order", len(got), len(all))
	}
	first := v.get("decisions").is(200, "1,100 decisions", "!At least")
	if got := append(first.decisions(), v.get(first.link("page=")).decisions()...); !slices.Equal(got, all[:100]) {
		t.Errorf("two pages have %v", got)
	}
	if got := v.get(strings.Replace(first.link("page="), "decisions", "decisions.csv", 1)).exported(); len(got) != len(all) {
		t.Errorf("the export from a later page has %d decisions", len(got))
	}
	if got := v.get("decisions?verdict=deny").is(200, "!Next page").decisions(); len(got) != len(denied) {
		t.Errorf("got %d denials", len(got))
	}
}

// shortPages is a tenant whose search for DENYs looks at two decisions for one page.
type shortPages struct{ *shop }

func (s shortPages) Call(ctx context.Context, by *tenant.Caller, m tenant.Method, message proto.Message) (proto.Message, error) {
	req, _ := message.(*v1.ListDecisionsRequest)
	if req == nil {
		return s.shop.Call(ctx, by, m, message)
	}
	res, err := s.ListDecisions(ctx, by, &v1.ListDecisionsRequest{PageSize: 2, PageToken: req.GetPageToken()})
	if err == nil {
		res.Decisions = slices.DeleteFunc(res.GetDecisions(), func(d *v1.Decision) bool { return d.GetVerdict() != tenanttest.Deny })
	}
	return res, err
}

func TestAnEmptyPageIsNotTakenForTheEnd(t *testing.T) {
	s := newShop(t)
	want := []string{s.refund(200)}
	for range 15 {
		s.refund(1)
	}
	v := serve(t, shortPages{s}).as(s.grantRole("ana", "analyst"))
	first := v.get("decisions?verdict=deny").is(200, "The search has not reached the start")
	if listed, exported := v.get(first.link("page=")).decisions(), v.get("decisions.csv?verdict=deny").exported(); !slices.Equal(listed, want) || !slices.Equal(exported, want) {
		t.Errorf("the next page has %v and the export %v, want %v", listed, exported, want)
	}
}

// revokedMidway is a tenant in which an analyst's token ends after the first page of a list.
type revokedMidway struct{ *shop }

func (s revokedMidway) Call(ctx context.Context, by *tenant.Caller, m tenant.Method, message proto.Message) (proto.Message, error) {
	req, _ := message.(*v1.ListDecisionsRequest)
	if req == nil {
		return s.shop.Call(ctx, by, m, message)
	}
	req.PageSize = 1
	res, err := s.ListDecisions(ctx, by, req)
	_, revokeErr := s.RevokeGrant(ctx, tenant.Admin(), &v1.RevokeGrantRequest{Name: "ana"})
	return res, errors.Join(err, revokeErr)
}

func TestAnExportThatIsCutShortFails(t *testing.T) {
	s := newShop(t)
	long := tenanttest.Refund("ours", 1)
	long.ArgsJson = `{"note":"` + strings.Repeat("x", 20_000) + `"}` // so that the first piece has left
	s.refund(1)
	must(t, s.ValidateAction, s.agent, long)
	res := serve(t, revokedMidway{s}).as(s.grantRole("ana", "analyst")).start(http.MethodGet, "decisions.csv", nil)
	defer func() { _ = res.Body.Close() }()
	if body, err := io.ReadAll(res.Body); err == nil {
		t.Errorf("%d bytes passed for the whole", len(body))
	}
}

func TestADecisionSaysWhyAndWhetherItWouldBeToday(t *testing.T) {
	s := newShop(t)
	allowed, denied := s.refund(40), s.refund(200)
	v := openAsAdmin(s)
	page := v.get("decisions/"+denied).is(200, "was denied", "args.amount <= args.order.total is false", "200.00 EUR <= args.order.total 100.00 EUR")
	fact := page.link("#fact-")
	_, anchor, _ := strings.Cut(fact, "#")
	if entity := v.get(fact).is(200, "total 100.00 EUR"); !strings.Contains(entity.body, `id="`+anchor+`"`) {
		t.Errorf("the entity's page has no anchor %s", anchor)
	}
	if !strings.Contains(v.get(page.link("#rule-total")).body, `id="rule-total"`) {
		t.Error("the policy's page has no anchor for the rule")
	}

	s.Facts(orderLine("ours", "30.00", "always"))
	v.get("decisions/"+allowed).is(200, "was allowed", "asked today deny Another verdict Only 30.00 EUR was paid", "Learnt since, from erp", "allow Exactly as recorded")
	v.get("look-back?since=2026-03-01").is(200, "Verdicts that flip 1", "40.00 EUR", "refunds#total", "How it was judged")

	bundle := v.get("decisions/" + allowed + "/evidence")
	want := must(t, s.ExportDecision, tenant.Admin(), &v1.ExportDecisionRequest{DecisionId: allowed})
	if bundle.body != string(want.GetBundle()) || !strings.Contains(bundle.header.Get("Content-Disposition"), want.GetFileName()) {
		t.Errorf("the download is not the API's bundle: %v", bundle.header)
	}
}

func TestARuleWhoseGuardIsUnknownIsNotShownAsHeld(t *testing.T) {
	s := emptyShop(t)
	s.Pack(shopSchema, `
policy: refunds
version: 1
permits: [refund]
rules: [{id: never, require: "false"}]
---
policy: waiver
version: 1
amends: [refund]
rules: [{id: labelled, overrides: ["refunds#never"], when: has(args.order.label), require: "true"}]`)
	s.Facts(orderLine("ours", "100.00", "always"))
	id := s.Expect(tenanttest.Refund("ours", 1), tenanttest.Review).GetDecisionId()
	openAsAdmin(s).get("decisions/"+id).is(200, "Cannot tell whether it applies", "Facts that are missing", "!Held")
}

func TestALargeTraceIsCutUntilAllIsAskedFor(t *testing.T) {
	s := newShop(t)
	s.Pack(shopSchema, `{policy: history, version: 1, restricts: [refund], rules: [{id: all, require: 'args.order.placed_by.orders.all(o, o.total > money("0.00 EUR")) && false'}]}`)
	var lines []string
	for i := range 300 {
		lines = append(lines, orderLine(fmt.Sprint("n", i), "1.00", "always"),
			fmt.Sprintf(`{"edge":"placed_by","from":"Order/n%d","to":"Customer/ours-buyer","valid_from":"always","source":"erp"}`, i))
	}
	s.Facts(lines...)
	v := openAsAdmin(s)
	brief := v.get("decisions/"+s.refund(1)).is(200, "other facts in the full trace", "!Order/n99.total")
	v.get(brief.link("all=1")).is(200, "Order/n99.total")
	if len(brief.body) > 100_000 {
		t.Errorf("the page has %d bytes", len(brief.body))
	}
	v.get("entity?id=Customer/ours-buyer").is(200, "Show 293 more")
}

func TestAnEntityOnBothAxes(t *testing.T) {
	s := newShop(t)
	s.SetClock("2026-03-10")
	late := s.Facts(orderLine("ours", "80.00", "2026-03-05"))
	s.SetClock("2026-03-20")
	v := openAsAdmin(s)
	for query, total := range map[string]string{
		"": "80.00", "&at=2026-03-04": "100.00", "&at=2026-03-06": "80.00", "&at=2026-03-06&known=2026-03-09": "100.00", "&known=2026-03-10+00:01&revision=1": "80.00",
		fmt.Sprint("&revision=", late.GetRevision()-1): "100.00",
	} {
		v.get("entity?id=Order/ours"+query).is(200, "total "+total+" EUR erp ,", "Customer/ours-buyer placed_by", "Known to have none: label")
	}
	v.get("entity?id=Order/ours&known=2026-03-09").is(200, "Not until 10 Mar 2026")
	v.get("entity?id=Order/ours&known=2020-01-01").is(200, "Nothing was known")
	s.refund(1)
	v.get("entity?id=Agent/ours-bot").is(200, "known only from the decisions")

	var lines []string // a link finds its fact on a later page
	for i := range 450 {
		lines = append(lines, orderLine("ours", fmt.Sprint(i+1, ".00"), fmt.Sprintf("2026-03-11T%02d:%02d:00Z", i/60, i%60)))
	}
	s.Facts(lines...)
	page := v.get(v.get("decisions/" + s.refund(1)).link("#fact-"))
	if !regexp.MustCompile(`(?s)chosen">.{0,200}450.00 EUR`).MatchString(page.body) {
		t.Errorf("%s does not mark the fact", page.what)
	}
}

func TestAnswersAreThoseThatWereSent(t *testing.T) {
	s := newShop(t)
	v := openAsAdmin(s)
	approved := s.refund(60)
	rejected := s.refund(70)
	v.post("reviews/"+approved, "note", "Neither").is(400)
	v.post("reviews/"+approved, "answer", "approve", "note", "\xff").is(400)
	v.post("reviews/"+approved, "answer", "approve", "note", "Fine by me").leadsTo("/console/decisions/" + approved + "?answered")
	v.with("Referer", v.origin+"/console/reviews?group=x").post("reviews/"+rejected, "answer", "reject").leadsTo("/console/reviews?answered=" + rejected + "&group=x")
	v.post("reviews/"+rejected, "answer", "approve").is(409)
	v.get("reviews?answered="+rejected).is(200, rejected+" is rejected", "Nothing is waiting")
	v.get("reviews?status=approved").is(200, "60.00 EUR", "boss approved", "Fine by me", "!"+rejected)

	refused := s.propose("")
	v.post("proposals/"+refused, "answer", "reject", "note", "Too low").leadsTo("/console/proposals/" + refused)
	v.get("proposals/"+refused).is(200, "boss rejected it", "Too low")
	v.get("policies/refunds").is(200, "refunds v1 In force")
	v.post("proposals/"+s.propose(""), "answer", "approve").is(303)
	v.get("policies/refunds").is(200, "refunds v3 In force", "Changes from v1 to v3", "Approved by boss")
}

func TestABadAddressSaysWhatIsWrong(t *testing.T) {
	v := openAsAdmin(newShop(t))
	for path, want := range map[string]string{
		"decisions?since=soon": `since: "soon" is not a time`, "decisions?verdict=maybe": "allow, deny or review", "decisions?page=x": "page_token",
		"decisions?since=2026-03-02&until=2026-03-01": "after the start", "decisions?version=-1": "whole number", "decisions?agent=%ff": "UTF-8",
		"entity?id=Order/ours&at=then": "not a time", "entity?id=Order/ours&revision=999": "the log ends", "entity?id=Ordr/ours": "did you mean",
		"overview?days=x": "whole number", "reviews?status=x": "status", "switch?kind=x": "kind", "switch?kind=agent": "Name the agent", "switch?kind=tenant&target=x": "leave the name out",
		"backtest?draft=x": "damaged", "backtest?version=refunds@1&entity=7": "with its type", "look-back?until=x": "not a time", "policies/refunds?version=x": "whole number",
	} {
		v.get(path).is(400, want)
	}
	for _, path := range []string{"decisions/x", "entity?id=Order/none", "policies/none", "policies/refunds?version=9", "proposals/x", "backtest?edit=none@1", "static/none", "static/..%2Ftemplates%2Fframe.html"} {
		v.get(path).is(404)
	}
}
