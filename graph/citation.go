package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// RecordReads gives a decision its reads, with the nodes and the loads that they refer to. It takes their memory from an arena.
func (r *Reader) RecordReads(d *storedv1.Decision, arena *record.Arena) error {
	if r.err != nil {
		return r.err
	}
	nodes, loads := stringTable{texts: arena.Texts.Empty(16)}, stringTable{texts: arena.Texts.Empty(4)}
	nodes.index("") // the node of a read that has none
	readings := r.readingsToRecord(d)
	d.Reads = arena.Reads.Empty(len(readings))
	for _, reading := range readings {
		read := arena.Reads.AppendNew(&d.Reads)
		read.State, read.DueTo = reading.state, reading.dueTo
		if c := reading.changed; c != nil {
			read.State, read.DueTo, read.Changes = c.fromSources.state, c.fromSources.dueTo, c.summaries
		}
		read.Query, read.Result = reading.query, reading.result
		read.Paths, read.Omitted = reading.paths, reading.omitted
		if reading.Field != nil {
			read.Field = reading.Field.Name
		}
		if n := reading.Node; n != nil {
			read.Node = nodes.index(string(n.Ref))
			if n.At != r.now {
				read.At = arena.Times.New()
				*read.At = int64(n.At)
			}
		}
		read.Evidence = arena.Numbers.Empty(4 * len(reading.Evidence))
		for _, e := range reading.Evidence {
			read.Evidence = append(read.Evidence, uint32(e.Role), nodes.index(e.Fact.Node), loads.index(e.Fact.load.id), e.Fact.Seq)
		}
	}
	d.SourceReads = r.SourceReads()
	d.Nodes, d.Loads = nodes.texts, arena.Loads.Empty(len(loads.texts))
	for _, id := range loads.texts {
		d.Loads = append(d.Loads, []byte(id))
	}
	return nil
}

// readingsToRecord leaves out those that may be omitted, and renumbers the decision's references to them.
func (r *Reader) readingsToRecord(d *storedv1.Decision) []*Reading {
	if len(r.droppable) == 0 || r.keepAllInTrace {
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
	for _, span := range r.droppable {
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

// A stringTable numbers texts in the order in which it first sees them.
type stringTable struct {
	texts   []string
	numbers map[string]uint32 // once there are too many to search
}

func (t *stringTable) index(text string) uint32 {
	if i := slices.Index(t.texts[:min(len(t.texts), maxLinearSearch)], text); i >= 0 {
		return uint32(i)
	}
	i, seen := t.numbers[text]
	if !seen {
		i = uint32(len(t.texts))
		t.texts = append(t.texts, text)
		if i == maxLinearSearch {
			t.numbers = map[string]uint32{}
		}
		if i >= maxLinearSearch {
			t.numbers[text] = i
		}
	}
	return i
}

// CitedFacts returns the facts that a recorded decision's reads refer to, read by read.
func (r *Reader) CitedFacts(d *storedv1.Decision) ([][]Evidence, error) {
	if !r.Spend(unitsPerNode * (len(d.GetNodes()) + len(d.GetReads()))) {
		return nil, r.err
	}
	nodes := make([]*Node, len(d.GetNodes()))
	for i, ref := range d.GetNodes() {
		nodes[i] = r.Node(value.Ref(ref))
	}
	r.Prefetch(nodes[min(1, len(nodes)):]) // the first stands for no node
	reads := r.ReadsOf(d)
	if r.err != nil {
		return nil, r.err
	}
	cited, indexes := make([][]Evidence, len(d.GetReads())), map[*Node]map[factID]*Fact{}
	for i, read := range d.GetReads() {
		for ref := range slices.Chunk(read.GetEvidence(), 4) { // a role, a node, a load, and a position in that load
			var f *Fact
			if len(ref) == 4 && int(ref[1]) < len(nodes) && int(ref[2]) < len(d.GetLoads()) {
				if id := (factID{string(d.GetLoads()[ref[2]]), ref[3]}); record.IsAnswer(id.load) {
					f = answeredFactOf(reads, id)
				} else {
					f = r.findFact(nodes[ref[1]], id, indexes)
				}
			}
			if r.err != nil {
				return nil, r.err
			} else if f == nil {
				return nil, fmt.Errorf("the decision cites a fact that the store lacks, in its reading %d; run precept verify", i)
			}
			cited[i] = append(cited[i], Evidence{storedv1.Role(ref[0]), f})
		}
	}
	return cited, nil
}

// findFact returns one of a node's facts, or nil. It adds a long history to indexes, so as to go over it only once.
func (r *Reader) findFact(n *Node, id factID, indexes map[*Node]map[factID]*Fact) *Fact {
	if n.Ref == "" {
		r.view.graph.cache.Lock()
		line := r.view.graph.globalCovers[id]
		r.view.graph.cache.Unlock()
		if line == nil {
			return r.citedHeartbeat(id)
		}
		return line
	}
	history := n.History()
	if len(history) > 2*maxLinearSearch {
		if indexes[n] == nil {
			indexes[n] = make(map[factID]*Fact, len(history))
			for i := range history {
				indexes[n][history[i].id()] = &history[i]
			}
		}
		return indexes[n][id]
	}
	for i := range history {
		if history[i].id() == id {
			return &history[i]
		}
	}
	return nil
}
