package webhook

import (
	"maps"
	"time"
)

// unclaimedStartTTL is how long, by the log's time, a burst's start is kept. One that another replica decided is never claimed.
const unclaimedStartTTL = 10 * time.Minute

// A burstDetector finds the denials that start a burst: size denials of one agent within window. It reads only the log,
// so replicas agree. A burst lasts while each further denial has enough others in the window before it.
// After that the count starts again. Times are in microseconds.
type burstDetector struct {
	size    int
	window  int64
	agents  map[string]*recentDenials
	starts  map[uint64]int64 // the time of each denial that started a burst, by revision
	pruneAt int
}

type recentDenials struct {
	times   []int64 // of one agent's last denials within the window, at most size of them
	inBurst bool
}

func newBurstDetector(size uint32, window int64) *burstDetector {
	return &burstDetector{size: int(size), window: window, agents: map[string]*recentDenials{}, starts: map[uint64]int64{}}
}

// add counts a denial. Denials must come in the log's order.
func (b *burstDetector) add(agent string, revision uint64, at int64) {
	b.prune(at)
	s := b.agents[agent]
	if s == nil || b.isOver(s, at) {
		s = &recentDenials{}
		b.agents[agent] = s
	}
	s.times = append(s.times, at)
	for len(s.times) > b.size || s.times[0] < at-b.window {
		s.times = s.times[1:]
	}
	switch enough := len(s.times) == b.size; {
	case enough && !s.inBurst:
		s.inBurst = true
		b.starts[revision] = at
	case !enough && s.inBurst:
		*s = recentDenials{times: []int64{at}}
	}
}

func (b *burstDetector) isOver(s *recentDenials, now int64) bool {
	return s.times[len(s.times)-1] < now-b.window
}

// prune forgets what can no longer matter. It runs each time that the maps have doubled.
func (b *burstDetector) prune(now int64) {
	if len(b.agents)+len(b.starts) < b.pruneAt {
		return
	}
	maps.DeleteFunc(b.agents, func(_ string, s *recentDenials) bool { return b.isOver(s, now) })
	maps.DeleteFunc(b.starts, func(_ uint64, at int64) bool { return at < now-unclaimedStartTTL.Microseconds() })
	b.pruneAt = 2*(len(b.agents)+len(b.starts)) + 64
}

// claim reports, once, whether the denial at a revision started a burst.
func (b *burstDetector) claim(revision uint64) bool {
	_, started := b.starts[revision]
	delete(b.starts, revision)
	return started
}
