package graph

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

var errLacksHeartbeat = errors.New("the store lacks a heartbeat, or its link; run precept verify")

// orLaterHeartbeat returns the later of a covers line, which may be nil, and the last that pick finds in one of a source's runs.
func (s *coverScope) orLaterHeartbeat(last *Fact, source string, pick func(*run) *Fact) *Fact {
	if len(s.reader.view.state.heartbeats.runs) == 0 {
		return last
	}
	for _, i := range slices.Backward(s.runs(source)) {
		r := &s.reader.view.state.heartbeats.runs[i]
		if last != nil && !appliesAfter(r.last, last) {
			continue // so an old run costs no read of the store
		}
		if line := pick(r); line != nil && (last == nil || appliesAfter(line, last)) {
			last = line
		}
	}
	return last
}

// appliesAfter reports whether a line for all nodes comes after another line. It breaks a tie as [coverScope.lastCover] does.
func appliesAfter(global, other *Fact) bool {
	order := compareCovers(global, other)
	return order > 0 || order == 0 && (other.Node != "" || global.Seq > other.Seq)
}

// lastHoldingBefore returns a run's last line that holds at the scope's time and is dated before some time, or nil.
func (s *coverScope) lastHoldingBefore(r *run, before value.Instant) *Fact {
	if !r.first.holdsAt(s.at) || s.predatesSchema(r.first) { // the first has the longest period
		return nil
	}
	upTo := before - 1
	if r.first.startsAtAsOf() {
		upTo = min(upTo, s.at)
	}
	return s.reader.lastOfRun(r, upTo)
}

// lastUnretracted returns a run's last line that stands, or nil. stands is told of each line that is tried.
func (s *coverScope) lastUnretracted(r *run, stands func(*Fact) bool) *Fact {
	line := s.reader.lastOfRun(r, value.Forever)
	for line != nil && !stands(line) {
		// What retracts one line retracts the earlier ones too, unless they start before it does.
		retraction := s.retractionOf(line)
		if retraction.holdsAt(s.at) || retraction.From <= r.first.From {
			return nil
		}
		line = s.reader.lastOfRun(r, retraction.From-1)
	}
	return line
}

// lastOfRun returns the last line of a run that the view has and that is dated no later than a time, or nil.
func (r *Reader) lastOfRun(in *run, asOf value.Instant) *Fact {
	revision, line, s := r.view.lastHeartbeat(), in.last, r.view.graph.store
	if revision < in.first.Revision || asOf < in.first.AsOf {
		return nil
	}
	// Each question is about what comes before a line that is known, so its answer never changes.
	if revision < line.Revision {
		line = r.storedLine(in, "revision "+strconv.FormatUint(revision, 10), func() (*record.Entry, error) {
			return record.LastOfRun(r.ctx, s, in.id, revision)
		})
	}
	if line != nil && asOf < line.AsOf {
		line = r.storedLine(in, "as_of "+strconv.FormatInt(int64(asOf), 10), func() (*record.Entry, error) {
			return record.LastOfRunAsOf(r.ctx, s, in.id, int64(asOf))
		})
	}
	return line
}

// storedLine returns a run's line in the entry that find gets from the store.
func (r *Reader) storedLine(in *run, question string, find func() (*record.Entry, error)) *Fact {
	return r.cachedLine(cache.Key{Kind: cache.Heartbeat, Target: in.id, Name: question}, func() (*Fact, error) {
		e, err := find()
		if e == nil || err != nil {
			return nil, cmp.Or(err, errLacksHeartbeat)
		}
		for id, stored := range record.RunLines(e.GetLoad()) {
			if id == in.id {
				return globalLine(stored, e.GetLoad(), e.GetRevision()), nil
			}
		}
		return nil, errLacksHeartbeat
	})
}

// citedHeartbeat returns the line of a heartbeat that a recorded decision cites, or nil.
func (r *Reader) citedHeartbeat(id factID) *Fact {
	for _, in := range r.view.state.heartbeats.runs {
		if in.last.id() == id {
			return in.last
		}
	}
	g := r.view.graph
	return r.cachedLine(cache.Key{Kind: cache.Heartbeat, Target: id.load, Name: "line " + strconv.Itoa(int(id.seq))}, func() (*Fact, error) {
		loads := make([]any, 1)
		err := g.getParts([]cache.Key{{Kind: cache.LoadCommit, Target: id.load}}, loads, g.loadFetcher(r.ctx))
		load, _ := loads[0].(*committedLoad)
		if load == nil {
			return nil, err
		}
		recs, err := g.store.Get(r.ctx, []string{record.EntryKey(load.revision)})
		if len(recs) == 0 {
			return nil, err
		}
		e, _, err := record.DecodeEntry(recs[0])
		if err != nil {
			return nil, err
		}
		for _, stored := range e.GetLoad().GetCovers() {
			if stored.GetSeq() == id.seq {
				return globalLine(stored, e.GetLoad(), load.revision), nil
			}
		}
		return nil, nil
	})
}

// cachedLine returns a heartbeat's line from the cache, or else fetches it. No entry changes it, so it is not in the read set.
func (r *Reader) cachedLine(key cache.Key, fetch func() (*Fact, error)) *Fact {
	if r.err != nil {
		return nil
	}
	values := make([]any, 1)
	r.err = r.view.graph.getParts([]cache.Key{key}, values, func([]cache.Key, *state) ([]any, []int, error) {
		line, err := fetch()
		if line == nil {
			return []any{nil}, nil, err
		}
		return []any{line}, []int{400 + len(key.Name) + len(line.File()) + 4*len(line.encoded)}, nil
	})
	line, _ := values[0].(*Fact)
	if line == nil {
		return nil
	}
	// A reading tells the facts that it cites apart by their addresses, and two questions may find one line.
	if r.heartbeatLines[line.id()] == nil {
		if r.heartbeatLines == nil {
			r.heartbeatLines = map[factID]*Fact{}
		}
		r.heartbeatLines[line.id()] = line
	}
	return r.heartbeatLines[line.id()]
}

// noteHeartbeatMatters says that a later heartbeat could change what the reader has found. See [changeTracker.addDurable].
func (r *Reader) noteHeartbeatMatters() {
	if !r.heartbeatMatters && r.view.graph != nil {
		r.heartbeatMatters = true
		r.addToReadSet(cache.Key{Kind: cache.Heartbeat})
	}
}
