package history

import (
	"sync/atomic"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Change is what an earlier ALLOW's action does to one field.
type Change struct {
	*storedv1.Change
	parsed atomic.Pointer[parsedValue]
}

type parsedValue struct {
	field *schema.Field
	value any
}

// NewChanges wraps some stored changes.
func NewChanges(stored []*storedv1.Change) []*Change {
	changes := make([]*Change, len(stored))
	for i, c := range stored {
		changes[i] = &Change{Change: c}
	}
	return changes
}

// ValueOf returns the change's value as a field holds it. That is [value.Erased] where it was
// erased, and nil where it is unknown or no longer fits the field.
func (c *Change) ValueOf(s *schema.Schema, f *schema.Field) any {
	if parsed := c.parsed.Load(); parsed != nil && parsed.field == f {
		return parsed.value
	}
	var v any = value.Erased{}
	if !record.Erased(c.GetValue()) {
		var err error
		if v, err = s.ParseStored(f, c.GetValue().GetText()); err != nil {
			v = nil
		}
	}
	c.parsed.Store(&parsedValue{f, v})
	return v
}

// effects is the part of a [Decision] that only one whose action has changes needs.
type effects struct {
	changes []*Change
	runsBy  *int64
}

func (e *effects) size() (bytes int) {
	if e == nil {
		return 0
	}
	for _, c := range e.changes {
		bytes += 360 + len(c.GetNode()) + len(c.GetTo()) + 3*len(c.GetValue().GetText())
	}
	return bytes
}

// Changes returns what the decision's action changes.
func (d *Decision) Changes() []*Change {
	if d.effects == nil {
		return nil
	}
	return d.effects.changes
}

// WithChanges returns the decision with other changes, which were worked out after it was made.
func (d *Decision) WithChanges(changes []*Change) *Decision {
	other := &Decision{asDecided: d.asDecided, later: d.later}
	other.effects = &effects{changes: changes}
	if d.effects != nil {
		other.effects.runsBy = d.effects.runsBy
	}
	return other
}

// RunsBy returns the time by which the action has run, if it ever does. That is [value.Forever] where neither
// the decision nor the schema says.
func (d *Decision) RunsBy(s *schema.Schema) value.Instant {
	if d.effects != nil && d.effects.runsBy != nil {
		return value.Instant(*d.effects.runsBy)
	} else if a := s.Actions[d.Action]; a != nil && a.RunsWithin > 0 {
		return max(d.Time.Add(a.RunsWithin), d.permitExpires)
	}
	return value.Forever
}

// A Report is the last outcome of an ALLOW. The zero value says that there is none.
type Report struct {
	Status   storedv1.OutcomeStatus
	Revision uint64
	At       value.Instant // the later of its stated time and its entry's
	AsStated bool          // At is the stated time, as in a pack's tests
}

// Report returns the decision's last outcome.
func (d *Decision) Report() Report {
	if d.later == nil {
		return Report{}
	}
	return d.later.report
}

// OnlyObserved reports whether the action would not have run, had it been enforced.
func (d *Decision) OnlyObserved() bool {
	return d.trueVerdict != 0 || d.later != nil && d.later.trueVerdict != 0
}
