package load

import (
	"errors"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// ErrNewKey is the error of a load whose ids were hashed with a key that the tenant has not seen.
// Each person in it would get a second node, which has none of the holds or the history of the first.
var ErrNewKey = errors.New("its ids were hashed with another key than this tenant's earlier ones")

// noteHashKey notes the mark of the key that hashed a node's id, if one did.
func (st *stagedLoad) noteHashKey(node string) {
	const maxMarks = 16
	mark := ingest.KeyMark(value.Ref(node).ID())
	if mark != "" && len(st.hashKeyMarks) < maxMarks && !slices.Contains(st.hashKeyMarks, mark) {
		st.hashKeyMarks = append(st.hashKeyMarks, mark)
	}
}

// hashKeyPointers returns the keys of the pointers that checkHashKeys and putHashKeys read. That of "" stands for any hash key.
func (st *stagedLoad) hashKeyPointers() (keys []string) {
	for _, mark := range st.hashKeyMarks {
		keys = append(keys, record.HashKeyKey(mark))
	}
	if len(keys) > 0 {
		keys = append(keys, record.HashKeyKey(""))
	}
	return keys
}

func (st *stagedLoad) checkHashKeys(pointer func(key string) uint64) error {
	for i, mark := range st.hashKeyMarks {
		if !st.acceptNewKey && pointer(record.HashKeyKey(mark)) == 0 && (i > 0 || pointer(record.HashKeyKey("")) > 0) {
			return fmt.Errorf("%s: %w, so the same people would get new ids; set PRECEPT_HASH_KEY to the earlier key wherever the map runs, "+
				"or load with --accept-new-key", st.load.GetFile(), ErrNewKey)
		}
	}
	return nil
}

func (st *stagedLoad) putHashKeys(b *ledger.Batch, e *record.Entry) {
	for _, key := range st.hashKeyPointers() {
		if b.Pointer(key) == 0 { // these pointers reveal nothing about anyone, so they name no load by which an erasure would find them
			b.SetPointer(key, &record.Entry{Entry: &storedv1.Entry{Revision: e.GetRevision()}})
		}
	}
}
