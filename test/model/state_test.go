package model

import (
	"maps"
	"slices"
	"time"
)

// A call is something that an agent asks for, perhaps many times.
type call struct {
	agent, action, key string
	order, amount      int
	wantsPermit        bool
}

// An allow is an ALLOW in the log.
type allow struct {
	call
	id       string
	revision uint64
	observed bool // only observing gave it, or let its permit be redeemed
	hourly   int  // the cap that it was given under, or zero
	review   *review
	released bool
	done     bool // a success was reported

	permit  string
	expires time.Time
	lapses  bool
	offline bool // its executor checks the permit's signature, and never redeems it
	void    bool // its permit can never be redeemed
}

// A review is a case, with the answers that it has.
type review struct {
	call
	id         string
	facts      int      // the number of changes to its order and to the pack when it opened
	approvals  []string // reviewers
	approvedAt int      // the step of the last of those
	rejectedAt int      // zero unless it was
	used       bool
}

// A logModel is what the model knows of the log. A restore puts an earlier one back.
type logModel struct {
	pack     pack
	closed   map[int]bool // orders
	loadedAt time.Time    // when the ERP's facts were last loaded
	changes  map[int]int  // how often the facts of each order have changed
	observed map[string]bool
	allows   map[string]allow  // by id
	reviews  map[string]review // by id
}

func (a logModel) clone() logModel {
	a.pack, a.closed, a.changes, a.observed = a.pack.clone(), maps.Clone(a.closed), maps.Clone(a.changes), maps.Clone(a.observed)
	a.allows, a.reviews = maps.Clone(a.allows), maps.Clone(a.reviews)
	return a
}

// allowsWhere returns some ALLOWs in the order of the log.
func (a logModel) allowsWhere(match func(allow) bool) (some []allow) {
	for _, one := range a.allows {
		if match(one) {
			some = append(some, one)
		}
	}
	slices.SortFunc(some, func(x, y allow) int { return int(x.revision) - int(y.revision) })
	return some
}

func (a logModel) reviewsWhere(match func(review) bool) (some []review) {
	for _, id := range slices.Sorted(maps.Keys(a.reviews)) {
		if match(a.reviews[id]) {
			some = append(some, a.reviews[id])
		}
	}
	slices.SortStableFunc(some, func(x, y review) int { return revisionOf(x.id) - revisionOf(y.id) })
	return some
}

func sum(allows []allow) (total int) {
	for _, a := range allows {
		total += a.amount
	}
	return total
}

// A world is what has happened outside the log, which no restore takes back.
type world struct {
	ranAt   map[string]time.Time // by the id of the ALLOW
	undone  map[string]bool
	revoked map[string]bool // agents and reviewers
	stopped bool
}
