package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Reading is one question put to the graph, with its answer and the facts behind it.
type Reading struct {
	Index uint32 // among its reader's readings
	State storedv1.State
	// Value is a property's value, a "one" edge's [*Node], or a list's nodes as
	// []any. An incomplete list has those that are known.
	Value any
	Edges []*Edge
	// Unsure has the edges that a list leaves out because of a doubt about them.
	Unsure []*Edge
	// Covered says that a list has no edge but those in Edges and Unsure.
	Covered bool

	Node     *Node         // nil for a query
	Field    *schema.Field // nil for a query that is no search
	Evidence []Evidence

	blame         string
	query, result string
	paths         []*storedv1.Path
	omitted       uint32
	next          *Reading
	room          [2]Evidence // for the evidence, which is seldom more
}

// Evidence is a fact with its part in a reading. The first winner gave the answer.
type Evidence struct {
	Role storedv1.Role
	Fact *Fact
}

func (r *Reader) newReading(n *Node, f *schema.Field) *Reading {
	out := r.readingSlab.next()
	out.Index, out.State, out.Node, out.Field, out.Evidence = uint32(len(r.readings)), storedv1.State_STATE_KNOWN, n, f, out.room[:0]
	r.readings = append(r.readings, out)
	return out
}

// Note records an aggregate as its query and its result.
func (r *Reader) Note(query, result string) *Reading {
	out := r.newReading(nil, nil)
	out.query, out.result = query, result
	return out
}

// A Finding is what a traversal came to.
type Finding struct {
	Query, Result string
	Doubt         string // why the result is unknown, if it is
	Paths         []Path
	Omitted       int // how many of the facts that it read are not recorded
}

// A Path is a chain of edges, with its text.
type Path struct {
	Text  string
	Edges []*Edge
}

// Conclude records a traversal as its query, its result, and the facts along its paths.
func (r *Reader) Conclude(f Finding) *Reading {
	out := r.Note(f.Query, f.Result)
	if out.omitted = uint32(f.Omitted); f.Doubt != "" {
		out.doubt(storedv1.State_STATE_UNSETTLED, f.Doubt)
	}
	for _, p := range f.Paths {
		path := &storedv1.Path{Text: p.Text}
		for _, e := range p.Edges {
			for _, v := range e.voices {
				role := storedv1.Role_ROLE_WINNER
				if v.source.Rank < e.voices[0].source.Rank {
					role = storedv1.Role_ROLE_LOSER
				}
				path.Evidence = append(path.Evidence, uint32(len(out.Evidence)))
				out.cite(role, v.Fact)
			}
		}
		out.paths = append(out.paths, path)
	}
	return out
}

// Count returns how many readings have been made, which is the index of the next.
func (r *Reader) Count() int { return len(r.readings) }

// Skim lets [Reader.Record] leave out the readings from an index up to now, but for those that a result refers to.
func (r *Reader) Skim(from int) { r.skimmed = append(r.skimmed, [2]int{from, len(r.readings)}) }

// KeepAll makes [Reader.Record] leave out nothing.
func (r *Reader) KeepAll() { r.whole = true }

// kept returns the readings to record, and renumbers the decision's references to them.
func (r *Reader) kept(d *storedv1.Decision) []*Reading {
	if len(r.skimmed) == 0 || r.whole {
		return r.readings
	}
	var references [][]uint32
	for _, p := range slices.Concat(d.GetPolicies(), d.GetShadow().GetPolicies()) {
		references = append(references, p.GetReads())
		for _, v := range p.GetVersions() {
			references = append(references, v.GetReads())
			for _, rule := range v.GetRules() {
				references = append(references, rule.GetReads())
			}
		}
	}
	kept := slices.Clone(r.readings)
	for _, span := range r.skimmed {
		clear(kept[span[0]:span[1]])
	}
	for _, i := range slices.Concat(references...) {
		kept[i] = r.readings[i]
	}
	kept = slices.DeleteFunc(kept, func(reading *Reading) bool { return reading == nil })
	for _, reads := range references {
		for i, index := range reads {
			at, _ := slices.BinarySearchFunc(kept, index, func(reading *Reading, index uint32) int { return cmp.Compare(reading.Index, index) })
			reads[i] = uint32(at)
		}
	}
	return kept
}

