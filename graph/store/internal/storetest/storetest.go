// Package storetest is the one suite that every store must pass.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/precept-graph/precept/graph/store"
)

// A Tenants gives the store of a tenant of one database, by name.
type Tenants func(name string) store.Store

// Run runs the suite. open returns a database whose tenants are all empty.
func Run(t *testing.T, open func(*testing.T) Tenants) {
	for name, test := range map[string]func(*testing.T, Tenants){
		"get": testGet, "scan": testScan, "long ranges": testLongRanges, "linked": testLinked, "any text": testAnyText,
		"append": testAppend, "one append at a time": testOneAppendAtATime, "purge": testPurge,
		"head": testHead, "serial": testSerial, "tenants": testTenants, "cancelled": testCancelled,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

const (
	label = "Fact"
	link  = "ABOUT"
)

func rec(key string, links ...store.Link) store.Record {
	return store.Record{Key: key, Label: label, Body: []byte("\x00\xff" + key), Links: links}
}

func to(target, order string) store.Link { return store.Link{Type: link, To: target, Order: order} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s store.Store, recs ...store.Record) {
	t.Helper()
	must(t, s.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) { return recs, head + 1, nil }))
}

func headOf(t *testing.T, s store.Store) (found uint64) {
	t.Helper()
	must(t, s.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		found = head
		return nil, head, nil
	}))
	if head, err := s.Head(t.Context()); err != nil || head != found {
		t.Errorf("Head gave %d, %v, and Append %d", head, err, found)
	}
	return found
}

