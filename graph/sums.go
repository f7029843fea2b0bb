package graph

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The groups in which a field's changes are added up.
const (
	groupBooked = iota
	groupDone
	groupPending
	groupUnclear
	groupUndone // their amounts are reversed
	groupOther  // sets, and amounts that are unknown
	groupCount  = history.MaxGroups
)

// A changeGroup is the amounts of one group.
type changeGroup struct {
	count   int
	last    []*Prior      // newest first
	amounts []keyedAmount // each change's, or some subtotals
}

// A keyedAmount is an amount for one key of a map. The key is empty for a field that is no map.
type keyedAmount struct {
	key    string
	amount any
}

// groupOf returns the group of a change that adds a known amount.
func groupOf(c fieldChange) int {
	switch {
	case !isUnbooked(c.state):
		return groupBooked
	case c.state == done:
		return groupDone
	case c.state == pending && !c.isUndone():
		return groupPending
	case c.isReversed():
		return groupUndone
	}
	return groupUnclear
}

// weigh is the [history.Weigher] of the field's changes.
func (c *fieldChanges) weigh(d *Prior) (group int, amount any) {
	change := c.changeOf(d)
	if isUnbooked(change.state) && !change.hasValue() || change.isSet() && change.state != booked {
		return groupOther, nil
	}
	return groupOf(change), amountOf(change)
}

// amountOf returns what a change adds. Where that cannot be reversed, it is something that no sum takes.
func amountOf(c fieldChange) any {
	if groupOf(c) != groupUndone {
		return c.value
	}
	reversed, err := value.Negate(c.value)
	if err != nil {
		return value.Null{}
	}
	return reversed
}

// add takes in a change. Changes must come newest first.
func (g *changeGroup) add(c fieldChange) {
	const maxLast = 3
	g.count++
	if len(g.last) < maxLast {
		g.last = append(g.last, c.Prior)
	}
	amount := amountOf(c)
	m, isMap := amount.(*value.Map)
	if !isMap {
		g.amounts = append(g.amounts, keyedAmount{"", amount})
		return
	}
	for i, key := range m.Keys {
		g.amounts = append(g.amounts, keyedAmount{value.Text(key), m.Values[i]})
	}
}

// addUpFromTotals is [fieldChanges.addUpOneByOne] in a time that does not grow with the number of changes.
// It reports false where there are more than amounts to add up, and has then done nothing.
func (c *fieldChanges) addUpFromTotals() bool {
	totals := c.list.Groups(c.stateKey(), c.weigh)
	var groups [groupCount]changeGroup
	for i, total := range totals {
		g := &groups[i]
		g.count, g.last = total.Count, total.Last
		if g.count > 0 && (i == groupOther || !total.Subtotals(func(key string, v any) { g.amounts = append(g.amounts, keyedAmount{key, v}) })) {
			return false
		}
	}
	c.addSums(groups)
	return true
}

// addSums puts the unbooked amounts on top of the sources' answer, and in the summaries.
func (c *fieldChanges) addSums(groups [groupCount]changeGroup) {
	states := [groupCount]storedv1.ChangeState{groupDone: done, groupPending: pending, groupUnclear: unclear, groupUndone: unclear}
	hasAny := false
	for i, g := range groups {
		if g.count == 0 {
			continue
		}
		hasAny = true
		summary := &storedv1.ChangeSummary{State: states[i], Effect: c.describeAmounts(g, i == groupUndone), Count: uint32(g.count)}
		summary.Undone = i == groupUndone
		for _, d := range g.last {
			summary.Decisions = append(summary.Decisions, d.ID())
		}
		c.summaries = append(c.summaries, summary)
	}
	if hasAny && len(c.starts) == 0 {
		c.starts = []start{{}}
	}
	if i := slices.IndexFunc(c.starts, func(from start) bool { return from.value == nil }); i >= 0 && hasAny {
		c.starts[i].sums = c.sumsOf(groups, func() (oneByOne [groupCount]changeGroup) {
			for _, change := range c.unbooked() {
				if !change.isSet() && change.hasValue() {
					oneByOne[groupOf(change)].add(change)
				}
			}
			return oneByOne
		})
	}
}

// A keySum is what some changes add to a field, or to one key of its map. Each sum is nil where it has no term.
type keySum struct {
	key                string
	sure, above, below any // the sum of those that are done, and of the doubtful ones above and below zero
	err                error
	// totals returns each sum that the doubtful ones may come to, up to a limit, and whether those are all.
	totals func() ([]any, bool)
}

