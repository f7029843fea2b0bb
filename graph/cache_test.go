package graph

import (
	"errors"
	"fmt"
	"testing"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// getOne returns a part, which if it is not cached is v. during runs while it is being fetched.
func getOne(t *testing.T, g *Graph, k key, v any, weight int, during func()) any {
	t.Helper()
	values := make([]any, 1)
	if err := g.get([]key{k}, values, func([]key, *state) ([]any, []int, error) {
		if during != nil {
			during()
		}
		return []any{v}, []int{weight}, nil
	}); err != nil {
		t.Fatal(err)
	}
	return values[0]
}

func land(t *testing.T, g *Graph, e *storedv1.Entry) {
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
	const most = 10_000
	g, hot := New(nil, most), key{facts, "Hot/1", ""}
	checkWeight := func() {
		t.Helper()
		sum, items, found := 0, 0, 0
		for it := g.cache.ring.newer; it != &g.cache.ring; it = it.newer {
			sum, items = sum+it.weight, items+1
		}
		for _, it := range g.cache.byTarget {
			for ; it != nil; it = it.sibling {
				found++
			}
		}
		if sum > most || sum != g.cache.weight || items > most/itemWeight || found != items {
			t.Fatalf("%d items weigh %d, and are counted as %d; the bound is %d", items, sum, g.cache.weight, most)
		}
	}
	for i := range 500 {
		if got := getOne(t, g, hot, i, 0, nil); got != 0 {
			t.Fatalf("the part that is used most was fetched again, in round %d", i)
		}
		getOne(t, g, key{facts, fmt.Sprint("Cold/", i), ""}, i, i*7%2000, nil)
		getOne(t, g, key{commits, fmt.Sprint("uncommitted ", i), ""}, nil, 0, nil)
		checkWeight()
	}
	g.tally(key{priors, "Hot/1", "act"})
	for range 100 {
		land(t, g, allowOn("Hot/1"))
		checkWeight()
	}
	if got := getOne(t, g, key{facts, "Huge/1", ""}, "huge", 2*most, nil); got != "huge" {
		t.Errorf("a part larger than the cache was read as %v", got)
	}
	checkWeight()
}

func TestSweepsOverMoreThanTheCacheHoldsStillFindMuchOfIt(t *testing.T) {
	const fitting, swept = 800, 1000
	g, found := New(nil, fitting*(itemWeight+len("A/000"))), 0
	for sweep := range 10 {
		found = 0
		for i := range swept {
			if getOne(t, g, key{facts, fmt.Sprintf("A/%03d", i), ""}, sweep, 0, nil) != sweep {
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
		"a large load": {TouchesAll: true},
	} {
		for _, k := range []key{{facts, "A/1", ""}, {arrivals, "A/1", "e"}} {
			for _, refetched := range []bool{false, true} {
				g := New(nil, 1<<20)
				getOne(t, g, k, "old", 0, func() {
					land(t, g, &storedv1.Entry{Kind: &storedv1.Entry_Load{Load: load}})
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
	g, k, failure := New(nil, 1<<20), key{facts, "A/1", ""}, errors.New("the store is down")
	if err := g.get([]key{k}, make([]any, 1), func([]key, *state) ([]any, []int, error) { return nil, nil, failure }); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	getOne(t, g, k, "first", 0, nil)
	if got := getOne(t, g, k, "second", 0, nil); got != "first" {
		t.Errorf("got %v, want the first fetch after the failure", got)
	}
}
