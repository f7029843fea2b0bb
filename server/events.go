package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/signature"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/admission"
)

// eventsPath, with a map's name after it, is LoadEvent for a sender whose body is the event itself.
const eventsPath = "/events/"

// A signature can be checked only once the whole body is here, so until then anyone may be sending it.
const (
	maxSignedEvent     = 4 << 20  // bytes
	unverifiedBudget   = 64 << 20 // for all such bodies together, apart from the memory of known callers
	signedEventTimeout = 10 * time.Second
)

func isEvent(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, eventsPath) }

// isSignedEvent is false where there is a token too, as when a relay passes the sender's headers on.
func isSignedEvent(r *http.Request) bool {
	scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return isEvent(r) && !strings.EqualFold(scheme, "Bearer") && signature.IsSigned(r.Header)
}

func decodeEvent(r *http.Request, body []byte, req *preceptv1.LoadEventRequest) (err error) {
	req.Map = strings.TrimPrefix(r.URL.Path, eventsPath)
	req.PayloadJson = string(body)
	req.Source, err = sourceInQuery(r)
	return err
}

func sourceInQuery(r *http.Request) (source string, _ error) {
	for key, values := range r.URL.Query() {
		if key != "source" || len(values) > 1 {
			return "", status.Errorf(codes.InvalidArgument, "the query has %s; an event takes only source, once", input.Quote(key))
		}
		source = values[0]
	}
	return source, nil
}

// A signedEvent is one request whose signature takes the place of a token.
type signedEvent struct {
	*guard
	w      http.ResponseWriter
	r      *http.Request
	body   []byte
	sender *tenant.Sender // nil until the body is verified
}

func (s *server) serveSignedEvent(w http.ResponseWriter, r *http.Request) {
	servePost(w, r, s.routes[preceptv1.GraphService_LoadEvent_FullMethodName], func(r *http.Request, to *route) ([]byte, error) {
		e := &signedEvent{guard: s.guard, w: w, r: r}
		return marshalResponse(s.runAs(contextOf(r), to, e.authenticate, e.load))
	})
}

// authenticate reads the body, and finds the one sender that signed it.
func (e *signedEvent) authenticate(ctx context.Context, c *call) error {
	if err := e.checkSignedInPlaintext(c); err != nil {
		return err
	}
	_, err := e.asAnonymous(c, func(c *call) (any, error) { return nil, e.verify(c) })
	if err != nil {
		return err
	} else if e.sender == nil {
		e.body = nil // so that an answer that waits holds none of it
		e.wrongTokens.slowDown(ctx)
		return status.Error(codes.Unauthenticated, "the signature is not that of a source with this map under its events; "+
			"check the secret in the sources file, and that nothing on the way changes the body")
	}
	if e.sender.SignsTime() {
		c.conn.leaveLobby()
	}
	return nil
}

// verify sets the sender, if there is one. Whether a map has any is not for an anonymous caller to learn, so it always reads the body.
func (e *signedEvent) verify(c *call) (err error) {
	e.admitUnverified(c)
	defer c.ticket.Release()
	if e.body, err = readUnverified(c, e.w, e.r, maxSignedEvent, signedEventTooLarge); err != nil {
		return err
	}
	name := strings.TrimPrefix(e.r.URL.Path, eventsPath)
	for _, t := range e.tenants {
		for _, sender := range t.Senders() {
			if sender.Map != name {
				continue
			}
			switch isOurs, err := sender.Verify(e.r.Header, e.body); {
			case !isOurs:
			case err != nil:
				return status.Error(codes.Unauthenticated, err.Error())
			case e.sender != nil:
				return status.Error(codes.Unauthenticated, "the event has the signatures of two sources; send each its own")
			default:
				e.sender, c.tenant, c.caller = sender, t, sender.Caller
			}
		}
	}
	return nil
}

func (g *guard) checkSignedInPlaintext(c *call) error {
	if !g.allowsAnyAddress && checkPlaintext(c.conn.RemoteAddr()) != nil {
		return status.Error(codes.PermissionDenied, "this event came from a public address without TLS; "+
			"start the server with --tls-cert and --tls-key, or with --plaintext if the network itself is encrypted")
	}
	return nil
}

// admitUnverified gives a call its ticket. Each connection counts as a caller. With no bytes and no rate, it is always admitted.
func (g *guard) admitUnverified(c *call) {
	c.ticket, _ = g.unverifiedGate.Admit(admission.Caller{Name: c.conn.RemoteAddr().String()}, 0, c.start)
}

// readUnverified reserves memory only as bytes arrive, so that a length that is merely claimed takes none from other senders.
func readUnverified(c *call, w http.ResponseWriter, r *http.Request, maxBytes int, tooLarge func() error) ([]byte, error) {
	if r.ContentLength > int64(maxBytes) {
		return nil, tooLarge()
	}
	// Setting a deadline fails only when the client has gone.
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(signedEventTimeout))
	body, err := readInSteps(c, r.Body, smallRequest/2, maxBytes, tooLarge)
	if err == nil {
		_ = deadlines.SetReadDeadline(time.Time{}) // or it would cancel a slow load
	}
	return body, err
}

func signedEventTooLarge() error {
	return status.Errorf(codes.ResourceExhausted, "a signed event has at most %d bytes; send smaller batches, or post it with a token", maxSignedEvent)
}

func (e *signedEvent) load(c *call) (any, error) {
	if source, err := sourceInQuery(e.r); err != nil {
		return nil, err
	} else if source != "" && source != e.sender.Source {
		return nil, status.Errorf(codes.PermissionDenied, "the signature is that of the source %s; leave ?source= out", e.sender.Source)
	}
	if err := c.reserve(len(e.body)); err != nil {
		return nil, err
	} else if err := c.authorize(e.r.Context()); err != nil {
		return nil, err
	}
	return e.sender.Load(e.r.Context(), e.body)
}
