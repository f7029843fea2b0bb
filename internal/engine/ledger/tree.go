package ledger

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Tree is the right edge of an RFC 6962 Merkle tree: enough to append to it, and to
// find its root. The rest is stored with the entries. The zero value is empty.
type Tree struct {
	size         uint64
	subtreeRoots [63]tlog.Hash // the root of the complete subtree at each level whose bit is set in size
}

// Size returns the number of leaves.
func (t *Tree) Size() uint64 { return t.size }

// ReadHashes implements [tlog.HashReader] for the hashes on the edge, which are
// all that tlog asks for to find the root.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = t.subtreeRoots[level]
	}
	return hashes, nil
}

// Append adds a leaf. It returns the hashes to store with it: its own, and then that of each subtree that it completes.
func (t *Tree) Append(leaf tlog.Hash) []byte {
	top := bits.TrailingZeros64(^t.size)
	stored := make([]byte, 0, (top+1)*tlog.HashSize)
	for _, left := range t.subtreeRoots[:top] {
		stored = append(stored, leaf[:]...)
		leaf = tlog.NodeHash(left, leaf)
	}
	t.subtreeRoots[top] = leaf
	t.size++
	return append(stored, leaf[:]...)
}

// Root returns the hash of the whole tree.
func (t *Tree) Root() tlog.Hash {
	root, _ := tlog.TreeHash(int64(t.size), t) // it fails only if ReadHashes does
	return root
}

// Head returns the tree's size and root as the API gives them.
func (t *Tree) Head() *preceptv1.TreeHead {
	root := t.Root()
	return &preceptv1.TreeHead{Size: t.size, Root: hex.EncodeToString(root[:])}
}

// ReadTree reads the edge of the tree over a log's first size entries, and the last of those entries.
func ReadTree(ctx context.Context, s store.Store, size uint64) (t Tree, last *record.Entry, err error) {
	t.size = size
	var keys []string
	var levels []int
	for rest := size; rest > 0; rest &= rest - 1 {
		keys, levels = append(keys, record.EntryKey(rest)), append(levels, bits.TrailingZeros64(rest))
	}
	recs, err := s.Get(ctx, keys)
	if err != nil {
		return t, nil, err
	}
	for i, level := range levels {
		if i >= len(recs) || recs[i].Key != keys[i] {
			return t, nil, fmt.Errorf("the log is damaged: it lacks the record %q", keys[i])
		}
		e, leaf, err := record.DecodeEntry(recs[i])
		if err != nil {
			return t, nil, err
		}
		if len(leaf.GetHashes()) != (level+1)*tlog.HashSize {
			return t, nil, fmt.Errorf("the log is damaged: the record %q has the wrong number of hashes", keys[i])
		}
		t.subtreeRoots[level] = tlog.Hash(leaf.GetHashes()[level*tlog.HashSize:])
		if i == 0 {
			last = e
		}
	}
	return t, last, nil
}
