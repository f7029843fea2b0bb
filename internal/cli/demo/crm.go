package demo

import (
	"fmt"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// planCRM has a month in which a copilot reads accounts and edits deals for the pack's sales team.
func planCRM(m *month) {
	const accounts = 80
	salesforce := m.feed("salesforce")
	reps := []string{"User/ana", "User/ben", "User/dev", "User/eli"}
	modified := timestamp(m.on(-2, 9))
	for i := range accounts {
		id, price := 201+i, 5000*(2+m.IntN(30))
		salesforce.add(time.Time{}, `"node":"Account/a-%d","props":{"name":"Sample account %[1]d","modified_at":%q}`, id, modified)
		salesforce.add(time.Time{}, `"edge":"owner","from":"Account/a-%d","to":%q`, id, reps[i%len(reps)])
		salesforce.add(time.Time{}, `"node":"Opportunity/o-%d","props":{"name":"Sample deal %[1]d","stage":"Proposal","list_price":%d,"amount":%[2]d,`+
			`"discount":0,"currency":"EUR","close_date":%q,"closed":%t,"won":false,"modified_at":%q}`,
			id, price, date(m.on(days+m.IntN(60), 0)), m.chance(5), modified)
		salesforce.add(time.Time{}, `"edge":"opportunity_of","from":"Opportunity/o-%d","to":"Account/a-%[1]d"`, id)
		salesforce.add(time.Time{}, `"edge":"opportunity_owner","from":"Opportunity/o-%d","to":%q`, id, reps[i%len(reps)])
	}
	m.principals = map[string]string{}
	for _, name := range []string{"admin", "finance-emea", "finance-americas"} {
		m.principals[name] = "User/" + name
		salesforce.add(time.Time{}, `"node":%q`, m.principals[name])
	}
	salesforce.load()
	m.addReviewers("finance")
	copilot := m.agent("sales-copilot", "account.read", "opportunity.update")
	m.at(m.on(0, 1), func() {
		mode := &preceptv1.SetModeRequest{Actions: []string{"account.read"}, Observe: true, Reason: "The sharing rules are still being checked."}
		call(m, m.tenant.SetMode, tenant.Admin(), mode)
	})
	versions := map[int]string{}
	m.traffic(22, 2, func() {
		i := m.IntN(accounts)
		id, rep := 201+i, reps[i%len(reps)]
		if m.chance(5) {
			rep = pick(m, reps...)
		}
		if versions[id] == "" {
			versions[id] = modified
		}
		a := attempt{agent: copilot, rejectionNotes: []string{"Below our margin."}}
		a.approvalNotes = []string{"Within the quarter's campaign.", "A three-year term pays for it."}
		switch roll := m.IntN(100); {
		case roll < 60:
			field := pick(m, "Account.phone", "Opportunity.stage", "Opportunity.amount")
			a.request = request("account.read", rep, `{"account":"a-%d","fields":["Account.name",%q]}`, id, field)
		case roll < 62:
			a.request = request("account.export", rep, `{"accounts":["a-%d"],"fields":["Account.name"]}`, id)
		default:
			discount := pick(m, 2, 5, 5, 8, 10, 10, 15, 25)
			a.request = request("opportunity.update", rep, `{"opportunity":"o-%d","if_modified_at":%q,"discount":%d}`, id, versions[id], discount)
			a.run = func() string {
				versions[id] = timestamp(m.now())
				salesforce.add(m.now().Truncate(time.Second), `"node":"Opportunity/o-%d","props":{"discount":%d,"modified_at":%q}`, id, discount, versions[id])
				salesforce.load()
				return fmt.Sprint("o-", id)
			}
		}
		m.ask(a)
	})
}
