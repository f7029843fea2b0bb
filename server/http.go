package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	rpccode "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/apijson"
)

// A router serves gRPC's unary methods as HTTP/JSON, through the same handlers and the same guard.
type router struct {
	guard   *guard
	health  healthv1.HealthServer
	methods map[string]route // by path
}

type route struct {
	method  string // in full, as gRPC has it
	service any
	handle  grpc.MethodHandler // nil for AuthZEN
}

// RegisterService makes a router a [grpc.ServiceRegistrar].
func (rt *router) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		method := "/" + desc.ServiceName + "/" + m.MethodName
		rt.methods[method] = route{method, service, m.Handler}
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
	case r.URL.Path == "/healthz":
		rt.healthz(w, r)
	case strings.HasPrefix(r.URL.Path, keysPath):
		rt.keys(w, r)
	case !found:
		hint := input.Hint(r.URL.Path, slices.Collect(maps.Keys(rt.methods)))
		refuse(w, http.StatusNotFound, status.Newf(codes.Unimplemented, "there is no method %s%s", input.Quote(r.URL.Path), hint))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, status.New(codes.Unimplemented, "call the method with POST"))
	default:
		body, err := rt.call(w, r, to)
		if err != nil {
			refuse(w, httpStatus(status.Code(err)), status.Convert(err))
			return
		}
		reply(w, http.StatusOK, body)
	}
}

func (rt *router) call(w http.ResponseWriter, r *http.Request, to route) ([]byte, error) {
	ctx := metadata.NewIncomingContext(r.Context(), metadata.MD{authorization: r.Header.Values(authorization)})
	if !isOpen(to.method) { // first, so that a stranger's body is not read
		err := rt.guard.within(to.method, func() error {
			c, err := rt.guard.admit(ctx, to.method)
			ctx = context.WithValue(ctx, callKey{}, c)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if to.handle == nil {
		return rt.evaluate(ctx, w, r)
	}
	decode := func(req any) error { return decodeBody(w, r, req.(proto.Message)) }
	res, err := to.handle(to.service, ctx, decode, rt.guard.unary)
	if err != nil {
		return nil, err
	}
	body, err := apijson.Marshal(res.(proto.Message))
	if err != nil {
		return nil, status.Errorf(codes.Internal, "write the response: %v", err)
	}
	return body, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	most := int64(maxRequest)
	if isOpen(r.URL.Path) {
		most = 4 << 10
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, most))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, status.Errorf(codes.ResourceExhausted, "the request is larger than %d bytes; send a large file through UploadChunk, and a large batch in parts", most)
	} else if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "read the request: %v", err)
	}
	return body, nil
}

func decodeBody(w http.ResponseWriter, r *http.Request, req proto.Message) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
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

func (rt *router) healthz(w http.ResponseWriter, r *http.Request) {
	res, err := rt.health.Check(r.Context(), &healthv1.HealthCheckRequest{})
	code := http.StatusOK
	if err != nil || res.GetStatus() != healthv1.HealthCheckResponse_SERVING {
		code = http.StatusServiceUnavailable
	}
	reply(w, code, []byte(`{"status":"`+res.GetStatus().String()+`"}`))
}

func refuse(w http.ResponseWriter, code int, s *status.Status) {
	if s.Code() == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	body, _ := json.Marshal(struct { // two strings of valid UTF-8 always marshal
		Code    string `json:"code"`
		Message string `json:"message"`
	}{rpccode.Code(s.Code()).String(), strings.ToValidUTF8(s.Message(), "?")})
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
