package server

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A router serves gRPC's unary methods as HTTP/JSON, through the same handlers and the same guard.
type router struct {
	guard   *guard
	health  healthv1.HealthServer
	methods map[string]route // by path
}

// RegisterService makes a router a [grpc.ServiceRegistrar].
func (rt *router) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		to := routeOf(desc, m, service)
		rt.methods[to.method] = to
	}
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	to, found := rt.methods[r.URL.Path]
	if strings.HasPrefix(r.URL.Path, eventsPath) {
		to, found = rt.methods[preceptv1.GraphService_LoadEvent_FullMethodName], true
	} else if r.URL.Path == evaluationPath || r.URL.Path == evaluationsPath {
		to, found = route{method: preceptv1.DecisionService_ValidateActions_FullMethodName}, true
	}
	if id := r.Header.Get("X-Request-ID"); id != "" {
		w.Header().Set("X-Request-ID", id)
	}
	switch {
	case r.URL.Path == configurationPath:
		configuration(w, r)
	case slices.Contains(probes(), r.URL.Path):
		rt.probe(w, r)
	case r.URL.Path == metricsPath:
		rt.metrics(w, r)
	case strings.HasPrefix(r.URL.Path, keysPath):
		rt.keys(w, r)
	case !found:
		hint := input.Hint(r.URL.Path, slices.Collect(maps.Keys(rt.methods)))
		refuse(w, http.StatusNotFound, status.Newf(codes.Unimplemented, "there is no method %s%s", input.Quote(r.URL.Path), hint))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, status.New(codes.Unimplemented, "call the method with POST"))
	default:
		body, err := rt.call(r, to)
		if status.Code(err) == codes.ResourceExhausted && r.Header.Get("Expect") == "" {
			_, _ = io.CopyN(io.Discard, r.Body, 2*maxRequest) // many clients hear no answer until they have sent it all
		}
		if err != nil {
			fail(w, err)
			return
		}
		reply(w, http.StatusOK, body)
	}
}

// contextOf gives a request's headers to the guard as gRPC would.
func contextOf(r *http.Request) context.Context {
	h := r.Header
	return metadata.NewIncomingContext(r.Context(), metadata.MD{authorization: h["Authorization"], traceParent: h["Traceparent"], traceState: h["Tracestate"]})
}

func (rt *router) call(r *http.Request, to route) ([]byte, error) {
	if to.handle == nil {
		return rt.evaluate(r, to)
	}
	res, err := rt.guard.invoke(contextOf(r), to, func(ctx context.Context, c *call, req proto.Message) error {
		body, err := readBody(ctx, c, r)
		if err != nil {
			return err
		}
		return decodeBody(r, body, req)
	})
	if err != nil {
		return nil, err
	}
	body, err := apijson.Marshal(res.(proto.Message))
	if err != nil {
		return nil, status.Errorf(codes.Internal, "write the response: %v", err)
	}
	return body, nil
}

// readBody reads a request, if its caller may make it and there is room for it.
func readBody(ctx context.Context, c *call, r *http.Request) ([]byte, error) {
	if c.caller != nil {
		if err := c.authorize(ctx); err != nil {
			return nil, err
		}
	}
	if r.ContentLength > int64(c.mostBytes()) {
		return nil, c.tooLarge()
	}
	var body []byte
	// One of unknown length gets its room in steps that double. A byte to spare shows where it ends.
	for step := max(int(r.ContentLength)+1, smallRequest/2); ; step = min(len(body), c.mostBytes()+1-len(body)) {
		if step == 0 {
			return nil, c.tooLarge()
		} else if err := c.expect(step); err != nil {
			return nil, err
		}
		read := bytes.NewBuffer(slices.Grow(body, step+bytes.MinRead))
		n, err := read.ReadFrom(io.LimitReader(r.Body, int64(step)))
		body = read.Bytes()
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "read the request: %v", err)
		} else if n < int64(step) {
			break
		}
	}
	if len(body) <= smallRequest || strings.HasPrefix(r.URL.Path, eventsPath) { // an event is read as a stream
		return body, nil
	}
	return body, c.expectValues(jsonValues(body))
}

func decodeBody(r *http.Request, body []byte, req proto.Message) error {
	if strings.HasPrefix(r.URL.Path, eventsPath) {
		return decodeEvent(r, body, req.(*preceptv1.LoadEventRequest))
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := apijson.Unmarshal(body, req); err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	return nil
}

// fail answers with a call's error.
func fail(w http.ResponseWriter, err error) {
	s := status.Convert(err)
	code := httpStatus(s.Code())
	if after := retryAfter(s); after > 0 {
		code = http.StatusTooManyRequests
		w.Header().Set("Retry-After", strconv.Itoa(int((after+time.Second-1)/time.Second)))
	}
	refuse(w, code, s)
}

func refuse(w http.ResponseWriter, code int, s *status.Status) {
	if s.Code() == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	body, _ := json.Marshal(struct { // two strings of valid UTF-8 always marshal
		Code    string `json:"code"`
		Message string `json:"message"`
	}{codeName(s.Code()), strings.ToValidUTF8(s.Message(), "?")})
	reply(w, code, body)
}

// reply starts the write timeout itself: a load or a check of the log may take any time before it.
func reply(w http.ResponseWriter, code int, body []byte) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)+1))
	h.Set("X-Content-Type-Options", "nosniff")
	// Either fails only when the client has gone.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n'))
}

func httpStatus(code codes.Code) int {
	const clientClosedRequest = 499
	switch code {
	case codes.InvalidArgument, codes.FailedPrecondition, codes.OutOfRange:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.AlreadyExists, codes.Aborted:
		return http.StatusConflict
	case codes.ResourceExhausted:
		return http.StatusRequestEntityTooLarge
	case codes.Canceled:
		return clientClosedRequest
	case codes.Unimplemented:
		return http.StatusNotImplemented
	case codes.Unavailable:
		return http.StatusServiceUnavailable
	case codes.DeadlineExceeded:
		return http.StatusGatewayTimeout
	default:
		return http.StatusInternalServerError
	}
}
