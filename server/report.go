package server

import (
	"context"
	"log/slog"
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

// startSpan joins the caller's trace. It comes after authentication, so that an anonymous caller cannot make spans.
func (g *guard) startSpan(ctx context.Context, c *call) {
	if g.tracer == nil {
		return
	}
	headers := propagation.MapCarrier{}
	for _, key := range []string{traceParent, traceState} {
		if values := metadata.ValueFromIncomingContext(ctx, key); len(values) > 0 {
			headers[key] = values[0]
		}
	}
	parent := propagation.TraceContext{}.Extract(ctx, headers)
	_, c.span = g.tracer.Start(parent, c.path[1:], trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(c.start))
}

// report tells the metrics, the trace and the log how a call ended. None of them gets a text that
// came with the call, an error's message, or the caller's name, which may be a person's.
func (g *guard) report(ctx context.Context, c *call, res any, err error) {
	code := status.Code(err)
	took := time.Since(c.start)
	g.metrics.count(c, code, took)
	isLogged := slog.Default().Enabled(ctx, slog.LevelDebug) && !c.isOpen
	if c.span == nil && !isLogged {
		return
	}
	attributes := append(decisionAttributes(res), attribute.String("tenant", c.tenantName()))
	if c.shedReason != "" {
		attributes = append(attributes, attribute.String("shed", string(c.shedReason)))
	}
	if isLogged {
		c.log(ctx, code, took, attributes)
	}
	if c.span != nil {
		c.endSpan(code, attributes)
	}
}

func (c *call) log(ctx context.Context, code codes.Code, took time.Duration, attributes []attribute.KeyValue) {
	line := []any{"method", c.method.Name, "code", codeName(code), "seconds", took.Seconds()}
	for _, a := range attributes {
		line = append(line, string(a.Key), a.Value.AsInterface())
	}
	if c.span != nil {
		line = append(line, "trace_id", c.span.SpanContext().TraceID().String())
	}
	slog.DebugContext(ctx, "a call ended", line...)
}

func (c *call) endSpan(code codes.Code, attributes []attribute.KeyValue) {
	for i := range attributes {
		attributes[i].Key = "precept." + attributes[i].Key
	}
	c.span.SetAttributes(attributes...)
	c.span.SetAttributes(attribute.String("rpc.method", c.path[1:]), attribute.String("rpc.response.status_code", codeName(code)))
	if code == codes.Internal || code == codes.Unavailable || code == codes.DeadlineExceeded {
		c.span.SetStatus(spancodes.Error, codeName(code))
	}
	c.span.End()
}

// decisionAttributes returns the decisions in a response.
func decisionAttributes(res any) []attribute.KeyValue {
	const maxListed = 100
	switch res := res.(type) {
	case interface {
		GetDecisionId() string
		GetVerdict() preceptv1.Verdict
	}:
		return []attribute.KeyValue{
			attribute.String("decision_id", res.GetDecisionId()), attribute.String("verdict", verdictName(res.GetVerdict())),
		}
	case interface {
		GetResults() []*preceptv1.ValidateActionResult
	}:
		results := res.GetResults()
		if len(results) == 1 && results[0].GetResponse() != nil {
			return decisionAttributes(results[0].GetResponse())
		}
		var ids, verdicts []string
		for _, r := range results[:min(len(results), maxListed)] {
			ids = append(ids, r.GetResponse().GetDecisionId())
			verdicts = append(verdicts, verdictName(r.GetResponse().GetVerdict()))
		}
		return []attribute.KeyValue{
			attribute.Int("batch_size", len(results)), attribute.StringSlice("decision_ids", ids), attribute.StringSlice("verdicts", verdicts),
		}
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
