package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/admission"
)

// Estimates of the memory that a call needs, beside its request's bytes.
const (
	callWeight     = 32 << 10 // its stack, its headers and one decision
	decisionWeight = 4 << 10  // each further decision of a batch
	valueWeight    = 128      // each message or list item in the request, once it is decoded
	bulkWeight     = 2 << 20  // a call that reads or writes many records
	fileWeight     = 24 << 20 // a load of a file that may be far larger than its request
)

// A call is one use of a method, from its headers to its answer.
type call struct {
	*route
	conn       *conn
	start      time.Time
	tenant     Tenant // nil, like caller, for an anonymous call
	caller     *tenant.Caller
	ticket     admission.Ticket
	shedReason admission.Reason // empty unless the call was shed
	span       trace.Span       // nil unless it is traced
}

func (c *call) authorize(ctx context.Context) error {
	return c.tenant.Authorize(ctx, c.caller, c.method.Name)
}

// reserve takes bytes from the memory budget, or sheds the call. A small amount is already covered by [callWeight].
func (c *call) reserve(bytes int) error {
	if bytes <= smallRequest {
		return nil
	}
	return c.shed(c.ticket.Reserve(bytes))
}

// accept reserves memory for the work that a request asks for, and checks that its caller may ask.
func (c *call) accept(ctx context.Context, req proto.Message) error {
	if err := c.reserve(workWeight(c.method, req)); err != nil {
		return err
	}
	if batch, ok := req.(batchRequest); ok {
		c.ticket.Charge(extraDecisions(batch))
	}
	return c.authorize(ctx)
}

// A batchRequest asks for several decisions, as a batch and a plan do.
type batchRequest interface {
	GetRequests() []*preceptv1.ValidateActionRequest
}

// extraDecisions returns how many decisions a batch has after its first.
func extraDecisions(batch batchRequest) int {
	return max(0, min(len(batch.GetRequests()), tenant.MaxBatch)-1)
}

// workWeight estimates the memory that answering a request takes.
func workWeight(m tenant.Method, req proto.Message) int {
	var files []*preceptv1.File
	switch req := req.(type) {
	case batchRequest:
		return extraDecisions(req) * decisionWeight
	case *preceptv1.LoadFactsRequest:
		files = append(files, req.GetFile())
	case *preceptv1.LoadPackRequest:
		files = req.GetFiles()
	}
	switch {
	case slices.ContainsFunc(files, isUploadedOrZipped):
		return fileWeight
	case m.Is(tenant.Bulk):
		return bulkWeight
	}
	return 0
}

func isUploadedOrZipped(f *preceptv1.File) bool {
	return len(f.GetChunkIds()) > 0 || bytes.HasPrefix(f.GetData(), []byte("PK\x03\x04"))
}

// shed returns the error that tells the caller to try again later, or nil if r is nil.
// It has the same code as the error for a request that is too large; only its RetryInfo tells them apart.
func (c *call) shed(r *admission.Refusal) error {
	if r == nil {
		return nil
	}
	c.shedReason = r.Reason
	why := "the server has as many calls under way as it has room for"
	switch r.Reason {
	case admission.OverRate:
		why = "this caller has passed the server's --rate"
	case admission.OverBudget:
		why = "this caller's calls under way fill its share of the server's --in-flight"
	}
	after := r.After.Truncate(time.Millisecond) + time.Millisecond
	s, err := status.New(codes.ResourceExhausted, fmt.Sprintf("%s; nothing was done, so try again in %s", why, after)).
		WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(after)})
	return cmp.Or(err, s.Err())
}

// retryAfter returns how long the caller of a call that was shed should wait, and zero for any other.
func retryAfter(s *status.Status) time.Duration {
	for _, detail := range s.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			return retry.GetRetryDelay().AsDuration()
		}
	}
	return 0
}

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
