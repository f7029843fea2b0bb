// Package demo gives an example pack a month of history: feeds that load, agents that ask, and
// people who review. The business is made up, and every decision on it is real. Serving it is left to the command.
package demo

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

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

// load dates the lines, so that they book the changes of earlier ALLOWs.
func (f *feed) load() {
	if len(f.lines) > 0 {
		file := &preceptv1.File{Name: f.source + "-" + date(f.now()) + ".jsonl", Text: strings.Join(f.lines, "\n")}
		call(f.month, f.tenant.LoadFacts, f.loader, &preceptv1.LoadFactsRequest{File: file, AsOf: timestamppb.New(f.now())})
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

//go:embed changes
var changes embed.FS

func (m *month) agent(name string, actions ...string) *tenant.Caller {
	return m.grant(&preceptv1.Grant{Name: name, Roles: []string{"agent"}, Actions: actions, Principal: "*"})
}

// addReviewers gives each group two reviewers. The first group also takes the cases that name none.
func (m *month) addReviewers(groups ...string) {
	for _, group := range groups {
		for _, region := range []string{"emea", "americas"} {
			name := group + "-" + region
			grant := &preceptv1.Grant{Name: name, Roles: []string{"reviewer"}, Groups: []string{group}, Principal: m.principals[name]}
			m.reviewers[group] = append(m.reviewers[group], m.grant(grant))
		}
	}
	m.reviewers[""] = m.reviewers[groups[0]]
}

// loadChange loads a schema and a file of policies from changes/, with the date in place of TODAY.
func (m *month) loadChange(author *tenant.Caller, schema, policies string) {
	req := &preceptv1.LoadPackRequest{}
	for _, names := range [][2]string{{"schema.yaml", schema}, {"policies/" + policies, policies}} {
		text, err := changes.ReadFile("changes/" + names[1])
		req.Files = append(req.Files, &preceptv1.File{Name: names[0], Text: strings.ReplaceAll(string(text), "TODAY", date(m.now()))})
		if err != nil {
			m.err = err
		}
	}
	call(m, m.tenant.LoadPack, author, req)
}

// An attempt is an agent's request, with what follows from each answer.
type attempt struct {
	agent   *tenant.Caller
	request *preceptv1.ValidateActionRequest
	// run does the action, and returns the id of the record that it made. May be nil.
	run func() string
	// approvalNotes and rejectionNotes are what reviewers may write. With none, they do not answer.
	approvalNotes, rejectionNotes []string
}

func request(action, principal, args string, values ...any) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: action, Principal: principal, ArgsJson: fmt.Sprintf(args, values...), OmitTrace: true}
}

// ask sends a request. An ALLOW is soon carried out, and a REVIEW answered within a day or two.
func (m *month) ask(a attempt) {
	res := call(m, m.tenant.ValidateAction, a.agent, a.request)
	switch {
	case res.GetReviewId() != "" && a.request.GetReviewId() == "" && a.approvalNotes != nil:
		m.within(pick(m, 2*time.Hour, 8*time.Hour, 2*day, 4*day), func() { m.review(a, res.GetReviewId()) })
	case res.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW && a.run != nil:
		m.within(20*time.Second, func() {
			outcome := &preceptv1.ReportOutcomeRequest{DecisionId: res.GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}
			if !m.chance(2) {
				outcome.Status, outcome.Record = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, a.run()
			}
			call(m, m.tenant.ReportOutcome, m.executor, outcome)
		})
	}
}

func (m *month) review(a attempt, id string) {
	review := call(m, m.tenant.GetReview, tenant.Admin(), &preceptv1.GetReviewRequest{ReviewId: id}).GetReview()
	answer := &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: true, Note: pick(m, a.approvalNotes...)}
	if m.chance(25) {
		answer = &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true, Note: pick(m, a.rejectionNotes...)}
	}
	for _, need := range review.GetNeeds() {
		reviewers, first := m.reviewers[need.GetGroup()], m.IntN(2)
		for i := 0; i < min(len(reviewers), int(need.GetQuorum())) && review.GetStatus() == preceptv1.ReviewStatus_REVIEW_STATUS_OPEN; i++ {
			review = call(m, m.tenant.AnswerReview, reviewers[(first+i)%len(reviewers)], answer).GetReview()
		}
	}
	if review.GetStatus() == preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED {
		a.request.ReviewId = id
		m.within(time.Minute, func() { m.ask(a) })
	}
}
