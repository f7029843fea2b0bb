package neo4j_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/boltproxy"
	"github.com/precept-graph/precept/internal/test/rig"
)

// proxied returns the shared Neo4j as another process sees it, through a proxy.
func proxied(t *testing.T) (*neo4j.DB, *boltproxy.Proxy) {
	t.Helper()
	proxy := boltproxy.New(t, tenanttest.Neo4jURL(t))
	db, err := neo4j.Open(t.Context(), neo4j.Config{URL: proxy.URL, Model: record.Model()})
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, db)
	return db, proxy
}

// appending returns a build that adds one record at the head.
func appending(body string) func(uint64) ([]store.Record, uint64, error) {
	return func(head uint64) ([]store.Record, uint64, error) {
		return []store.Record{{Key: fmt.Sprint("k", head+1), Label: record.LabelScratch, Body: []byte(body)}}, head + 1, nil
	}
}

func TestNeo4jCutCommitIsNeitherLostNorDoubled(t *testing.T) {
	db, proxy := proxied(t)
	next := appending("same") // both processes write the same bytes at a position, so only the mark tells whose they are
	reply, commit := boltproxy.Fault{LoseReply: true}, boltproxy.Fault{LoseCommit: true}
	for _, c := range []struct {
		name    string
		faults  []boltproxy.Fault
		between bool     // another process appends after each cut
		builds  []uint64 // the heads that build is given
		head    uint64
	}{
		{"the reply", []boltproxy.Fault{reply}, false, []uint64{0}, 1},
		{"the commit", []boltproxy.Fault{commit}, false, []uint64{0, 0}, 1},
		{"the reply, and another appends", []boltproxy.Fault{reply}, true, []uint64{0}, 2},
		{"the commit, and another appends", []boltproxy.Fault{commit}, true, []uint64{0, 1}, 2},
		{"the commit and then the reply, and another appends", []boltproxy.Fault{commit, reply}, true, []uint64{0, 1}, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			name, faults := tenanttest.NewName(), c.faults
			other := tenanttest.Neo4j(t).Tenant(name)
			commits, replies := proxy.Lost()
			proxy.AtCommit(func() (fault boltproxy.Fault) {
				if len(faults) > 0 {
					fault, faults = faults[0], faults[1:]
				}
				if c.between {
					fault.Meanwhile = func() {
						if err := other.Append(t.Context(), next); err != nil {
							t.Error(err)
						}
					}
				}
				return fault
			})
			var builds []uint64
			err := db.Tenant(name).Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
				builds = append(builds, head)
				return next(head)
			})
			if err != nil || !slices.Equal(builds, c.builds) {
				t.Errorf("built at %v, %v; want %v", builds, err, c.builds)
			}
			if moreCommits, moreReplies := proxy.Lost(); moreCommits+moreReplies-commits-replies != len(c.faults) {
				t.Errorf("the proxy cut %d commits and %d replies", moreCommits-commits, moreReplies-replies)
			}
			var head, records uint64
			for _, err := range other.Scan(t.Context(), store.Range{}) {
				records++
				if err != nil {
					t.Fatal(err)
				}
			}
			err = other.Append(t.Context(), func(h uint64) ([]store.Record, uint64, error) {
				head = h
				return nil, h, nil
			})
			if err != nil || head != c.head || records != c.head {
				t.Errorf("the head is %d with %d records, %v; want %d", head, records, err, c.head)
			}
		})
	}
}

func TestNeo4jTakesTheHeadFromAFrozenProcess(t *testing.T) {
	t.Parallel() // it mostly waits for Neo4j's time limit
	db, name := tenanttest.Neo4j(t), tenanttest.NewName()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	frozen := db.Tenant(name).Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		// It holds the lock and an open connection, and does nothing until another has written.
		for head == 0 {
			err := db.Tenant(name).Append(ctx, appending("other"))
			if err == nil {
				break
			} else if !errors.Is(err, store.ErrUnavailable) {
				t.Fatal(err)
			}
		}
		return appending("frozen")(head)
	})
	want := []string{"other"}
	if frozen == nil {
		want = append(want, "frozen")
	} else if !errors.Is(frozen, store.ErrUnavailable) {
		t.Error(frozen)
	}
	var got []string
	for rec, err := range db.Tenant(name).Scan(ctx, store.Range{}) {
		got = append(got, string(rec.Body))
		if err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log is %q after %v, want %q", got, frozen, want)
	}
}

// Two loads of the same nodes run at once, and one is abandoned: its purge deletes targets that the other is linking to.
func TestNeo4jPurgeSparesWhatOthersAreLinkingTo(t *testing.T) {
	s := tenanttest.Neo4j(t).Tenant(tenanttest.NewName())
	const links = 50
	load := func(name string, round int) (recs []store.Record, keys []string) {
		for i := range links {
			key := fmt.Sprint(name, round, "/", i)
			link := store.Link{Type: record.LinkIncoming, To: fmt.Sprint("n/Order/", round, "-", i), Order: key}
			recs, keys = append(recs, store.Record{Key: key, Label: record.LabelScratch, Links: []store.Link{link}}), append(keys, key)
		}
		return recs, keys
	}
	for round := range 40 {
		abandoned, keys := load("abandoned", round)
		kept, _ := load("kept", round)
		if err := s.Stage(t.Context(), abandoned); err != nil {
			t.Fatal(err)
		}
		purged := make(chan error)
		go func() { purged <- s.Purge(t.Context(), keys) }()
		if staging, purging := s.Stage(t.Context(), kept), <-purged; staging != nil || purging != nil {
			t.Fatalf("round %d: staging gave %v, and purging %v", round, staging, purging)
		}
		for _, want := range []store.Record{kept[0], kept[links/2], kept[links-1]} {
			var got []string
			for rec, err := range s.Linked(t.Context(), record.LinkIncoming, want.Links[0].To, store.Range{}) {
				got = append(got, rec.Key)
				if err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(got, []string{want.Key}) {
				t.Fatalf("%q link to %s, want %s", got, want.Links[0].To, want.Key)
			}
		}
	}
}

func TestNeo4jFindsALogThatWasReplacedByOneAsLong(t *testing.T) {
	db, name := tenanttest.Neo4j(t), tenanttest.NewName()
	writer, reader, other := db.Tenant(name), db.Tenant(name), db.Tenant(name)
	rig.Check(t, writer.Append(t.Context(), appending("kept")))
	rig.Check(t, writer.Append(t.Context(), appending("lost")))
	rig.Check(t, other.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) { // which is no other log
		return []store.Record{{Key: "aside", Label: record.LabelScratch}}, head, nil
	}))
	for _, s := range []store.Store{writer, reader} {
		_, err := s.Head(t.Context())
		rig.Check(t, err)
	}

	rig.Check(t, other.Purge(t.Context(), []string{"k2"}))
	rig.Check(t, other.Append(t.Context(), func(uint64) ([]store.Record, uint64, error) { return nil, 1, nil }))
	rig.Check(t, other.Append(t.Context(), appending("other")))

	_, headErr := reader.Head(t.Context())
	for i, err := range []error{headErr, writer.Append(t.Context(), appending("unheeding"))} {
		if !errors.Is(err, store.ErrLostEntries) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	rig.Check(t, writer.Append(t.Context(), appending("stop")))
}
