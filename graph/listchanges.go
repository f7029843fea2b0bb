package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// listChanges is what earlier ALLOWs do to a list of the nodes whose field has some value: the nodes
// with an edge to one node, or those that a search finds. They create members, and move nodes in and out.
type listChanges struct {
	reader    *Reader
	at        value.Instant
	field     *schema.Field // of the members
	want      any           // its value
	indexedAs string        // the link target of that value, for a search
	sources   *Reading      // the list as the sources have it
	books     books
	name      string // of its doubt

	members    map[*Node]value.Truth // whether it has each node on which the changes bear
	unbooked   []listChange
	whyUnknown string
}

// A listChange is one ALLOW's unbooked change to a list.
type listChange struct {
	*Prior
	state  storedv1.ChangeState
	effect string
}

// incomingChanges finds the changes to the list of the edges that arrive at the node, given its reading of the sources.
func (n *Node) incomingChanges(edge *schema.Edge, sources *Reading) *listChanges {
	r, name := n.reader, record.IncomingPrefix+edge.Name
	c := &listChanges{reader: r, at: n.At, field: edge.Forward, want: n.Ref, sources: sources, name: n.doubtName(name)}
	return c.find(r.changesTo(string(n.Ref), name).Decisions(), func() []*Node { return r.nodesWithEdgeTo(n, edge) }, func() books {
		return coveredBooks(sources, n.At, []coverScope{n.coverScope(edge.Inverse, nil)}, func(*schema.Field) []*schema.Source { return sourcesToCover(edge) })
	})
}

// searchChanges is [Node.incomingChanges] for a search.
func (r *Reader) searchChanges(f *schema.Field, want any, scopes []coverScope, sources *Reading) *listChanges {
	target := record.IndexedValueTarget(f.QualifiedName, value.JSON(want))
	c := &listChanges{reader: r, at: r.now, field: f, want: want, indexedAs: target, sources: sources}
	c.name = "find(" + f.QualifiedName + ")" + strconv.Itoa(r.searchNumber(target))
	decisions := r.changesTo(target, "").Decisions()
	if f.MayChange && f.Type.IsAmount() {
		decisions = append(decisions, r.changesTo(record.IndexedValueTarget(f.QualifiedName, record.AnyIndexedValue), "").Decisions()...)
		slices.SortFunc(decisions, func(a, b *Prior) int { return cmp.Compare(a.Revision(), b.Revision()) })
		decisions = slices.CompactFunc(decisions, func(a, b *Prior) bool { return a.Revision() == b.Revision() })
	}
	return c.find(decisions, func() []*Node { return r.nodesWithIndexed(target) }, func() books {
		return coveredBooks(sources, r.now, scopes, func(f *schema.Field) []*schema.Source { return f.Feeders })
	})
}

// searchNumber tells a search from the reader's others without its value, which may be free text.
func (r *Reader) searchNumber(target string) int {
	if r.searchNumbers == nil {
		r.searchNumbers = map[string]int{}
	}
	if _, isNumbered := r.searchNumbers[target]; !isNumbered {
		r.searchNumbers[target] = len(r.searchNumbers)
	}
	return r.searchNumbers[target]
}

// find takes in the ALLOWs that give some node the list's value. candidates returns the nodes that a source ever gave it.
func (c *listChanges) find(decisions []*Prior, candidates func() []*Node, findBooks func() books) *listChanges {
	r, unplaced := c.reader, c.reader.unplacedChanges(c.field, true)
	c.members = map[*Node]value.Truth{}
	if !r.Spend(len(decisions)) {
		return c
	}
	if len(decisions)+len(unplaced) > 0 {
		c.books = findBooks()
		c.whyUnknown = r.whyUnplaced(c.at, c.books, unplaced)
		c.addCreated(decisions, candidates())
	}
	if c.field.MayChange {
		c.addMoved(decisions, candidates())
	}
	slices.SortStableFunc(c.unbooked, func(a, b listChange) int { return cmp.Compare(b.Revision(), a.Revision()) })
	return c
}

// bearsOn reports whether a change may give a node of some kind the list's value.
func (c *listChanges) bearsOn(change *history.Change) bool {
	t := c.reader.schema.Nodes[value.Ref(change.GetNode()).Type()]
	if t == nil || t.Fields[change.GetField()] != c.field {
		return false
	}
	if c.field.Edge != nil {
		return value.Ref(change.GetTo()) == c.want
	}
	return change.GetOperation() == storedv1.Operation_OPERATION_ADD || change.GetIndexedAs() == c.indexedAs
}

func (c *listChanges) sourceMembers() []any {
	members, _ := c.sources.Value.([]any)
	return members
}