// asked returns the reading of a query that was made before, or nil.
func (r *Reader) asked(query string) *Reading {
	if i := slices.IndexFunc(r.queries, func(q *Reading) bool { return q.query == query }); i >= 0 {
		return r.queries[i]
	}
	return nil
}

// ask starts the reading of a query. The first few are remembered, which serves one that is repeated in a loop.
func (r *Reader) ask(query string) *Reading {
	const remembered = 64
	out := r.Note(query, "")
	if len(r.queries) < remembered {
		r.queries = append(r.queries, out)
	}
	return out
}

// Known reports whether the reading has a value, or is a complete list.
func (r *Reading) Known() bool { return r.State == storedv1.State_STATE_KNOWN }

// Absent reports whether there is known to be no value.
func (r *Reading) Absent() bool { return r.State == storedv1.State_STATE_ABSENT }

// doubt makes the reading unknown. The first cause stands.
func (r *Reading) doubt(state storedv1.State, blame string) {
	if r.Known() || r.Absent() {
		r.State, r.blame = state, blame
	}
}

// cite adds a fact, which may be nil, to the evidence. A covers line is cited once.
func (r *Reading) cite(role storedv1.Role, f *Fact) {
	if e := (Evidence{role, f}); f != nil && (role != storedv1.Role_ROLE_COVER || !slices.Contains(r.Evidence[max(0, len(r.Evidence)-64):], e)) {
		r.Evidence = append(r.Evidence, e)
	}
}

// Winner returns the fact that gave the answer, or nil.
func (r *Reading) Winner() *Fact {
	if i := slices.IndexFunc(r.Evidence, func(e Evidence) bool { return e.Role == storedv1.Role_ROLE_WINNER }); i >= 0 {
		return r.Evidence[i].Fact
	}
	return nil
}

// Problem says what was read, and why it has no value.
func (r *Reading) Problem() string {
	what := r.query
	if r.Node != nil {
		if what = string(r.Node.Ref); r.Field.Name != "" {
			what += "." + r.Field.Name
		}
		if r.Node.At != r.Node.reader.now {
			what += " at " + r.Node.At.String()
		}
	}
	if r.Absent() {
		return what + " has no value; test it with has() first"
	}
	return what + " is unknown: " + Cause(r.State, r.blame)
}

// Cause says why a state is unknown. It is empty for one that is not.
func Cause(state storedv1.State, blame string) string {
	switch state {
	case storedv1.State_STATE_UNASSERTED:
		return "no source has asserted it for that time"
	case storedv1.State_STATE_UNCOVERED:
		if blame == "" {
			return "no source feeds it"
		}
		return fmt.Sprintf("no covers line from %s says that it has told all it knows of that time", blame)
	case storedv1.State_STATE_STALE:
		return fmt.Sprintf("the last word from %s is stale", blame)
	case storedv1.State_STATE_DISPUTED:
		return fmt.Sprintf("%s have equal rank and disagree", blame)
	case storedv1.State_STATE_ERASED:
		return "it was erased"
	case storedv1.State_STATE_NO_NODE:
		return fmt.Sprintf("%s is not in the graph at that time", blame)
	case storedv1.State_STATE_UNSETTLED:
		return blame
	default:
		return ""
	}
}

