package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
)

// A bank onboards companies in three branches.
type bank struct {
	*month
	own, registry, screening *feed
	lists                    map[string]*feed // by the branch that it binds
	parties                  int
}

// planKYC has a month in which a few applicants have listed owners, and a few listings arrive after the ALLOW.
func planKYC(m *month) {
	b := &bank{month: m, own: m.feed("bank"), registry: m.feed("registry"), screening: m.feed("screening"), lists: map[string]*feed{}}
	for _, branch := range [][2]string{{"new-york", "ofac"}, {"frankfurt", "eu"}, {"london", "uk"}} {
		list := m.feed(branch[1])
		b.lists[branch[0]] = list
		m.daily(0, func(int) {
			list.say(m.now(), `"node":"SanctionsList/%s","props":{"checked_at":%q}`, list.source, stamp(m.now()))
			list.load()
		})
	}
	m.staff("compliance", "sanctions")
	agent := m.agent("onboarding-desk", "customer.onboard")
	m.traffic(9, 1, func() { b.apply(agent) })
}

// party adds a screened party.
func (b *bank) party(kind, title string, verified bool) string {
	b.parties++
	ref := fmt.Sprintf("Party/%s-%d", strings.ToLower(title), 100+b.parties)
	b.registry.say(time.Time{}, `"node":%q,"props":{"name":"Sample %s %d","kind":%q}`, ref, strings.ToLower(title), 100+b.parties, kind)
	b.own.say(time.Time{}, `"node":%q,"props":{"verified":%t}`, ref, verified)
	b.screening.say(b.now(), `"node":%q,"props":{"screened_at":%q}`, ref, stamp(b.now()))
	b.screening.say(b.now(), `"covers":["matches","resembles"],"of":%q`, ref)
	if kind != "person" {
		b.registry.say(time.Time{}, `"covers":["owners","voters","controllers","managers"],"of":%q`, ref)
	}
	return ref
}

func (b *bank) apply(agent *tenant.Caller) {
	branch, company := pick(b.month, "new-york", "new-york", "frankfurt", "london"), b.party("entity", "Company", !b.chance(8))
	chief, partner := b.party("person", "Person", true), b.party("person", "Person", !b.chance(8))
	owns := func(holder, held string, share int) {
		b.registry.say(time.Time{}, `"edge":"owns","from":%q,"to":%q,"props":{"share":%d}`, holder, held, share)
	}
	share, holder := pick(b.month, 55, 60, 70, 80), chief
	if b.chance(40) {
		holder = b.party("entity", "Holding", true)
		owns(chief, holder, 100)
	}
	owns(holder, company, share)
	owns(partner, company, 100-share)
	b.registry.say(time.Time{}, `"edge":"manages","from":%q,"to":%q`, chief, company)
	switch luck, since := b.IntN(100), b.now().Add(-day); {
	case luck < 5:
		b.list(branch, chief, "matches", since)
	case luck < 11:
		b.list(branch, chief, "resembles", since)
	case luck < 13:
		b.within(3*day, func() { b.list(branch, chief, "matches", since); b.screening.load() })
	}
	for _, f := range []*feed{b.registry, b.own, b.screening} {
		f.load()
	}
	b.within(5*time.Minute, func() {
		b.ask(errand{
			agent: agent, request: request("customer.onboard", "Branch/"+branch, `{"customer":%q}`, company),
			run:       func() string { return "account-" + company[len(company)-3:] },
			approving: []string{"Checked against the documents on file.", "Confirmed with the registry's extract."},
			rejecting: []string{"The documents do not agree with the registry."},
		})
	})
}

// list ties a party to a new listing on the list that binds a branch.
func (b *bank) list(branch, party, edge string, since time.Time) {
	list := b.lists[branch]
	listing := fmt.Sprintf("Listing/%s-sample-%s", list.source, party[len(party)-3:])
	list.say(since, `"node":%q,"props":{"name":"Sample listed person","kind":"person"}`, listing)
	list.load()
	b.screening.say(since, `"edge":%q,"from":%q,"to":%q`, edge, party, listing)
}
