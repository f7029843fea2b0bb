package graph

import (
	"cmp"
	"slices"
	"sync"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// fieldChanges is what earlier ALLOWs do to one property or "one" edge of a node.
type fieldChanges struct {
	node    *Node
	field   *schema.Field
	sources *Reading // what the sources say of it
	list    *history.List
	books   books
	covers  []*Fact // among the books

	// all returns each change in the order of the log, booked or not. It takes a loop, which sums alone do not need.
	all func() []fieldChange

	changeResult
}

// A changeResult is what a field's unbooked changes come to.
type changeResult struct {
	starts     []start // what the field may be before any amounts are added; none where all is booked
	summaries  []*storedv1.ChangeSummary
	whyUnknown string // where a change has no value to go by
}

// A fieldChange is one ALLOW's change to a field.
type fieldChange struct {
	*Prior
	change *history.Change
	value  any // as [history.Change.ValueOf] gives it
	state  storedv1.ChangeState
}

func (c fieldChange) isSet() bool    { return c.change.GetOperation() == storedv1.Operation_OPERATION_SET }
func (c fieldChange) isUndone() bool { return c.Report().Status == undone }

// isReversed reports whether it stands for an undoing. At a time before that, it is a change like any other.
func (c fieldChange) isReversed() bool { return c.isUndone() && c.state != pending }
func (c fieldChange) hasValue() bool   { return c.value != nil && c.value != any(value.Erased{}) }

// A start is a value that a field may have, with the amounts that may be added to it.
type start struct {
	value any // nil for the sources' own answer
	sums  []*keySum
}

// changesTo loads the ALLOWs that change a field, a list or a search, which are named as in a ChangedField.
func (r *Reader) changesTo(target, name string) *history.List {
	l := &history.List{}
	l.Init(r.historyQuery(history.FieldChanges, value.Ref(target), history.AnyAction, name), nil, &history.Uncertainty{})
	r.loadHistory(l)
	for _, d := range r.derivedChangesTo(target, name) {
		l.Add(d)
	}
	return l
}

// historyQuery returns a query with no window.
func (r *Reader) historyQuery(kind HistoryKind, node value.Ref, action, field string) history.Query {
	return history.Query{
		Kind: kind, Node: node, Action: action, Field: field, Window: history.Window{Start: value.Always}, Excluded: r.excluded,
		LastDurable: r.view.lastDurableDecision(), Uncommitted: r.view.uncommitted,
	}
}

// changesOn finds the changes to one of the node's fields, given its reading of the sources. It returns nil if there never were any.
func (n *Node) changesOn(f *schema.Field, sources *Reading) *fieldChanges {
	r := n.reader
	list, unplaced := r.changesTo(string(n.Ref), f.Name), r.unplacedChanges(f, false)
	if list.IsEmpty() && len(unplaced) == 0 {
		return nil
	}
	c := &fieldChanges{node: n, field: f, sources: sources, list: list}
	c.books, c.covers = n.booksOf(f, sources)
	c.all = sync.OnceValue(c.loadAll)
	if n.At < r.now {
		c.addUpOneByOne()
	} else if !c.addUpFromTotals() {
		c.addUpOnce()
	}
	c.whyUnknown = cmp.Or(c.whyUnknown, r.whyUnplaced(n.At, c.books, unplaced))
	return c
}

// A stateKey holds all that the present state of a field's changes depends on, apart from those changes.
type stateKey struct {
	field   *schema.Field
	books   books
	facts   int // how many the view has about the node
	winner  factID
	isKnown bool
}

func (c *fieldChanges) stateKey() stateKey {
	key := stateKey{field: c.field, books: c.books, facts: len(c.node.History()), isKnown: c.sources.plainValue() != nil}
	if winner := c.sources.Winner(); winner != nil {
		key.winner = winner.id()
	}
	return key
}

// addUpOnce is [fieldChanges.addUpOneByOne], and shares the result with other readers until the field or its changes change.
func (c *fieldChanges) addUpOnce() {
	shared := c.list.Memoize(c.stateKey(), func() any {
		c.addUpOneByOne()
		if c.node.reader.err != nil || slices.ContainsFunc(c.starts, func(from start) bool { return len(from.sums) > 0 }) {
			return nil // a sum refers to its reader
		}
		return c.changeResult
	})
	if shared != nil {
		c.changeResult = shared.(changeResult)
	}
}

// changeOf returns an ALLOW's change to the field, with its state. For a set, [fieldChanges.settleSets] may know better.
func (c *fieldChanges) changeOf(d *Prior) fieldChange {
	n := c.node
	change := fieldChange{Prior: d, state: n.reader.stateAt(n.At, c.books, d)}
	for _, other := range d.Changes() { // there are two only where one is unknown, and then so is their sum
		isOfField := other.GetNode() == string(n.Ref) && other.GetField() == c.field.Name && other.GetOperation() != storedv1.Operation_OPERATION_CREATE
		if isOfField && (change.change == nil || other.GetValue() == nil) {
			change.change = other
		}
	}
	if change.change == nil { // only a damaged entry could be listed without it
		change.change = &history.Change{}
	}
	change.value = change.change.ValueOf(n.reader.schema, c.field)
	if isUnbooked(change.state) && !change.isUndone() && n.namesDecision(c.field, c.sources.Evidence, d) {
		change.state = booked
	}
	return change
}

func (c *fieldChanges) loadAll() []fieldChange {
	decisions := c.list.Decisions()
	if !c.node.reader.Spend(len(decisions)) {
		return nil
	}
	all := make([]fieldChange, len(decisions))
	for i, d := range decisions {
		all[i] = c.changeOf(d)
	}
	c.settleSets(all)
	return all
}

func (c *fieldChanges) unbooked() []fieldChange {
	return slices.DeleteFunc(slices.Clone(c.all()), func(change fieldChange) bool { return !isUnbooked(change.state) })
}

// addUpOneByOne finds the starts and the summaries by going over each change.
func (c *fieldChanges) addUpOneByOne() {
	var sets []fieldChange
	var groups [groupCount]changeGroup
	for _, change := range slices.Backward(c.unbooked()) {
		switch {
		case !change.hasValue():
			c.whyUnknown = cmp.Or(c.whyUnknown, whyNoValue(change.Prior, change.value))
			c.summaries = addToSummaries(c.summaries, change.state, "changed to what is unknown", change.Prior)
		case change.isSet():
			sets = append(sets, change)
			c.summaries = addToSummaries(c.summaries, change.state, c.describeSet(change), change.Prior)
		default:
			groups[groupOf(change)].add(change)
		}
	}
	if len(sets) > 0 {
		c.starts = c.startsOf(sets)
	}
	c.addSums(groups)
}

// whyNoValue says why an unbooked change has no value.
func whyNoValue(d *Prior, v any) string {
	if v == any(value.Erased{}) {
		return "decision " + d.ID() + " changes it, no source has booked that yet, and the value was erased"
	}
	return "decision " + d.ID() + " may change it, nothing tells how, and no source has booked that yet"
}

// addToSummaries counts an ALLOW in the summary of its state and effect. ALLOWs must come newest first.
func addToSummaries(all []*storedv1.ChangeSummary, state storedv1.ChangeState, effect string, d *Prior) []*storedv1.ChangeSummary {
	const maxEffects, maxIDs = 8, 3
	isUndone := d.Report().Status == undone
	find := func() int {
		return slices.IndexFunc(all, func(s *storedv1.ChangeSummary) bool {
			return s.GetState() == state && s.GetEffect() == effect && s.GetUndone() == isUndone
		})
	}
	i := find()
	if i < 0 && len(all) >= maxEffects {
		effect = "changed otherwise"
		i = find()
	}
	if i < 0 {
		i = len(all)
		all = append(all, &storedv1.ChangeSummary{State: state, Effect: effect, Undone: isUndone})
	}
	all[i].Count++
	if len(all[i].GetDecisions()) < maxIDs {
		all[i].Decisions = append(all[i].Decisions, d.ID())
	}
	return all
}

// applyTo puts the unbooked changes on top of the field's reading. It takes nil for none.
func (c *fieldChanges) applyTo(out *Reading) {
	if c == nil || len(c.summaries) == 0 && c.whyUnknown == "" {
		return
	}
	for _, cover := range c.covers {
		out.cite(storedv1.Role_ROLE_COVER, cover)
	}
	c.node.reader.setChanges(out, &changedReading{summaries: c.summaries, answer: c.answer, states: func() map[uint64]storedv1.ChangeState {
		states := map[uint64]storedv1.ChangeState{}
		for _, change := range c.unbooked() {
			states[change.Revision()] = change.state
		}
		return states
	}})
	c.sources = &out.changed.fromSources
}

// answer is the [changedReading.answer] of the field.
func (c *fieldChanges) answer(out *Reading) *Doubt {
	r, name := c.node.reader, c.node.doubtName(c.field.Name)
	if c.whyUnknown != "" && !r.noteStaleAndUseLastKnown() { // the other changes are what was last known
		r.noteUnknownChange(c.node.Type, c.field)
		out.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, c.whyUnknown)
		return nil
	} else if len(c.starts) == 0 {
		return nil
	}
	choice := 0
	if len(c.starts) > 1 {
		doubt := &Doubt{Name: name, choices: exactly(len(c.starts))}
		var isSettled bool
		if choice, isSettled = r.choiceFor(doubt); !isSettled {
			doubt.Values = c.valuesOfStarts()
			out.Value = nil
			return doubt
		}
	}
	from := c.starts[choice]
	if from.value != nil {
		c.node.setValue(out, from.value)
	}
	if len(from.sums) == 0 || !out.KnownPresent() && !out.KnownAbsent() {
		return nil
	}
	return r.addSumsTo(out, from.sums, name)
}