// addMoved finds the nodes whose field has an unbooked change, among those that a source or a change ever gave the list's value.
func (c *listChanges) addMoved(decisions []*Prior, candidates []*Node) {
	isMember := map[*Node]bool{}
	nodes := slices.Clone(candidates)
	for _, member := range c.sourceMembers() {
		isMember[member.(*Node)] = true
	}
	for _, d := range decisions {
		for _, change := range d.Changes() {
			if change.GetOperation() != storedv1.Operation_OPERATION_CREATE && c.bearsOn(change) {
				nodes = append(nodes, c.reader.nodeAt(value.Ref(change.GetNode()), c.at))
			}
		}
	}
	c.reader.Prefetch(nodes)
	for _, n := range slices.Compact(slices.SortedFunc(slices.Values(nodes), compareNodes)) {
		if c.reader.live != nil && c.reader.changesTo(string(n.Ref), c.field.Name).IsEmpty() { // it is not worth a query
			continue
		}
		changes := n.changesOn(c.field, n.readUntraced(c.field))
		if changes == nil {
			continue
		}
		c.whyUnknown = cmp.Or(c.whyUnknown, changes.whyUnknown)
		if len(changes.starts) == 0 || !n.Exists() {
			continue
		}
		has := changes.has(c.want, isMember[n])
		if has == value.No && !isMember[n] { // its changes are of no concern to this list
			continue
		}
		if mayBeUndone := c.members[n] == value.Maybe; mayBeUndone {
			has = min(has, value.Maybe)
		}
		c.members[n] = has
		for _, change := range changes.unbooked() {
			effect := "without " + string(n.Ref)
			if value.Same(change.value, c.want) != change.isUndone() {
				effect = "with " + string(n.Ref)
			}
			c.unbooked = append(c.unbooked, listChange{change.Prior, change.state, effect})
		}
	}
}

func compareNodes(a, b *Node) int { return strings.Compare(string(a.Ref), string(b.Ref)) }

// has tells whether a field with unbooked changes has some value. bySources says whether the sources give it that.
func (c *fieldChanges) has(want any, bySources bool) value.Truth {
	least, most := value.Yes, value.No
	for _, from := range c.starts {
		has := value.No
		if len(from.sums) > 0 {
			has = from.sums[0].reaches(cmp.Or(from.value, c.sources.plainValue()), c.field, want)
		} else if from.value == nil && bySources || from.value != nil && value.Same(from.value, want) {
			has = value.Yes
		}
		least, most = min(least, has), max(most, has)
	}
	if least != most || len(c.starts) > maxChoices {
		return value.Maybe
	}
	return least
}

// applyTo puts the unbooked changes on top of the list's reading.
func (c *listChanges) applyTo(out *Reading) {
	if len(c.unbooked) == 0 && c.whyUnknown == "" {
		return
	}
	changed := &changedReading{answer: c.answer, states: func() map[uint64]storedv1.ChangeState {
		states := map[uint64]storedv1.ChangeState{}
		for _, change := range c.unbooked {
			states[change.Revision()] = change.state
		}
		return states
	}}
	for _, change := range c.unbooked {
		changed.summaries = addToSummaries(changed.summaries, change.state, change.effect, change.Prior)
	}
	c.reader.setChanges(out, changed)
}

// answer is the [changedReading.answer] of the list.
func (c *listChanges) answer(out *Reading) (open *Doubt) {
	var members, doubtful []*Node
	for _, member := range out.Value.([]any) {
		if _, isChanged := c.members[member.(*Node)]; !isChanged {
			members = append(members, member.(*Node))
		}
	}
	for n, has := range c.members {
		switch has {
		case value.Yes:
			members = append(members, n)
		case value.Maybe:
			doubtful = append(doubtful, n)
		case value.No:
		}
	}
	if len(doubtful) > 0 {
		slices.SortFunc(doubtful, compareNodes)
		var chosen []*Node
		chosen, open = c.choose(doubtful)
		members = append(members, chosen...)
	}
	slices.SortFunc(members, compareNodes)
	c.setMembers(out, members)
	if c.whyUnknown != "" && !c.reader.noteStaleAndUseLastKnown() {
		if out.Node != nil {
			c.reader.noteUnknownChange(out.Node.Type, out.Field)
		} else {
			c.reader.noteUnknownChange(nil, c.field)
		}
		out.state, out.dueTo = storedv1.State_STATE_UNKNOWN_OTHER, c.whyUnknown
		out.Value, out.Edges, out.NoOtherEdges = []any{}, nil, false // any member may have been moved out
		return nil
	}
	return open
}

// choose returns those of some doubtful members that the reader's assumptions take in, or else the doubt.
// Where there are too many to try each subset, it tries all, none, and those with and without an amount below zero.
func (c *listChanges) choose(doubtful []*Node) (chosen []*Node, _ *Doubt) {
	const maxCombined = 6
	doubt := &Doubt{Name: c.name, choices: func() (int, bool) { return 4, false }}
	if len(doubtful) <= maxCombined {
		doubt.choices = exactly(1 << len(doubtful))
	}
	choice, isSettled := c.reader.choiceFor(doubt)
	for i, n := range doubtful {
		switch {
		case !isSettled:
			doubt.Members = append(doubt.Members, n)
		case choice == 0,
			choice > 1 && len(doubtful) <= maxCombined && (choice-1)>>i&1 == 1,
			choice > 1 && len(doubtful) > maxCombined && n.hasNegativeAmount() == (choice == 3):
			chosen = append(chosen, n)
		}
	}
	if isSettled {
		return chosen, nil
	}
	return nil, doubt
}

// setMembers gives the list's reading some members, each with its edge.
func (c *listChanges) setMembers(out *Reading, members []*Node) {
	asserted := map[*Node]*Edge{}
	for _, e := range out.Edges {
		asserted[e.From] = e
	}
	values := make([]any, len(members))
	out.Edges = nil
	for i, n := range members {
		values[i] = n
		if c.field.Edge == nil {
			continue
		}
		edge := asserted[n]
		if _, isChanged := c.members[n]; edge == nil || isChanged && !c.reader.noteStaleAndUseLastKnown() { // see [Reading.ForProvenance]
			edge = &Edge{Kind: c.field.Edge, From: n, To: out.Node}
		}
		out.Edges = append(out.Edges, edge)
	}
	out.Value = values
}
