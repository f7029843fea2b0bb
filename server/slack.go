package server

import (
	"errors"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
)

// slackPath, with a tenant's name after it, is the interactivity URL of that tenant's Slack app.
const slackPath = "/slack/"

// maxSlackRequest has room for a click with the longest message, however that is escaped.
const maxSlackRequest = 256 << 10

// serveSlack takes a click. Slack's signature takes the place of a token.
func (s *server) serveSlack(w http.ResponseWriter, r *http.Request) {
	servePost(w, r, &route{path: slackPath}, func(r *http.Request, to *route) ([]byte, error) {
		c := &call{route: to, conn: connOf(r.Context()), start: time.Now()}
		if err := s.checkSignedInPlaintext(c); err != nil {
			return nil, err
		}
		_, err := s.unlessDraining(slackPath, func() (any, error) {
			return s.asAnonymous(c, func(c *call) (any, error) { return nil, s.receiveFromSlack(c, w, r) })
		})
		if status.Code(err) == codes.Unauthenticated {
			s.wrongTokens.slowDown(r.Context())
		}
		return []byte("{}"), err
	})
}

func (s *server) receiveFromSlack(c *call, w http.ResponseWriter, r *http.Request) error {
	t, err := s.tenantInPath(r, slackPath)
	if err != nil {
		return err
	}
	s.admitUnverified(c)
	defer c.ticket.Release()
	body, err := readUnverified(c, w, r, maxSlackRequest, func() error {
		return status.Errorf(codes.ResourceExhausted, "a request from Slack has at most %d bytes", maxSlackRequest)
	})
	if err == nil {
		err = t.ReceiveFromSlack(r.Context(), r.Header, body)
	}
	if errors.Is(err, slackapp.ErrSignature) {
		return status.Error(codes.Unauthenticated, err.Error())
	}
	return err
}
