package server

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	maxRequest     = 16 << 20 // bytes
	maxOpenRequest = 4 << 10  // of a method that needs no token
	maxHeaders     = 32 << 10
	// smallRequest is the size up to which callWeight covers a request's bytes and its values.
	smallRequest = 1 << 10

	// Two bytes of a request can decode to two hundred, so its size alone bounds nothing.
	maxValues = 500_000
	// maxNesting limits how deeply messages nest. Each level of a Struct takes up to three.
	maxNesting = 400
)

func (c *call) maxBytes() int {
	if c.caller == nil {
		return maxOpenRequest
	}
	return maxRequest
}

func (c *call) tooLarge() error {
	const format = "the request is larger than %d bytes; send a large file through UploadChunk, and a large batch in parts"
	return status.Errorf(codes.ResourceExhausted, format, c.maxBytes())
}

// reserveValues reserves memory for a request's values, before they are decoded.
func (c *call) reserveValues(n int) error {
	if n > maxValues {
		return status.Errorf(codes.ResourceExhausted, "the request has more than %d values; send a large batch in parts", maxValues)
	}
	return c.reserve(n * valueWeight)
}

// countWireValues counts the messages and the items of lists in an encoded message, and stops soon
// after [maxValues]. What is malformed or nested too deeply is left for the decoder to refuse.
func countWireValues(wire []byte, message protoreflect.MessageDescriptor, depth int) (n int) {
	fields := message.Fields()
	for len(wire) > 0 && n <= maxValues && depth <= maxNesting {
		number, kind, tagSize := protowire.ConsumeTag(wire)
		if tagSize < 0 {
			break
		}
		size := protowire.ConsumeFieldValue(number, kind, wire[tagSize:])
		if size < 0 {
			break
		}
		switch f := fields.ByNumber(number); {
		case f == nil:
		case f.Message() != nil && kind == protowire.BytesType:
			inner, _ := protowire.ConsumeBytes(wire[tagSize:])
			n += 1 + countWireValues(inner, f.Message(), depth+1)
		case f.IsList():
			n++
		}
		wire = wire[tagSize+size:]
	}
	return n
}

// countJSONValues is [countWireValues] for JSON: it counts the objects, the lists and their items.
func countJSONValues(body []byte) (n int) {
	d := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for n <= maxValues {
		within, _ := d.StackIndex(d.StackDepth())
		t, err := d.ReadToken()
		if err != nil {
			break
		}
		if kind := t.Kind(); kind == '{' || kind == '[' || within == '[' && kind != ']' {
			n++
		}
	}
	return n
}
