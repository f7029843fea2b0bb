package ingest

import (
	"encoding/binary"
	"fmt"
	"os"
)

// A valueHash is one value that a line gives, as hashes.
type valueHash struct {
	subject, value uint64
	line, name     uint32
}

const (
	valueHashBytes = 24
	bucketCount    = 256
	maxInMemory    = 1 << 19
)

// buckets deals claims out by what they are about, so that each pile can be checked by
// itself. It holds a bounded number in memory, and the rest in a temporary file.
type buckets struct {
	inMemory [bucketCount][]valueHash
	count    int
	scratch  *os.File
	spills   [][bucketCount + 1]int64 // of each spill: where each pile starts in the file, and where the last ends
}

func (p *buckets) put(c valueHash) {
	p.inMemory[c.subject%bucketCount] = append(p.inMemory[c.subject%bucketCount], c)
	p.count++
}

func (p *buckets) spillIfFull() (err error) {
	if p.count < maxInMemory {
		return nil
	}
	var run [bucketCount + 1]int64
	if p.scratch != nil {
		run[0] = p.spills[len(p.spills)-1][bucketCount]
	} else if p.scratch, err = os.CreateTemp("", "precept-load-"); err != nil {
		return scratchError(err)
	} else {
		_ = os.Remove(p.scratch.Name()) // where an open file can be removed, not even a crash leaves it behind
	}
	var b []byte
	order := binary.LittleEndian
	for i, pile := range p.inMemory {
		b = b[:0]
		for _, c := range pile {
			b = order.AppendUint32(order.AppendUint32(order.AppendUint64(order.AppendUint64(b, c.subject), c.value), c.line), c.name)
		}
		if _, err := p.scratch.Write(b); err != nil {
			return scratchError(err)
		}
		p.inMemory[i], run[i+1] = pile[:0], run[i]+int64(len(b))
	}
	p.spills, p.count = append(p.spills, run), 0
	return nil
}

func scratchError(err error) error {
	return fmt.Errorf("a large load needs a temporary file; make room, or set TMPDIR: %w", err)
}

// each calls visit with each whole pile in turn.
func (p *buckets) each(visit func([]valueHash)) error {
	var pile []valueHash
	order := binary.LittleEndian
	for i, held := range p.inMemory {
		pile = append(pile[:0], held...)
		for _, run := range p.spills {
			b := make([]byte, run[i+1]-run[i])
			if _, err := p.scratch.ReadAt(b, run[i]); err != nil {
				return scratchError(err)
			}
			for ; len(b) > 0; b = b[valueHashBytes:] {
				pile = append(pile, valueHash{order.Uint64(b), order.Uint64(b[8:]), order.Uint32(b[16:]), order.Uint32(b[20:])})
			}
		}
		visit(pile)
	}
	return nil
}

func (p *buckets) close() {
	if p.scratch != nil {
		_, _ = p.scratch.Close(), os.Remove(p.scratch.Name()) // nothing in it is needed any more
	}
}
