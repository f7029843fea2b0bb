package embedded

import (
	"bytes"
	"log/slog"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// flushesPerMove is few enough that the top level never reaches the 500 tables at which Pebble compacts it for their number.
const flushesPerMove = 16

// moveDownAfterFlushes keeps the log's tables out of Pebble's top level, until the merger stops.
//
// Those tables overlap no other, so Pebble never has a reason to move them. Once there are too many, it tries to make
// room by merging the links with all earlier ones after each flush, which takes a third of the processor's time.
func (m *merger) moveDownAfterFlushes(flushed <-chan struct{}) {
	for count := 0; ; count++ {
		select {
		case <-m.ctx.Done():
			return
		case <-flushed:
		}
		if count%flushesPerMove != 0 {
			continue
		}
		if err := m.folder.run(m.moveDown); err != nil && m.ctx.Err() == nil {
			slog.Warn("the log's tables were not moved down a level, so writing is slower for now", "error", err)
		}
	}
}

// moveDown compacts each table of the top level that overlaps no other table. Pebble does that without rewriting it.
func (m *merger) moveDown() error {
	levels, err := m.pebble.SSTables()
	if err != nil {
		return err
	}
	isOnTop := map[pebble.TableNum]bool{}
	for _, table := range levels[0] {
		isOnTop[table.FileNum] = true
	}
	tables := slices.Concat(levels...)
	slices.SortFunc(tables, func(a, b pebble.SSTableInfo) int { return bytes.Compare(a.Smallest.UserKey, b.Smallest.UserKey) })
	var reached []byte // the last key of the tables so far
	for i, table := range tables {
		first, last := table.Smallest.UserKey, table.Largest.UserKey
		isAlone := bytes.Compare(reached, first) < 0 && (i == len(tables)-1 || bytes.Compare(last, tables[i+1].Smallest.UserKey) < 0)
		if bytes.Compare(last, reached) > 0 {
			reached = last
		}
		if isAlone && isOnTop[table.FileNum] {
			if err := compact(m.ctx, m.pebble, first, append(slices.Clip(last), 0)); err != nil {
				return err
			}
		}
	}
	return nil
}
