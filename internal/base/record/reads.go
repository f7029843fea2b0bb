package record

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Reads are a decision's reads and loads, encoded as those fields of it. Most are stored and never
// looked at, and building their messages first would be a fifth of the cost of deciding.
type Reads []byte

const decisionReads, decisionNodes, decisionLoads = 8, 9, 10

// Add encodes a read, with its evidence.
func (r *Reads) Add(read *storedv1.Read, evidence []uint32) error {
	w := wire{b: *r}
	start := w.begin(decisionReads)
	w.number(1, uint64(read.GetNode()))
	w.text(2, read.GetField())
	if read.At != nil {
		w.pair(3, protowire.VarintType, uint64(read.GetAt()))
	}
	w.number(4, uint64(read.GetState()))
	w.text(5, read.GetDueTo())
	numbers(&w, 6, evidence)
	w.text(7, read.GetQuery())
	w.text(8, read.GetResult())
	if len(read.GetPaths()) > 0 {
		messages(&w, 9, read.GetPaths()...)
	}
	w.number(10, uint64(read.GetOmitted()))
	if w.err == nil {
		w.end(start)
		*r = w.b
	}
	return w.err
}

// AddLoad encodes the id of a load that the evidence refers to.
func (r *Reads) AddLoad(id string) {
	w := wire{b: *r}
	w.heading(decisionLoads, len(id))
	*r = append(w.b, id...)
}

// Into gives a decision the reads.
func (r Reads) Into(d *storedv1.Decision) error {
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(r, d)
}
