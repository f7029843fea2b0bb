package webhook

import (
	"maps"
	"time"
)

// unclaimedStartTTL is how long, by the log's time, the start of a burst waits to be claimed. Another replica's never is.
const unclaimedStartTTL = 10 * time.Minute

// burstDetector finds where each agent's denials start a burst. It goes by the log alone, so replicas
// agree on that. A burst lasts while each further denial has enough others within the window
// before it; the next one is counted afresh. Times are in microseconds.
type burstDetector struct {
	size    int
	window  int64
	agents  map[string]*recentDenials
	starts  map[uint64]int64 // the time of each denial that started a burst, by revision
	pruneAt int
}

type recentDenials struct {
	times   []int64 // of the last denials within the window, at most a burst's worth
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
		s.inBurst, b.starts[revision] = true, at
	case !enough && s.inBurst:
		*s = recentDenials{times: []int64{at}}
	}
}

func (b *burstDetector) isOver(s *recentDenials, now int64) bool {
	return s.times[len(s.times)-1] < now-b.window
}

// prune forgets what can no longer matter, each time that what is kept has doubled.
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
