package server

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	shortestToken     = 16
	fewestDifferent   = 6 // characters, so that a row of one letter is not enough
	freeWrongTokens   = 5
	pausePerWrong     = 100 * time.Millisecond
	longestPause      = 2 * time.Second
	forgetWrongAfter  = time.Second // each, one after another
	mostWrongRecalled = 60
	mostPaused        = 4096
)

// TokenAdvice says how to choose a token that is not [Guessable].
const TokenAdvice = "an admin token needs at least 16 random characters, as from `openssl rand -hex 16`"

// Guessable reports whether a token is too short or too plain for a port that is [Exposed].
func Guessable(token string) bool {
	var seen [256]bool
	different := 0
	for i := 0; i < len(token) && different < fewestDifferent; i++ {
		if !seen[token[i]] {
			seen[token[i]] = true
			different++
		}
	}
	return len(token) < shortestToken || different < fewestDifferent
}

// Exposed reports whether other machines can reach a listener.
func Exposed(l net.Listener) bool {
	tcp, isTCP := l.Addr().(*net.TCPAddr)
	return isTCP && !tcp.IP.IsLoopback()
}

// guesses counts the recent wrong tokens, from all addresses together. Only wrong tokens wait, so it can lock nobody out.
type guesses struct {
	pause func(context.Context, time.Duration) // nil to sleep

	mu        sync.Mutex
	forgotten time.Time // when the last of them will be
	paused    int
}

// slowDown holds back the answer to a wrong token: the longer, the more of them there have been lately.
func (g *guard) slowDown(ctx context.Context) {
	wait := g.guesses.begin(time.Now())
	defer g.guesses.end()
	switch {
	case wait <= 0:
	case g.guesses.pause != nil:
		g.guesses.pause(ctx, wait)
	default:
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

// begin counts a wrong token, and returns its pause. Past [mostPaused] at once there is none, since each holds memory.
func (g *guesses) begin(now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	recent := min(max(0, g.forgotten.Sub(now))+forgetWrongAfter, mostWrongRecalled*forgetWrongAfter)
	g.forgotten = now.Add(recent)
	g.paused++
	if g.paused > mostPaused {
		return 0
	}
	return min((recent/forgetWrongAfter-freeWrongTokens)*pausePerWrong, longestPause)
}

func (g *guesses) end() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.paused--
}
