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
	firstPause = 50 * time.Millisecond
	maxPause   = time.Second
)

// send repeats one request until it is answered or the timeout is over. The request must be
// safe to repeat. longPoll is how long the request asks the server to wait.
func send[Req, Res any](
	ctx context.Context, c *Client, longPoll time.Duration, method func(context.Context, Req, ...grpc.CallOption) (Res, error), req Req,
) (Res, error) {
	limited, cancel := context.WithTimeout(ctx, longPoll+c.config.Timeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		attempt, cancel := context.WithTimeout(limited, longPoll+c.config.Timeout/2) // leaves time for another, if the reply is lost
		res, err := method(attempt, req)
		cancel()
		switch code := status.Code(err); {
		case err == nil:
			return res, nil
		case (isTransient(code) || isShed(err)) && sleep(limited, pause/2+rand.N(pause/2)):
		case ctx.Err() != nil:
			return res, fmt.Errorf("no answer from %s: %w", c.config.Server, ctx.Err())
		default:
			return res, c.failure(status.Convert(err))
		}
	}
}

func isTransient(code codes.Code) bool {
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Aborted
}

// isShed reports whether a busy server shed a request. It then says when to retry, which it does not for a request that is too large.
func isShed(err error) bool {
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

// GRPCStatus lets status.Code find the code.
func (f failure) GRPCStatus() *status.Status { return status.New(f.code, f.text) }

// failure words a status. It trusts nothing in the message: whatever answered may have sent a whole web page, or echoed the token.
func (c *Client) failure(s *status.Status) error {
	text := s.Message()
	for _, token := range []string{c.config.Token, c.config.ExecutorToken, c.config.ConfirmerToken} {
		if token != "" {
			text = strings.ReplaceAll(text, token, "(token)")
		}
	}
	text = fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " "))
	switch {
	case s.Code() == codes.DeadlineExceeded:
		text = fmt.Sprintf("no answer from %s in %s", c.config.Server, c.config.Timeout)
	case isTransient(s.Code()):
		text = fmt.Sprintf("no answer from %s: %s", c.config.Server, text)
	case s.Code() == codes.Unauthenticated:
		text = c.config.Server + " refused the token"
	}
	return failure{s.Code(), text}
}
