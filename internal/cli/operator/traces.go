package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is how long a server that has stopped waits for the collector.
const flushTimeout = 3 * time.Second

// otlpSetting returns the name and value of an OTLP variable: the one for traces if it is set, and else the general one.
func otlpSetting(what string) (variable, value string) {
	if variable = "OTEL_EXPORTER_OTLP_TRACES_" + what; os.Getenv(variable) == "" {
		variable = "OTEL_EXPORTER_OTLP_" + what
	}
	return variable, strings.TrimSpace(os.Getenv(variable))
}

// startTraces returns no tracer unless the environment names an endpoint. The SDK reads the other OTEL_ variables itself.
func startTraces(ctx context.Context) (_ trace.Tracer, flush func(), _ error) {
	variable, endpoint := otlpSetting("ENDPOINT")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, func() {}, nil
	}
	// Given an endpoint that it cannot use, the SDK would send to its own default.
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, nil, fmt.Errorf("%s is not a URL; write it like http://collector:4318", variable)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("traces cannot be sent", "error", err) }))
	exporter, exportErr := newExporter(ctx)
	service, serviceErr := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "precept"), attribute.String("service.version", Version())),
		resource.WithFromEnv())
	if err := errors.Join(exportErr, serviceErr); err != nil {
		return nil, nil, fmt.Errorf("set up traces: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return provider.Tracer("github.com/precept-graph/precept/server"), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}, nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	const defaultProtocol = "http/protobuf"
	variable, protocol := otlpSetting("PROTOCOL")
	switch cmp.Or(protocol, defaultProtocol) {
	case defaultProtocol:
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	}
	return nil, fmt.Errorf("%s is %q; choose from %s, grpc", variable, protocol, defaultProtocol)
}
