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
