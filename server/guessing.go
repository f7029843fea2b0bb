package server

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	minTokenLength   = 16
	minDistinctBytes = 6 // so that a row of one letter is not enough

	freeWrongTokens  = 5                      // are answered at once
	pausePerWrong    = 100 * time.Millisecond // for each recent wrong token beyond those
	maxPause         = 2 * time.Second
	forgetWrongAfter = time.Second // one wrong token is forgotten in each such period
	maxWrongCounted  = 60
	maxPaused        = 4096
)

// TokenAdvice says how to choose a token that is not [Guessable].
const TokenAdvice = "an admin token needs at least 16 random characters, as from `openssl rand -hex 16`"

// Guessable reports whether a token is too short or too plain for a port that is [Exposed].
func Guessable(token string) bool {
	var seen [256]bool
	distinct := 0
	for i := 0; i < len(token) && distinct < minDistinctBytes; i++ {
		if !seen[token[i]] {
			seen[token[i]] = true
			distinct++
		}
	}
	return len(token) < minTokenLength || distinct < minDistinctBytes
}

// Exposed reports whether other machines can reach a listener.
func Exposed(l net.Listener) bool {
	tcp, isTCP := l.Addr().(*net.TCPAddr)
	return isTCP && !tcp.IP.IsLoopback()
}

// wrongTokens counts the recent wrong tokens, from all addresses together. Only wrong tokens wait, so it can lock nobody out.
type wrongTokens struct {
	pause  func(context.Context, time.Duration) // nil to sleep
	paused atomic.Int32                         // the answers that are waiting

	mu             sync.Mutex
	allForgottenAt time.Time // when the last of them will have been forgotten
}

// slowDown delays the answer to a wrong token. The more of them there have been lately, the longer it waits.
func (w *wrongTokens) slowDown(ctx context.Context) {
	wait := w.count(time.Now())
	paused := w.paused.Add(1)
	defer w.paused.Add(-1)
	switch {
	case wait <= 0, paused > maxPaused: // each answer that waits holds memory
	case w.pause != nil:
		w.pause(ctx, wait)
	default:
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

// count counts a wrong token, and returns its pause.
func (w *wrongTokens) count(now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	recent := min(max(0, w.allForgottenAt.Sub(now))+forgetWrongAfter, maxWrongCounted*forgetWrongAfter)
	w.allForgottenAt = now.Add(recent)
	return min((recent/forgetWrongAfter-freeWrongTokens)*pausePerWrong, maxPause)
}
