package evidence

import (
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A chunk's hash covers the keys of up to 1,000 facts, which hold the ids of people who have nothing to do with the decision.
// The keys come before the chunk's root, so a bundle gives the hash's state after them, and not the keys.
// To forge another root from that would take a second preimage of SHA-256's compression function.

// statePrefix starts what crypto/sha256 marshals. The eight words, the unfinished block and the length follow.
const statePrefix = "sha\x03"

// hideKeys notes in p the state of a chunk's hash after its keys.
func hideKeys(p *storedv1.ProvenChunk, keys []string) error {
	start := append([]byte{0}, record.Encode(&storedv1.Chunk{Keys: keys})...) // zero marks a leaf
	blocks := len(start) / sha256.BlockSize
	h := sha256.New()
	h.Write(start[:blocks*sha256.BlockSize])
	state, err := h.(encoding.BinaryMarshaler).MarshalBinary()
	if err == nil {
		p.State = state[len(statePrefix):][:sha256.Size]
		p.Blocks = uint32(blocks)
		p.Rest = start[blocks*sha256.BlockSize:]
	}
	return err
}

// chunkHash returns the hash of a chunk as a leaf of its load.
func chunkHash(p *storedv1.ProvenChunk) (tlog.Hash, error) {
	h := sha256.New()
	state := slices.Concat([]byte(statePrefix), p.GetState(), make([]byte, sha256.BlockSize))
	state = binary.BigEndian.AppendUint64(state, uint64(p.GetBlocks())*sha256.BlockSize)
	if h.(encoding.BinaryUnmarshaler).UnmarshalBinary(state) != nil || len(p.GetRoot()) != tlog.HashSize {
		return tlog.Hash{}, errors.New("a hash has the wrong length")
	}
	h.Write(p.GetRest())
	h.Write(record.Encode(&storedv1.Chunk{Root: p.GetRoot()}))
	return tlog.Hash(h.Sum(nil)), nil
}

// A memoryTree is a Merkle tree that is rebuilt from its leaves, which are all that the store keeps of it.
type memoryTree struct {
	size   int64
	hashes []tlog.Hash
}

func (t *memoryTree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.hashes[index]
	}
	return hashes, nil
}

func (t *memoryTree) add(leaf []byte) {
	hashes, _ := tlog.StoredHashes(t.size, leaf, t) // it fails only if ReadHashes does
	t.hashes = append(t.hashes, hashes...)
	t.size++
}

func (t *memoryTree) path(index uint32) []byte {
	proof, _ := tlog.ProveRecord(t.size, int64(index), t) // likewise, for a leaf that it has
	return joinPath(proof)
}

func joinPath(proof tlog.RecordProof) (path []byte) {
	for _, h := range proof {
		path = append(path, h[:]...)
	}
	return path
}

// provesInclusion reports whether a path leads from the leaf at an index to the root of a tree.
func provesInclusion(path []byte, leaf tlog.Hash, index, size uint64, root []byte) bool {
	if len(path)%tlog.HashSize != 0 || len(root) != tlog.HashSize {
		return false
	}
	var proof tlog.RecordProof
	for h := range slices.Chunk(path, tlog.HashSize) {
		proof = append(proof, tlog.Hash(h))
	}
	return tlog.CheckRecord(proof, int64(size), tlog.Hash(root), int64(index), leaf) == nil
}
