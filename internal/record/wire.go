package record

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields that this package encodes itself. All are below 16, so each tag is one byte.
const (
	leafEntry, leafHashes                               = 1, 2
	entryRevision, entryTime, entryActor, entryDecision = 1, 2, 3, 6
	decisionReads, decisionLoads                        = 8, 10

	readNode, readField, readAt, readState, readBlame           = 1, 2, 3, 4, 5
	readEvidence, readQuery, readResult, readPaths, readOmitted = 6, 7, 8, 9, 10
)

var errNotText = errors.New("the decision has text that is not UTF-8")

func tag(field protowire.Number, typ protowire.Type) byte { return byte(field)<<3 | byte(typ) }

// appendVarint is short enough to be inlined, and most numbers here are one byte.
func appendVarint(b []byte, n uint64) []byte {
	for ; n >= 1<<7; n >>= 7 {
		b = append(b, byte(n)|1<<7)
	}
	return append(b, byte(n))
}

func appendNumber(b []byte, field protowire.Number, n uint64) []byte {
	if n == 0 {
		return b
	}
	return appendVarint(append(b, tag(field, protowire.VarintType)), n)
}

func appendHeading(b []byte, field protowire.Number, size int) []byte {
	return appendVarint(append(b, tag(field, protowire.BytesType)), uint64(size))
}

func appendText(b []byte, field protowire.Number, text string) []byte {
	return append(appendHeading(b, field, len(text)), text...)
}

// begin starts a field whose length is not known yet, and returns where its content starts.
func begin(b []byte, field protowire.Number) (_ []byte, start int) {
	return append(b, tag(field, protowire.BytesType), 0), len(b) + 2
}

// end gives such a field its length.
func end(b []byte, start int) []byte {
	if size := len(b) - start; size < 1<<7 {
		b[start-1] = byte(size)
		return b
	}
	return endLong(b, start)
}

func endLong(b []byte, start int) []byte {
	return slices.Replace(b, start-1, start, appendVarint(make([]byte, 0, 10), uint64(len(b)-start))...)
}
