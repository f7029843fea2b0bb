package webhook

import (
	"slices"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// sweepEvery is how often every message is compared with its case, which also finds those that other processes have posted.
const sweepEvery = 5 * time.Minute

// A watchList says when to compare each of a channel's messages with its case. It is
// only in memory: a process starts with a sweep of them all. It is safe for concurrent use.
type watchList struct {
	mu               sync.Mutex
	next             map[uint64]value.Instant // by the revision of the case
	sweptAt, sweepAt value.Instant
}

func newWatchList() *watchList {
	return &watchList{next: map[uint64]value.Instant{}, sweepAt: value.Always}
}

// follow notes the cases that an entry may change, and reports whether there are any.
func (l *watchList) follow(e *record.Entry) bool {
	switch d := e.GetDecision(); {
	case d.GetRequestDigest() != nil: // it ran under observe, and closes cases that it does not name
		l.sweepAfterPause()
		return false
	case record.IsCountedAllow(d) && d.GetApproval() != nil:
		l.lookAt(d.GetApproval().GetReviewRevision(), value.Always)
	case d != nil:
		return false
	case e.GetVote() != nil:
		l.lookAt(e.GetVote().GetDecision(), value.Always)
	case e.GetIssuer() != nil, e.GetToken() != nil && e.GetToken().GetTask() == "", e.GetRevocation() != nil && e.GetRevocation().Expires == nil:
		l.sweepSoon() // an approval ends with its reviewer's grant
	default:
		return false
	}
	return true
}

// lookAt makes a message due by a time.
func (l *watchList) lookAt(review uint64, at value.Instant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if planned, isPlanned := l.next[review]; !isPlanned || at < planned {
		l.next[review] = at
	}
}

func (l *watchList) remove(review uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.next, review)
}

// due returns the cases whose messages are due, oldest first.
func (l *watchList) due(now value.Instant) (reviews []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for review, at := range l.next {
		if at <= now {
			reviews = append(reviews, review)
		}
	}
	slices.Sort(reviews)
	return reviews
}

func (l *watchList) isDue(now value.Instant) bool {
	l.mu.Lock()
	isSweepDue := l.sweepAt <= now
	l.mu.Unlock()
	return isSweepDue || len(l.due(now)) > 0
}

func (l *watchList) sweepSoon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweepAt = value.Always
}

// sweepAfterPause is for entries that may come in floods.
func (l *watchList) sweepAfterPause() {
	const pause = 5 * time.Second
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweepAt = min(l.sweepAt, l.sweptAt.Add(pause))
}

// startSweep reports whether a sweep is due, and if so plans the one after it.
func (l *watchList) startSweep(now value.Instant) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	isDue := l.sweepAt <= now
	if isDue {
		l.sweptAt, l.sweepAt = now, now.Add(sweepEvery)
	}
	return isDue
}
