package record

import (
	"errors"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Reads are a decision's reads and loads, encoded as those fields of it. Most are stored and never
// looked at, and building their messages first would be a fifth of the cost of deciding.
type Reads []byte

// The numbers of the fields that are encoded here.
const (
	leafEntry, leafHashes                               = 1, 2
	entryRevision, entryTime, entryActor, entryDecision = 1, 2, 3, 6
	decisionReads, decisionLoads                        = 8, 10

	readNode, readField, readAt, readState, readBlame           = 1, 2, 3, 4, 5
	readEvidence, readQuery, readResult, readPaths, readOmitted = 6, 7, 8, 9, 10
)

var errNotText = errors.New("the decision has text that is not UTF-8")

// Add encodes a read, with its evidence.
func (r *Reads) Add(read *storedv1.Read, evidence []uint32) error {
	if !utf8.ValidString(read.GetField()) || !utf8.ValidString(read.GetBlame()) || !utf8.ValidString(read.GetQuery()) || !utf8.ValidString(read.GetResult()) {
		return errNotText
	}
	b := appendText(appendNumber(make([]byte, 0, 256), readNode, uint64(read.GetNode())), readField, read.GetField())
	if read.At != nil {
		b = appendVarint(append(b, tag(readAt, protowire.VarintType)), uint64(read.GetAt()))
	}
	if b = appendText(appendNumber(b, readState, uint64(read.GetState())), readBlame, read.GetBlame()); len(evidence) > 0 {
		size := 0
		for _, n := range evidence {
			size += protowire.SizeVarint(uint64(n))
		}
		b = appendHeading(b, readEvidence, size)
		for _, n := range evidence {
			b = appendVarint(b, uint64(n))
		}
	}
	b = appendText(appendText(b, readQuery, read.GetQuery()), readResult, read.GetResult())
	for _, p := range read.GetPaths() {
		path, err := proto.Marshal(p)
		if b = append(appendHeading(b, readPaths, len(path)), path...); err != nil {
			return err
		}
	}
	b = appendNumber(b, readOmitted, uint64(read.GetOmitted()))
	*r = append(appendHeading(*r, decisionReads, len(b)), b...)
	return nil
}

// AddLoad encodes the id of a load that the evidence refers to.
func (r *Reads) AddLoad(id string) { *r = append(appendHeading(*r, decisionLoads, len(id)), id...) }

// Into gives a decision the reads.
func (r Reads) Into(d *storedv1.Decision) error {
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(r, d)
}

// tag takes a field below 16, whose tag is one byte.
func tag(field protowire.Number, typ protowire.Type) byte {
	return byte(protowire.EncodeTag(field, typ))
}

// appendVarint is short enough to be inlined, and most numbers here are one byte.
func appendVarint(b []byte, n uint64) []byte {
	if n < 1<<7 {
		return append(b, byte(n))
	}
	return protowire.AppendVarint(b, n)
}

func appendHeading(b []byte, field protowire.Number, size int) []byte {
	return appendVarint(append(b, tag(field, protowire.BytesType)), uint64(size))
}

func appendNumber(b []byte, field protowire.Number, n uint64) []byte {
	if n == 0 {
		return b
	}
	return appendVarint(append(b, tag(field, protowire.VarintType)), n)
}

func appendText(b []byte, field protowire.Number, text string) []byte {
	if text == "" {
		return b
	}
	return append(appendHeading(b, field, len(text)), text...)
}
