package server

import (
	"context"
	"log/slog"
	"path"
	"time"

	"go.opentelemetry.io/otel/attribute"
	spancodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	rpccode "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The headers of W3C Trace Context.
const (
	traceParent = "traceparent"
	traceState  = "tracestate"
)

// startSpan joins the caller's trace. It comes after authentication, so that a stranger cannot make spans.
func (g *guard) startSpan(ctx context.Context, c *call) {
	if g.tracer == nil {
		return
	}
	carried := propagation.MapCarrier{}
	for _, key := range []string{traceParent, traceState} {
		if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
			carried[key] = values[0]
		}
	}
	_, c.span = g.tracer.Start(propagation.TraceContext{}.Extract(ctx, carried), c.method[1:], trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(c.start))
}

// report tells the metrics, the trace and the log how a call ended. None of them gets a text that
// came with the call, an error's message, or the caller's name, which may be a person's.
func (g *guard) report(ctx context.Context, c *call, res any, err error) {
	code, took := status.Code(err), time.Since(c.start)
	g.metrics.count(c, code, took)
	logged := slog.Default().Enabled(ctx, slog.LevelDebug) && !isOpen(c.method)
	if c.span == nil && !logged {
		return
	}
	about := append(describe(res), attribute.String("tenant", c.tenantName()))
	if c.shed != "" {
		about = append(about, attribute.String("shed", string(c.shed)))
	}
	if logged {
		c.log(ctx, code, took, about)
	}
	if c.span != nil {
		c.endSpan(code, about)
	}
}

func (c *call) log(ctx context.Context, code codes.Code, took time.Duration, about []attribute.KeyValue) {
	line := []any{"method", path.Base(c.method), "code", codeName(code), "seconds", took.Seconds()}
	for _, a := range about {
		line = append(line, string(a.Key), a.Value.AsInterface())
	}
	if c.span != nil {
		line = append(line, "trace_id", c.span.SpanContext().TraceID().String())
	}
	slog.DebugContext(ctx, "a call ended", line...)
}

func (c *call) endSpan(code codes.Code, about []attribute.KeyValue) {
	for i := range about {
		about[i].Key = "precept." + about[i].Key
	}
	c.span.SetAttributes(append(about, attribute.String("rpc.method", c.method[1:]), attribute.String("rpc.response.status_code", codeName(code)))...)
	if code == codes.Internal || code == codes.Unavailable || code == codes.DeadlineExceeded {
		c.span.SetStatus(spancodes.Error, codeName(code))
	}
	c.span.End()
}

// describe returns the decisions in a response.
func describe(res any) []attribute.KeyValue {
	const mostListed = 100
	switch res := res.(type) {
	case interface {
		GetDecisionId() string
		GetVerdict() preceptv1.Verdict
	}:
		return []attribute.KeyValue{attribute.String("decision_id", res.GetDecisionId()), attribute.String("verdict", verdictName(res.GetVerdict()))}
	case *preceptv1.ValidateActionsResponse:
		results := res.GetResults()
		if len(results) == 1 && results[0].GetResponse() != nil {
			return describe(results[0].GetResponse())
		}
		var ids, verdicts []string
		for _, r := range results[:min(len(results), mostListed)] {
			ids, verdicts = append(ids, r.GetResponse().GetDecisionId()), append(verdicts, verdictName(r.GetResponse().GetVerdict()))
		}
		return []attribute.KeyValue{attribute.Int("batch_size", len(results)), attribute.StringSlice("decision_ids", ids), attribute.StringSlice("verdicts", verdicts)}
	case evaluated:
		return describe(res.decided)
	}
	return nil
}

func verdictName(v preceptv1.Verdict) string { return v.String()[len("VERDICT_"):] }

func codeName(code codes.Code) string { return rpccode.Code_name[int32(code)] }

func (c *call) tenantName() string {
	if c.tenant == nil {
		return ""
	}
	return c.tenant.Name()
}
