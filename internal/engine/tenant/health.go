package tenant

import (
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// addHealth adds to a source's state what only this process knows of it.
func (t *Tenant) addHealth(state *preceptv1.SourceState) {
	health, canRead := t.writer.Sources.Health(state.GetName())
	if state.GetLive() != nil && !canRead {
		state.Live = &preceptv1.LiveHealth{Failing: true, LastFailure: "this server was not started with a sources file that reads it"}
		return
	}
	if heard, isKnown := t.writer.Sources.LastHeard(state.GetName()); isKnown {
		state.HeardAt = timestamppb.New(heard.Time())
	}
	if state.GetLive() == nil {
		return
	}
	state.Live = &preceptv1.LiveHealth{
		Kind: string(health.Kind), Queries: health.Queries, Failures: health.Failures, Failing: health.IsFailing, LastFailure: health.LastFailure,
	}
	if health.Queries > 0 {
		state.Live.Latency = durationpb.New(health.Latency)
	}
	if health.FailedAt != 0 {
		state.Live.FailedAt = timestamppb.New(health.FailedAt.Time())
	}
}
