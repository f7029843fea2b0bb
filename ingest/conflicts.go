package ingest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// A conflictFinder finds two lines that give one field two values, from the same source, as_of and valid_from. It keeps only hashes.
type conflictFinder struct {
	buckets
	file  string
	seed  maphash.Seed
	names map[string]uint32 // numbers the names that a message may need
}

func (c *conflictFinder) add(l line) error {
	const retracted = "retracted"
	add := func(name, to, key, content string) {
		if _, seen := c.names[name]; !seen {
			c.names[name] = uint32(len(c.names))
		}
		subject := maphash.Comparable(c.seed, struct {
			source, node, name, to, key, sequence string
			asOf, from                            value.Instant
		}{l.GetSource(), l.GetNode(), name, to, key, l.GetSequence(), value.Instant(l.GetAsOf()), value.InstantOr(l.ValidFrom, value.Always)})
		c.put(valueHash{subject, maphash.String(c.seed, content), l.GetLine(), c.names[name]})
	}
	node := value.Ref(l.GetNode()).Type()
	switch {
	case l.GetCovers() != nil:
	case l.GetEdge() != "":
		content := []string{l.GetTo()}
		for _, p := range l.GetProps() {
			content = append(content, p.GetName(), p.GetJson())
		}
		if l.GetRetract() {
			content = []string{retracted}
		}
		to, key := l.GetTo(), l.GetKey()
		if l.isOneEdge { // it has one value, whichever node it leads to
			to, key = "", ""
		}
		add(l.GetEdge(), to, key, strings.Join(content, "\x00"))
	case l.GetRetract() && len(l.GetProps()) == 0:
		add(node, "", "", retracted)
	default:
		if !l.GetRetract() {
			add(node, "", "", "")
		}
		for _, p := range l.GetProps() {
			add(l.fields[p.GetName()].QualifiedName, "", "", p.GetJson())
		}
	}
	return c.spillIfFull()
}

// check returns an error for the first line that contradicts an earlier one.
func (c *conflictFinder) check() error {
	var first, second valueHash
	err := c.each(func(bucket []valueHash) {
		slices.SortFunc(bucket, func(a, b valueHash) int {
			return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.line, b.line))
		})
		for i := 1; i < len(bucket); i++ {
			if a, b := bucket[i-1], bucket[i]; a.subject == b.subject && a.value != b.value && (second.line == 0 || b.line < second.line) {
				first, second = a, b
			}
		}
	})
	if err != nil || second.line == 0 {
		return err
	}
	for name, n := range c.names {
		if n == second.name {
			return &input.Error{File: c.file, Line: int(second.line), Message: fmt.Sprintf(
				"this line and line %d say two things of the same %s from the same start; remove one, or give it a later as_of or valid_from",
				first.line, name)}
		}
	}
	return nil
}

// A valueHash stands for one value that a line gives.
type valueHash struct {
	subject, value uint64
	line, name     uint32
}

const (
	valueHashBytes = 24
	bucketCount    = 256
	maxInMemory    = 1 << 19
)

// buckets partitions hashes by their subject, so that each bucket can be checked by
// itself. It holds a bounded number in memory, and spills the rest to a temporary file.
type buckets struct {
	inMemory [bucketCount][]valueHash
	count    int // in memory
	scratch  *os.File
	spills   [][bucketCount + 1]int64 // of each: where each bucket starts in the file, and where the last ends
}

func (bs *buckets) put(c valueHash) {
	bs.inMemory[c.subject%bucketCount] = append(bs.inMemory[c.subject%bucketCount], c)
	bs.count++
}

func (bs *buckets) spillIfFull() (err error) {
	if bs.count < maxInMemory {
		return nil
	}
	if bs.scratch == nil {
		if bs.scratch, err = os.CreateTemp("", "precept-load-"); err != nil {
			return scratchError(err)
		}
		_ = os.Remove(bs.scratch.Name()) // where an open file can be removed, not even a crash leaves it behind
	}
	var offsets [bucketCount + 1]int64
	if len(bs.spills) > 0 {
		offsets[0] = bs.spills[len(bs.spills)-1][bucketCount]
	}
	var b []byte
	order := binary.LittleEndian
	for i, bucket := range bs.inMemory {
		b = b[:0]
		for _, c := range bucket {
			b = order.AppendUint64(order.AppendUint64(b, c.subject), c.value)
			b = order.AppendUint32(order.AppendUint32(b, c.line), c.name)
		}
		if _, err := bs.scratch.Write(b); err != nil {
			return scratchError(err)
		}
		bs.inMemory[i] = bucket[:0]
		offsets[i+1] = offsets[i] + int64(len(b))
	}
	bs.spills = append(bs.spills, offsets)
	bs.count = 0
	return nil
}

func scratchError(err error) error {
	return fmt.Errorf("a large load needs a temporary file; make room, or set TMPDIR: %w", err)
}

// each calls visit with each complete bucket in turn.
func (bs *buckets) each(visit func([]valueHash)) error {
	var bucket []valueHash
	order := binary.LittleEndian
	for i, held := range bs.inMemory {
		bucket = append(bucket[:0], held...)
		for _, offsets := range bs.spills {
			b := make([]byte, offsets[i+1]-offsets[i])
			if _, err := bs.scratch.ReadAt(b, offsets[i]); err != nil {
				return scratchError(err)
			}
			for ; len(b) > 0; b = b[valueHashBytes:] {
				bucket = append(bucket, valueHash{order.Uint64(b), order.Uint64(b[8:]), order.Uint32(b[16:]), order.Uint32(b[20:])})
			}
		}
		visit(bucket)
	}
	return nil
}

func (bs *buckets) close() {
	if bs.scratch != nil {
		_, _ = bs.scratch.Close(), os.Remove(bs.scratch.Name()) // nothing in it is needed any more
	}
}
