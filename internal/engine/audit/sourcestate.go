package audit

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// sourceStates returns what the log says of each source, the stale ones first. How a live one fares is known only to its process.
func sourceStates(head graph.View, now value.Instant) (states []*preceptv1.SourceState) {
	for _, source := range head.Definitions().Schema.Sources {
		loaded, isLive := loadedFields(head, source.Name)
		state := &preceptv1.SourceState{Name: source.Name, Loaded: !isLive || len(loaded) > 0}
		if isLive {
			state.Live = &preceptv1.LiveHealth{}
		}
		if source.Lag != nil {
			state.Lag = durationpb.New(*source.Lag)
		}
		if source.FreshFor > 0 {
			state.FreshFor = durationpb.New(source.FreshFor)
		}
		if newest, known := head.LatestAsOf(source.Name); known && source.StaleWhenSilent && state.GetLoaded() {
			staleAt := newest.Add(graph.MaxSourceSilence)
			state.StaleAt, state.Stale = timestampOf(staleAt), staleAt <= now
		}
		oldest := value.Forever
		for topic, at := range head.CoveredAsOf(source.Name) {
			if isLive && !loaded[topic] {
				continue
			}
			oldest = min(oldest, at)
			if source.FreshFor > 0 && at.Add(source.FreshFor) < now {
				state.Stale = true
				state.StaleTopics = append(state.StaleTopics, topic)
			}
		}
		slices.Sort(state.GetStaleTopics())
		state.CoveredAt = timestampOf(oldest)
		states = append(states, state)
	}
	slices.SortFunc(states, func(a, b *preceptv1.SourceState) int {
		return cmp.Or(trueFirst(a.GetStale(), b.GetStale()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return states
}
