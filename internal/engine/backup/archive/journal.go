package archive

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Journaled returns a store that also writes down the two things that a copy needs and the log does not say: which pointers each
// commit wrote, and which records are erased. Those notes are in the store, so they outlast a crash and reach every replica.
// What was written without them is found by searching the whole store, which takes longer.
func Journaled(s store.Store) store.Store {
	return store.KeepScrubber(journaled{s}, s)
}

type journaled struct{ store.Store }

// Append adds a record for each commit, even one with no pointers, so that a gap shows.
func (j journaled) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	return j.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		recs, newHead, err := build(head)
		var pointers storedv1.CopiedRecords
		for _, rec := range recs {
			if isLastingPointer(rec) {
				pointers.Records = append(pointers.Records, copied(rec))
			}
		}
		if err != nil || newHead == head && len(pointers.GetRecords()) == 0 {
			return recs, newHead, err
		}
		key := commitKey(head) + record.Order(newHead)
		if newHead == head { // there may be several such commits
			key += rand.Text()
		}
		return append(slices.Clip(recs), store.Record{Key: key, Label: record.LabelScratch, Body: record.Encode(&pointers)}), newHead, nil
	})
}

// isLastingPointer reports whether a record belongs among a segment's pointers. A digest goes with the
// personal values. The time at which a permit lapses is left out, since a restore voids all permits.
func isLastingPointer(rec store.Record) bool {
	return rec.Label == record.LabelPointer && !record.IsErasable(rec.Key) && !strings.HasPrefix(rec.Key, record.DuePrefix)
}

// commitKey starts the journal's keys for the commits that began at a head.
func commitKey(head uint64) string { return record.CommitJournalPrefix + record.Order(head) }

// headsIn returns the heads before and after a commit, given its key in the journal.
func headsIn(key string) (before, after uint64) {
	digits := strings.TrimPrefix(key, record.CommitJournalPrefix)
	if len(digits) >= 2*store.SerialDigits { // any other key reads as a gap
		before, _ = strconv.ParseUint(digits[:store.SerialDigits], 16, 64)
		after, _ = strconv.ParseUint(digits[store.SerialDigits:2*store.SerialDigits], 16, 64)
	}
	return before, after
}

// Purge writes down what it erases before it deletes that.
func (j journaled) Purge(ctx context.Context, keys []string) error {
	// Values that go together with their fact are those of an abandoned load. No segment has them, and its parts are deleted whole.
	abandoned := map[string]bool{}
	for _, key := range keys {
		if strings.HasPrefix(key, record.FactPrefix) {
			abandoned[record.PersonalKey(key)] = true
		}
	}
	erasable := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !record.IsErasable(key) || abandoned[key] })
	for some := range slices.Chunk(erasable, keysPerCall) {
		if err := j.noteErased(ctx, some); err != nil {
			return err
		}
	}
	return j.Store.Purge(ctx, keys)
}

func (j journaled) noteErased(ctx context.Context, keys []string) error {
	recs, err := j.Get(ctx, keys)
	if err != nil {
		return err
	}
	revisions, err := backup.RevisionsOf(ctx, j.Store, recs)
	if err != nil {
		return err
	}
	var erased storedv1.ErasedRecords
	for i, rec := range recs {
		hash := sha256.Sum256(rec.Body)
		r := &storedv1.ErasedRecord{Revision: revisions[i], Hash: hash[:]}
		if strings.HasPrefix(rec.Key, record.FactPrefix) { // even one that is only staged may have been copied ahead
			commit, err := record.CommitOf(rec)
			if err != nil {
				return err
			}
			r.Load = strings.TrimPrefix(commit, record.CommitPrefix)
		}
		if r.GetRevision() > 0 || r.GetLoad() != "" {
			erased.Records = append(erased.Records, r)
		}
	}
	if len(erased.GetRecords()) == 0 {
		return nil
	}
	return j.Stage(ctx, []store.Record{{Key: record.ErasureJournalPrefix + rand.Text(), Label: record.LabelScratch, Body: record.Encode(&erased)}})
}

// keysPerCall is how many keys go into one call of the store.
const keysPerCall = 1000

// drain deletes the journal's records in a range, each after take has succeeded for it.
func drain(ctx context.Context, s store.Store, r store.Range, take func(store.Record) error) error {
	r.Limit = 256
	for {
		recs, err := logread.Collect(s.Scan(ctx, r))
		if err != nil || len(recs) == 0 {
			return err
		}
		var keys []string
		for _, rec := range recs {
			if err := take(rec); err != nil {
				return err
			}
			keys = append(keys, rec.Key)
		}
		if err := s.Purge(ctx, keys); err != nil || len(recs) < r.Limit {
			return err
		}
		r.From = keys[len(keys)-1]
	}
}
