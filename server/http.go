package server

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// serveAPI answers every HTTP request but the console's. A unary method is a POST of JSON to its gRPC path.
func (s *server) serveAPI(w http.ResponseWriter, r *http.Request) {
	if id := r.Header.Get("X-Request-ID"); id != "" {
		w.Header().Set("X-Request-ID", id)
	}
	switch path := r.URL.Path; {
	case path == configurationPath:
		serveAuthZENConfiguration(w, r)
	case path == evaluationPath, path == evaluationsPath:
		servePost(w, r, s.routes[preceptv1.DecisionService_ValidateActions_FullMethodName], s.evaluate)
	case path == actionSearchPath:
		servePost(w, r, s.routes[preceptv1.DecisionService_ListOptions_FullMethodName], s.searchActions)
	case slices.Contains(probePaths, path):
		s.serveProbe(w, r)
	case path == metricsPath:
		s.serveMetrics(w, r)
	case strings.HasPrefix(path, keysPath):
		s.serveKeys(w, r)
	case strings.HasPrefix(path, slackPath):
		s.serveSlack(w, r)
	case isSignedEvent(r):
		s.serveSignedEvent(w, r)
	case isEvent(r):
		servePost(w, r, s.routes[preceptv1.GraphService_LoadEvent_FullMethodName], s.callJSON)
	case s.routes[path] != nil:
		servePost(w, r, s.routes[path], s.callJSON)
	default:
		hint := input.HintFromKeys(path, s.routes)
		writeStatus(w, http.StatusNotFound, status.Newf(codes.Unimplemented, "there is no method %s%s", input.Quote(path), hint))
	}
}

func servePost(w http.ResponseWriter, r *http.Request, to *route, answer func(*http.Request, *route) ([]byte, error)) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		writeStatus(w, http.StatusMethodNotAllowed, status.New(codes.Unimplemented, "call the method with POST"))
		return
	}
	body, err := answer(r, to)
	if status.Code(err) == codes.ResourceExhausted && r.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.Body, 2*maxRequest) // many clients read no answer until they have sent it all
	}
	if err != nil {
		writeError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, body)
}

// contextOf gives a request's headers to the guard as gRPC would.
func contextOf(r *http.Request) context.Context {
	md := metadata.MD{authorization: r.Header["Authorization"], traceParent: r.Header["Traceparent"], traceState: r.Header["Tracestate"]}
	return metadata.NewIncomingContext(r.Context(), md)
}

func (s *server) callJSON(r *http.Request, to *route) ([]byte, error) {
	return marshalResponse(s.invoke(contextOf(r), to, func(c *call, req proto.Message) error {
		body, err := readBody(c, r)
		if err != nil {
			return err
		}
		return decodeBody(r, body, req)
	}))
}

// marshalResponse returns a call's result as JSON, or its error.
func marshalResponse(res any, err error) ([]byte, error) {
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
func readBody(c *call, r *http.Request) ([]byte, error) {
	if c.caller != nil {
		if err := c.authorize(r.Context()); err != nil {
			return nil, err
		}
	}
	if r.ContentLength > int64(c.maxBytes()) {
		return nil, c.tooLarge()
	}
	body, err := readInSteps(c, r.Body, max(int(r.ContentLength)+1, smallRequest/2), c.maxBytes(), c.tooLarge)
	if err != nil || len(body) <= smallRequest || isEvent(r) { // an event is read as a stream
		return body, err
	}
	return body, c.reserveValues(countJSONValues(body))
}

// readInSteps reserves a body's memory in steps that double, from a first one. Asking for one byte too many shows where it ends.
func readInSteps(c *call, from io.Reader, step, maxBytes int, tooLarge func() error) (body []byte, _ error) {
	for {
		if err := c.reserve(step); err != nil {
			return nil, err
		}
		read := bytes.NewBuffer(slices.Grow(body, step+bytes.MinRead))
		n, err := read.ReadFrom(io.LimitReader(from, int64(step)))
		body = read.Bytes()
		switch {
		case err != nil:
			return nil, status.Errorf(codes.InvalidArgument, "read the request: %v", err)
		case n < int64(step):
			return body, nil
		case len(body) > maxBytes:
			return nil, tooLarge()
		}
		step = min(len(body), maxBytes+1-len(body))
	}
}

func decodeBody(r *http.Request, body []byte, req proto.Message) error {
	if isEvent(r) {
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

// writeError answers with a call's error.
func writeError(w http.ResponseWriter, err error) {
	s := status.Convert(err)
	code := httpStatus(s.Code())
	if after := retryAfter(s); after > 0 {
		code = http.StatusTooManyRequests
		w.Header().Set("Retry-After", strconv.Itoa(int((after+time.Second-1)/time.Second)))
	}
	writeStatus(w, code, s)
}

func writeStatus(w http.ResponseWriter, code int, s *status.Status) {
	if s.Code() == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	body, _ := json.Marshal(struct { // two strings of valid UTF-8 always marshal
		Code    string `json:"code"`
		Message string `json:"message"`
	}{codeName(s.Code()), strings.ToValidUTF8(s.Message(), "?")})
	writeJSON(w, code, body)
}

// writeJSON starts the write timeout itself: a load or a check of the log may take any time before it.
func writeJSON(w http.ResponseWriter, code int, body []byte) {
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
	return cmp.Or(httpStatuses[code], http.StatusInternalServerError)
}

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.OutOfRange:         http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.Aborted:            http.StatusConflict,
	codes.ResourceExhausted:  http.StatusRequestEntityTooLarge,
	codes.Canceled:           499, // "client closed request", which net/http has no name for
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}

// tenantInPath returns the tenant whose name comes after a prefix.
func (s *server) tenantInPath(r *http.Request, prefix string) (Tenant, error) {
	i := slices.IndexFunc(s.tenants, func(t Tenant) bool { return prefix+t.Name() == r.URL.Path })
	if i < 0 {
		return nil, status.Error(codes.NotFound, "there is no such tenant; ask for "+prefix+"TENANT")
	}
	return s.tenants[i], nil
}

// keysPath, with a tenant's name after it, gives its public keys. JWT libraries fetch them with no token.
const keysPath = "/jwks/"

func (s *server) serveKeys(w http.ResponseWriter, r *http.Request) {
	t, err := s.tenantInPath(r, keysPath)
	if err != nil {
		writeError(w, err)
		return
	}
	res, err := s.unlessDraining(keysPath, func() (any, error) {
		getKeys := s.routes[preceptv1.AccessService_GetKeys_FullMethodName].method
		return t.Call(r.Context(), nil, getKeys, getKeys.NewRequest())
	})
	if err != nil { // its cause is not for an anonymous caller
		writeStatus(w, http.StatusServiceUnavailable, status.New(codes.Unavailable, "the keys cannot be read now; try again"))
		return
	}
	writeJSON(w, http.StatusOK, []byte(res.(*preceptv1.GetKeysResponse).GetJwksJson()))
}
