package evidence

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// replayInputs is all that a decision's replay read, with all its personal values.
type replayInputs struct {
	*excerpt
	replayed        *preceptv1.ReplayDecisionResponse
	listedDecisions []uint64          // the earlier decisions that its rules saw
	freshnessLoads  []uint64          // the loads that tell whether its sources had fallen silent
	loads           map[string]uint64 // the revision of each load, by its id
}

// gather replays a decision with nothing cached, and keeps what that reads.
func gather(ctx context.Context, s store.Store, e *record.Entry, anyTimes bool) (*replayInputs, error) {
	in := &replayInputs{excerpt: newExcerpt(e.GetRevision()), loads: map[string]uint64{}}
	r := &recorder{Store: s, read: map[string]store.Record{}}
	for rec, err := range r.Linked(ctx, record.LinkConfig, record.TenantTarget, store.Range{To: record.Order(in.decision)}) {
		if err == nil {
			err = in.addEntry(rec, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	a, err := in.auditor(r, anyTimes)
	if err != nil {
		return nil, err
	}
	if e, err = a.Find(ctx, e.ID()); err != nil {
		return nil, err
	} else if in.replayed, err = a.Replay(ctx, e); err != nil {
		return nil, err
	}
	if in.replayed.GetReplayed() != nil {
		reader := a.Graph.Head().At(in.decision-1).Reader(ctx, value.Instant(e.GetDecision().GetNow()))
		if _, err := a.DecideAsRecorded(ctx, reader, e); err != nil {
			return nil, err
		}
		in.listedDecisions, in.freshnessLoads = reader.ListedDecisions(), reader.FreshnessLoads()
	}
	if _, err := r.Get(ctx, loadEntryKeys(r.read, in.decision)); err != nil {
		return nil, err
	}
	return in, in.addAll(r.read)
}

// loadEntryKeys returns the keys of the entries, before a revision, of the loads among some records.
func loadEntryKeys(recs map[string]store.Record, before uint64) (keys []string) {
	for _, rec := range recs {
		var commit storedv1.Commit
		if rec.Label == record.LabelLoad && record.Decode(rec, &commit) == nil && commit.GetRevision() < before {
			keys = append(keys, record.EntryKey(commit.GetRevision()))
		}
	}
	return keys
}

func (in *replayInputs) addAll(recs map[string]store.Record) error {
	for _, key := range slices.Sorted(maps.Keys(recs)) { // so the entries come before the facts
		rec := recs[key]
		personal := &storedv1.Personal{}
		err := record.Decode(recs[record.PersonalKey(key)], personal)
		switch {
		case err != nil:
		case rec.Label == record.LabelEntry || rec.Label == record.LabelDecision:
			err = in.addEntry(rec, personal.GetSecrets())
		case rec.Label == record.LabelFact:
			f := fact{Fact: &storedv1.Fact{}, body: rec.Body, secrets: personal.GetSecrets()}
			err = record.Decode(rec, f.Fact)
			if in.loads[string(f.GetLoad())] > 0 { // otherwise its load was committed later, or never
				in.facts[key] = f
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addEntry leaves out the kinds that no replay reads, such as grants.
func (in *replayInputs) addEntry(rec store.Record, secrets []*storedv1.Secret) error {
	e, err := decodeEntry(rec)
	if err != nil {
		return err
	}
	e.secrets = secrets
	if e.GetLoad() != nil {
		in.loads[string(e.GetLoad().GetId())] = e.GetRevision()
	}
	if e.GetPack() != nil || e.GetLoad() != nil || e.GetDecision() != nil || e.GetSettlement() != nil {
		in.entries[e.GetRevision()] = e
	}
	return nil
}

// maxReadBytes is how many bytes a replay may read for its export.
const maxReadBytes = 4 * maxBundle

// A recorder is a store that keeps each record that is read from it.
type recorder struct {
	store.Store

	mu    sync.Mutex
	read  map[string]store.Record
	bytes int
}

func (r *recorder) keep(recs ...store.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rec := range recs {
		r.bytes += len(rec.Body) - len(r.read[rec.Key].Body)
		r.read[rec.Key] = rec
	}
	if r.bytes > maxReadBytes {
		return ErrTooLarge
	}
	return nil
}

func (r *recorder) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	recs, err := r.Store.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	return recs, r.keep(recs...)
}

func (r *recorder) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	return r.keepAll(r.Store.Scan(ctx, ranges...))
}

func (r *recorder) Linked(ctx context.Context, typ, to string, within store.Range) iter.Seq2[store.Record, error] {
	return r.keepAll(r.Store.Linked(ctx, typ, to, within))
}

func (r *recorder) keepAll(recs iter.Seq2[store.Record, error]) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		for rec, err := range recs {
			if err == nil {
				err = r.keep(rec)
			}
			if !yield(rec, err) || err != nil {
				return
			}
		}
	}
}
