package live

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/test/databases"
)

// A testSystem is the system of the one source of a sources file.
type testSystem struct {
	System
	t      testing.TB
	source *Source
	lag    atomic.Int64
}

func openSystem(t testing.TB, file string) *testSystem {
	t.Helper()
	sources, err := ParseFile(input.File{Name: "sources.yaml", Text: file}, func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	s := &testSystem{t: t, source: sources[0]}
	if s.System, err = Open(s.source, func() time.Duration { return time.Duration(s.lag.Load()) }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// queries takes pairs of a read's name and a key.
func (s *testSystem) queries(pairs ...string) (queries []Query) {
	for i := 0; i < len(pairs); i += 2 {
		for _, r := range s.source.Reads {
			if r.Name == pairs[i] {
				queries = append(queries, Query{r, pairs[i+1]})
			}
		}
	}
	return queries
}

func (s *testSystem) fetchIn(ctx context.Context, snapshot Snapshot, pairs ...string) (string, error) {
	answers, err := snapshot.Fetch(ctx, s.queries(pairs...))
	texts := make([]string, len(answers))
	for i, answer := range answers {
		texts[i] = string(answer)
	}
	return strings.Join(texts, " "), err
}

// fetchOnce reads in a snapshot of its own.
func (s *testSystem) fetchOnce(ctx context.Context, pairs ...string) (string, error) {
	snapshot := s.Begin()
	defer snapshot.Close()
	return s.fetchIn(ctx, snapshot, pairs...)
}

func (s *testSystem) wantRows(want string, pairs ...string) {
	s.t.Helper()
	if got, err := s.fetchOnce(s.t.Context(), pairs...); err != nil || got != want {
		s.t.Errorf("%q gave %.2000s, %v\nwant %s", pairs, got, err, want)
	}
}

func (s *testSystem) wantFailure(want string, pairs ...string) {
	s.t.Helper()
	got, err := s.fetchOnce(s.t.Context(), pairs...)
	if got != "" {
		s.t.Errorf("%q gave %.200s, want no answer", pairs, got)
	}
	wantSafeError(s.t, err, want)
}

// wantSafeError also checks that the error has no password, and nothing that the tests spell with "secret".
func wantSafeError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want %q", parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error is:\n%v\nwant in it: %s", err, part)
		}
	}
	if text := err.Error(); strings.Contains(text, "secret") || strings.Contains(text, databases.Password) {
		t.Errorf("the error quotes a secret: %v", err)
	}
}

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}
