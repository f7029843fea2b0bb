package record

import (
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Reads are a decision's reads and loads, encoded as those fields of it. Most are stored and never
// looked at, and building their messages first would be a fifth of the cost of deciding.
type Reads []byte

// Add encodes a read, with its evidence.
func (r *Reads) Add(read *storedv1.Read, evidence []uint32) error {
	b, start := begin(*r, decisionReads)
	valid := true
	text := func(field protowire.Number, text string) {
		if text != "" {
			b, valid = appendText(b, field, text), valid && utf8.ValidString(text)
		}
	}
	b = appendNumber(b, readNode, uint64(read.GetNode()))
	if text(readField, read.GetField()); read.At != nil {
		b = appendVarint(append(b, tag(readAt, protowire.VarintType)), uint64(read.GetAt()))
	}
	b = appendNumber(b, readState, uint64(read.GetState()))
	if text(readBlame, read.GetBlame()); len(evidence) > 0 {
		packed, first := begin(b, readEvidence)
		for _, n := range evidence {
			packed = appendVarint(packed, uint64(n))
		}
		b = end(packed, first)
	}
	text(readQuery, read.GetQuery())
	text(readResult, read.GetResult())
	for _, p := range read.GetPaths() {
		path, err := proto.Marshal(p)
		if b = append(appendHeading(b, readPaths, len(path)), path...); err != nil {
			return err
		}
	}
	if !valid {
		return errNotText
	}
	*r = end(appendNumber(b, readOmitted, uint64(read.GetOmitted())), start)
	return nil
}

// AddLoad encodes the id of a load that the evidence refers to.
func (r *Reads) AddLoad(id string) { *r = appendText(*r, decisionLoads, id) }

// Into gives a decision the reads.
func (r Reads) Into(d *storedv1.Decision) error {
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(r, d)
}
