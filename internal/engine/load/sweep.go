package load

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A load is abandoned well before it is swept, so that no sweep can race its commit.
const (
	maxLoadTime = 12 * time.Hour
	sweepAfter  = 24 * time.Hour
)

// newID returns the id of a load or an upload: the second it began, then random bytes.
func newID(now value.Instant) []byte {
	id := append(idPrefix(now), make([]byte, 7)...)
	rand.Read(id[len(id)-7:])
	return id
}

func idPrefix(t value.Instant) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(0, t.Time().Unix())))[3:]
}

// discard deletes loads that were never committed, and never will be.
func (l *Loader) discard(ctx context.Context, loads ...*stagedLoad) {
	for _, st := range loads {
		if st.spilled {
			leaveToSweep(l.purge(context.WithoutCancel(ctx), st.load.GetId()))
		}
	}
}

// clearStaging deletes the staging records of loads that were committed.
func (l *Loader) clearStaging(ctx context.Context, loads ...*stagedLoad) {
	for _, st := range loads {
		if st.spilled {
			leaveToSweep(l.Store.Purge(context.WithoutCancel(ctx), []string{stagingKey(st.load.GetId())}))
		}
	}
}

func leaveToSweep(err error) {
	if err != nil {
		slog.Warn("staged data stays until the next sweep", "error", err)
	}
}

func (l *Loader) purge(ctx context.Context, load []byte) error {
	err := logread.Each(l.Store.Scan(ctx, record.ChunkRange(load)), func(rec record.WithPersonal, chunk *storedv1.Chunk) error {
		keys := []string{rec.Key}
		for _, key := range chunk.GetKeys() {
			keys = append(keys, key, record.PersonalKey(key))
		}
		return l.Store.Purge(ctx, keys)
	})
	if err != nil {
		return err
	}
	return l.Store.Purge(ctx, []string{stagingKey(load)})
}

// Sweep deletes what is left of uploads and loads that began over a day ago, such as after a crash.
func (l *Loader) Sweep(ctx context.Context) error {
	old := hex.EncodeToString(idPrefix(l.Ledger.Now().Add(-sweepAfter)))
	const few = 8 // at a time, since a piece of an upload is large
	for more := true; more; {
		more = false
		for rec, err := range l.Store.Scan(ctx, store.Range{From: record.StagingPrefix, To: record.StagingPrefix + old, Limit: few},
			store.Range{From: record.UploadPrefix, To: record.UploadPrefix + old, Limit: few}) {
			more = true
			if err == nil {
				err = l.sweep(ctx, rec.Key)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Loader) sweep(ctx context.Context, key string) error {
	if id, staging := strings.CutPrefix(key, record.StagingPrefix); staging {
		load, err := hex.DecodeString(id)
		if err != nil {
			return err
		}
		if commits, err := l.Store.Get(ctx, []string{record.CommitKey(load)}); err != nil {
			return err
		} else if len(commits) == 0 {
			return l.purge(ctx, load)
		}
	}
	return l.Store.Purge(ctx, []string{key})
}
