package precept

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
)

// send repeats one request until it is answered or the timeout is over. held is how
// long the server was asked to hold it. The request must be safe to repeat.
func send[Req, Res any](ctx context.Context, c *Client, held time.Duration, method func(context.Context, Req, ...grpc.CallOption) (Res, error), req Req) (Res, error) {
	limited, cancel := context.WithTimeout(ctx, held+c.config.Timeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		attempt, cancel := context.WithTimeout(limited, held+c.config.Timeout/2) // leaves time for another, if the reply is lost
		res, err := method(attempt, req)
		cancel()
		switch code := status.Code(err); {
		case err == nil:
			return res, nil
		case (transient(code) || shed(err)) && sleep(limited, pause/2+rand.N(pause/2)):
		case ctx.Err() != nil:
			return res, fmt.Errorf("no answer from %s: %w", c.config.Server, ctx.Err())
		default:
			return res, c.failure(status.Convert(err))
		}
	}
}

func transient(code codes.Code) bool {
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Aborted
}

// shed tells a server that is busy, which says when to try again, from a request that is too large.
func shed(err error) bool {
	s := status.Convert(err)
	return s.Code() == codes.ResourceExhausted && len(s.Proto().GetDetails()) > 0
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// A failure is a request's error, in words that are fit for a model.
type failure struct {
	code codes.Code
	text string
}

func (f failure) Error() string { return f.text }

// GRPCStatus lets status.Code see through the words.
func (f failure) GRPCStatus() *status.Status { return status.New(f.code, f.text) }

// failure trusts nothing in a status: whatever answered may have sent a whole page, or the request back.
func (c *Client) failure(s *status.Status) error {
	text := s.Message()
	for _, token := range []string{c.config.Token, c.config.ExecutorToken} {
		if token != "" {
			text = strings.ReplaceAll(text, token, "(token)")
		}
	}
	text = fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " "))
	switch {
	case s.Code() == codes.DeadlineExceeded:
		text = fmt.Sprintf("no answer from %s in %s", c.config.Server, c.config.Timeout)
	case transient(s.Code()):
		text = fmt.Sprintf("no answer from %s: %s", c.config.Server, text)
	case s.Code() == codes.Unauthenticated:
		text = c.config.Server + " refused the token"
	}
	return failure{s.Code(), text}
}
