package cache

import (
	"encoding/binary"
	"hash/maphash"
	"math"
)

// blocks hold the packed parts, as records in a queue. A new record goes to the end, and so does
// the oldest where it is kept. There is one pointer for each block, and none in the index.
type blocks struct {
	seed  maphash.Seed
	index map[uint64]place // by the hash of the key; it keeps a removed record until the queue reaches that

	all   [][]byte
	first uint32 // the number of all[0]
	start int    // where the oldest record is in all[0]

	count        int // of the records that are not removed
	used, unused int // the bytes of those, and of the others
}

// A place is where a record starts.
type place struct{ block, offset uint32 }

// A record is a header, its key's target and name, the part, and any room that is left over.
type record []byte

// The offsets in a record's header.
const (
	sizeAt         = 0 // two bytes
	endAt          = 2 // of the part; two bytes
	stateAt        = 4 // removed, or else one more than its second chances
	kindAt         = 5
	targetLengthAt = 6
	nameLengthAt   = 7
	headerSize     = 8
)

const (
	removed = 0

	maxRecord = 4 << 10
	maxBlock  = 64 << 10
	// indexSize is about the bytes that a record takes in the index.
	indexSize = 32
	// A block is freed once the queue has passed it, which is hurried where more than one byte in unusedOneIn is unused.
	unusedOneIn = 8
)

func (r record) size() int { return int(binary.LittleEndian.Uint16(r[sizeAt:])) }

func (r record) key() (target, name []byte) {
	nameAt := headerSize + int(r[targetLengthAt])
	return r[headerSize:nameAt], r[nameAt : nameAt+int(r[nameLengthAt])]
}

func (r record) part() []byte {
	return r[headerSize+int(r[targetLengthAt])+int(r[nameLengthAt]) : binary.LittleEndian.Uint16(r[endAt:])]
}

func hashOf(kind Kind, target, name uint64) uint64 { return target ^ (name*31 + uint64(kind)) }

func (b *blocks) hash(k Key) uint64 {
	return hashOf(k.Kind, maphash.String(b.seed, k.Target), maphash.String(b.seed, k.Name))
}

func (b *blocks) hashOfRecord(r record) uint64 {
	target, name := r.key()
	return hashOf(Kind(r[kindAt]), maphash.Bytes(b.seed, target), maphash.Bytes(b.seed, name))
}

func (b *blocks) at(p place) record {
	r := record(b.all[p.block-b.first][p.offset:])
	return r[:r.size()]
}

// size returns about how many bytes the blocks and their index take.
func (b *blocks) size() int { return b.used + b.used/unusedOneIn + b.count*indexSize }

// find returns a key's record, or nil.
func (b *blocks) find(k Key) record {
	p, listed := b.index[b.hash(k)]
	if !listed {
		return nil
	}
	r := b.at(p)
	if target, name := r.key(); r[stateAt] == removed || Kind(r[kindAt]) != k.Kind || string(target) != k.Target || string(name) != k.Name {
		return nil
	}
	return r
}

// put stores a part, unless it or its key is too long. It takes the place of any record whose key has the same hash.
func (b *blocks) put(k Key, part Packed, secondChance uint8) bool {
	end := headerSize + len(k.Target) + len(k.Name) + len(part)
	if end > maxRecord || max(len(k.Target), len(k.Name)) > math.MaxUint8 {
		return false
	}
	hash := b.hash(k)
	var r record
	if p, listed := b.index[hash]; listed {
		r = b.at(p)
		b.remove(r)
	}
	if end <= len(r) && len(r) <= 2*end {
		b.unused -= len(r)
	} else {
		r = b.append(hash, end)
	}
	b.count, b.used = b.count+1, b.used+len(r)
	binary.LittleEndian.PutUint16(r[endAt:], uint16(end))
	r[stateAt], r[kindAt], r[targetLengthAt], r[nameLengthAt] = secondChance+1, byte(k.Kind), byte(len(k.Target)), byte(len(k.Name))
	target, name := r.key()
	copy(target, k.Target)
	copy(name, k.Name)
	copy(r.part(), part)

	for range 2 * unusedOneIn {
		if b.unused > b.used/unusedOneIn {
			b.passOldest()
		}
	}
	return true
}

// append adds a record that has only its size.
func (b *blocks) append(hash uint64, size int) record {
	last := len(b.all) - 1
	if last < 0 || len(b.all[last])+size > cap(b.all[last]) {
		b.all, last = append(b.all, make([]byte, 0, max(maxRecord, min(b.used, maxBlock)))), last+1
	}
	offset := len(b.all[last])
	b.all[last] = b.all[last][:offset+size]
	b.index[hash] = place{b.first + uint32(last), uint32(offset)}
	r := record(b.all[last][offset:])
	binary.LittleEndian.PutUint16(r[sizeAt:], uint16(size))
	return r
}

// remove removes a record, unless it is nil or has been removed.
func (b *blocks) remove(r record) {
	if r != nil && r[stateAt] != removed {
		r[stateAt] = removed
		b.count, b.used, b.unused = b.count-1, b.used-len(r), b.unused+len(r)
	}
}

// oldest returns the first record of the queue, which may have been removed. There must be one.
func (b *blocks) oldest() record {
	if b.start == len(b.all[0]) {
		b.all[0] = nil
		b.all, b.first, b.start = b.all[1:], b.first+1, 0
	}
	return b.at(place{b.first, uint32(b.start)})
}

// passOldest moves the oldest record to the end of the queue, or forgets it if it has been removed.
func (b *blocks) passOldest() {
	r := b.oldest()
	hash, from := b.hashOfRecord(r), place{b.first, uint32(b.start)}
	b.start += len(r)
	if r[stateAt] != removed {
		copy(b.append(hash, len(r)), r)
		return
	}
	b.unused -= len(r)
	if b.index[hash] == from {
		delete(b.index, hash)
	}
}

// removeKinds goes once through the queue, so nothing that it removes stays in memory.
func (b *blocks) removeKinds(matches func(Kind) bool) {
	old := *b
	*b = blocks{seed: b.seed, index: map[uint64]place{}}
	for i, block := range old.all {
		if i == 0 {
			block = block[old.start:]
		}
		for len(block) > 0 {
			r := record(block[:record(block).size()])
			if r[stateAt] != removed && !matches(Kind(r[kindAt])) {
				copy(b.append(b.hashOfRecord(r), len(r)), r)
				b.count, b.used = b.count+1, b.used+len(r)
			}
			block = block[len(r):]
		}
	}
}
