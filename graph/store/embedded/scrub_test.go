package embedded_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
)

// holders returns the kinds of file in a folder that have a text in them.
func holders(t *testing.T, dir, text string) (kinds []string) {
	files, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		if data, _ := os.ReadFile(filepath.Join(dir, f.Name())); bytes.Contains(data, []byte(text)) {
			kind := filepath.Ext(f.Name())
			if kind == "" {
				kind = f.Name()[:min(len(f.Name()), len("MANIFEST"))]
			}
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func TestScrubLeavesAPurgedRecordInNoFile(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var db *embedded.DB
	var s store.Store
	open := func() {
		var err error
		db, err = embedded.OpenUncompressed(dir)
		must(err)
		s = db.Tenant("test")
	}
	open()
	defer func() { must(db.Close()) }()
	body, key := rand.Text(), rand.Text()
	secret := store.Record{Key: "z" + key, Body: []byte(body)} // the last key of its table, which the manifest then has
	write := func(recs ...store.Record) {
		must(s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) { return recs, head + 1, nil }))
	}
	write(secret, store.Record{Key: "kept", Body: []byte("this stays")})
	must(db.Close())
	open()
	// It is written again among enough to fill a few logs, and so into some that are recycled.
	for i := range 24 {
		write(store.Record{Key: fmt.Sprint("filler", i), Body: make([]byte, 100<<10)}, secret)
	}
	if got, want := append(holders(t, dir, body), holders(t, dir, key)...), []string{".log", ".sst", ".log", ".sst", "MANIFEST"}; !slices.Equal(got, want) {
		t.Fatalf("at first it is in %q, want %q", got, want)
	}

	// A reader that began before keeps the old tables, until it ends.
	reading, scrubbed := make(chan struct{}), make(chan error)
	go func() {
		for _, err := range s.Scan(ctx, store.Range{Limit: 1}) {
			close(reading)
			if err != nil {
				t.Error(err)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}()
	<-reading
	must(s.Purge(ctx, []string{secret.Key}))
	go func() { scrubbed <- s.(store.Scrubber).Scrub(ctx) }()
	for writing := true; writing; {
		select {
		case err := <-scrubbed:
			must(err)
			writing = false
		default:
			write()
		}
	}
	if got := append(holders(t, dir, body), holders(t, dir, key)...); len(got) > 0 {
		t.Errorf("it is still in %q", got)
	}
	recs, err := s.Get(ctx, []string{"kept", "filler3"})
	must(err)
	if len(recs) != 2 {
		t.Errorf("other records went too: %d are left", len(recs))
	}
}
