package commit_test

import (
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestTheAdminTokenIsMadeOnceKeptHashedAndReplaced(t *testing.T) {
	s := tenanttest.NewStore(t)
	start := func(given string) (*tenanttest.Tenant, string) {
		tt := tenanttest.Open(t, s, "2026-06-01")
		made, err := tt.EnsureAdmin(t.Context(), given)
		if err != nil {
			t.Fatal(err)
		}
		return tt, made
	}
	_, token := start("")
	tt, again := start("")
	if len(token) < 26 || again != "" || tt.Recognise(token).GetName() != "admin" || tt.Recognise("") != nil {
		t.Errorf("made %q and then %q", token, again)
	}
	start("chosen")
	start("chosen")
	if tt, _ = start(""); tt.Recognise(token) != nil || tt.Recognise("chosen") == nil {
		t.Error("the given token did not replace the made one")
	}
	entries := 0
	for rec, err := range s.Scan(t.Context(), store.Range{}) {
		entries++
		if err != nil || strings.Contains(string(rec.Body), token) || strings.Contains(string(rec.Body), "chosen") {
			t.Errorf("%q holds a token, or failed with %v", rec.Key, err)
		}
	}
	if entries != 2 {
		t.Errorf("the log has %d entries, want one for each token", entries)
	}
}
