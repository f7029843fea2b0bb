package embedded

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
)

func TestALargeLoadEndsUpInOneLevelAndApartFromOtherKinds(t *testing.T) {
	db, err := InMemory()
	if err != nil {
		t.Fatal(err)
	}
	s, body := db.Tenant("t"), make([]byte, 256<<10)
	for round := range 3 { // each writes keys all over
		var recs []store.Record
		for i := range 50 {
			key := fmt.Sprintf("f/%02d/%d", i, round)
			recs = append(recs, store.Record{Key: key, Body: body, Links: []store.Link{{Type: "TO", To: "n", Order: key}}})
		}
		if err := s.Stage(t.Context(), recs); err != nil {
			t.Fatal(err)
		} else if err := db.pebble.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	db.merger.jobs.Wait()

	levels, err := db.pebble.SSTables()
	if err != nil {
		t.Fatal(err)
	}
	withFacts := map[int]bool{}
	for level, tables := range levels {
		for _, table := range tables {
			first, last := string(kindOf(table.Smallest.UserKey)), string(kindOf(table.Largest.UserKey))
			if first != last {
				t.Errorf("one table goes from %q to %q", first, last)
			} else if strings.HasSuffix(first, "rf") {
				withFacts[level] = true
			}
		}
	}
	if len(withFacts) != 1 || withFacts[0] {
		t.Errorf("the facts are in the levels %v", withFacts)
	}
	if err := db.Close(); err != nil {
		t.Error(err)
	}
}

func TestTheLogsTablesLeaveTheTopLevelAsTheyAre(t *testing.T) {
	db, err := InMemory()
	if err != nil {
		t.Fatal(err)
	}
	db.merger.cancel() // so that only this test moves tables
	db.merger.mover.Wait()
	db.merger.ctx = t.Context()
	const flushes = 4
	for round := range flushes {
		var recs []store.Record
		for _, node := range []string{"a", "z"} {
			key := fmt.Sprintf("e/%d%s", round, node)
			recs = append(recs, store.Record{Key: key, Links: []store.Link{{Type: "ABOUT", To: node, Order: key}}})
		}
		check(t, db.Tenant("t").Stage(t.Context(), recs))
		check(t, db.pebble.Flush())
	}
	tablesOf := func(kind string) (onTop, below []uint64) {
		levels, err := db.pebble.SSTables()
		check(t, err)
		for level, tables := range levels {
			for _, table := range tables {
				if ofKind := strings.Contains(string(kindOf(table.Smallest.UserKey)), kind); ofKind && level == 0 {
					onTop = append(onTop, uint64(table.FileNum))
				} else if ofKind {
					below = append(below, uint64(table.FileNum))
				}
			}
		}
		return onTop, below
	}
	entries, _ := tablesOf("re")
	check(t, db.merger.moveDown())
	if onTop, below := tablesOf("re"); len(entries) != flushes || len(onTop) > 0 || !slices.Equal(below, entries) {
		t.Errorf("the entries were in the tables %v, and are in %v on top and %v below", entries, onTop, below)
	}
	if onTop, below := tablesOf("ABOUT"); len(onTop) != flushes || len(below) > 0 {
		t.Errorf("the links, which overlap, are in %v on top and %v below", onTop, below)
	}
	check(t, db.Close())
}
