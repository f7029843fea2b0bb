package webhook

import (
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A burstDetector finds the denials that start a burst: size denials of one agent within window. It reads only the log,
// so replicas agree. A burst lasts while each further denial has enough others in the window before it.
// After that the count starts again. Times are in microseconds.
type burstDetector struct {
	size    int
	window  int64
	agents  map[string]*recentDenials
	starts  map[uint64]bool // the denials that started a burst, by revision, until their events are sent
	upTo    uint64          // the last revision that it has counted
	pruneAt int
}

type recentDenials struct {
	times   []int64 // of one agent's last denials within the window, at most size of them
	inBurst bool
}

func newBurstDetector(size uint32, window int64) *burstDetector {
	return &burstDetector{size: int(size), window: window, agents: map[string]*recentDenials{}, starts: map[uint64]bool{}}
}

// add counts a denial. Denials must come in the log's order, and may come again.
func (b *burstDetector) add(agent string, revision uint64, at int64) {
	if revision <= b.upTo {
		return
	}
	b.upTo = revision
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
		b.starts[revision] = true
	case !enough && s.inBurst:
		*s = recentDenials{times: []int64{at}}
	}
}

func (b *burstDetector) isOver(s *recentDenials, now int64) bool {
	return s.times[len(s.times)-1] < now-b.window
}

// prune forgets the agents that can no longer matter. It runs each time that they have doubled.
func (b *burstDetector) prune(now int64) {
	if len(b.agents) >= b.pruneAt {
		maps.DeleteFunc(b.agents, func(_ string, s *recentDenials) bool { return b.isOver(s, now) })
		b.pruneAt = 2*len(b.agents) + 64
	}
}

// maxRecountedDenials bounds the denials that [burstDetector.skipTo] reads back.
const maxRecountedDenials = 4 * maxBurst

// skipTo counts the last denials up to a revision whose events have been sent, perhaps by
// another process. So a start in the middle of a burst neither misses nor repeats it.
func (b *burstDetector) skipTo(ctx context.Context, s store.Store, revision uint64) error {
	type denial struct {
		agent    string
		revision uint64
		at       int64
	}
	var recent []denial
	if revision > b.upTo {
		unseen := store.Range{From: record.Order(b.upTo + 1), To: record.Order(revision + 1), Reverse: true, Limit: maxRecountedDenials}
		for e, err := range record.LinkedSummaries(ctx, s, record.LinkVerdict, record.VerdictTarget(storedv1.Verdict_VERDICT_DENY), unseen) {
			if err != nil {
				return err
			}
			// Whether a denial in the last window was part of a burst depends on the window before that.
			if len(recent) > 0 && e.GetTime() < recent[0].at-2*b.window {
				break
			} else if isDenial(e.GetDecision()) {
				recent = append(recent, denial{e.GetDecision().GetCaller().GetAgent(), e.GetRevision(), e.GetTime()})
			}
		}
	}
	for _, one := range slices.Backward(recent) {
		b.add(one.agent, one.revision, one.at)
	}
	b.upTo = max(b.upTo, revision)
	maps.DeleteFunc(b.starts, func(start uint64, _ bool) bool { return start <= revision })
	return nil
}

func isDenial(d *storedv1.Decision) bool {
	return d.GetVerdict() == storedv1.Verdict_VERDICT_DENY && !d.GetRequest().GetDryRun()
}
