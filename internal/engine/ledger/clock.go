package ledger

import (
	"log/slog"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

const (
	// While the log's time is ahead of the host's, it loses one part in slew, so that the two meet again.
	slew = 16
	// farBehind is how far the host's clock may be behind the log's without a warning.
	farBehind = 5 * time.Second
)

// A clock gives the log's time, which is the host's unless that would take it back. It then goes on by the
// host's monotonic clock. If it stood still, no permit would lapse and no fact go stale until the host caught up.
type clock struct {
	host func() time.Time

	mu     sync.Mutex
	latest value.Instant // that the log holds, or that now has given
	from   value.Instant // the last time that came from the host or the log,
	since  time.Time     // and the host's reading when it did
	warned bool
}

func (c *clock) now() value.Instant {
	c.mu.Lock()
	defer c.mu.Unlock()
	reading := c.host()
	if reading != reading.Round(0) && !c.since.IsZero() { // a clock that is set by hand has no monotonic reading
		passed := reading.Sub(c.since)
		c.latest = max(c.latest, c.from.Add(passed-passed/slew))
		c.warn(c.latest.Time().Sub(reading))
	}
	if host := value.Instant(reading.UnixMicro()); host >= c.latest {
		c.latest, c.from, c.since = host, host, reading
	}
	return c.latest
}

// reach takes the clock up to an entry's time.
func (c *clock) reach(t value.Instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t > c.latest {
		c.latest, c.from, c.since = t, t, c.host()
	}
}

func (c *clock) warn(behind time.Duration) {
	if behind <= 0 {
		c.warned = false
	} else if behind > farBehind && !c.warned {
		c.warned = true
		slog.Warn("this host's clock is behind the log, whose own time is used until they meet", "behind", behind.Round(time.Second).String())
	}
}
