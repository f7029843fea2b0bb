package record

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/precept-graph/precept/graph/store"
)

// Citations are what a decision read, picked from its record at a small part of the cost of decoding it. They share its memory.
type Citations struct {
	Nodes, Loads [][]byte
	Evidence     []uint32 // that of all its reads, with four numbers for each fact
	LiveSources  [][]byte // the names of those that it read
	Omits        bool     // it read more than it lists
}

// The numbers of the fields that [Citations.Read] looks for, beside those of decodeSummary.
const (
	leafEntry                          = 1
	decisionLoads, decisionSourceReads = 10, 21
	readEvidence, readOmitted          = 6, 10
	sourceReadSource                   = 1
)

// Read replaces the citations with those of an entry's record, and reports whether it could. Only a decision has any.
func (c *Citations) Read(rec store.Record) bool {
	*c = Citations{Nodes: c.Nodes[:0], Loads: c.Loads[:0], Evidence: c.Evidence[:0], LiveSources: c.LiveSources[:0]}
	return eachField(rec.Body, func(number protowire.Number, entry []byte) bool {
		return number != leafEntry || eachField(entry, func(number protowire.Number, decision []byte) bool {
			return number != entryDecision || eachField(decision, c.addDecisionField)
		})
	})
}

func (c *Citations) addDecisionField(number protowire.Number, content []byte) bool {
	switch number {
	case decisionNodes:
		c.Nodes = append(c.Nodes, content)
	case decisionLoads:
		c.Loads = append(c.Loads, content)
	case decisionReads:
		return eachField(content, c.addReadField) && len(c.Evidence)%4 == 0
	case decisionSourceReads:
		return eachField(content, func(number protowire.Number, name []byte) bool {
			if number == sourceReadSource {
				c.LiveSources = append(c.LiveSources, name)
			}
			return true
		})
	}
	return true
}

func (c *Citations) addReadField(number protowire.Number, content []byte) bool {
	c.Omits = c.Omits || number == readOmitted
	for number == readEvidence && len(content) > 0 {
		n, size := protowire.ConsumeVarint(content)
		if size < 0 {
			return false
		}
		c.Evidence, content = append(c.Evidence, uint32(n)), content[size:]
	}
	return true
}

// eachField visits an encoded message's fields, without their tags and lengths. It reports whether all were whole and accepted.
func eachField(message []byte, accept func(number protowire.Number, content []byte) bool) bool {
	for len(message) > 0 {
		number, typ, size := protowire.ConsumeTag(message)
		if size < 0 {
			return false
		}
		message = message[size:]
		var content []byte
		if typ == protowire.BytesType {
			content, size = protowire.ConsumeBytes(message)
		} else {
			size = protowire.ConsumeFieldValue(number, typ, message)
			content = message[:max(0, size)]
		}
		if size < 0 || !accept(number, content) {
			return false
		}
		message = message[size:]
	}
	return true
}
