package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	defaultDays = 30
	maxDays     = 90
	maxRanked   = 20
)

// activity caches the counts of the recent days, so that an overview reads only the entries since the last one.
type activity struct {
	lock *semaphore.Weighted // a mutex whose waiters can give up
	from value.Date          // the first day that it has
	next uint64              // the revision to read next; zero at first
	days map[value.Date]verdictCounts

	actions  []string // those that it has counted
	settings settingHistory
}

// A countKey names one row of an overview.
type countKey struct {
	rollout preceptv1.Rollout // unspecified for the verdicts that were given
	by      grouping
	name    string // of the action, the agent or the rule
}

type grouping uint8

const (
	inTotal grouping = iota
	byAction
	byAgent
	byRule
)

const enforced = preceptv1.Rollout_ROLLOUT_UNSPECIFIED

// verdictCounts has the number of decisions with each verdict.
type verdictCounts map[countKey][storedv1.Verdict_VERDICT_DENY + 1]uint64

func (c verdictCounts) add(key countKey, v storedv1.Verdict, n uint64) {
	row := c[key]
	row[min(v, storedv1.Verdict_VERDICT_DENY)] += n
	c[key] = row
}

func (c verdictCounts) addDecision(d *storedv1.Decision, s *schema.Schema) {
	c.add(countKey{enforced, inTotal, ""}, d.GetVerdict(), 1)
	c.add(countKey{enforced, byAgent, d.GetCaller().GetAgent()}, d.GetVerdict(), 1)
	for _, name := range rankedNames(d.GetReasons()) {
		c.add(countKey{enforced, byRule, name}, d.GetVerdict(), 1)
	}
	action := d.GetRequest().GetAction()
	if s.Actions[action] != nil { // a caller can make up any number of others
		c.add(countKey{enforced, byAction, action}, d.GetVerdict(), 1)
	}
	for _, rollout := range []preceptv1.Rollout{preceptv1.Rollout_ROLLOUT_OBSERVED, preceptv1.Rollout_ROLLOUT_SHADOW} {
		if u := unenforced(d, rollout); u != nil {
			c.add(countKey{rollout, inTotal, ""}, u.GetVerdict(), 1)
			c.add(countKey{rollout, byAction, action}, u.GetVerdict(), 1)
			for _, name := range rankedNames(u.GetReasons()) {
				c.add(countKey{rollout, byRule, name}, u.GetVerdict(), 1)
			}
		}
	}
}

func (c verdictCounts) row(key countKey, name string) *preceptv1.VerdictCounts {
	row := c[key]
	return &preceptv1.VerdictCounts{
		Name: name, Allow: row[storedv1.Verdict_VERDICT_ALLOW], Deny: row[storedv1.Verdict_VERDICT_DENY],
		Review: row[storedv1.Verdict_VERDICT_REVIEW],
	}
}

// ranked returns the rows of one table that have the most decisions.
func (c verdictCounts) ranked(rollout preceptv1.Rollout, by grouping) (rows []*preceptv1.VerdictCounts) {
	for key := range c {
		if key.rollout == rollout && key.by == by {
			rows = append(rows, c.row(key, key.name))
		}
	}
	total := func(r *preceptv1.VerdictCounts) uint64 { return r.GetAllow() + r.GetDeny() + r.GetReview() }
	slices.SortFunc(rows, func(a, b *preceptv1.VerdictCounts) int {
		return cmp.Or(cmp.Compare(total(b), total(a)), cmp.Compare(a.GetName(), b.GetName()))
	})
	return rows[:min(len(rows), maxRanked)]
}

func (c verdictCounts) ofRollout(r preceptv1.Rollout) *preceptv1.RolloutCounts {
	return &preceptv1.RolloutCounts{Total: c.row(countKey{r, inTotal, ""}, ""), Actions: c.ranked(r, byAction), Rules: c.ranked(r, byRule)}
}

// Overview counts the decisions of the last days, and says how fresh the sources are.
func (a *Auditor) Overview(ctx context.Context, days uint32, now value.Instant) (*preceptv1.GetOverviewResponse, error) {
	if days > maxDays {
		return nil, input.Errorf("days: it may be at most %d", maxDays)
	}
	if err := a.activity.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.activity.lock.Release(1)
	head := a.Graph.Head()
	today := value.DateOf(now.Time())
	from := today + 1 - value.Date(cmp.Or(days, defaultDays))
	if err := a.updateActivity(ctx, head, from, today); err != nil {
		return nil, err
	}
	res := &preceptv1.GetOverviewResponse{
		Revision: head.Revision(), ActionNames: slices.Clone(a.activity.actions), Sources: sourceStates(head, now),
	}
	sum := verdictCounts{}
	for date := from; date <= today; date++ {
		day := a.activity.days[date]
		res.Days = append(res.Days, day.row(countKey{enforced, inTotal, ""}, date.String()))
		for key, row := range day {
			for v, n := range row {
				sum.add(key, storedv1.Verdict(v), n)
			}
		}
	}
	res.Actions, res.Agents, res.Rules = sum.ranked(enforced, byAction), sum.ranked(enforced, byAgent), sum.ranked(enforced, byRule)
	res.Observed, res.Shadow = sum.ofRollout(preceptv1.Rollout_ROLLOUT_OBSERVED), sum.ofRollout(preceptv1.Rollout_ROLLOUT_SHADOW)
	return res, a.addSettingHistory(ctx, res)
}

// updateActivity counts the decisions up to the head. If it is interrupted, the next call goes on from there.
func (a *Auditor) updateActivity(ctx context.Context, head graph.View, from, today value.Date) error {
	c := &a.activity
	actions := slices.Sorted(maps.Keys(head.Definitions().Schema.Actions))
	if c.next == 0 || from < c.from || !slices.Equal(actions, c.actions) {
		first, err := a.firstRevisionAt(ctx, value.InstantOf(from.Time()), head.Revision())
		if err != nil {
			return err
		}
		c.from, c.next, c.days = from, first, map[value.Date]verdictCounts{}
		c.actions = actions
	}
	maps.DeleteFunc(c.days, func(date value.Date, _ verdictCounts) bool { return date < today-maxDays })
	for e, err := range record.ScanSummaries(ctx, a.Store, c.next, head.Revision()) {
		if err != nil {
			return err
		}
		c.next = e.GetRevision() + 1
		if record.IsAttempt(e.GetDecision()) {
			date := value.DateOf(value.Instant(e.GetTime()).Time())
			if c.days[date] == nil {
				c.days[date] = verdictCounts{}
			}
			c.days[date].addDecision(e.GetDecision(), head.Definitions().Schema)
		}
	}
	return nil
}