func (s *keySum) addTo(sum *any, amount any) {
	if *sum == nil {
		*sum = value.Zero(amount)
	}
	total, err := value.Add(*sum, amount)
	s.err = cmp.Or(s.err, err)
	if err == nil {
		*sum = total
	}
}

func (s *keySum) addDoubtful(amount any) {
	if value.IsNegative(amount) {
		s.addTo(&s.below, amount)
	} else {
		s.addTo(&s.above, amount)
	}
}

// sumFor returns the sum of a key among some that are in order of key, and adds it if it is new.
func sumFor(sums *[]*keySum, key string) *keySum {
	i, found := slices.BinarySearchFunc(*sums, key, func(s *keySum, key string) int { return strings.Compare(s.key, key) })
	if !found {
		*sums = slices.Insert(*sums, i, &keySum{key: key})
	}
	return (*sums)[i]
}

// sumsOf adds up some groups, key by key. If they hold subtotals, oneByOne returns them with each change's own amounts; else it is nil.
func (c *fieldChanges) sumsOf(groups [groupCount]changeGroup, oneByOne func() [groupCount]changeGroup) (sums []*keySum) {
	currency := c.currencyOf(groups)
	for i, g := range groups {
		for _, a := range g.amounts {
			sum := sumFor(&sums, a.key)
			if m, isMoney := a.amount.(value.Money); isMoney && c.field.Type.Kind == schema.Money && m.Currency != currency {
				sum.err = errors.New("another currency")
			} else if i == groupDone {
				sum.addTo(&sum.sure, a.amount)
			} else {
				sum.addDoubtful(a.amount)
			}
		}
	}
	for _, sum := range sums {
		sum.totals = sync.OnceValues(func() ([]any, bool) {
			if oneByOne != nil {
				return sum.subsetSums(oneByOne())
			}
			return sum.subsetSums(groups)
		})
	}
	return sums
}

// currencyOf returns the currency of a field of money: the sources', or else the first of its changes', the done ones first.
func (c *fieldChanges) currencyOf(groups [groupCount]changeGroup) (currency string) {
	if m, isMoney := c.sources.Value.(value.Money); isMoney {
		return m.Currency
	}
	for i := 0; i < len(groups) && currency == ""; i++ {
		for _, a := range groups[i].amounts {
			if m, isMoney := a.amount.(value.Money); isMoney {
				currency = min(m.Currency, cmp.Or(currency, m.Currency))
			}
		}
	}
	return currency
}

// extremes returns the greatest and the least sum of the doubtful amounts, the one with some of them first.
func (s *keySum) extremes() []any {
	zero := value.Zero(cmp.Or(s.above, s.below))
	if s.below != nil {
		return []any{s.below, cmp.Or(s.above, zero)}
	}
	return []any{s.above, zero}
}

// reaches tells whether the sum takes a field from one value, which is nil if it is unknown, to another.
func (s *keySum) reaches(from any, f *schema.Field, want any) value.Truth {
	least, lowErr := addAt(from, f, "", s.sure, s.below)
	greatest, highErr := addAt(from, f, "", s.sure, s.above)
	toLeast, _ := value.Compare(want, least)
	toGreatest, _ := value.Compare(want, greatest)
	switch {
	case from == nil || errors.Join(s.err, lowErr, highErr) != nil:
		return value.Maybe
	case toLeast < 0 || toGreatest > 0:
		return value.No
	case value.Same(least, greatest):
		return value.Yes
	}
	return value.Maybe
}

// subsetSums returns the sums of the subsets of the key's doubtful amounts, the extremes first, and whether those are all.
func (s *keySum) subsetSums(groups [groupCount]changeGroup) (_ []any, complete bool) {
	has := func(sums []any, v any) bool {
		return slices.ContainsFunc(sums, func(old any) bool { return value.Same(old, v) })
	}
	sums := []any{value.Zero(cmp.Or(s.above, s.below))}
	for _, a := range slices.Concat(groups[groupPending].amounts, groups[groupUnclear].amounts, groups[groupUndone].amounts) {
		for i, n := 0, len(sums); i < n && a.key == s.key; i++ {
			if total, err := value.Add(sums[i], a.amount); err != nil || len(sums) > maxChoices {
				return s.extremes(), false
			} else if !has(sums, total) {
				sums = append(sums, total)
			}
		}
	}
	extremes := s.extremes()
	return append(extremes, slices.DeleteFunc(sums, func(v any) bool { return has(extremes, v) })...), true
}

