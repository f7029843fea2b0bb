package ledger

import (
	"log/slog"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

const (
	// While the log's time is ahead of the host's, it runs slow by one part in slowDownBy, so that the two meet again.
	slowDownBy = 16
	// maxQuietLag is how far the host's clock may be behind the log's without a warning.
	maxQuietLag = 5 * time.Second
)

// A clock gives the log's time, which never goes backwards. Usually that is the host's time. If the host's time steps back, the
// log's time goes on by the host's monotonic clock. Standing still instead would keep permits from lapsing and facts from going stale.
type clock struct {
	host func() time.Time

	mu           sync.Mutex
	latest       value.Instant // that the log holds, or that now has given
	anchor       value.Instant // the last time that came from the host or the log,
	hostAtAnchor time.Time     // and the host's time when it did
	warned       bool
}

func (c *clock) now() value.Instant {
	c.mu.Lock()
	defer c.mu.Unlock()
	hostTime := c.host()
	isMonotonic := hostTime != hostTime.Round(0) // a test's clock, which is set by hand, is not
	if isMonotonic && !c.hostAtAnchor.IsZero() {
		passed := hostTime.Sub(c.hostAtAnchor)
		c.latest = max(c.latest, c.anchor.Add(passed-passed/slowDownBy))
		c.warnIfBehind(c.latest.Time().Sub(hostTime))
	}
	if host := value.Instant(hostTime.UnixMicro()); host >= c.latest {
		c.latest, c.anchor, c.hostAtAnchor = host, host, hostTime
	}
	return c.latest
}

// advanceTo takes the clock up to an entry's time.
func (c *clock) advanceTo(t value.Instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t > c.latest {
		c.latest, c.anchor, c.hostAtAnchor = t, t, c.host()
	}
}

func (c *clock) warnIfBehind(behind time.Duration) {
	if behind <= 0 {
		c.warned = false
	} else if behind > maxQuietLag && !c.warned {
		c.warned = true
		slog.Warn("this host's clock is behind the log, whose own time is used until they meet", "behind", behind.Round(time.Second).String())
	}
}
