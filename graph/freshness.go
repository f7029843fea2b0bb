package graph

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// isFresh reports whether a fact is within its source's fresh_for, by its own as_of or by that of the source's latest
// covers line. For the trace it returns that covers line if it needed one, or the retraction that made the fact stale.
// Under the supposition that stale values are as they were last known, every fact counts as fresh.
func (s *coverScope) isFresh(source *schema.Source, fact *Fact) (bool, *Fact) {
	isRecent := func(f *Fact) bool { return f != nil && f.AsOf.Add(source.FreshFor) >= s.reader.now }
	if fact.isLive {
		return true, nil
	} else if s.reader.isSilentTooLong(source) {
		return s.reader.noteStaleAndUseLastKnown(), nil
	} else if source.FreshFor == 0 || isRecent(fact) { // zero is "fresh_for: ever", or no fresh_for, which was checked above
		return true, nil
	}
	var recentRetraction *Fact
	stands := func(cover *Fact) bool {
		if cover.retract {
			return false
		}
		retraction := s.retractionOf(cover)
		if isRecent(cover) {
			recentRetraction = newer(recentRetraction, retraction)
		}
		return retraction == nil
	}
	latest := s.orLaterHeartbeat(s.lastCover(source.Name, false, stands), source.Name, func(r *run) *Fact { return s.lastUnretracted(r, stands) })
	if isRecent(latest) {
		return true, latest
	}
	return s.reader.noteStaleAndUseLastKnown(), cmp.Or(recentRetraction, latest)
}

// MaxSourceSilence is how old the latest as_of of a source with no fresh_for may be before all its facts are stale.
// Only facts from outside a pack count, so a source whose facts are all in packs never goes stale.
const MaxSourceSilence = 30 * 24 * time.Hour

// A latestAsOf is the latest as_of among a source's facts, from some revision on.
type latestAsOf struct {
	revision    uint64
	asOf        value.Instant
	isHeartbeat bool
}

// addLatestAsOfs takes in the dates that a load noted, by source.
func (s *state) addLatestAsOfs(revision uint64, l *storedv1.Load) {
	asOfs := l.GetLatestAsOf()
	if len(asOfs) == 0 {
		return
	}
	bySource := make(map[string][]latestAsOf, len(s.latestAsOfs)+1)
	maps.Copy(bySource, s.latestAsOfs)
	for source, asOf := range asOfs {
		if all := bySource[source]; len(all) == 0 || all[len(all)-1].asOf < value.Instant(asOf) {
			bySource[source] = append(all, latestAsOf{revision, value.Instant(asOf), record.IsHeartbeat(l)}) // older states do not see what is appended
		}
	}
	s.latestAsOfs = bySource
}

// latestAsOf returns the zero value for a source that has sent nothing from outside a pack.
func (v View) latestAsOf(source string) latestAsOf {
	all := upToRevision(v.state.latestAsOfs[source], v.revision, func(l latestAsOf) uint64 { return l.revision })
	for _, latest := range slices.Backward(all) {
		if !latest.isHeartbeat || latest.revision <= v.lastHeartbeat() {
			return latest
		}
	}
	return latestAsOf{}
}

// LatestAsOf returns the latest as_of of a source's facts from outside a pack, to within an hour, if it has any.
func (v View) LatestAsOf(source string) (value.Instant, bool) {
	latest := v.latestAsOf(source)
	return latest.asOf, latest.revision > 0
}

// isSilentTooLong reports whether a source with no fresh_for has gone stale as a whole.
func (r *Reader) isSilentTooLong(source *schema.Source) bool {
	if !source.StaleWhenSilent || r.ReplaysFirstRelease() {
		return false
	}
	latest := r.view.latestAsOf(source.Name)
	if latest.revision > 0 && !slices.Contains(r.latestAsOfLoads, latest.revision) {
		r.latestAsOfLoads = append(r.latestAsOfLoads, latest.revision)
	}
	return latest.revision > 0 && latest.asOf.Add(MaxSourceSilence) <= r.now
}

// LatestAsOfLoads returns the revisions of the loads that told the reader each source's latest as_of.
// A file that lets an auditor replay the decision without the store must include them.
func (r *Reader) LatestAsOfLoads() []uint64 { return slices.Clone(r.latestAsOfLoads) }
