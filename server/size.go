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
	// smallRequest is how many bytes, and the values in them, are a part of any call's weight.
	smallRequest = 1 << 10

	// Two bytes of a request can decode to two hundred, so its size alone bounds nothing.
	maxValues = 500_000
	// maxNesting is of messages. Each level of a Struct takes up to three.
	maxNesting = 400
)

func (c *call) mostBytes() int {
	if c.caller == nil {
		return maxOpenRequest
	}
	return maxRequest
}

func (c *call) tooLarge() error {
	return status.Errorf(codes.ResourceExhausted, "the request is larger than %d bytes; send a large file through UploadChunk, and a large batch in parts", c.mostBytes())
}

// expectValues makes room for a request's values, before they are decoded.
func (c *call) expectValues(n int) error {
	if n > maxValues {
		return status.Errorf(codes.ResourceExhausted, "the request has more than %d values; send a large batch in parts", maxValues)
	}
	return c.expect(n * valueWeight)
}

// wireValues counts the messages and the items of lists in an encoded message, and stops soon
// after [maxValues]. What is malformed or nested too deeply is left for the decoder to refuse.
func wireValues(wire []byte, of protoreflect.MessageDescriptor, depth int) (n int) {
	for fields := of.Fields(); len(wire) > 0 && n <= maxValues && depth <= maxNesting; {
		number, kind, tag := protowire.ConsumeTag(wire)
		if tag < 0 {
			break
		}
		size := protowire.ConsumeFieldValue(number, kind, wire[tag:])
		if size < 0 {
			break
		}
		switch f := fields.ByNumber(number); {
		case f == nil:
		case f.Message() != nil && kind == protowire.BytesType:
			inner, _ := protowire.ConsumeBytes(wire[tag:])
			n += 1 + wireValues(inner, f.Message(), depth+1)
		case f.IsList():
			n++
		}
		wire = wire[tag+size:]
	}
	return n
}

// jsonValues is [wireValues] for JSON: it counts the objects, the lists and their items.
func jsonValues(body []byte) (n int) {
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
