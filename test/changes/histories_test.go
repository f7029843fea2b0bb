package changes

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var histories = flag.Int("histories", 0, "how many random histories to try, in place of the usual few")

const entryCap = 100

// A probe asks whether the account's values can be, or can be anything but, those in its arguments.
const probes = `
  probe:
    effect: read
    args: {account: Account, what: {type: string, enum: [balance, status, total, all]}, balance: int, status: string, total: int}
`

const historyPolicies = policies + `---
policy: limits
version: 1
restricts: [withdraw]
rules: [{id: large, require: args.n <= 30 && args.account.balance >= 50, else: review}]
---
policy: entries
version: 1
restricts: [post]
rules: [{id: cap, require: 'args.account.entries.sum(e, e.amount) + args.n <= 100'}]
---
policy: probe
version: 1
permits: [probe]
let: {a: args.account, total: 'a.entries.sum(e, e.amount)'}
rules:
  - {id: balance, when: args.what == "balance", require: a.balance != args.balance}
  - {id: status, when: args.what == "status", require: a.status != args.status}
  - {id: total, when: args.what == "total", require: total != args.total}
  - {id: all, when: args.what == "all", require: a.balance == args.balance && a.status == args.status && total == args.total}
`

// A history is a random run of agents, executors and sources beside the true world.
type history struct {
	*bank
	*rand.Rand
	world   world
	sources []*source
	actions []*action
	cases   []openCase
	exports []export // that are on their way
	steps   []string // what has happened, for a failure's message
}

type openCase struct {
	*action
	reviewID string
}

type export struct {
	source, asOf string
	lines        []string
	due          time.Time // it is not dated ahead from then on
}

// After each step, the true values must be among those that Precept reckons with, and no limit may be broken.
func TestRandomHistoriesNeverOverdrawTheTrueWorld(t *testing.T) {
	count := 12
	if *histories > 0 {
		count = *histories
	} else if tenanttest.FullRun() && !tenanttest.OnSharedStore() {
		count = 120
	} else if tenanttest.OnSharedStore() {
		count = 3
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := newHistory(t, seed)
			moves := []func(){h.ask, h.ask, h.ask, h.approve, h.run, h.run, h.run, h.report, h.report, h.abandon, h.undo, h.export, h.deliver, h.pause}
			for i := 0; i < 70 && !t.Failed(); i++ {
				if i == 20 && seed%4 == 3 {
					h.addChanges()
				}
				before := len(h.steps)
				moves[h.IntN(len(moves))]()
				if len(h.steps) > before && (i >= 20 || seed%4 != 3) {
					h.check(seed%4 != 3)
				}
			}
			h.settleAll()
			if t.Failed() {
				t.Log(strings.Join(h.steps, "\n"))
			}
		})
	}
}

// newHistory starts one. In every fourth, the actions get their changes only after a while.
func newHistory(t *testing.T, seed uint64) *history {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 16)), sources: []*source{{name: "core", lag: time.Hour}}}
	if seed%2 == 0 {
		h.sources = append(h.sources, &source{name: "cards", lag: 2 * time.Hour})
	}
	first := schema
	if seed%4 == 3 {
		first = withoutChanges
	}
	h.bank = newBankWith(t, first)
	h.load(first+probes, historyPolicies)
	h.world.states = []state{{balance: 100, status: "open", entries: map[string]int{}, since: h.now.Add(-time.Hour)}}
	return h
}

func (h *history) addChanges() {
	h.load(schema+probes, historyPolicies)
	h.note("the actions get their changes")
}

func (h *history) note(format string, args ...any) {
	h.steps = append(h.steps, h.now.Format("02 15:04:05 ")+fmt.Sprintf(format, args...))
}

func pick[T any](h *history, items ...T) T { return items[h.IntN(len(items))] }

// some returns a random one of the actions that match, or nil.
func (h *history) some(matches func(*action) bool) *action {
	matching := slices.DeleteFunc(slices.Clone(h.actions), func(a *action) bool { return !matches(a) })
	if len(matching) == 0 {
		return nil
	}
	return pick(h, matching...)
}

func (h *history) ask() {
	a := &action{name: pick(h, "withdraw", "quick_withdraw", "deposit", "post", "mark", "mark"), n: 5 * (1 + h.IntN(10)), status: pick(h, "open", "frozen", "closed")}
	h.send(a, "")
}

func (h *history) send(a *action, reviewID string) {
	req := request(a.name, a.args())
	req.WantPermit, req.ReviewId = h.IntN(3) == 0, reviewID
	h.wait(time.Second)
	res := h.Ask(req)
	h.note("%s %s: %v %s", a.name, a.args(), res.GetVerdict(), res.GetDecisionId())
	switch {
	case res.GetVerdict() == allow:
		a.id, a.permit = res.GetDecisionId(), res.GetPermit()
		if a.name == "quick_withdraw" {
			a.runsBy = h.now.Add(10 * time.Minute)
		}
		h.actions = append(h.actions, a)
	case res.GetVerdict() == review && !slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool { return r.GetRule() != "limits#large" }):
		h.cases = append(h.cases, openCase{a, res.GetReviewId()})
	}
}

func (h *history) approve() {
	if len(h.cases) == 0 {
		return
	}
	c := h.cases[0]
	h.cases = h.cases[1:]
	_, err := h.AnswerReview(h.t.Context(), tenanttest.SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: c.reviewID, Approve: true})
	if err == nil { // else it has run out
		h.send(c.action, c.reviewID)
	}
}

