package console

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A timeline sets each fact against two axes: when it held, and since when it has been known.
type timeline struct {
	Valid, Known axis
	Rows         []timelineRow
}

type timelineRow struct {
	*v1.Fact
	Key          string
	Anchor       bool // it is the first with its key
	LoadedAt     *timestamppb.Timestamp
	Valid, Known bar
	Unseen       bool // it was loaded after the view
	Outside      bool // by its own dates, it does not hold at the view's time
}

// A bar's position is in percentages of its track.
type bar struct{ X, Width string }

// An axis runs from its first time to its last, with a margin at each end for what has no bound.
type axis struct {
	First, Last *timestamppb.Timestamp
	Mark        string // where the view is
}

func axisOver(times []time.Time, view time.Time) axis {
	times = append(times, view)
	a := axis{First: timestamppb.New(slices.MinFunc(times, time.Time.Compare)), Last: timestamppb.New(slices.MaxFunc(times, time.Time.Compare))}
	a.Mark = percentage(a.position(timestamppb.New(view), 0))
	return a
}

func (a axis) position(t *timestamppb.Timestamp, unbounded float64) float64 {
	const margin = 6
	if t == nil {
		return unbounded
	}
	first, last := a.First.AsTime().UnixMilli(), a.Last.AsTime().UnixMilli()
	return margin + (100-2*margin)*float64(t.AsTime().UnixMilli()-first)/float64(max(last-first, 1))
}

func (a axis) bar(from, to *timestamppb.Timestamp) bar {
	start := a.position(from, 0)
	return bar{percentage(start), percentage(max(a.position(to, 100)-start, 1))}
}

func percentage(p float64) string { return fmt.Sprintf("%.2f%%", p) }

// drawTimeline marks a view on a history. knownAt is nil where the view was picked by its revision, or is the latest.
func drawTimeline(history *v1.GetNodeHistoryResponse, at time.Time, revision uint64, knownAt *timestamppb.Timestamp, now time.Time) (t timeline) {
	var valid, known []time.Time
	viewed := now
	for _, f := range history.GetFacts() {
		for _, bound := range []*timestamppb.Timestamp{f.GetValidFrom(), f.GetValidTo()} {
			if bound != nil {
				valid = append(valid, bound.AsTime())
			}
		}
		if loaded := history.GetLoadedAt()[f.GetRevision()]; loaded != nil {
			known = append(known, loaded.AsTime())
			if f.GetRevision() <= revision && revision < history.GetRevision() {
				viewed = loaded.AsTime()
			}
		}
	}
	if knownAt != nil {
		viewed = knownAt.AsTime()
	}
	t.Valid = axisOver(valid, at)
	t.Known = axisOver(append(known, now), viewed)
	seen := map[string]bool{}
	for _, f := range history.GetFacts() {
		key := factKey(f)
		loaded := history.GetLoadedAt()[f.GetRevision()]
		t.Rows = append(t.Rows, timelineRow{
			Fact: f, Key: key, Anchor: !seen[key], LoadedAt: loaded, Unseen: f.GetRevision() > revision,
			Valid: t.Valid.bar(f.GetValidFrom(), f.GetValidTo()), Known: t.Known.bar(loaded, nil),
			Outside: f.GetValidFrom() != nil && at.Before(f.GetValidFrom().AsTime()) || f.GetValidTo() != nil && !at.Before(f.GetValidTo().AsTime()),
		})
		seen[key] = true
	}
	return t
}
