package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/precept-graph/precept/graph/store"
)

func TestNoFilterHidesALinkWhicheverFormatWroteItsTable(t *testing.T) {
	const targets = 200
	dir := t.TempDir()
	write := func(p *pebble.DB, round int) {
		b, keys := p.NewBatch(), &tenant{prefix: "a\x00"}
		for i := range targets {
			key := fmt.Sprint("k/", round, "/", i)
			rec := store.Record{Key: key, Links: []store.Link{{Type: "TO", To: fmt.Sprint("n/", i), Order: key}}}
			if err := keys.put(b, []store.Record{rec}, &linkRuns{}); err != nil {
				t.Fatal(err)
			}
		}
		if err := errors.Join(b.Commit(pebble.Sync), p.Flush()); err != nil {
			t.Fatal(err)
		}
	}
	format5 := &pebble.Options{FormatMajorVersion: pebble.FormatVirtualSSTables, Logger: logger{}}
	format5.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	old, err := pebble.Open(dir, format5)
	if err != nil {
		t.Fatal(err)
	}
	write(old, 0)
	if err := old.Close(); err != nil {
		t.Fatal(err)
	}
	db, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	write(db.pebble, 1)
	write(db.pebble, 2)

	for i := range 2 * targets {
		for _, r := range []store.Range{{}, {Reverse: true}, {From: "k/1"}} {
			var found []string
			for rec, err := range db.Tenant("a").Linked(t.Context(), "TO", fmt.Sprint("n/", i), r) {
				if err != nil {
					t.Fatal(err)
				}
				found = append(found, rec.Key)
			}
			if want := map[string]int{"": 3, "k/1": 2}[r.From] * (1 - i/targets); len(found) != want {
				t.Fatalf("target %d has %v in %+v, want %d", i, found, r, want)
			}
		}
	}
	if hits := db.pebble.Metrics().Filter.Hits; hits < targets {
		t.Errorf("the filters ruled out only %d tables", hits)
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}

// Pebble needs keys to sort as their parts in a filter do.
func FuzzKeysSortAsTheirPartsInAFilterDo(f *testing.F) {
	keys := []string{"", "a", "a\x00l", "a\x00lTO\x00n", "a\x00lTO\x00n\x00", "a\x00lTO\x00n\x00x\x00y", "a\x00lTO\x00n1\x00", "a\x00rk\x00\x00\x00", "\x00format"}
	for _, a := range keys {
		for _, b := range keys {
			f.Add([]byte(a), []byte(b))
		}
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		partA, partB := a[:lengthInFilter(a)], b[:lengthInFilter(b)]
		if order := bytes.Compare(partA, partB); order != 0 && order != bytes.Compare(a, b) || lengthInFilter(partA) != len(partA) {
			t.Errorf("%q and %q have the parts %q and %q", a, b, partA, partB)
		}
	})
}
