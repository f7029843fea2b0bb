package evidence

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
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
	if err := in.addLastHeartbeats(ctx, r); err != nil {
		return nil, err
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
		reader := a.Graph.Head().At(in.decision-1).WithInputsOf(e).Reader(ctx, value.Instant(e.GetDecision().GetNow()))
		if _, err := a.DecideAsRecorded(ctx, reader, e); err != nil {
			return nil, err
		}
		in.listedDecisions, in.freshnessLoads = reader.ListedDecisions(), reader.LatestAsOfLoads()
	}
	if _, err := r.Get(ctx, loadEntryKeys(r.read, in.decision)); err != nil {
		return nil, err
	}
	return in, in.addAll(r.read)
}

// addLastHeartbeats adds what a process would read, beside the config entries, if it started just before the decision.
func (in *replayInputs) addLastHeartbeats(ctx context.Context, r *recorder) error {
	var config []*record.Entry
	for _, e := range in.entries {
		config = append(config, e.Entry)
	}
	heartbeats, err := record.LastHeartbeats(ctx, r, config, in.decision-1)
	for i := 0; err == nil && i < len(heartbeats); i++ {
		err = in.addEntry(r.read[record.EntryKey(heartbeats[i].GetRevision())], nil)
	}
	return err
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
	if e.GetPack() != nil || e.GetLiveSources() != nil || e.GetLoad() != nil || e.GetDecision() != nil || e.GetSettlement() != nil {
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
	return recs, cmp.Or(err, r.keep(recs...))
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

// A disclosure is a set of kinds of data that an excerpt holds only if the replay needs them. An excerpt always
// holds the packs, the decision, its approved case, the earlier steps of its plan,
// the facts that those cite, and the earlier decisions that its rules saw.
type disclosure uint

// The most private come first, and are the first that an excerpt tries to do without.
const (
	unreadValues   disclosure = 1 << iota // the personal properties of its nodes that no rule asked for
	earlierArgs                           // the personal values and the free text in the arguments of earlier decisions
	changeValues                          // the personal values and the free text that earlier decisions give to fields that it read
	edgeValues                            // the personal properties of edges, whose use leaves no read
	otherDecisions                        // the other decisions that were fetched for its history lists
	otherFacts                            // the other facts about the nodes that it read
	otherCovers                           // the loads with covers lines that it does not cite
	newestLoads                           // the loads that give its sources' latest as_of

	everything = newestLoads<<1 - 1
)

// smallestExcerpt returns a small excerpt that replays as the whole log does.
func (in *replayInputs) smallestExcerpt(ctx context.Context) (*excerpt, error) {
	suffices := func(more disclosure) bool {
		res, err := in.excerptWith(more).Replay(ctx)
		return err == nil && slices.Equal(res.GetDifferences(), in.replayed.GetDifferences()) &&
			res.GetReplayed().GetVerdict() == in.replayed.GetReplayed().GetVerdict()
	}
	switch smallest := in.excerptWith(0); {
	case smallest.size() > maxBundle:
		return nil, ErrTooLarge
	case suffices(0):
		return smallest, nil
	case !suffices(everything):
		return nil, errors.Join(ctx.Err(), errors.New("the decision does not replay from the records that it read; run precept verify"))
	}
	needed := everything
	for kind := unreadValues; kind < everything; kind <<= 1 {
		if suffices(needed &^ kind) {
			needed &^= kind
		}
	}
	return in.excerptWith(needed), nil
}

func (in *replayInputs) excerptWith(more disclosure) *excerpt {
	excerpt := newExcerpt(in.decision)
	own := in.entries[in.decision]
	wanted := map[uint64]bool{}     // the revisions of decisions and loads
	fields := map[string][]string{} // that were read, by the key of their fact
	citing := []*storedv1.Decision{own.GetDecision()}
	if approval := own.GetDecision().GetApproval(); approval != nil && approval.GetWhyVoid() == "" {
		if approved, read := in.entries[approval.GetReviewRevision()]; read {
			wanted[approval.GetReviewRevision()] = true
			citing = append(citing, approved.GetDecision())
		}
	}
	for _, decision := range citing {
		for read, key := range record.CitedFactKeys(decision) {
			fields[key] = append(fields[key], read.GetField())
		}
		for _, load := range decision.GetLoads() {
			wanted[in.loads[string(load)]] = true
		}
		for _, read := range decision.GetSourceReads() {
			for _, answer := range read.GetAnswers() { // its first fact says what it answers
				first := record.FactKey("", answer, 0)
				fields[first] = append(fields[first], "")
			}
		}
	}
	for _, revision := range in.listedDecisions {
		wanted[revision] = true
	}
	for step := record.FirstStepOf(own.Entry); step < in.decision; step++ {
		wanted[step] = true
	}

	for key, f := range in.facts {
		if fields[key] == nil && more&otherFacts == 0 {
			continue
		}
		var seals [][]byte
		for _, p := range f.GetProps() {
			isEdge := f.GetEdge() != ""
			if isEdge && more&edgeValues != 0 || !isEdge && (more&unreadValues != 0 || slices.Contains(fields[key], p.GetName())) {
				seals = append(seals, p.GetSeal())
			}
		}
		f.secrets = matchingSecrets(f.secrets, seals...)
		excerpt.facts[key] = f
		wanted[in.loads[string(f.GetLoad())]] = true
	}
	for revision, e := range in.entries {
		keep := e.GetPack() != nil || e.GetLiveSources() != nil || wanted[revision] || wanted[e.GetSettlement().GetDecision()] && e.GetSettlement() != nil
		if e.GetLoad() != nil {
			keep = keep || more&otherCovers != 0 && len(e.GetLoad().GetCovers()) > 0 ||
				more&newestLoads != 0 && slices.Contains(in.freshnessLoads, revision)
		} else {
			keep = keep || more&otherDecisions != 0
		}
		var seals [][]byte
		if more&earlierArgs != 0 {
			seals = append(seals, e.GetDecision().GetRequest().GetArgs().GetSeal())
		}
		for _, c := range e.GetDecision().GetChanges() {
			isRead := func(read *storedv1.Read) bool { return read.GetField() == c.GetField() }
			if more&changeValues != 0 && slices.ContainsFunc(own.GetDecision().GetReads(), isRead) {
				seals = append(seals, c.GetValue().GetSeal())
			}
		}
		if revision == own.GetDecision().GetApproval().GetReviewRevision() { // the replay compares what the case looked up
			seals = append(append(seals, e.GetTextsSeal()), confirmedSeals(e.GetDecision())...)
		}
		e.secrets = matchingSecrets(e.secrets, seals...)
		if keep {
			excerpt.entries[revision] = e
		}
	}
	excerpt.entries[in.decision] = own
	return excerpt
}

// confirmedSeals returns the seals of what a case's confirmation is bound to: the values in its text, and its changes.
func confirmedSeals(d *storedv1.Decision) (seals [][]byte) {
	for _, r := range d.GetReasons() {
		for _, v := range decide.MessageValues(d.GetPolicies(), r) {
			if r.GetConfirm() {
				seals = append(seals, v.GetSeal())
			}
		}
	}
	for _, c := range d.GetProposedChanges() {
		seals = append(seals, c.GetValue().GetSeal())
	}
	return seals
}

// matchingSecrets returns the secrets that match one of the seals.
func matchingSecrets(secrets []*storedv1.Secret, seals ...[]byte) []*storedv1.Secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s *storedv1.Secret) bool {
		return !slices.ContainsFunc(seals, func(seal []byte) bool { return record.MatchesSeal(seal, s) })
	})
}
