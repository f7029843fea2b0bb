package evidence

import (
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A replayInputs is all that a decision's replay read, with all its personal values.
type replayInputs struct {
	*excerpt
	replayed        *preceptv1.ReplayDecisionResponse
	listedDecisions []uint64          // the earlier decisions that its rules saw
	freshnessLoads  []uint64          // the loads that tell whether its sources had fallen silent
	loads           map[string]uint64 // the revision of each load, by its id
}

// gather replays a decision with nothing cached, and keeps what that reads.
func gather(ctx context.Context, s store.Store, e *record.Entry, anyTimes bool) (*replayInputs, error) {
	d := &replayInputs{excerpt: newExcerpt(e.GetRevision()), loads: map[string]uint64{}}
	r := &recorder{Store: s, read: map[string]store.Record{}}
	for rec, err := range r.Linked(ctx, record.LinkConfig, record.TenantTarget, store.Range{To: record.Order(d.decision)}) {
		if err == nil {
			err = d.addEntry(rec, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	a, err := d.auditor(r, anyTimes)
	if err != nil {
		return nil, err
	}
	if e, err = a.Find(ctx, e.ID()); err != nil {
		return nil, err
	} else if d.replayed, err = a.Replay(ctx, e); err != nil {
		return nil, err
	}
	if d.replayed.GetReplayed() != nil {
		reader := a.Graph.Head().At(d.decision-1).Reader(ctx, value.Instant(e.GetDecision().GetNow()))
		if _, err := a.DecideAsRecorded(ctx, reader, e); err != nil {
			return nil, err
		}
		d.listedDecisions, d.freshnessLoads = reader.ListedDecisions(), reader.FreshnessLoads()
	}
	if _, err := r.Get(ctx, loadEntryKeys(r.read, d.decision)); err != nil {
		return nil, err
	}
	return d, d.addAll(r.read)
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

func (d *replayInputs) addAll(recs map[string]store.Record) error {
	for _, key := range slices.Sorted(maps.Keys(recs)) { // so the entries come before the facts
		rec, personal := recs[key], &storedv1.Personal{}
		err := record.Decode(recs[record.PersonalKey(key)], personal)
		switch {
		case err != nil:
		case rec.Label == record.LabelEntry || rec.Label == record.LabelDecision:
			err = d.addEntry(rec, personal.GetSecrets())
		case rec.Label == record.LabelFact:
			f := fact{Fact: &storedv1.Fact{}, body: rec.Body, secrets: personal.GetSecrets()}
			err = record.Decode(rec, f.Fact)
			if d.loads[string(f.GetLoad())] > 0 { // else it came later, or never
				d.facts[key] = f
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addEntry leaves out the kinds that no replay reads, such as grants.
func (d *replayInputs) addEntry(rec store.Record, secrets []*storedv1.Secret) error {
	e, err := decodeEntry(rec)
	if err != nil {
		return err
	}
	e.secrets = secrets
	if e.GetLoad() != nil {
		d.loads[string(e.GetLoad().GetId())] = e.GetRevision()
	}
	if e.GetPack() != nil || e.GetLoad() != nil || e.GetDecision() != nil || e.GetSettlement() != nil {
		d.entries[e.GetRevision()] = e
	}
	return nil
}
