package demo

import (
	"fmt"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A shop sells in several countries, and has three agents that refund.
type shop struct {
	*month
	erp, carrier, helpdesk *feed
	customers              []customer
	orders                 int
	delivered              []*order // oldest first
	refunds                int
}

type customer struct{ id, currency string }

type order struct {
	customer
	number, cents int
	asked         bool
}

// planRefunds has a month in which the carrier's feed fails for two days, the agents' limit is lowered,
// an agent loops and is stopped, chargebacks are reported late, and at the end the help desk's feed falls silent.
func planRefunds(m *month) {
	author := m.grant(&preceptv1.Grant{Name: "finance-policy", Roles: []string{"author"}})
	m.loadChange(author, "feeds.yaml", "pace.yaml")
	s := &shop{month: m, erp: m.feed("erp"), carrier: m.feed("carrier"), helpdesk: m.feed("helpdesk")}
	m.addReviewers("supervisors", "finance")
	chat, mail, voice := m.agent("support-chat", "refund.issue"), m.agent("returns-inbox", "refund.issue"), m.agent("voice-line", "refund.issue")
	s.open()
	m.at(m.on(23, 10), func() { m.loadChange(author, "feeds.yaml", "repeat.yaml") })
	m.daily(5, func(d int) {
		s.erp.export()
		if d != 8 && d != 9 {
			s.carrier.export()
		}
		if d < days-4 {
			s.helpdesk.export()
		}
	})
	m.traffic(38, 20, func() { s.refund(pick(m, chat, chat, chat, chat, mail, mail, voice)) })
	m.at(m.on(17, 9), func() { m.loadChange(author, "feeds.yaml", "limit.yaml") })
	m.at(m.on(days-2, 10), func() { // the order that the README shows
		m.ask(attempt{agent: chat, request: request("refund.issue", "Customer/7", `{"order":"1001","amount":"40.00 EUR"}`)})
	})
	m.at(m.on(21, 13), func() { s.loop(voice) })
}

// open adds the customers, and has them order from some weeks before the month until its end.
func (s *shop) open() {
	markets := [][2]string{{"US", "USD"}, {"US", "USD"}, {"US", "USD"}, {"GB", "GBP"}, {"DE", "EUR"}, {"DE", "EUR"}, {"FR", "EUR"}, {"NL", "EUR"}}
	for i := range 600 {
		market := pick(s.month, markets...)
		c := customer{fmt.Sprint("Customer/", 3001+i), market[1]}
		s.erp.add(time.Time{}, `"node":%q,"props":{"name":"Sample customer %d","country":%q}`, c.id, 3001+i, market[0])
		s.customers = append(s.customers, c)
		if s.chance(15) {
			s.erp.add(s.on(-60-s.IntN(300), 0), `"edge":"holds","from":%q,"to":"Entitlement/plus","ref":"membership %d"`, c.id, 7001+i)
		}
	}
	for d := -25; d < days; d++ {
		for i := range 45 {
			s.order(s.on(d, 7+float64(i)/3))
		}
	}
	s.at(s.now(), func() { s.erp.export(); s.carrier.export(); s.helpdesk.export() })
}

func (s *shop) order(placed time.Time) {
	s.orders++
	o := &order{customer: pick(s.month, s.customers...), number: 50_000 + s.orders, cents: 1490 + 100*int(75*s.ExpFloat64())}
	final, arrives := "", placed.Add(time.Duration(2+s.IntN(3))*day)
	if s.chance(6) {
		final = `,"final_sale":true`
	}
	s.whenDue(placed, func() {
		s.erp.add(placed, `"node":"Order/%d","props":{"placed_at":%q,"total":%q%s}`, o.number, timestamp(placed), o.money(o.cents), final)
		s.erp.add(placed, `"edge":"placed_by","from":"Order/%d","to":%q`, o.number, o.id)
	})
	s.whenDue(arrives, func() {
		s.carrier.add(arrives, `"node":"Order/%d","props":{"delivered_on":%q}`, o.number, date(arrives))
	})
	s.whenDue(arrives.Add(day), func() { s.delivered = append(s.delivered, o) })
}

// whenDue has something happen at its time, or first of all if that was before the month.
func (s *shop) whenDue(t time.Time, do func()) {
	if t.Before(s.now()) {
		do()
	} else {
		s.at(t, do)
	}
}

func (c customer) money(cents int) string {
	return fmt.Sprintf("%d.%02d %s", cents/100, cents%100, c.currency)
}

// choose returns an order that is mostly a recent one, and seldom one that was asked about before.
func (s *shop) choose() *order {
	for {
		back := int(330 * s.ExpFloat64())
		if o := s.delivered[max(0, len(s.delivered)-1-back)]; !o.asked || s.chance(4) {
			o.asked = true
			return o
		}
	}
}

func (s *shop) refund(agent *tenant.Caller) {
	o := s.choose()
	amount, principal := o.money(pick(s.month, o.cents, o.cents, o.cents/2, o.cents/5)), o.id
	if s.chance(2) {
		principal = pick(s.month, s.customers...).id
	}
	note := pick(s.month, "Wrong size", "Arrived damaged", "Changed their mind", "A part was missing", "Arrived late", "Not as described")
	s.ask(attempt{
		agent: agent, request: request("refund.issue", principal, `{"order":"%d","amount":%q,"note":%q}`, o.number, amount, note),
		run:            func() string { return s.recordRefund(o, amount) },
		approvalNotes:  []string{"The warehouse has the parcel back.", "Photos show the damage.", "A long-standing customer; checked by hand."},
		rejectionNotes: []string{"Nothing has come back yet.", "The third such claim this quarter."},
	})
}

// recordRefund has the ERP record a refund. Now and then the bank later reports a chargeback that was already open.
func (s *shop) recordRefund(o *order, amount string) string {
	s.refunds++
	id, now := fmt.Sprint("re-", 9000+s.refunds), s.now()
	s.erp.add(now, `"node":"Refund/%s","props":{"amount":%q}`, id, amount)
	s.erp.add(now, `"edge":"refund_of","from":"Refund/%s","to":"Order/%d"`, id, o.number)
	if s.chance(1) {
		s.at(now.Add(3*day), func() {
			s.erp.add(now.Add(-20*time.Hour), `"node":"Order/%d","props":{"chargeback":"open"},"ref":"dispute %d"`, o.number, o.number-46_000)
		})
	}
	return id
}

// loop has an agent send one refund again and again, until an admin stops it for some hours.
func (s *shop) loop(agent *tenant.Caller) {
	o := s.choose()
	for i := range 26 {
		s.at(s.now().Add(time.Duration(i)*40*time.Second), func() {
			s.ask(attempt{agent: agent, request: request("refund.issue", o.id, `{"order":"%d","amount":%q}`, o.number, o.money(2*o.cents))})
		})
	}
	for after, stop := range map[time.Duration]bool{14 * time.Minute: true, 3 * time.Hour: false} {
		s.at(s.now().Add(after), func() {
			k := &preceptv1.Switch{Kind: "agent", Target: agent.GetName(), Stop: stop, Reason: "It retried one refund in a loop."}
			call(s.month, s.tenant.SetSwitch, tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: k})
		})
	}
}
