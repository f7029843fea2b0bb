package graph

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A source may repeat a covers line every second, to keep its facts fresh. Such a load is a heartbeat. Its lines mean what
// any others do, but only the ends of each run of them are kept in memory. heartbeatread.go finds the rest in the store.

// A run is the lines for all nodes that differ only in their as_of, and were loaded under one schema.
// Their as_ofs never fall as their revisions rise. Either they share a start, or each starts at its own as_of.
type run struct {
	id          string // the shape of its lines, and then the revision of their schema
	first, last *Fact
}

// heartbeats are a state's runs. They are never modified.
type heartbeats struct {
	runs  []run              // oldest first
	byKey map[coverKey][]int // indexes into those
}

func (h heartbeats) find(id string) int {
	return slices.IndexFunc(h.runs, func(r run) bool { return r.id == id })
}

// with returns the runs after a heartbeat.
func (h heartbeats) with(l *storedv1.Load, revision uint64) heartbeats {
	h.runs = slices.Clone(h.runs)
	for id, stored := range record.RunLines(l) {
		line := globalLine(stored, l, revision)
		if i := h.find(id); i >= 0 {
			h.runs[i].last = line
			continue
		}
		byKey := map[coverKey][]int{}
		maps.Copy(byKey, h.byKey)
		for _, name := range line.Covers().GetQualifiedNames() {
			k := coverKey{line.Source, name}
			byKey[k] = append(slices.Clip(byKey[k]), len(h.runs))
		}
		h.runs, h.byKey = append(h.runs, run{id, line, line}), byKey
	}
	return h
}

// globalLine returns one of the covers lines that a load's entry holds.
func globalLine(stored *storedv1.Fact, l *storedv1.Load, revision uint64) *Fact {
	return new(newFact(stored, string(record.Encode(stored)), &committedLoad{string(stored.GetLoad()), l.GetFile(), revision}))
}

// startsAtAsOf reports whether a line's start is its as_of, as where it gave no valid_from.
func (f *Fact) startsAtAsOf() bool { return f.From == f.AsOf }

// shape returns a hash of all that a covers line says but its as_of, or "" if it can be in no run.
func (f *Fact) shape() string {
	const shapeBytes = 16
	if f.retract || f.Covers().GetSnapshot() || f.sequence() != "" || f.AsOf < 0 {
		return ""
	}
	start := fmt.Sprint(int64(f.From))
	if f.startsAtAsOf() {
		start = "as_of"
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s %d", f.Source, f.Covers().GetQualifiedNames(), start, int64(f.To)))
	return string(sum[:shapeBytes])
}

// RunsOf returns the run of each of a load's covers lines for all nodes, or nil unless the load would be a heartbeat as the
// next entry. It also reports whether one of those runs is new. The view must be the head, under the log's lock.
func (v View) RunsOf(l *storedv1.Load) (runs [][]byte, startsRun bool) {
	for source := range l.GetLatestAsOf() {
		if _, isKnown := v.LatestAsOf(source); !isKnown { // a source's first date can make its facts stale
			return nil, false
		}
	}
	known := v.state.heartbeats
	for _, stored := range l.GetCovers() {
		line := globalLine(stored, l, v.revision+1)
		shape := line.shape()
		id := binary.BigEndian.AppendUint64([]byte(shape), v.state.schemaRevision())
		i := known.find(string(id))
		isRepeat := i >= 0 && known.runs[i].last.AsOf <= line.AsOf || i < 0 && v.state.hasShape(line, shape)
		if shape == "" || !isRepeat || slices.ContainsFunc(runs, func(other []byte) bool { return slices.Equal(other, id) }) {
			return nil, false
		}
		runs, startsRun = append(runs, id), startsRun || i < 0
	}
	return runs, startsRun
}

// hasShape reports whether a line repeats an earlier run, or a recent line that is in none. Only then is it worth a run of its own.
func (s *state) hasShape(line *Fact, shape string) bool {
	const recent = 8
	if slices.ContainsFunc(s.heartbeats.runs, func(r run) bool { return strings.HasPrefix(r.id, shape) }) {
		return true
	}
	return slices.ContainsFunc(line.Covers().GetQualifiedNames(), func(name string) bool {
		others := s.coverage.all[coverKey{line.Source, name}]
		return slices.ContainsFunc(others[max(0, len(others)-recent):], func(f *Fact) bool { return f.shape() == shape })
	})
}

// schemaRevision returns the revision of the latest schema. What a covers line covers depends on the schema at its load.
func (s *state) schemaRevision() uint64 {
	latest := s.latestDefinitions().Schema
	return s.definitions[slices.IndexFunc(s.definitions, func(d *Definitions) bool { return d.Schema == latest })].Revision
}

// HeartbeatsSeen returns what a decision on the view must record, so that heartbeats can overtake it without its being made again.
// It is zero where there is no line to repeat.
func (v View) HeartbeatsSeen() uint64 {
	if len(v.state.coverage.all) == 0 {
		return 0
	}
	return v.lastHeartbeat()
}

// lastHeartbeat returns the last revision at which the view has heartbeats.
func (v View) lastHeartbeat() uint64 {
	if v.heartbeatsSeen > 0 {
		return min(v.revision, v.heartbeatsSeen)
	}
	return v.revision
}

// withHeartbeatsOf hides the heartbeats that overtook a recorded decision. A later view, as for a look-back, has all of its own.
func (v View) withHeartbeatsOf(d *storedv1.Decision, revision uint64) View {
	if v.revision <= revision && d.GetHeartbeatsSeen() > 0 {
		v.heartbeatsSeen = d.GetHeartbeatsSeen()
	}
	return v
}

// runs returns the indexes of a source's runs that cover the scope's field.
func (s *coverScope) runs(source string) []int {
	if s.ignoresLoadedCovers(source) {
		return nil
	}
	return s.reader.view.state.heartbeats.byKey[coverKey{source, globalCoverName(s.field)}]
}

// addRunDates moves on the date of each thing that one of a source's runs has covered since.
func (v View) addRunDates(source string, latest map[string]value.Instant) {
	for _, r := range v.state.heartbeats.runs {
		for _, name := range r.last.Covers().GetQualifiedNames() {
			if at, isSet := latest[name]; r.last.Source == source && r.last.Revision <= v.revision && (!isSet || at < r.last.AsOf) {
				latest[name] = r.last.AsOf
			}
		}
	}
}
