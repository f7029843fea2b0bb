package graph

import (
	"cmp"
	"slices"
	"strconv"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A change that may or may not have happened leaves a reading in doubt. Say that a balance is 100, and a withdrawal
// of 30 is pending. The reading is then unknown, and its [Doubt] says that it is between 70 and 100. That is enough
// for most rules. For the others, [Reader.Assume] settles the doubt one way and then the other.

// AnyDoubt is the name, in an assumption, for each doubt that no other assumption names.
const AnyDoubt = "*"

// maxChoices is the most ways in which one doubt is settled.
const maxChoices = 64

const (
	inDoubt   = "it turns on changes that may or may not have happened, in more ways than can be tried; report their outcomes, or load newer facts"
	notBooked = "an earlier ALLOW changes it, and no source has booked that yet"
)

// A Doubt is an open question about one reading. Its first choice is that the doubtful
// changes have happened, and its second that they have not; for an amount, those are its two extremes.
type Doubt struct {
	Name string
	// Values are all that a property or a "one" edge may be. They are nil where that includes none, or an unknown.
	Values  []any
	IsRange bool // the values are the least and the greatest, and it may be anything between
	// Members are the nodes that a list may have beside those in its reading's value.
	Members []any

	// choices returns how many there are, and whether those are all. It may be slow, and is not needed for the first two.
	choices func() (n int, complete bool)
}

// HasChoice reports whether there is a choice of that index.
func (d *Doubt) HasChoice(i int) bool {
	if i < 2 {
		return true
	}
	n, _ := d.choices()
	return i < n
}

// IsComplete reports whether the doubt's choices are all that may be so.
func (d *Doubt) IsComplete() bool {
	_, complete := d.choices()
	return complete
}

func exactly(n int) func() (int, bool) {
	return func() (int, bool) { return min(n, maxChoices), n <= maxChoices }
}

// A changeReader is the part of a [Reader] that puts earlier ALLOWs' changes on top of the sources' facts.
type changeReader struct {
	deriver         ChangeDeriver // nil where it reads the sources alone
	assumptions     []*storedv1.Assumption
	assumptionCount int // how often they were replaced
	changedReadings []*Reading

	searchNumbers map[string]int                                // see [Reader.searchNumber]
	earlierValues map[earlierValueKey][]any                     // see [fieldChanges.valuesBefore]
	states        map[[2]string]map[uint64]storedv1.ChangeState // see [Reader.stateIn]

	derived      *derivedChanges // once it has needed them; the cache may have let them go since
	deriving     *derivedChanges // the index that this reader is helping to fill, if any
	derivedUpTo  *uint64         // see [Reader.derivedUntil]
	unplacedRead []uint64        // the revisions of the unplaced changes that made a reading unknown
}

// ApplyChanges makes the reader answer with what earlier ALLOWs change. Call it before anything is read.
func (r *Reader) ApplyChanges(deriver ChangeDeriver) { r.deriver = deriver }

// Assume settles some doubts for all that is read from here on, in place of any earlier assumptions.
func (r *Reader) Assume(assumptions []*storedv1.Assumption) {
	r.assumptions = assumptions
	r.assumptionCount++
}

// choiceFor returns how a doubt is settled, if it is.
func (r *Reader) choiceFor(d *Doubt) (choice int, isSettled bool) {
	for _, name := range []string{d.Name, AnyDoubt} {
		if i := slices.IndexFunc(r.assumptions, func(a *storedv1.Assumption) bool { return a.GetDoubt() == name }); i >= 0 {
			choice = int(r.assumptions[i].GetChoice())
			return choice, d.HasChoice(choice)
		}
	}
	return 0, false
}

// A changedReading is the part of a [Reading] that only one with unbooked changes needs.
type changedReading struct {
	reader      *Reader
	fromSources Reading // the answer without the changes
	summaries   []*storedv1.ChangeSummary
	states      func() map[uint64]storedv1.ChangeState // of the unbooked changes, by the revision of their ALLOW

	// answer changes the sources' answer as the reader's assumptions say, and returns the first doubt that those leave open.
	answer          func(out *Reading) *Doubt
	doubt           *Doubt
	assumptionCount int // the reader's, when answer was last called
}

// setChanges gives a reading of the sources its unbooked changes.
func (r *Reader) setChanges(out *Reading, c *changedReading) {
	c.reader, c.fromSources, c.assumptionCount = r, *out, -1
	out.changed = c
	r.changedReadings = append(r.changedReadings, out)
}

// underAssumptions brings the reading up to date with its reader's assumptions, and returns it.
func (r *Reading) underAssumptions() *Reading {
	c := r.changed
	if c == nil || c.assumptionCount == c.reader.assumptionCount {
		return r
	}
	c.assumptionCount = c.reader.assumptionCount
	from := &c.fromSources
	r.state, r.dueTo, r.Value = from.state, from.dueTo, from.Value
	r.Edges, r.Uncertain, r.NoOtherEdges = from.Edges, from.Uncertain, from.NoOtherEdges
	if c.doubt = c.answer(r); c.doubt != nil {
		r.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, inDoubt)
	}
	return r
}

// Doubt returns the reading's first open doubt, or nil. It takes a nil reading too.
func (r *Reading) Doubt() *Doubt {
	if r == nil || r.changed == nil {
		return nil
	}
	return r.changed.doubt
}

// HasOnlyDoubt reports whether nothing about the reading is unknown, apart from its doubt.
func (r *Reading) HasOnlyDoubt() bool { return r.Doubt() != nil && r.dueTo == inDoubt }

// DoubtIn returns the first open doubt among the readings with some indexes, or nil.
func (r *Reader) DoubtIn(indexes []uint32) (first *Doubt) {
	for i := 0; len(r.changedReadings) > 0 && i < len(indexes); i++ {
		first = cmp.Or(first, r.readings[indexes[i]].Doubt())
	}
	return first
}

// ChangesIn returns the ids of the last few ALLOWs whose changes have some state in the readings with some indexes.
func (r *Reader) ChangesIn(indexes []uint32, state storedv1.ChangeState) (ids []string) {
	const maxIDs = 3
	for _, i := range indexes {
		if r.readings[i].changed == nil {
			continue
		}
		for _, summary := range r.readings[i].changed.summaries {
			for _, id := range summary.GetDecisions() {
				if summary.GetState() == state && len(ids) < maxIDs && !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
		}
	}
	return ids
}

// ForProvenance returns the reading whose winner says where the value comes from. That is unknown while
// a change to it is unbooked. As with a stale value, the sources' own fact is what was last known.
func (r *Reading) ForProvenance() *Reading {
	switch {
	case r.changed == nil && r.Node.created == nil:
		return r
	case r.changed != nil && r.changed.reader.noteStaleAndUseLastKnown():
		return &r.changed.fromSources
	}
	return &Reading{Index: r.Index, Node: r.Node, Field: r.Field, state: storedv1.State_STATE_UNKNOWN_OTHER, dueTo: notBooked}
}

// doubtName names a doubt about a node's field. No name has free text, since a reason keeps it.
func (n *Node) doubtName(field string) string {
	name := string(n.Ref) + "." + field
	if n.At != n.reader.now {
		name += "@" + strconv.FormatInt(int64(n.At), 10)
	}
	return name
}
