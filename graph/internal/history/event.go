package history

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An event is what a history keeps of one entry: a new decision, or an update to an earlier one.
type event struct {
	revision uint64
	time     value.Instant // of its entry
	// One of these is set.
	decision *Decision
	update   *update
}

// An update is the outcome of an earlier ALLOW, or the redemption of its permit.
type update struct {
	revision    uint64
	allow       uint64           // the revision of that ALLOW
	report      Report           // the zero value for a redemption
	trueVerdict storedv1.Verdict // of a redemption that only observing let pass
	at          value.Instant
	cost        string
	producedID  string // of what the action made, such as a refund
}

// affectedBy returns the nodes whose histories an entry changes, if any, and the action that it is about.
// changesAllows is false where it changes only their lists of attempts, as a DENY does.
func affectedBy(e *record.Entry) (nodes []string, action string, changesAllows bool) {
	if s := e.GetSettlement(); s != nil {
		return s.GetAbout(), s.GetAction(), true
	} else if d := e.GetDecision(); record.IsAttempt(d) || record.IsAllowedRedemption(d) {
		return d.GetAbout(), d.GetRequest().GetAction(), record.IsCountedAllow(d) || record.IsAllowedRedemption(d)
	}
	return nil, "", false
}

// ChangesHistory reports whether an entry is in the history of any node.
func ChangesHistory(e *record.Entry) bool {
	nodes, _, _ := affectedBy(e)
	return len(nodes) > 0
}

// newEvent takes an entry for which [ChangesHistory] is true.
func newEvent(e *record.Entry) event {
	v := event{revision: e.GetRevision(), time: value.Instant(e.GetTime())}
	switch s, d := e.GetSettlement(), e.GetDecision(); {
	case s != nil:
		v.update = &update{
			revision: v.revision, allow: s.GetDecision(), at: value.Instant(s.GetAt()), cost: s.GetCost(), producedID: s.GetRecord(),
			report: Report{Status: s.GetStatus(), Revision: v.revision, At: value.Instant(s.GetAt()), AsStated: s.GetTimeAsStated()},
		}
		if !s.GetTimeAsStated() {
			v.update.report.At = max(v.update.at, v.time)
		}
	case d.GetRedemption() != nil:
		v.update = &update{revision: v.revision, allow: d.GetRedemption().GetRevision(), trueVerdict: d.GetObserved().GetVerdict(), at: v.time}
	default:
		v.decision = NewDecision(e)
	}
	return v
}

// countsUntil returns the latest time at which a window could start and still include the event.
func (v event) countsUntil() value.Instant {
	if v.decision == nil {
		return v.time
	}
	return max(v.time, v.decision.permitExpires)
}

// size estimates the event's bytes, with its row in the totals.
func (v event) size() int {
	if u := v.update; u != nil {
		return 550 + len(u.cost) + len(u.producedID)
	}
	d := v.decision
	return 244 + d.effects.size() + len(d.Agent) + len(d.Task) + len(d.Action) + len(d.argsJSON)
}

// An Uncommitted is an entry of the batch that the committer is building. Later decisions of that batch must see it.
type Uncommitted struct {
	Entry   *record.Entry
	event   event                    // once a list has needed it
	changed []*storedv1.ChangedField // likewise
}

// isIn reports whether the entry belongs in the history that a query reads.
func (u *Uncommitted) isIn(q *Query) bool {
	if q.Kind != FieldChanges {
		nodes, action, _ := affectedBy(u.Entry)
		return (q.Action == AnyAction || q.Action == action) && slices.Contains(nodes, string(q.Node))
	} else if u.changed == nil {
		u.changed = record.FieldsChangedIn(u.Entry.Entry)
	}
	return slices.ContainsFunc(u.changed, func(f *storedv1.ChangedField) bool { return f.GetTarget() == string(q.Node) && f.GetName() == q.Field })
}
