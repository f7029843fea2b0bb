// Package demo gives an example pack a month of history: feeds that load, agents that ask, and
// people who review. The business is made up, and every decision on it is real. Serving it is left to the command.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

const (
	days = 30
	day  = 24 * time.Hour
)

// Open returns a tenant in memory that holds an example pack, and has lived through the month before
// what the options' clock says. Packs that have no month of their own stay empty.
// The token is that of an admin who is in every group of reviewers too.
func Open(ctx context.Context, pack string, opts tenant.Options) (_ *tenant.Tenant, token string, err error) {
	now := opts.Clock()
	m := &month{ctx: ctx, Rand: rand.New(rand.NewPCG(1, 2)), start: now.UTC().Truncate(day).Add(-(days - 1) * day), end: now}
	m.clock.Store(new(m.start.Add(-time.Hour)))
	present := opts.Clock
	opts.Name = pack
	opts.Clock = func() time.Time { return *cmp.Or(m.clock.Load(), new(present())) }
	if m.tenant, err = tenant.InMemory(ctx, opts); err != nil {
		return nil, "", err
	}
	var files []ingest.File
	if files, m.err = ingest.PackFiles(seed.Pack(pack)); m.err == nil {
		_, m.err = m.tenant.OfferPack(ctx, files)
	}
	if plan := map[string]func(*month){"refunds": planRefunds, "crm": planCRM, "kyc": planKYC}[pack]; plan != nil && m.err == nil {
		m.simulate(plan)
	}
	delete(m.reviewers, "")
	groups := slices.Sorted(maps.Keys(m.reviewers))
	admin := &preceptv1.Grant{Name: "admin", Roles: []string{"admin", "reviewer"}, Groups: groups, Principal: m.principals["admin"]}
	token = call(m, m.tenant.CreateGrant, tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: admin}).GetToken()
	m.clock.Store(nil)
	if m.err != nil {
		return nil, "", errors.Join(fmt.Errorf("the example pack %s: %w", pack, m.err), m.tenant.Close())
	}
	return m.tenant, token, nil
}

// A month is a simulation: a queue of events that happen to a tenant. It stops at the first error.
type month struct {
	*rand.Rand
	ctx        context.Context
	tenant     *tenant.Tenant
	start, end time.Time
	clock      atomic.Pointer[time.Time] // nil once the month is over
	queue      []event                   // in order of time
	executor   *tenant.Caller
	reviewers  map[string][]*tenant.Caller // by group
	principals map[string]string           // by the name of a reviewer's grant, in a pack that has staff
	err        error
}

type event struct {
	at time.Time
	do func()
}

func (m *month) simulate(plan func(*month)) {
	m.executor = m.grant(&preceptv1.Grant{Name: "executor", Roles: []string{"executor"}})
	m.reviewers = map[string][]*tenant.Caller{}
	plan(m)
	for len(m.queue) > 0 && m.queue[0].at.Before(m.end) && m.err == nil {
		next := m.queue[0]
		m.queue = m.queue[1:]
		m.clock.Store(&next.at)
		next.do()
	}
}

func (m *month) now() time.Time { return *m.clock.Load() }

func (m *month) at(t time.Time, do func()) {
	i := sort.Search(len(m.queue), func(i int) bool { return m.queue[i].at.After(t) })
	m.queue = slices.Insert(m.queue, i, event{t, do})
}

// on returns an hour of one of the month's days, which count from zero.
func (m *month) on(d int, hour float64) time.Time {
	return m.start.Add(time.Duration(d)*day + time.Duration(hour*float64(time.Hour))).Truncate(time.Second)
}

func (m *month) within(maxDelay time.Duration, do func()) {
	m.at(m.now().Add(maxDelay/10+time.Duration(m.Int64N(int64(maxDelay)*9/10))), do)
}

// daily has something happen at an hour of each day.
func (m *month) daily(hour float64, do func(d int)) {
	for d := range days {
		m.at(m.on(d, hour), func() { do(d) })
	}
}

// traffic has something happen about so many times on a weekday, and fewer at weekends, mostly in working hours.
func (m *month) traffic(weekday, weekend int, do func()) {
	for d := range days {
		n := weekday
		if w := m.on(d, 0).Weekday(); w == time.Saturday || w == time.Sunday {
			n = weekend
		}
		for range n*4/5 + m.IntN(1+n*2/5) + n*d/(4*days) {
			m.at(m.on(d, 6+8*(m.Float64()+m.Float64())), do)
		}
	}
}

func (m *month) chance(percent int) bool { return m.IntN(100) < percent }

func pick[T any](m *month, among ...T) T { return among[m.IntN(len(among))] }

// call makes a call of the API, unless one has failed.
func call[Q, R any](m *month, method func(context.Context, *tenant.Caller, Q) (R, error), caller *tenant.Caller, req Q) (res R) {
	if m.err == nil {
		res, m.err = method(m.ctx, caller, req)
	}
	return res
}

func (m *month) grant(g *preceptv1.Grant) *tenant.Caller {
	return m.tenant.Recognise(call(m, m.tenant.CreateGrant, tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: g}).GetToken())
}

// A feed is a source's lines that wait for its next load.
type feed struct {
	*month
	source string
	loader *tenant.Caller
	lines  []string
}

func (m *month) feed(source string) *feed {
	loader := m.grant(&preceptv1.Grant{Name: source + "-feed", Roles: []string{"ingester"}, Sources: []string{source}})
	return &feed{month: m, source: source, loader: loader}
}

// add adds a fact, given its JSON members and the time from which it holds. The zero time means always.
func (f *feed) add(from time.Time, members string, args ...any) {
	since := "always"
	if !from.IsZero() {
		since = timestamp(from)
	}
	f.lines = append(f.lines, fmt.Sprintf(`{%s,"valid_from":%q,"source":%q}`, fmt.Sprintf(members, args...), since, f.source))
}

func (f *feed) load() {
	if len(f.lines) > 0 {
		file := &preceptv1.File{Name: f.source + "-" + date(f.now()) + ".jsonl", Text: strings.Join(f.lines, "\n")}
		call(f.month, f.tenant.LoadFacts, f.loader, &preceptv1.LoadFactsRequest{File: file})
	}
	f.lines = nil
}

// export loads the lines, and says that they are all there is.
func (f *feed) export() {
	f.add(time.Time{}, `"covers":["*"]`)
	f.load()
}

func timestamp(t time.Time) string { return t.Format(time.RFC3339) }
func date(t time.Time) string      { return t.Format(time.DateOnly) }
