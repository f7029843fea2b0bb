package changes

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A state is all that is true of the account at one time.
type state struct {
	balance int
	status  string
	entries map[string]int // amounts, by id
	by      *action        // that led to it; nil at first, and for an undoing
	since   time.Time
}

func (s state) total() (sum int) {
	for _, amount := range s.entries {
		sum += amount
	}
	return sum
}

// An action is an ALLOW, with what has really become of it.
type action struct {
	name, status string
	n            int

	id, permit string
	runsBy     time.Time // zero for no limit

	hasRun, isOver, isReported bool // it is over once it can no longer run
	statusBefore               string
}

func (a *action) args() string {
	if a.name == "mark" {
		return fmt.Sprintf(`"status":%q`, a.status)
	}
	return fmt.Sprint(`"n":`, a.n)
}

func (a *action) entryID() string { return "e" + a.id }

// A world is the true history of the account. Precept never sees it.
type world struct{ states []state }

func (w *world) present() state { return w.states[len(w.states)-1] }

// apply runs an action or, with a sign of -1, undoes it.
func (w *world) apply(a *action, sign int, now time.Time) {
	s := w.present()
	s.entries, s.by, s.since = maps.Clone(s.entries), a, now
	if sign < 0 {
		s.by = nil
	}
	switch {
	case a.name == "deposit":
		s.balance += sign * a.n
	case a.name == "post" && sign > 0:
		s.entries[a.entryID()] = a.n
	case a.name == "post":
		delete(s.entries, a.entryID())
	case a.name == "mark" && sign > 0:
		a.statusBefore, s.status = s.status, a.status
	case a.name == "mark":
		s.status = a.statusBefore
	default:
		s.balance -= sign * a.n
	}
	w.states = append(w.states, s)
}

// A source has books that follow the world by at most its lag, and never go back.
type source struct {
	name  string
	lag   time.Duration
	books int // the index of the state that they show
}

// catchUp moves the books on by some states, and at least as far as the lag demands.
func (s *source) catchUp(w *world, by int, now time.Time) state {
	s.books = min(s.books+by, len(w.states)-1)
	for s.books+1 < len(w.states) && !w.states[s.books+1].since.After(now.Add(-s.lag)) {
		s.books++
	}
	return w.states[s.books]
}

// lines returns a full export of a state. With names, its facts name the decisions that they came from.
func (s *source) lines(st state, names bool) []string {
	fact := account(fmt.Sprintf(`"balance":%d,"status":%q`, st.balance, st.status))
	if names && st.by != nil {
		fact += fmt.Sprintf(`,"decision":%q`, st.by.id)
	}
	if s.name != "core" {
		return []string{fact}
	}
	lines := []string{fact, `"covers":["Entry","entry_of"],"snapshot":true`}
	for _, id := range slices.Sorted(maps.Keys(st.entries)) {
		row := entry(id, st.entries[id])
		if names {
			row[0] += fmt.Sprintf(`,"decision":%q`, id[1:])
		}
		lines = append(lines, row...)
	}
	return lines
}