// Record writes the reader's readings into a decision, as references to their facts.
func (r *Reader) Record(d *storedv1.Decision) {
	nodes, loads := table{texts: make([]string, 0, len(r.nodes)+1)}, table{texts: make([]string, 0, 4)}
	nodes.index("")
	readings, cited := r.kept(d), 0
	for _, reading := range readings {
		cited += len(reading.Evidence)
	}
	reads, evidence := make([]storedv1.Read, len(readings)), make([]uint32, 0, 4*cited)
	d.Reads = make([]*storedv1.Read, len(readings))
	for i, reading := range readings {
		read := &reads[i]
		read.State, read.Blame, read.Query, read.Result = reading.State, reading.blame, reading.query, reading.result
		if read.Paths, read.Omitted = reading.paths, reading.omitted; reading.Field != nil {
			read.Field = reading.Field.Name
		}
		if n := reading.Node; n != nil {
			if read.Node = nodes.index(string(n.Ref)); n.At != r.now {
				read.At = new(int64(n.At))
			}
		}
		for _, e := range reading.Evidence {
			evidence = append(evidence, uint32(e.Role), nodes.index(e.Fact.Stored.GetNode()), loads.index(e.Fact.load), e.Fact.Stored.GetSeq())
		}
		read.Evidence, evidence = slices.Clip(evidence), evidence[len(evidence):]
		d.Reads[i] = read
	}
	d.Nodes, d.Loads = nodes.texts, make([][]byte, len(loads.texts))
	for i, load := range loads.texts {
		d.Loads[i] = []byte(load)
	}
}

// A table numbers texts in the order in which it first sees them.
type table struct {
	texts   []string
	numbers map[string]uint32 // once there are too many to search
}

func (t *table) index(text string) uint32 {
	const searchable = 16
	if i := slices.Index(t.texts[:min(len(t.texts), searchable)], text); i >= 0 {
		return uint32(i)
	}
	i, seen := t.numbers[text]
	if !seen {
		i, t.texts = uint32(len(t.texts)), append(t.texts, text)
		if i == searchable {
			t.numbers = map[string]uint32{}
		}
		if i >= searchable {
			t.numbers[text] = i
		}
	}
	return i
}

// Cited returns the facts that a recorded decision's reads refer to, read by read.
func (r *Reader) Cited(d *storedv1.Decision) ([][]Evidence, error) {
	nodes := make([]*Node, len(d.GetNodes()))
	for i, ref := range d.GetNodes() {
		nodes[i] = r.Node(value.Ref(ref))
	}
	if r.Prefetch(nodes[min(1, len(nodes)):]); r.err != nil {
		return nil, r.err
	}
	cited, indexes := make([][]Evidence, len(d.GetReads())), map[*Node]map[factID]*Fact{}
	for i, read := range d.GetReads() {
		for ref := range slices.Chunk(read.GetEvidence(), 4) {
			var f *Fact
			if len(ref) == 4 && int(ref[1]) < len(nodes) && int(ref[2]) < len(d.GetLoads()) {
				f = r.find(nodes[ref[1]], factID{string(d.GetLoads()[ref[2]]), ref[3]}, indexes)
			}
			if f == nil {
				return nil, fmt.Errorf("the decision cites a fact that the store lacks, in its reading %d; run precept verify", i)
			}
			cited[i] = append(cited[i], Evidence{storedv1.Role(ref[0]), f})
		}
	}
	return cited, nil
}

// find returns one of a node's facts. It adds a long history to indexes, so as to go over it only once.
func (r *Reader) find(n *Node, id factID, indexes map[*Node]map[factID]*Fact) *Fact {
	const searchable = 32
	if n.Ref == "" {
		r.view.graph.mu.Lock()
		defer r.view.graph.mu.Unlock()
		return r.view.graph.covers[id]
	}
	history := n.History()
	if len(history) > searchable {
		if indexes[n] == nil {
			indexes[n] = make(map[factID]*Fact, len(history))
			for _, f := range history {
				indexes[n][f.id()] = f
			}
		}
		return indexes[n][id]
	}
	for _, f := range slices.Backward(history) {
		if f.id() == id {
			return f
		}
	}
	return nil
}
