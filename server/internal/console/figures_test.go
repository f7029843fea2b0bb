package console_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

var (
	anchors     = regexp.MustCompile(`(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>`)
	figures     = regexp.MustCompile(`<data value="\d+">([\d,]+)</data>`)
	bareNumbers = regexp.MustCompile(`<(td|strong|span|data)[^>]*>\s*[\d,]+\s*</`)
	listedRows  = regexp.MustCompile(`data-(?:decision|case)="([^"]*)"`)
	nextPage    = regexp.MustCompile(`rel="next" href="([^"]*)"`)
	shownTotal  = regexp.MustCompile(`id="total"><strong>([\d,]+) `)
)

// mixedHistory makes three days of decisions of every kind, with more of some than a page holds.
func mixedHistory(s *shop) {
	t := s.t
	const more = `---
{policy: refunds, version: 2, shadow: true, valid_from: always, permits: [refund], rules: [
  {id: small, require: args.amount <= money("5.00 EUR") || args.amount > money("150.00 EUR")}]}
---
{policy: labels, version: 1, restricts: [refund], scope: 'args.amount > money("1.00 EUR") || args.order.label == "x"', rules: [
  {id: odd, require: args.amount != money("7.00 EUR")}]}`
	s.Pack(shopSchema, fmt.Sprintf(shopPolicy, 1, 50)+more)
	other := s.Grant(&v1.Grant{Name: "reader", Roles: []string{"agent"}, Actions: []string{"refund"}, Entities: []string{"Order/theirs"}})
	executor := s.Recognise(s.grantRole("payments", "executor"))
	askAll := func() {
		for _, euros := range []int{1, 2, 7, 10, 60, 200} {
			req := tenanttest.Refund("ours", euros)
			req.WantPermit = true
			if permit := must(t, s.ValidateAction, s.agent, req).GetPermit(); permit != "" {
				must(t, s.Redeem, executor, &v1.RedeemRequest{Permit: permit, Action: "refund", ArgsJson: req.GetArgsJson()})
			}
			req.WantPermit, req.DryRun = false, true
			must(t, s.ValidateAction, tenant.Admin(), req)
		}
	}
	for day := range 3 {
		s.SetClock(fmt.Sprintf("2026-03-0%dT12:00:00Z", 1+day))
		askAll()
		for _, on := range []bool{true, false} {
			s.Observe(on, "refund")
			askAll()
			must(t, s.SetSwitch, tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "tenant", Stop: on}})
			askAll()
		}
		must(t, s.ValidateAction, other, tenanttest.Refund("ours", 3))
		must(t, s.ValidateAction, s.agent, &v1.ValidateActionRequest{Action: "refnd"})
		must(t, s.ValidateActions, s.agent, &v1.ValidateActionsRequest{Requests: slices.Repeat([]*v1.ValidateActionRequest{tenanttest.Refund("ours", 70)}, 20)})
	}
}

// rowsAt returns the ids of the rows of a list, on all its pages, and the total that it states.
func (v browser) rowsAt(address string) (ids []string, total string) {
	a := v.get(address).is(http.StatusOK)
	total = "0"
	if m := shownTotal.FindStringSubmatch(a.body); m != nil {
		total = m[1]
	}
	for {
		for _, row := range listedRows.FindAllStringSubmatch(a.body, -1) {
			ids = append(ids, row[1])
		}
		next := nextPage.FindStringSubmatch(a.body)
		if next == nil {
			return ids, total
		}
		a = v.get(html.UnescapeString(next[1])).is(http.StatusOK)
	}
}

func TestEveryFigureLeadsToThatManyRows(t *testing.T) {
	s := newShop(t)
	mixedHistory(s)
	v := openAsAdmin(s)
	v.get("overview?all=1").is(http.StatusOK, "STOPPED", "NOT_GRANTED", "UNKNOWN_ACTION", "labels#odd")
	for page, atLeast := range map[string]int{"overview?days=7&all=1": 20, "overview?days=2&all=1": 15, "rollout?days=2&all=1": 10} {
		body, aboveZero := v.get(page).is(http.StatusOK).body, 0
		if unlinked := bareNumbers.FindAllString(anchors.ReplaceAllString(body, ""), -1); unlinked != nil {
			t.Errorf("%s has figures that are no links: %q", page, unlinked)
		}
		for _, anchor := range anchors.FindAllStringSubmatch(body, -1) {
			if shown := figures.FindAllStringSubmatch(anchor[2], -1); len(shown) != len(bareNumbers.FindAllString(anchor[2], -1)) || len(shown) > 1 {
				t.Errorf("%s: a link has a number that is not its one figure: %s", page, anchor[2])
			} else if len(shown) == 1 {
				want := shown[0][1]
				ids, total := v.rowsAt(html.UnescapeString(anchor[1]))
				if strconv.Itoa(len(ids)) != want || total != want || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
					t.Errorf("%s: the figure %s leads to %d rows and a total of %s, at %s", page, want, len(ids), total, anchor[1])
				}
				aboveZero += min(len(ids), 1)
			}
		}
		if aboveZero < atLeast {
			t.Errorf("%s has only %d figures above zero", page, aboveZero)
		}
	}
}

func TestStopsAndModesAreConfirmedAndHaveAHistory(t *testing.T) {
	s := newShop(t)
	site := serve(t, s.Tenant)
	ann := site.as(s.grantRole("ann", "admin"))
	ann.post("switch?kind=tenant", "reason", "A drill")
	ann.follow(ann.post("switch?kind=tenant&resume=1", "reason", "<b>Over</b>")).is(http.StatusOK, "Done. ann resumed the tenant: <b>Over</b>")
	ann.post("mode?action=refund&observe=1", "reason", "A trial")
	ann.follow(ann.post("mode?action=refund", "reason", "It went well")).is(http.StatusOK, "Done. ann began to enforce refund: It went well")
	s.SetClock("2026-09-01T12:00:00Z")
	ana := site.as(s.grantRole("ana", "analyst"))
	ana.get("overview").is(http.StatusOK, "ann stopped the tenant: A drill", "ann resumed the tenant", "!Done.")
	ana.get("rollout").is(http.StatusOK, "ann began to observe refund: A trial", "It went well")
}
