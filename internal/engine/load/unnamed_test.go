package load

import (
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func TestEntriesOfFormat5AreSortedIntoPacks(t *testing.T) {
	entry := func(revision uint64, schema, policies string) *record.Entry {
		pack := &storedv1.Pack{Files: []*storedv1.FileMark{{Name: "schema.yaml", Digest: []byte(schema)}}, PolicyNames: strings.Fields(policies)}
		return &record.Entry{Entry: &storedv1.Entry{Revision: revision, Kind: &storedv1.Entry_Pack{Pack: pack}}}
	}
	for name, c := range map[string]struct {
		second *record.Entry
		packs  int
	}{
		"a policy was added":                   {entry(2, "changed", "base friends staff more"), 1},
		"one was deleted":                      {entry(2, "changed", "base staff"), 1},
		"one was deleted, and another added":   {entry(2, "same", "base staff more"), 1},
		"a second pack":                        {entry(2, "same", "other"), 2},
		"a second pack that shares one policy": {entry(2, "changed", "base other"), 2},
	} {
		g := graph.New(nil, 0)
		if err := g.Apply(2, []*record.Entry{entry(1, "same", "base friends staff"), c.second}); err != nil {
			t.Fatal(err)
		}
		if got := len(packsAt(g.Head())); got != c.packs {
			t.Errorf("%s: got %d packs, want %d", name, got, c.packs)
		}
	}
}
