package embedded

import (
	"bytes"
	"slices"
	"testing"

	"github.com/precept-graph/precept/graph/store"
)

func FuzzStoredValues(f *testing.F) {
	f.Add(appendValue(nil, store.Record{Label: "Fact", Body: []byte{0, 1}, Links: []store.Link{{Type: "a", To: "b", Order: "c"}}}))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0x0f})
	f.Fuzz(func(t *testing.T, value []byte) {
		r, err := decode("key", value, true)
		if err != nil {
			return
		}
		written := appendValue(nil, r)
		if again, err := decode("key", written, true); err != nil || again.Label != r.Label || !bytes.Equal(again.Body, r.Body) || !slices.Equal(again.Links, r.Links) {
			t.Fatalf("%v is read back as %v, %v", r, again, err)
		} else if cut, err := decode("key", written[:len(written)-1], true); err == nil {
			t.Fatalf("%v, cut short, is read as %v", r, cut)
		}
	})
}

func FuzzStoredRuns(f *testing.F) {
	f.Add("pay\x1f0000000000000007", []byte("e/0000000000000007\xff\x01\xac\x02"))
	f.Add("ffffffffffffffff", []byte("ffffffffffffffff\xff\x01"))
	f.Add("1", []byte("a\xff\x80"))
	f.Fuzz(func(t *testing.T, order string, value []byte) {
		keys, err := appendLinked(nil, order, value, store.Range{To: order + afterAllText})
		if err == nil && (len(keys) == 0 || !slices.IsSorted(keys)) {
			t.Fatalf("%q at %q leads to %q", value, order, keys)
		}
	})
}

func TestASerialRecordThatBreaksItsPromiseIsRefused(t *testing.T) {
	serial := func(key, order string) store.Record {
		return store.Record{Key: key, Label: "Entry", Serial: true, Links: []store.Link{{Type: "ABOUT", To: "a", Order: order}}}
	}
	const one, two = "0000000000000001", "0000000000000002"
	db, err := InMemory()
	if err != nil {
		t.Fatal(err)
	}
	for _, recs := range [][]store.Record{
		{serial("e/1", "1")}, {serial("e/"+one, two)}, {serial("e/"+two, two), serial("e/"+one, one)}, {serial("e/"+one, one), serial("f/"+two, two)},
	} {
		s := db.Tenant("t")
		err := s.Stage(t.Context(), recs)
		if found, _ := s.Get(t.Context(), []string{recs[0].Key}); err == nil || len(found) > 0 {
			t.Errorf("%v was written: %v", recs, err)
		}
	}
	if err := db.Close(); err != nil {
		t.Error(err)
	}
}