// setValue makes a reading of one of the node's fields give a value, whatever the sources said.
func (n *Node) setValue(out *Reading, v any) {
	out.state, out.dueTo, out.Value = storedv1.State_STATE_KNOWN, "", v
	if v == any(value.Null{}) {
		out.state, out.Value = storedv1.State_STATE_ABSENT, nil
	} else if ref, isEdge := v.(value.Ref); isEdge {
		target := n.reader.nodeAt(ref, n.At)
		out.Value = target
		if !target.Exists() {
			out.Value = nil
			out.markMissing(target)
		}
	}
}

// valuesOfStarts returns the [Doubt.Values] of the doubt about which start is the true one.
func (c *fieldChanges) valuesOfStarts() (values []any) {
	for _, from := range c.starts {
		one := *c.sources
		if from.value != nil {
			c.node.setValue(&one, from.value)
		}
		if !one.KnownPresent() || len(from.sums) > 0 {
			return nil
		}
		values = append(values, one.Value)
	}
	return values
}

// plainValue returns the value of a reading of a property or a "one" edge as a fact would give it, or nil if it is unknown.
func (r *Reading) plainValue() any {
	if target, isEdge := r.Value.(*Node); isEdge && r.KnownPresent() {
		return target.Ref
	} else if r.KnownAbsent() {
		return value.Null{}
	} else if r.KnownPresent() {
		return r.Value
	}
	return nil
}

// readUntraced reads a property or a "one" edge from the sources, and adds nothing to the trace.
func (n *Node) readUntraced(f *schema.Field) *Reading {
	out := &Reading{Node: n, Field: f, state: storedv1.State_STATE_KNOWN}
	if n.isAnswered(f, out) {
		n.readSingle(f, out)
	}
	return out
}