func got(t *testing.T, s store.Store, keys ...string) iter.Seq2[store.Record, error] {
	recs, err := s.Get(t.Context(), keys)
	must(t, err)
	return func(yield func(store.Record, error) bool) {
		for _, r := range recs {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// expect checks that recs are those that rec makes of the keys.
func expect(t *testing.T, recs iter.Seq2[store.Record, error], want ...string) {
	t.Helper()
	var keys []string
	for r, err := range recs {
		must(t, err)
		keys = append(keys, r.Key)
		if r.Label != label || string(r.Body) != string(rec(r.Key).Body) {
			t.Errorf("%q came back as %s %q", r.Key, r.Label, r.Body)
		}
	}
	if !slices.Equal(keys, want) {
		t.Errorf("got %.300q, want %.300q", strings.Join(keys, " "), strings.Join(want, " "))
	}
}

func testGet(t *testing.T, tenants Tenants) {
	s := tenants("t")
	put(t, s, rec("a"), rec("b", to("target", "1")), rec("c"))
	expect(t, got(t, s, "c", "missing", "a", "target", "c"), "c", "a", "c")
	expect(t, got(t, s))

	must(t, s.Stage(t.Context(), []store.Record{{Key: "empty", Label: label}}))
	if recs, err := s.Get(t.Context(), []string{"empty"}); err != nil || len(recs) != 1 || len(recs[0].Body) != 0 {
		t.Errorf("a record with no body came back as %v, %v", recs, err)
	}
}

func testScan(t *testing.T, tenants Tenants) {
	s, ctx := tenants("t"), t.Context()
	put(t, s, rec("b/2"), rec("a/1"), rec("b/1", to("b/15", "1")), rec("b0"), rec("c/1"))
	must(t, s.Stage(ctx, []store.Record{rec("b/3")}))

	expect(t, s.Scan(ctx, store.Range{}), "a/1", "b/1", "b/2", "b/3", "b0", "c/1")
	expect(t, s.Scan(ctx, store.Prefix("b/")), "b/1", "b/2", "b/3")
	expect(t, s.Scan(ctx, store.Range{From: "b/1", To: "b/3"}), "b/1", "b/2")
	expect(t, s.Scan(ctx, store.Range{From: "b/1", To: "b/3", Reverse: true}), "b/2", "b/1")
	expect(t, s.Scan(ctx, store.Range{From: "b", Limit: 2}), "b/1", "b/2")
	expect(t, s.Scan(ctx, store.Range{Reverse: true, Limit: 2}), "c/1", "b0")
	expect(t, s.Scan(ctx, store.Prefix("c/"), store.Prefix("x/"), store.Range{From: "b/", Limit: 1}, store.Prefix("a/")), "c/1", "b/1", "a/1")
	expect(t, s.Scan(ctx, store.Range{From: "c", To: "a"}))
	expect(t, s.Scan(ctx))
	for _, err := range s.Scan(ctx, store.Range{}, store.Range{}) {
		must(t, err)
		break // a store that went on would panic
	}
}

func testLongRanges(t *testing.T, tenants Tenants) {
	s, ctx := tenants("t"), t.Context()
	var recs []store.Record
	var keys []string
	var singles []store.Range
	for i := range 2500 {
		key := fmt.Sprintf("k/%04d", i)
		recs, keys = append(recs, rec(key, to("all", key))), append(keys, key)
		singles = append(singles, store.Range{From: key, To: key + "0"})
	}
	must(t, s.Stage(ctx, recs))
	expect(t, s.Scan(ctx, store.Prefix("k/")), keys...)
	expect(t, s.Scan(ctx, singles...), keys...)
	expect(t, s.Scan(ctx, store.Prefix("k/"), singles[7], store.Range{Limit: 2100}), slices.Concat(keys, keys[7:8], keys[:2100])...)
	expect(t, s.Linked(ctx, link, "all", store.Range{}), keys...)
	slices.Reverse(keys)
	expect(t, s.Scan(ctx, store.Range{Reverse: true}), keys...)
	expect(t, s.Linked(ctx, link, "all", store.Range{Reverse: true, Limit: 2100}), keys[:2100]...)
}

func testLinked(t *testing.T, tenants Tenants) {
	s, ctx := tenants("t"), t.Context()
	other := store.Link{Type: "TO", To: "n", Order: "2"}
	put(t, s, rec("a", to("n", "3"), to("m", "1")), rec("b", to("n", "1")), rec("c", other), rec("d", to("n2", "2")), rec("e", to("a", "1")))
	put(t, s, rec("f", to("n", "2"), to("later", "1")))
	put(t, s, rec("later"))

	expect(t, s.Linked(ctx, link, "n", store.Range{}), "b", "f", "a")
	expect(t, s.Linked(ctx, link, "n", store.Range{From: "2"}), "f", "a")
	expect(t, s.Linked(ctx, link, "n", store.Range{To: "3", Reverse: true}), "f", "b")
	expect(t, s.Linked(ctx, link, "n", store.Range{Limit: 1}), "b")
	expect(t, s.Linked(ctx, "TO", "n", store.Range{}), "c")
	expect(t, s.Linked(ctx, link, "a", store.Range{}), "e")
	expect(t, s.Linked(ctx, link, "later", store.Range{}), "f")
	expect(t, got(t, s, "later"), "later")
	expect(t, s.Linked(ctx, link, "nothing", store.Range{}))
}

func testAnyText(t *testing.T, tenants Tenants) {
	s, ctx := tenants("t"), t.Context()
	for i, text := range []string{"'}) DETACH DELETE n //", "`$x` \\u0060 \"", "ü\x1f", "😀\uffff", "\U0010ffff", strings.Repeat("long", 400)} {
		prefix := "p/" + text + "\x1f"
		put(t, s, rec(prefix+text, to(text, text)), rec(prefix[:len(prefix)-1]+" "+strconv.Itoa(i)))
		expect(t, s.Scan(ctx, store.Prefix(prefix)), prefix+text)
		expect(t, s.Linked(ctx, link, text, store.Range{}), prefix+text)
	}
}

func testAppend(t *testing.T, tenants Tenants) {
	s, refused := tenants("t"), errors.New("refused")
	if head := headOf(t, s); head != 0 {
		t.Errorf("a new store's head is %d", head)
	}
	put(t, s, rec("a"))
	err := s.Append(t.Context(), func(uint64) ([]store.Record, uint64, error) {
		expect(t, got(t, s, "a"), "a") // build may read
		return []store.Record{rec("b")}, 7, refused
	})
	if !errors.Is(err, refused) || errors.Is(err, store.ErrUnavailable) {
		t.Errorf("build's error came back as %v", err)
	}
	expect(t, s.Scan(t.Context(), store.Range{}), "a")
	if head := headOf(t, s); head != 1 {
		t.Errorf("the head is %d, want 1", head)
	}
}

func testOneAppendAtATime(t *testing.T, tenants Tenants) {
	const writers, each = 4, 15
	var wg sync.WaitGroup
	for range writers {
		s := tenants("t")
		wg.Go(func() {
			for range each {
				if err := s.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
					if last, err := s.Get(t.Context(), []string{fmt.Sprintf("%03d", head)}); err != nil || head > 0 && len(last) == 0 {
						return nil, 0, fmt.Errorf("the record of head %d is not there: %w", head, err)
					}
					return []store.Record{rec(fmt.Sprintf("%03d", head+1))}, head + 1, nil
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	var want []string
	for i := range writers * each {
		want = append(want, fmt.Sprintf("%03d", i+1))
	}
	expect(t, tenants("t").Scan(t.Context(), store.Range{}), want...)
}

// testHead reads the head while it is locked, and while commits are under way.
func testHead(t *testing.T, tenants Tenants) {
	const commits, each = 30, 20
	writer, reader, ctx := tenants("t"), tenants("t"), t.Context()
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for i := range uint64(commits) {
			if err := writer.Append(ctx, func(head uint64) (recs []store.Record, _ uint64, _ error) {
				for j := range each {
					order := fmt.Sprintf("%03d/%03d", head+1, j)
					recs = append(recs, rec(order, to("n", order)))
				}
				if seen, err := reader.Head(ctx); err != nil || seen != i {
					t.Errorf("under the lock, the head is %d, %v; want %d", seen, err, i)
				}
				return recs, head + 1, nil
			}); err != nil {
				t.Error(err)
			}
		}
	})
	for last := uint64(0); last < commits && !t.Failed(); runtime.Gosched() {
		head, err := reader.Head(ctx)
		must(t, err)
		if head == last {
			continue
		}
		last = head
		found := 0
		for _, err := range reader.Linked(ctx, link, "n", store.Prefix(fmt.Sprintf("%03d/", head))) {
			must(t, err)
			found++
		}
		if found != each {
			t.Errorf("at head %d, %d of its %d links are there", head, found, each)
		}
	}
}

func testPurge(t *testing.T, tenants Tenants) {
	s, ctx := tenants("t"), t.Context()
	must(t, s.Stage(ctx, []store.Record{rec("a", to("n", "1")), rec("b", to("n", "2"), to("a", "1"))}))
	must(t, s.Purge(ctx, []string{"a", "missing"}))
	must(t, s.Purge(ctx, nil))
	expect(t, s.Scan(ctx, store.Range{}), "b")
	expect(t, s.Linked(ctx, link, "n", store.Range{Limit: 1}), "b")
	expect(t, s.Linked(ctx, link, "a", store.Range{}), "b") // a link is its owner's, and outlives its target
}

func testTenants(t *testing.T, tenants Tenants) {
	a, ab, ctx := tenants("a"), tenants("ab"), t.Context()
	put(t, a, rec("bk", to("n", "1")))
	must(t, a.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		put(t, ab, rec("k", to("n", "1")), rec("bk")) // while the other's head is locked
		return nil, head + 1, nil
	}))
	must(t, ab.Purge(ctx, []string{"bk"}))
	expect(t, a.Scan(ctx, store.Range{}), "bk")
	expect(t, ab.Scan(ctx, store.Range{}), "k")
	expect(t, a.Linked(ctx, link, "n", store.Range{}), "bk")
	if x, y := headOf(t, a), headOf(t, ab); x != 2 || y != 1 {
		t.Errorf("the heads are %d and %d, want 2 and 1", x, y)
	}
}

func testCancelled(t *testing.T, tenants Tenants) {
	s := tenants("t")
	put(t, s, rec("a", to("n", "1")))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Get(ctx, []string{"a"})
	_, headErr := s.Head(ctx)
	errs := []error{err, headErr, s.Stage(ctx, []store.Record{rec("b")}), s.Purge(ctx, []string{"a"}),
		s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) { return []store.Record{rec("c")}, head + 1, nil })}
	for _, recs := range []iter.Seq2[store.Record, error]{s.Scan(ctx, store.Range{}), s.Linked(ctx, link, "n", store.Range{})} {
		var last error
		for _, last = range recs {
		}
		errs = append(errs, last)
	}
	for i, err := range errs {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	expect(t, s.Scan(t.Context(), store.Range{}), "a")
}