// addSumsTo adds to a reading that is known, as the reader's assumptions say. It returns the first doubt that those leave open.
func (r *Reader) addSumsTo(out *Reading, sums []*keySum, name string) (open *Doubt) {
	least, greatest := out.Value, out.Value
	hasBounds := true
	for i, sum := range sums {
		doubtName := name + "#" + strconv.Itoa(i)
		mayHaveNone := sum.sure == nil && amountAt(out.Value, sum.key) == nil // only a doubtful change would give it a value
		if mayHaveNone {
			hasValue := &Doubt{Name: doubtName + "?", choices: exactly(2)}
			if choice, isSettled := r.choiceFor(hasValue); !isSettled {
				open, hasBounds = hasValue, false
				break
			} else if choice == 1 {
				continue
			}
		}
		low, high, doubt := r.doubtfulPart(sum, doubtName)
		if mayHaveNone && doubt == nil && sum.key == "" && (sum.above == nil || sum.below == nil) && value.Same(low, value.Zero(low)) {
			continue // none of them happened
		}
		open = cmp.Or(open, doubt)
		var lowErr, highErr error
		least, lowErr = addAt(least, out.Field, sum.key, sum.sure, low)
		greatest, highErr = addAt(greatest, out.Field, sum.key, sum.sure, high)
		if errors.Join(sum.err, lowErr, highErr) != nil && !r.noteStaleAndUseLastKnown() { // the other amounts are what was last known
			out.Value = nil
			out.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, "the amounts of earlier ALLOWs cannot be added to it: they are in another currency, or too large")
			return nil
		}
	}
	switch {
	case open == nil && least != nil:
		out.state, out.Value = storedv1.State_STATE_KNOWN, least
	case open != nil:
		out.Value = nil
		if hasBounds {
			open.Values, open.IsRange = []any{least, greatest}, true
		}
	}
	return open
}

// doubtfulPart returns the least and the greatest that a sum's doubtful amounts come to, or nil for none, and the doubt if they differ.
func (r *Reader) doubtfulPart(sum *keySum, name string) (least, greatest any, _ *Doubt) {
	if sum.above == nil && sum.below == nil {
		return nil, nil, nil
	}
	totals := sum.extremes()
	doubt := &Doubt{Name: name, choices: func() (int, bool) {
		all, complete := sum.totals()
		return len(all), complete
	}}
	choice, isSettled := r.choiceFor(doubt)
	switch {
	case !isSettled && !value.Same(totals[0], totals[1]) && sum.below != nil:
		return totals[0], totals[1], doubt
	case !isSettled && !value.Same(totals[0], totals[1]):
		return totals[1], totals[0], doubt
	case isSettled && choice >= len(totals):
		totals, _ = sum.totals()
	case !isSettled:
		choice = 0
	}
	return totals[choice], totals[choice], nil
}

// amountAt returns a field's amount, or that of one key of its map, or nil.
func amountAt(v any, key string) any {
	if m, isMap := v.(*value.Map); isMap {
		return m.Field(key)
	}
	return v
}

// addAt adds amounts to a field's value, or to one key of its map. The value and each amount may be nil for none.
// It leaves out an amount that cannot be added, and returns that error too.
func addAt(v any, f *schema.Field, key string, amounts ...any) (_ any, failed error) {
	for _, amount := range amounts {
		if amount == nil {
			continue
		} else if f.Type.Kind == schema.Map {
			amount = &value.Map{Keys: []any{key}, Values: []any{amount}}
		}
		if v == nil {
			v = amount
		} else if sum, err := value.Add(v, amount); err != nil {
			failed = err
		} else {
			v = sum
		}
	}
	return v, failed
}

// describeAmounts returns a group's effect for a trace, which keeps it for ever, as in "less 40.00 EUR".
func (c *fieldChanges) describeAmounts(g changeGroup, isUndone bool) string {
	var sums []*keySum
	for _, a := range g.amounts {
		sumFor(&sums, a.key).addDoubtful(a.amount)
	}
	var parts []string
	for _, sum := range sums {
		of := ""
		if amountAt(c.sources.Value, sum.key) != nil && sum.key != "" { // any other key may be free text
			of = " of " + sum.key
		}
		if sum.above != nil {
			parts = append(parts, "plus "+value.Text(sum.above)+of)
		}
		if sum.below != nil {
			parts = append(parts, "less "+strings.TrimPrefix(value.Text(sum.below), "-")+of)
		}
	}
	text := strings.Join(parts[:min(len(parts), 8)], " and ")
	if text == "" || c.field.HoldsPersonal() || slices.ContainsFunc(sums, func(s *keySum) bool { return s.err != nil }) {
		text = "changed"
	}
	if isUndone {
		return text + " by an undoing"
	}
	return text
}
