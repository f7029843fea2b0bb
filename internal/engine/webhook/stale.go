package webhook

import (
	"context"
	"fmt"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

// maxNotices bounds the events of stale sources that wait for one receiver, since they are part of its progress. Older ones are set aside.
const maxNotices = 100

// A StaleSource is a loaded source whose facts are too old, or a live one that fails.
type StaleSource struct {
	Name   string
	Since  value.Instant // when it went stale, or last failed
	IsLive bool
}

// liveFailurePeriod is how often a live source's failure is reported, at most. Replicas may fare differently, so none can say that it is over.
const liveFailurePeriod = value.Instant(time.Hour / time.Microsecond)

// report returns the source's key among those reported, its event's id, and the time until which it stays reported at least.
func (source StaleSource) report() (key, id string, until value.Instant) {
	if !source.IsLive {
		return source.Name, fmt.Sprintf("%s-%d", source.Name, int64(source.Since)), source.Since
	}
	start := source.Since - source.Since%liveFailurePeriod
	id = fmt.Sprintf("%s-live-%d", source.Name, int64(start))
	return id, id, start + liveFailurePeriod
}

// staleNews returns the stale sources that have not been reported, and the keys of reported ones that are no longer stale.
func (s *sender) staleNews(set *settings, p *progress) (unreported []StaleSource, recovered []string) {
	if set.since[staleEvent] == 0 {
		return nil, nil
	}
	now, current := s.now(), map[string]bool{}
	for _, source := range s.Stale(now) {
		key, _, until := source.report()
		if source.IsLive && now >= until {
			continue
		}
		current[key] = true
		if _, isReported := p.GetStale()[key]; !isReported {
			unreported = append(unreported, source)
		}
	}
	for key, until := range p.GetStale() {
		if !current[key] && int64(now) > until {
			recovered = append(recovered, key)
		}
	}
	return unreported, recovered
}

func (s *sender) hasStaleNews(set *settings, p *progress) bool {
	unreported, recovered := s.staleNews(set, p)
	return len(unreported)+len(recovered) > 0
}

// noteStale queues an event for each source that has gone stale. It does so while the receiver is down too, since no entry records that.
func (s *sender) noteStale(ctx context.Context, set *settings, p *progress) error {
	if set.since[staleEvent] == 0 {
		p.Stale, p.Notices = nil, nil
		return nil
	} else if p.Stale == nil {
		p.Stale = map[string]int64{}
	}
	unreported, recovered := s.staleNews(set, p)
	for _, key := range recovered {
		delete(p.GetStale(), key)
	}
	for _, source := range unreported {
		key, id, until := source.report()
		ev := s.newEvent(staleEvent, id, int64(source.Since))
		ev.Source, ev.Live = source.Name, source.IsLive
		notice, err := ev.stored(s.followed.Load())
		if err != nil {
			return err
		}
		p.Stale[key], p.Notices = int64(until), append(p.Notices, notice)
	}
	for ; len(p.GetNotices()) > maxNotices; p.Notices = p.GetNotices()[1:] {
		if err := s.setAside(ctx, p, p.GetNotices()[0]); err != nil {
			return err
		}
	}
	return nil
}

// sendNotices sends the events of the sources that went stale by a revision.
func (s *sender) sendNotices(ctx context.Context, set *settings, p *progress, upTo uint64) error {
	for len(p.GetNotices()) > 0 && p.GetNotices()[0].GetRevision() <= upTo {
		if err := s.send(ctx, set, p, p.GetNotices()[0]); err != nil {
			return err
		}
		p.Notices = p.GetNotices()[1:]
	}
	return nil
}
