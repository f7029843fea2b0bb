package graph

import (
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// An event is an attempt, a redemption or a settlement: all that the lists of earlier decisions are made from.
type event struct {
	revision uint64
	time     value.Instant // of its entry
	// One of these is set.
	prior      *Prior
	settlement *settlement
}

// subjectOf says whose lists an entry changes: none where there are no nodes.
// counts is false where it changes only those of attempts.
func subjectOf(e *record.Entry) (nodes []string, action string, counts bool) {
	if s := e.GetSettlement(); s != nil {
		return s.GetAbout(), s.GetAction(), true
	} else if d := e.GetDecision(); record.IsAttempt(d) || record.IsAllowedRedemption(d) {
		return d.GetAbout(), d.GetRequest().GetAction(), record.IsCountedAllow(d) || record.IsAllowedRedemption(d)
	}
	return nil, "", false
}

// newEvent takes an entry that has a subject.
func newEvent(e *record.Entry) event {
	v := event{revision: e.GetRevision(), time: value.Instant(e.GetTime())}
	switch s, d := e.GetSettlement(), e.GetDecision(); {
	case s != nil:
		v.settlement = &settlement{
			revision: v.revision, decision: s.GetDecision(), fate: s.GetStatus(), at: value.Instant(s.GetAt()), cost: s.GetCost(), record: s.GetRecord(),
		}
	case d.GetRedemption() != nil:
		v.settlement = &settlement{revision: v.revision, decision: d.GetRedemption().GetRevision(), observed: d.GetObserved().GetVerdict(), at: v.time}
	default:
		v.prior = newPrior(e)
	}
	return v
}

// lastsUntil returns the latest time by which a window could count the event's decision.
func (v event) lastsUntil() value.Instant {
	if v.prior == nil {
		return v.time
	}
	return max(v.time, v.prior.expires)
}

// weight includes the event's place in a roll.
func (v event) weight() int {
	if s := v.settlement; s != nil {
		return 490 + len(s.cost) + len(s.record)
	}
	return 236 + len(v.prior.Agent) + len(v.prior.Task) + len(v.prior.Action) + len(v.prior.json)
}
