package graph

import (
	"errors"
	"fmt"
	"testing"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// getOne returns a part, which if it is not cached is v. during runs while it is being fetched.
func getOne(t *testing.T, g *Graph, k cache.Key, v any, size int, during func()) any {
	t.Helper()
	values := make([]any, 1)
	if err := g.getParts([]cache.Key{k}, values, func([]cache.Key, *state) ([]any, []int, error) {
		if during != nil {
			during()
		}
		return []any{v}, []int{size}, nil
	}); err != nil {
		t.Fatal(err)
	}
	return values[0]
}

func factsOf(node string) cache.Key { return cache.Key{Kind: cache.Facts, Target: node} }

func apply(t *testing.T, g *Graph, e *storedv1.Entry) {
	t.Helper()
	e.Revision = g.Head().Revision() + 1
	if err := g.Apply(e.GetRevision(), []*record.Entry{{Entry: e}}); err != nil {
		t.Fatal(err)
	}
}

func allowOn(node string) *storedv1.Entry {
	return &storedv1.Entry{Kind: &storedv1.Entry_Decision{Decision: &storedv1.Decision{
		Verdict: storedv1.Verdict_VERDICT_ALLOW, About: []string{node}, Request: &storedv1.Request{Action: "act"},
	}}}
}

func TestTheCacheStaysWithinItsBound(t *testing.T) {
	const maxSize = 10_000
	db, err := embedded.InMemory()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	g, hot := New(db.Tenant("test"), maxSize), factsOf("Hot/1")
	checkSize := func() {
		t.Helper()
		if size, _ := g.CacheSize(); size > maxSize {
			t.Fatalf("the cache takes %d, and its bound is %d", size, maxSize)
		}
	}
	for i := range 500 {
		if got := getOne(t, g, hot, i, 0, nil); got != 0 {
			t.Fatalf("the part that is used most was fetched again, in round %d", i)
		}
		getOne(t, g, factsOf(fmt.Sprint("Cold/", i)), i, i*7%2000, nil)
		getOne(t, g, cache.Key{Kind: cache.LoadCommit, Target: fmt.Sprint("uncommitted ", i)}, nil, 0, nil)
		checkSize()
	}
	g.Head().Reader(t.Context(), value.Forever).Priors(CountedAllows, "Hot/1", "act", 0) // which caches its history
	for range 100 {
		apply(t, g, allowOn("Hot/1"))
		checkSize()
	}
	if got := getOne(t, g, factsOf("Huge/1"), "huge", 2*maxSize, nil); got != "huge" {
		t.Errorf("a part larger than the cache was read as %v", got)
	}
	checkSize()
}

func TestSweepsOverMoreThanTheCacheHoldsStillFindMuchOfIt(t *testing.T) {
	const fitting, swept = 800, 1000
	g, found := New(nil, fitting*(cache.ItemSize+len("A/000"))), 0
	for sweep := range 10 {
		found = 0
		for i := range swept {
			if getOne(t, g, factsOf(fmt.Sprintf("A/%03d", i)), sweep, 0, nil) != sweep {
				found++
			}
		}
	}
	if found < swept/3 {
		t.Errorf("the last sweep found %d of %d, with room for %d", found, swept, fitting)
	}
}

func TestALoadDuringAFetchLeavesNothingStale(t *testing.T) {
	for name, load := range map[string]*storedv1.Load{
		"a small load": {Touched: []*storedv1.Touch{{Target: "A/1"}, {Target: "A/1", Edge: "e"}}},
		"a large load": {TouchesTooManyToList: true},
	} {
		for _, k := range []cache.Key{factsOf("A/1"), {Kind: cache.ReverseIndex, Target: "A/1", Name: "e"}} {
			for _, refetched := range []bool{false, true} {
				g := New(nil, 1<<20)
				getOne(t, g, k, "old", 0, func() {
					apply(t, g, &storedv1.Entry{Kind: &storedv1.Entry_Load{Load: load}})
					if refetched {
						getOne(t, g, k, "new", 0, nil)
					}
				})
				if got := getOne(t, g, k, "new", 0, nil); got != "new" {
					t.Errorf("after %s, %v is %v", name, k, got)
				}
			}
		}
	}
}

func TestAFailedFetchIsNotCached(t *testing.T) {
	g, k, failure := New(nil, 1<<20), factsOf("A/1"), errors.New("the store is down")
	if err := g.getParts([]cache.Key{k}, make([]any, 1), func([]cache.Key, *state) ([]any, []int, error) { return nil, nil, failure }); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	getOne(t, g, k, "first", 0, nil)
	if got := getOne(t, g, k, "second", 0, nil); got != "first" {
		t.Errorf("got %v, want the first fetch after the failure", got)
	}
}
