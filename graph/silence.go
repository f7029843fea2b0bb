package graph

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// MaxSourceSilence is how old the newest word of a source with no fresh_for may be before all its words are stale.
// Only words from outside a pack count, so a source that only packs speak for never goes stale.
const MaxSourceSilence = 30 * 24 * time.Hour

// A newestWord is the date of a source's newest word, from a revision on.
type newestWord struct {
	revision uint64
	asOf     value.Instant
}

// noteNewest takes in the dates that a load noted.
func (s *state) noteNewest(revision uint64, newest map[string]int64) {
	if len(newest) == 0 {
		return
	}
	bySource := make(map[string][]newestWord, len(s.newest)+1)
	maps.Copy(bySource, s.newest)
	for source, asOf := range newest {
		if all := bySource[source]; len(all) == 0 || all[len(all)-1].asOf < value.Instant(asOf) {
			bySource[source] = append(all, newestWord{revision, value.Instant(asOf)}) // older states are blind to its end
		}
	}
	s.newest = bySource
}

// newestWord returns the zero value for a source that has not spoken from outside a pack.
func (v View) newestWord(source string) newestWord {
	all := v.state.newest[source]
	i, _ := slices.BinarySearchFunc(all, v.revision+1, func(w newestWord, past uint64) int { return cmp.Compare(w.revision, past) })
	if i == 0 {
		return newestWord{}
	}
	return all[i-1]
}

// LatestAsOf returns the date of a source's newest word from outside a pack, to within an hour, if it has one.
func (v View) LatestAsOf(source string) (value.Instant, bool) {
	w := v.newestWord(source)
	return w.asOf, w.revision > 0
}

// silent reports whether a source with no fresh_for has gone stale.
func (r *Reader) silent(source *schema.Source) bool {
	if !source.StaleWhenSilent || r.Evaluator() < 4 {
		return false
	}
	w := r.view.newestWord(source.Name)
	if w.revision > 0 && !slices.Contains(r.newest, w.revision) {
		r.newest = append(r.newest, w.revision)
	}
	return w.revision > 0 && w.asOf.Add(MaxSourceSilence) <= r.now
}

// FreshnessLoads returns the revisions of the loads by which the reader has judged whether sources are silent.
func (r *Reader) FreshnessLoads() []uint64 { return slices.Clone(r.newest) }
