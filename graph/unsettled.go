package graph

import (
	"math"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A ChangeStatus is how far one change of an ALLOW has come.
type ChangeStatus struct {
	Change *storedv1.Change // its value is nil where that is unknown
	State  storedv1.ChangeState
	Undone bool // the ALLOW was undone, and the state is that of the reverse change
	// Overdue says that it was reported done longer ago than the source's lag, and that the source does not show it.
	// It may be booked all the same, since the source has spoken since.
	Overdue bool
}

// ChangesOf returns the changes of a durable ALLOW, each with its state. Call [Reader.ApplyChanges] first.
func (r *Reader) ChangesOf(e *record.Entry) (all []ChangeStatus) {
	stored := e.GetDecision()
	changes := slices.Clone(stored.GetChanges())
	for _, c := range r.derive(e, nil) {
		isStored := func(old *storedv1.Change) bool {
			return old.GetField() == c.GetField() && (old.GetNode() == c.GetNode() || c.GetNode() == "")
		}
		if !slices.ContainsFunc(stored.GetChanges(), isStored) {
			changes = append(changes, c)
		}
	}
	d := r.allowsOn(leastBusyNode(stored), stored.GetRequest().GetAction()).Find(e.GetRevision())
	for _, c := range changes {
		status := ChangeStatus{Change: c, State: released}
		if d != nil {
			status = r.statusOf(d.WithChanges(history.NewChanges(changes)), c)
		}
		all = append(all, status)
	}
	return all
}

func (r *Reader) statusOf(d *Prior, c *storedv1.Change) ChangeStatus {
	status := ChangeStatus{Change: c, State: booked, Undone: d.Report().Status == undone}
	f := r.fieldOf(c)
	var live *schema.Source
	if f != nil {
		live = r.liveSourceOf(r.schema.Nodes[value.Ref(c.GetNode()).Type()], f)
	}
	var neverShown bool
	switch {
	case f == nil: // its node is unknown, so nothing can be said to hold it
		status.State = r.stateAt(r.now, books{datedAt: value.Always, holdUpTo: value.Always, revision: r.view.revision}, d)
		return status
	case live != nil: // it is as a read that began now would find it
		b := noBooks()
		b.setDates(map[*schema.Source]value.Instant{live: r.now})
		b.revision = math.MaxUint64
		status.State = r.stateAt(r.now, b, d)
		return status
	case c.GetOperation() == storedv1.Operation_OPERATION_CREATE:
		status.State = r.stateOfCreated(d, c.GetNode())
		reported := r.reportedNodes(d, []string{c.GetNode()}, r.now)
		neverShown = len(reported) > 0 && len(reported[0].History()) == 0
	case f.MayChange:
		n := r.Node(value.Ref(c.GetNode()))
		status.State = r.stateIn(d, [2]string{c.GetNode(), f.Name}, func() *Reading { return n.Read(f) })
		neverShown = n.neverMovedSince(d, f, &history.Change{Change: c})
	}
	var lag time.Duration
	for _, source := range f.Feeders {
		if source.Lag != nil {
			lag = max(lag, *source.Lag)
		}
	}
	status.Overdue = d.Report().Status == succeeded && d.Report().At.Add(lag) < r.now && (isUnbooked(status.State) || neverShown)
	return status
}

// fieldOf returns the field that a change is to, or nil.
func (r *Reader) fieldOf(c *storedv1.Change) *schema.Field {
	if t := r.schema.Nodes[value.Ref(c.GetNode()).Type()]; t != nil {
		return t.Fields[c.GetField()]
	}
	return nil
}

// stateIn returns the state of an ALLOW's change to what read reads. key names that, so that its changes are gone over once.
func (r *Reader) stateIn(d *Prior, key [2]string, read func() *Reading) storedv1.ChangeState {
	if r.states == nil {
		r.states = map[[2]string]map[uint64]storedv1.ChangeState{}
	}
	if r.states[key] == nil {
		r.states[key] = map[uint64]storedv1.ChangeState{}
		if changed := read().changed; changed != nil {
			r.states[key] = changed.states()
		}
	}
	if state, isListed := r.states[key][d.Revision()]; isListed {
		return state
	} else if d.Report().Status == undone {
		return released
	}
	return booked
}

// stateOfCreated returns the state of a created node in the first list that has not booked it.
func (r *Reader) stateOfCreated(d *Prior, name string) storedv1.ChangeState {
	state := booked
	for _, c := range d.Changes() {
		f := r.fieldOf(c.Change)
		if isUnbooked(state) || c.GetOperation() != storedv1.Operation_OPERATION_CREATE || c.GetNode() != name || f == nil {
			continue
		}
		switch v := c.ValueOf(r.schema, f); {
		case c.GetTo() != "" && f.Edge != nil:
			state = r.stateIn(d, [2]string{c.GetTo(), f.Edge.Inverse.QualifiedName}, func() *Reading { return r.Node(value.Ref(c.GetTo())).Read(f.Edge.Inverse) })
		case f.Indexed && v != nil:
			t := r.schema.Nodes[value.Ref(name).Type()]
			state = r.stateIn(d, [2]string{f.QualifiedName, value.JSON(v)}, func() *Reading { return r.Find(t, f, v) })
		}
	}
	return state
}

// neverMovedSince reports whether the sources have given a field no other value since an ALLOW, though its change should have.
func (n *Node) neverMovedSince(d *Prior, f *schema.Field, c *history.Change) bool {
	earlier := n.reader.view.At(d.Revision()).Reader(n.reader.ctx, d.Time)
	defer earlier.Release()
	earlier.schema, earlier.supposition = n.reader.schema, lastKnown()
	before, v := earlier.Node(n.Ref).readUntraced(f).plainValue(), c.ValueOf(n.reader.schema, f)
	isSet := c.GetOperation() == storedv1.Operation_OPERATION_SET
	if before == nil || isSet && value.Same(before, v) || !isSet && value.Same(v, value.Zero(v)) {
		return false
	}
	return !slices.ContainsFunc(n.facts().field(f.Name), func(h fieldHistory) bool {
		return slices.ContainsFunc(h.values, func(later fieldValue) bool {
			return later.Revision > d.Revision() && later.Revision <= n.reader.view.revision && !value.Same(before, later.value)
		})
	})
}
