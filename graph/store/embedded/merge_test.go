package embedded

import (
	"fmt"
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