func (h *history) run() {
	h.wait(time.Second)
	a := h.some(func(a *action) bool { return !a.isOver && (a.runsBy.IsZero() || h.now.Before(a.runsBy)) })
	if a == nil {
		return
	}
	a.isOver = true
	if a.permit != "" {
		res, err := h.Redeem(h.t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: a.permit, Action: a.name, ArgsJson: request(a.name, a.args()).GetArgsJson()})
		if err != nil || res.GetVerdict() != allow {
			h.note("the permit of %s is refused", a.id)
			return
		}
	}
	a.hasRun = true
	h.world.apply(a, 1, h.now)
	h.note("%s runs", a.id)
}

// abandon lets an action never run, and says nothing of it for now.
func (h *history) abandon() {
	if a := h.some(func(a *action) bool { return !a.isOver }); a != nil {
		a.isOver = true
	}
}

func (h *history) report() {
	if a := h.some(func(a *action) bool { return a.isOver && !a.isReported }); a != nil {
		h.reportOn(a)
	}
}

func (h *history) reportOn(a *action) {
	status, record := failed, ""
	if a.hasRun {
		status, record = succeeded, pick(h, "", a.entryID())
	}
	a.isReported = true
	h.bank.report(a.id, status, record)
	h.note("%s is reported %v %s", a.id, status, record)
}

// undo reverses an action, and reports that at once. It takes back no deposit that may be spent, and no status that has changed since.
func (h *history) undo() {
	owed := 0
	for _, a := range h.actions {
		if !a.isOver && strings.HasSuffix(a.name, "withdraw") {
			owed += a.n
		}
	}
	var lastMark *action
	for _, s := range h.world.states {
		if s.by != nil && s.by.name == "mark" {
			lastMark = s.by
		}
	}
	a := h.some(func(a *action) bool {
		return a.hasRun && (a.name != "deposit" || h.world.present().balance-owed >= a.n) && (a.name != "mark" || a == lastMark)
	})
	if a == nil {
		return
	}
	h.wait(time.Second)
	h.world.apply(a, -1, h.now)
	a.hasRun, a.isReported = false, true
	h.bank.report(a.id, undone, "")
	h.note("%s is undone", a.id)
}

// export has a source write out its books. Some exports are dated by the day, in any zone.
func (h *history) export() {
	h.wait(time.Second)
	s := pick(h, h.sources...)
	books := s.catchUp(&h.world, h.IntN(4), h.now)
	e := export{source: s.name, asOf: h.now.Format(time.RFC3339), lines: s.lines(books, h.IntN(3) == 0)}
	if h.IntN(4) == 0 {
		e.asOf = h.now.Add(time.Duration(h.IntN(27)-12) * time.Hour).Format(time.DateOnly)
		e.due = tenanttest.Time(h.t, e.asOf).AsTime()
	}
	h.exports = append(h.exports, e)
	h.note("%s exports as of %s: %d, %s, %v", s.name, e.asOf, books.balance, books.status, books.entries)
	if h.IntN(2) == 0 {
		h.deliver()
	}
}

// deliver loads one of the exports that are on their way, which need not be the oldest.
func (h *history) deliver() {
	if len(h.exports) == 0 {
		return
	}
	i := h.IntN(len(h.exports))
	if e := h.exports[i]; !e.due.After(h.now) {
		h.exports = slices.Delete(h.exports, i, i+1)
		h.saidAt(e.source, e.asOf, e.lines...)
		h.note("the export of %s as of %s arrives: %s", e.source, e.asOf, e.lines[0])
	}
}

func (h *history) pause() {
	h.wait(pick(h, time.Minute, 11*time.Minute, 61*time.Minute, 3*time.Hour, 15*time.Hour))
	h.note("time passes")
}

func (h *history) probe(what string) *preceptv1.ValidateActionResponse {
	s := h.world.present()
	return h.Ask(request("probe", fmt.Sprintf(`"what":%q,"balance":%d,"status":%q,"total":%d`, what, s.balance, s.status, s.total())))
}

// check probes each value. The limits hold only where the actions have had their changes from the start.
func (h *history) check(limits bool) {
	s := h.world.present()
	if limits && (s.balance < 0 || s.total() > entryCap) {
		h.t.Errorf("the balance is %d, and the entries come to %d", s.balance, s.total())
	}
	for _, what := range []string{"balance", "status", "total"} {
		if res := h.probe(what); res.GetVerdict() == allow {
			h.t.Errorf("Precept rules out the true %s, of %d, %s and %d", what, s.balance, s.status, s.total())
		}
	}
}

// settleAll reports every action, and lets the sources catch up. Precept must then know the true values.
func (h *history) settleAll() {
	for _, a := range h.actions {
		if !a.isReported && (a.runsBy.IsZero() || h.IntN(2) == 0) { // runs_within settles the others
			h.reportOn(a)
		}
	}
	h.wait(3*time.Hour + time.Second)
	for _, s := range h.sources {
		h.says(s.name, s.lines(s.catchUp(&h.world, 0, h.now), false)...)
	}
	if res := h.probe("all"); res.GetVerdict() != allow || strings.Contains(res.GetTrace().String(), "CHANGE_STATE") {
		h.t.Errorf("with all booked, %+v gives %v", h.world.present(), res)
	}
}
