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
			list.add(m.now(), `"node":"SanctionsList/%s","props":{"checked_at":%q}`, list.source, timestamp(m.now()))
			list.load()
		})
	}
	m.addReviewers("compliance", "sanctions")
	agent := m.agent("onboarding-desk", "customer.onboard")
	m.traffic(9, 1, func() { b.apply(agent) })
}

// party adds a screened party.
func (b *bank) party(kind, title string, verified bool) string {
	b.parties++
	ref := fmt.Sprintf("Party/%s-%d", strings.ToLower(title), 100+b.parties)
	b.registry.add(time.Time{}, `"node":%q,"props":{"name":"Sample %s %d","kind":%q}`, ref, strings.ToLower(title), 100+b.parties, kind)
	b.own.add(time.Time{}, `"node":%q,"props":{"verified":%t}`, ref, verified)
	b.screening.add(b.now(), `"node":%q,"props":{"screened_at":%q}`, ref, timestamp(b.now()))
	b.screening.add(b.now(), `"covers":["matches","resembles"],"of":%q`, ref)
	if kind != "person" {
		b.registry.add(time.Time{}, `"covers":["owners","voters","controllers","managers"],"of":%q`, ref)
	}
	return ref
}

// apply has a new company, with its owners, apply to become a customer.
func (b *bank) apply(agent *tenant.Caller) {
	branch := pick(b.month, "new-york", "new-york", "frankfurt", "london")
	company := b.party("entity", "Company", !b.chance(8))
	chief, partner := b.party("person", "Person", true), b.party("person", "Person", !b.chance(8))
	owns := func(holder, held string, share int) {
		b.registry.add(time.Time{}, `"edge":"owns","from":%q,"to":%q,"props":{"share":%d}`, holder, held, share)
	}
	share, holder := pick(b.month, 55, 60, 70, 80), chief
	if b.chance(40) {
		holder = b.party("entity", "Holding", true)
		owns(chief, holder, 100)
	}
	owns(holder, company, share)
	owns(partner, company, 100-share)
	b.registry.add(time.Time{}, `"edge":"manages","from":%q,"to":%q`, chief, company)
	since := b.now().Add(-day)
	switch roll := b.IntN(100); {
	case roll < 5:
		b.list(branch, chief, "matches", since)
	case roll < 11:
		b.list(branch, chief, "resembles", since)
	case roll < 13:
		b.within(3*day, func() { b.list(branch, chief, "matches", since); b.screening.load() })
	}
	for _, f := range []*feed{b.registry, b.own, b.screening} {
		f.load()
	}
	b.within(5*time.Minute, func() {
		b.ask(attempt{
			agent: agent, request: request("customer.onboard", "Branch/"+branch, `{"customer":%q}`, company),
			run:            func() string { return "account-" + company[len(company)-3:] },
			approvalNotes:  []string{"Checked against the documents on file.", "Confirmed with the registry's extract."},
			rejectionNotes: []string{"The documents do not agree with the registry."},
		})
	})
}

// list ties a party to a new listing on the list that binds a branch.
func (b *bank) list(branch, party, edge string, since time.Time) {
	list := b.lists[branch]
	listing := fmt.Sprintf("Listing/%s-sample-%s", list.source, party[len(party)-3:])
	list.add(since, `"node":%q,"props":{"name":"Sample listed person","kind":"person"}`, listing)
	list.load()
	b.screening.add(since, `"edge":%q,"from":%q,"to":%q`, edge, party, listing)
}
