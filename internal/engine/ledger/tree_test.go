package ledger

import (
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func TestATreeOfEachSmallSizeHasItsRootAndIsReadBack(t *testing.T) {
	db, err := embedded.InMemory()
	if err != nil {
		t.Fatal(err)
	}
	s := db.Tenant("t")
	var tree Tree
	var leaves []tlog.Hash
	for size := uint64(1); size <= 70; size++ {
		draft, err := record.Prepare(&storedv1.Entry{Actor: "a"})
		if err != nil {
			t.Fatal(err)
		}
		var sheaf record.WriteBatch
		e := draft.AppendTo(&sheaf, size, 0, tree.Append)
		if leaves = append(leaves, e.Hash); tree.Root() != record.Root(leaves) {
			t.Fatalf("size %d: the root is not that of RFC 6962", size)
		}
		if err := s.Stage(t.Context(), sheaf.Records); err != nil {
			t.Fatal(err)
		}
		// The next leaf grows on what was read back.
		var last *record.Entry
		if tree, last, err = ReadTree(t.Context(), s, size); err != nil || tree.Root() != record.Root(leaves) || last.GetRevision() != size {
			t.Fatalf("size %d: the tree was read back wrong: %v", size, err)
		}
	}
	if _, _, err := ReadTree(t.Context(), s, 71); err == nil {
		t.Error("a tree was read past the end of the log")
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}
