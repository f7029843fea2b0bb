package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// Writes are numbered, so that a start can tell whether any are missing. Each belongs to one of
// several sequences. A sequence has one write under way at a time, so its order is that of the log.
//
// Write n sets the key of n, and deletes that of n-1. The first also sets that of zero, which stays.
// So a sequence that is whole has two keys, and one with a gap has more, or lacks the first.
const (
	sequenceCount = 32
	sequenceSpace = "\x00sequence"
)

// writeCounts are how many writes each sequence has had.
type writeCounts [sequenceCount]uint64

func sequenceKey(sequence int, n uint64) []byte {
	return binary.BigEndian.AppendUint64(append([]byte(sequenceSpace), byte(sequence)), n)
}

// A writer commits numbered writes.
type writer struct {
	idle    chan int
	written [sequenceCount]atomic.Uint64
	acks    *ackFile
}

func newWriter(written writeCounts, r *ackFile) *writer {
	w := &writer{idle: make(chan int, sequenceCount), acks: r}
	for i, n := range written {
		w.written[i].Store(n)
		w.idle <- i
	}
	return w
}

func (w *writer) commit(b *pebble.Batch, opts *pebble.WriteOptions) error {
	sequence := <-w.idle
	defer func() { w.idle <- sequence }()
	var covered writeCounts // by this write's sync
	for i := range covered {
		covered[i] = w.written[i].Load()
	}
	covered[sequence]++
	n := covered[sequence]
	err := b.Set(sequenceKey(sequence, n), nil, nil)
	if n == 1 {
		err = errors.Join(err, b.Set(sequenceKey(sequence, 0), nil, nil))
	} else { // this kind of deletion leaves nothing behind once it meets its key
		err = errors.Join(err, b.SingleDelete(sequenceKey(sequence, n-1), nil))
	}
	if err == nil {
		err = b.Commit(opts)
	}
	if err != nil {
		return err
	}
	w.written[sequence].Store(n)
	if opts.GetSync() {
		w.acks.record(covered)
	}
	return nil
}

// readWriteCounts returns how many writes a database holds, and an error if some before the last are missing.
func readWriteCounts(p *pebble.DB) (written writeCounts, _ error) {
	it, err := p.NewIter(&pebble.IterOptions{LowerBound: sequenceKey(0, 0), UpperBound: sequenceKey(sequenceCount, 0)})
	if err != nil {
		return written, err
	}
	var found [sequenceCount][]uint64
	for it.First(); it.Valid(); it.Next() {
		key := it.Key()[len(sequenceSpace):]
		found[key[0]] = append(found[key[0]], binary.BigEndian.Uint64(key[1:]))
	}
	if err := it.Close(); err != nil {
		return written, err
	}
	for i, numbers := range found {
		if len(numbers) == 2 && numbers[0] == 0 {
			written[i] = numbers[1]
		} else if len(numbers) > 0 {
			return written, errors.New("writes are missing from before the last one: a write-ahead log (*.log) or the MANIFEST is damaged, missing or out of date")
		}
	}
	return written, nil
}

// checkIncludes fails unless the writes that a database holds include those that were acknowledged.
func (written writeCounts) checkIncludes(acknowledged writeCounts) error {
	var lost uint64
	for i, n := range acknowledged {
		lost += n - min(n, written[i])
	}
	if lost > 0 {
		return fmt.Errorf("it has lost the last %d of the writes that it acknowledged: a write-ahead log (*.log) or the MANIFEST is damaged, missing or out of date", lost)
	}
	return nil
}

// checkAllIsVisible fails if a table has writes that are later than the last that Pebble knows of, which hides them.
// That happens where a manifest has lost all but its first record. The counts may still be seen, since compaction undates their keys.
func checkAllIsVisible(p *pebble.DB) error {
	snapshot := p.NewSnapshot()
	next := p.Metrics().Snapshots.EarliestSeqNum
	levels, err := p.SSTables()
	if slices.ContainsFunc(slices.Concat(levels...), func(t pebble.SSTableInfo) bool { return t.LargestSeqNum >= next }) {
		err = errors.New("its tables have writes that the MANIFEST does not know of: that is damaged or out of date")
	}
	return errors.Join(err, snapshot.Close())
}
