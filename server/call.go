package server

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/admission"
)

// What a call is taken to need in memory, beside its request's bytes.
const (
	callWeight     = 32 << 10 // its stack, its headers and one decision
	decisionWeight = 4 << 10  // each further one of a batch
	valueWeight    = 128      // each message or item in the request, once it is decoded
	scanWeight     = 2 << 20  // a call that reads or writes many records
	fileWeight     = 24 << 20 // a load of a file that may be far larger than its request
)

// A call is one use of a method, from its headers on.
type call struct {
	method string // in full, as gRPC has it
	start  time.Time
	tenant Tenant // nil, like caller, for a stranger
	caller *tenant.Caller
	pass   admission.Pass
	shed   admission.Reason // empty unless it was
	span   trace.Span       // nil unless it is traced
}

type callKey struct{}

func (c *call) authorize(ctx context.Context) error {
	return c.tenant.Authorize(ctx, c.caller, path.Base(c.method))
}

// isUrgent reports whether the call is one with which an admin stops a flood, from the console too.
func (c *call) isUrgent() bool {
	switch path.Base(c.method) {
	case "SetSwitch", "RevokeGrant", "GetAccess", "WhoAmI":
		return c.caller.Is(access.Admin)
	}
	return false
}

// expect makes room for so many bytes of the request, before they are read.
func (c *call) expect(bytes int) error {
	if c.caller == nil || bytes <= smallRequest {
		return nil
	}
	return c.refuse(c.pass.Hold(bytes))
}

// accept makes room for the work that a request asks for, and checks that its caller may ask.
func (c *call) accept(ctx context.Context, req any) error {
	if c.caller == nil {
		return nil
	}
	if err := c.expect(workOf(req)); err != nil {
		return err
	}
	if batch, ok := req.(*preceptv1.ValidateActionsRequest); ok {
		c.pass.Charge(furtherOf(batch))
	}
	return c.authorize(ctx)
}

// furtherOf returns how many decisions a batch has after its first.
func furtherOf(batch *preceptv1.ValidateActionsRequest) int {
	return max(0, min(len(batch.GetRequests()), tenant.MaxBatch)-1)
}

func workOf(req any) int {
	switch req := req.(type) {
	case *preceptv1.ValidateActionsRequest:
		return furtherOf(req) * decisionWeight
	case *preceptv1.LoadFactsRequest:
		return loadOf(req.GetFile())
	case *preceptv1.LoadPackRequest:
		return loadOf(req.GetFiles()...)
	case *preceptv1.ListDecisionsRequest, *preceptv1.GetNodeHistoryRequest, *preceptv1.VerifyLogRequest, *preceptv1.ExportRecordsRequest,
		*preceptv1.ExportDecisionRequest, *preceptv1.LookBackRequest, *preceptv1.GetBlastRadiusRequest, *preceptv1.EraseRequest,
		*preceptv1.BacktestRequest, *preceptv1.ListChangesRequest, *preceptv1.ListReviewsRequest:
		return scanWeight
	}
	return 0
}

func loadOf(files ...*preceptv1.File) int {
	const zip = "PK\x03\x04"
	if slices.ContainsFunc(files, func(f *preceptv1.File) bool {
		return len(f.GetChunkIds()) > 0 || string(f.GetData()[:min(len(zip), len(f.GetData()))]) == zip
	}) {
		return fileWeight
	}
	return scanWeight
}

// refuse sheds the call, unless r is nil. Only the RetryInfo tells its error from that of a request that is too large.
func (c *call) refuse(r *admission.Refusal) error {
	if r == nil {
		return nil
	}
	c.shed = r.Reason
	why := "the server has as many calls under way as it has room for"
	switch r.Reason {
	case admission.TooOften:
		why = "this caller has passed the server's --rate"
	case admission.NoRoom:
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
