package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
)

// Tree catches up with the log, and returns the tree that this process has built over its durable
// entries. It is not read from the store, so a store that was changed under a server cannot get it signed.
func (l *Ledger) Tree(ctx context.Context) (Tree, error) {
	err := l.CatchUp(ctx)
	if err == nil {
		err = l.takeTurn(ctx)
	}
	if err != nil {
		return Tree{}, err
	}
	defer l.endTurn()
	return l.tree, nil
}

// ProveConsistency returns the proof that a log of size entries begins with its first earlier ones.
func ProveConsistency(ctx context.Context, s store.Store, size, earlier uint64) (proof tlog.TreeProof, _ error) {
	err := withHashes(ctx, s, func(hashes tlog.HashReader) (err error) {
		proof, err = tlog.ProveTree(int64(size), int64(earlier), hashes)
		return err
	})
	return proof, err
}

// ProveInclusion returns, for each revision, the proof that its entry is in a log of size entries.
func ProveInclusion(ctx context.Context, s store.Store, size uint64, revisions []uint64) ([]tlog.RecordProof, error) {
	proofs := make([]tlog.RecordProof, len(revisions))
	return proofs, withHashes(ctx, s, func(hashes tlog.HashReader) (err error) {
		for i := 0; i < len(revisions) && err == nil; i++ {
			proofs[i], err = tlog.ProveRecord(int64(size), int64(revisions[i]-1), hashes)
		}
		return err
	})
}

// withHashes runs prove twice: once to learn which hashes it asks for, so that they are read together, and then with them.
func withHashes(ctx context.Context, s store.Store, prove func(tlog.HashReader) error) error {
	stored := map[string][]byte{} // by the key of their entry
	locate := func(index int64) (key string, offset int) {
		level, n := tlog.SplitStoredHashIndex(index)
		return record.EntryKey(uint64(n+1) << level), level * tlog.HashSize
	}
	err := prove(tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		for _, index := range indexes {
			key, _ := locate(index)
			stored[key] = nil
		}
		return make([]tlog.Hash, len(indexes)), nil
	}))
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(stored)), maxBatchWrites) {
		recs, err := s.Get(ctx, keys)
		if err != nil {
			return err
		}
		for _, rec := range recs {
			_, leaf, err := record.DecodeEntry(rec)
			if err != nil {
				return err
			}
			stored[rec.Key] = leaf.GetHashes()
		}
	}
	return prove(tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			key, offset := locate(index)
			if len(stored[key]) < offset+tlog.HashSize {
				return nil, fmt.Errorf("the log is damaged: the record %q lacks a hash; run precept verify", key)
			}
			hashes[i] = tlog.Hash(stored[key][offset:])
		}
		return hashes, nil
	}))
}
