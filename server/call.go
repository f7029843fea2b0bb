package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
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
	if batch, ok := req.(*preceptv1.ValidateActionsRequest); ok {
		c.ticket.Charge(extraDecisions(batch))
	}
	return c.authorize(ctx)
}

// extraDecisions returns how many decisions a batch has after its first.
func extraDecisions(batch *preceptv1.ValidateActionsRequest) int {
	return max(0, min(len(batch.GetRequests()), tenant.MaxBatch)-1)
}

// workWeight estimates the memory that answering a request takes.
func workWeight(m tenant.Method, req proto.Message) int {
	var files []*preceptv1.File
	switch req := req.(type) {
	case *preceptv1.ValidateActionsRequest:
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
