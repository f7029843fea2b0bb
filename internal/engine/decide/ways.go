package decide

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A truth is three-valued. "And" is min, "or" is max, and "not" is yes minus it.
type truth int8

const (
	no truth = iota
	maybe
	yes
)

// ways holds, for each doubt, which of the ways that it could turn out are still open.
type ways [][]bool

// A condition is that a doubt turns out one way.
type condition struct{ doubt, way int }

// certain stands in for a doubt that has only one way.
const certain = -1

// add adds a doubt with n ways.
func (w *ways) add(n int) int {
	if n <= 1 {
		return certain
	}
	*w = append(*w, slices.Repeat([]bool{true}, n))
	return len(*w) - 1
}

// unless returns a condition that holds, unless there is a doubt about it.
func (w *ways) unless(doubt *storedv1.Value) condition {
	if doubt == nil {
		return condition{doubt: certain}
	}
	return condition{w.add(2), 0}
}

func (w ways) holds(c condition) truth {
	switch {
	case c.doubt == certain:
		return yes
	case !w[c.doubt][c.way]:
		return no
	case w.open(c.doubt) == 1:
		return yes
	}
	return maybe
}

func (w ways) open(doubt int) (n int) {
	for _, open := range w[doubt] {
		if open {
			n++
		}
	}
	return n
}

// assuming returns the ways that are left once a doubt has turned out one way.
func (w ways) assuming(c condition) ways {
	w = slices.Clone(w)
	w[c.doubt] = make([]bool, len(w[c.doubt]))
	w[c.doubt][c.way] = true
	return w
}

// without returns the ways that are left once one is ruled out.
func (w ways) without(c condition) ways {
	w = slices.Clone(w)
	w[c.doubt] = slices.Clone(w[c.doubt])
	w[c.doubt][c.way] = false
	return w
}

// governs tells whether the clock picks a version and the request is in its scope.
func (w ways) governs(s standing) truth { return min(w.holds(s.clock), w.holds(s.scope)) }

// reaches tells whether a rule's version governs and its guard holds.
func (w ways) reaches(d *demand) truth { return min(w.governs(d.standing), w.holds(d.guard)) }

// applies tells whether a rule reaches the request, and none that overrides it does.
func (w ways) applies(d *demand) truth {
	t := w.reaches(d)
	for _, o := range d.overriders {
		t = min(t, yes-w.reaches(o))
	}
	return t
}
