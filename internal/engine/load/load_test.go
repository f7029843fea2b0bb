package load_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const now = "2026-06-01"

func orders(n int) (lines []string) {
	for i := range n {
		lines = append(lines, Order(fmt.Sprint("new", i)))
	}
	return lines
}

func keys(t *testing.T, s store.Store, r store.Range) (all []string) {
	t.Helper()
	for rec, err := range s.Scan(t.Context(), r) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, rec.Key)
	}
	return all
}

// A watchedStore calls a function after each Stage.
type watchedStore struct {
	store.Store
	staged func() error
}

func (w *watchedStore) Stage(ctx context.Context, recs []store.Record) error {
	if err := w.Store.Stage(ctx, recs); err != nil || w.staged == nil {
		return err
	}
	return w.staged()
}

func TestALoadThatFailsLeavesNothing(t *testing.T) {
	tt := New(t, now).Refunds(1)
	before := keys(t, tt.Store, store.Range{})
	_, err := tt.TryFacts(append(orders(2500), `{"node":"Order/x","props":{"total":5},"source":"erp"}`)...)
	if err == nil || !strings.HasPrefix(err.Error(), "facts.jsonl:2501: Order.total") {
		t.Errorf("got %v", err)
	}
	_, err = tt.TryPack(map[string]string{
		"schema.yaml": RefundSchema, "policies/p.yaml": "{policy: more, version: 1, permits: [note]}",
		"facts/a.jsonl": strings.Join(orders(2500), "\n"), "facts/b.jsonl": "\n{",
	})
	if err == nil || !strings.HasPrefix(err.Error(), "facts/b.jsonl:2:") {
		t.Errorf("got %v", err)
	}
	if after := keys(t, tt.Store, store.Range{}); !slices.Equal(before, after) {
		t.Errorf("the store had %d records, and has %d", len(before), len(after))
	}
}

func TestNoneOfALoadIsSeenUntilAllOfIt(t *testing.T) {
	w, chunks := &watchedStore{Store: NewStore(t)}, 0
	tt := Open(t, w, now).Refunds(1)
	w.staged = func() error {
		tt.Expect(Refund("new0", 1), Deny, "UNKNOWN_ENTITY")
		tt.Expect(Refund(1, 1), Allow)
		chunks++
		if chunks == 1 { // the load must then start again, on the new schema
			tt.Pack("nodes: {Order: {gift: {type: bool, optional: true}}}", RefundPolicy)
		}
		return nil
	}
	if loaded := tt.Facts(append([]string{Hold(1)}, orders(2500)...)...); loaded.GetFacts() != 2501 || chunks != 4 {
		t.Errorf("got %v after %d chunks", loaded, chunks)
	}
	tt.Expect(Refund("new0", 1), Allow)
	tt.Expect(Refund(1, 1), Deny, "refunds#hold")
	if left := keys(t, w, store.Prefix("f/Order/new0\x1f")); len(left) != 2 {
		t.Errorf("one fact and its personal values were stored as %q", left)
	}
}

// A dyingStore fails every write from its second Stage on, as a process that is killed does.
type dyingStore struct {
	store.Store
	stages int
}

func (d *dyingStore) Stage(ctx context.Context, recs []store.Record) error {
	d.stages++
	if d.stages > 2 {
		return store.ErrUnavailable
	}
	return d.Store.Stage(ctx, recs)
}

func (d *dyingStore) Purge(context.Context, []string) error { return store.ErrUnavailable }

func TestASweepDeletesOnlyWhatWasAbandonedADayAgo(t *testing.T) {
	s := NewStore(t)
	Open(t, &dyingStore{Store: s}, now).Refunds(1).Facts(orders(1500)...) // it is committed, but its mark stays
	tt := Open(t, &dyingStore{Store: s}, now)
	want := slices.DeleteFunc(keys(t, s, store.Range{}), func(key string) bool { return strings.HasPrefix(key, "s/") || strings.HasPrefix(key, "t/") })
	if _, err := tt.UploadChunk(t.Context(), tenant.Admin(), &preceptv1.UploadChunkRequest{Data: []byte("x")}); err != nil {
		t.Fatal(err)
	}
	if _, err := tt.TryFacts(append([]string{Hold(1)}, orders(2500)...)...); !errors.Is(err, store.ErrUnavailable) {
		t.Fatal(err)
	}
	left := keys(t, s, store.Range{})

	sweep := func(at string) []string {
		g := graph.New(s, 0)
		l, err := ledger.Open(t.Context(), s, g, Time(t, at).AsTime)
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		if err := (&load.Loader{Store: s, Graph: g, Ledger: l}).Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		return keys(t, s, store.Range{})
	}
	if got := sweep("2026-06-01T23:00:00Z"); len(left) == len(want) || !slices.Equal(got, left) {
		t.Errorf("an early sweep left %d of %d records", len(got), len(left))
	}
	if got := sweep("2026-06-02T01:00:00Z"); !slices.Equal(got, want) {
		t.Errorf("a sweep left %d records, want %d", len(got), len(want))
	}
	tt.Expect(Refund(1, 1), Allow)
}

func TestAFileMayBeUploadedInAnyPieces(t *testing.T) {
	tt, file := New(t, now).Refunds(), &preceptv1.File{Name: "pieces.jsonl"}
	for piece := range slices.Chunk([]byte(Order("é")+"\n"+Order(2)), 8) {
		res, err := tt.UploadChunk(t.Context(), tenant.Admin(), &preceptv1.UploadChunkRequest{Data: piece})
		if err != nil {
			t.Fatal(err)
		}
		file.ChunkIds = append(file.ChunkIds, res.GetChunkId())
	}
	if res, err := tt.LoadFacts(t.Context(), tenant.Admin(), &preceptv1.LoadFactsRequest{File: file}); err != nil || res.GetLoad().GetFacts() != 2 {
		t.Fatal(res, err)
	}
	tt.Expect(Refund("é", 1), Allow)
	if _, err := tt.LoadFacts(t.Context(), tenant.Admin(), &preceptv1.LoadFactsRequest{File: file}); tenant.Code(err) != codes.InvalidArgument {
		t.Errorf("pieces that were used up gave %v", err)
	}
}

func TestAPackSkipsTheFactFilesThatHaveNotChanged(t *testing.T) {
	tt := New(t, now)
	pack := func(policy, facts string) map[string]string {
		return map[string]string{
			"schema.yaml": RefundSchema, "facts/f.jsonl": facts,
			"policies/p.yaml": "{policy: " + policy + ", version: 1, permits: [note]}",
		}
	}
	for i, step := range []struct {
		atStart       bool
		policy, facts string
		skipped       bool
	}{
		{true, "a", Order(1), false},
		{true, "b", Order(2), false}, // another pack with a file of the same name
		{true, "a", Order(1) + "\r\n", true},
		{false, "b", Order(2), true},
		{false, "a", Hold(1), false},
		{true, "a", Order(1), true},   // a restart does not undo that load
		{false, "a", Order(1), false}, // but going back on purpose does
		{true, "a", Order(3), false},
		{true, "a", Order(1), false},
	} {
		files := pack(step.policy, step.facts)
		var res *preceptv1.LoadPackResponse
		var err error
		if step.atStart {
			var offered []ingest.File
			for name, text := range files {
				offered = append(offered, ingest.TextFile(name, text))
			}
			res, err = Open(t, tt.Store, now).OfferPack(t.Context(), offered)
		} else {
			res, err = tt.TryPack(files)
		}
		if err != nil || res.GetLoads()[0].GetSkipped() != step.skipped {
			t.Errorf("step %d: got %v, %v", i, res, err)
		}
	}
}

func TestANewFileIsLoadedEvenIfAnOlderOneSaidTheSame(t *testing.T) {
	tt := New(t, now).Refunds(1)
	files := map[string]string{"schema.yaml": RefundSchema, "policies/p.yaml": RefundPolicy}
	for day, want := range []preceptv1.Verdict{Deny, Allow, Deny} {
		files[fmt.Sprintf("facts/%d.jsonl", day)] = strings.Replace(Hold(1), "true", fmt.Sprint(want == Deny), 1)
		if _, err := tt.TryPack(files); err != nil {
			t.Fatal(err)
		}
		tt.Expect(Refund(1, 1), want)
	}
}

func TestAPackWarnsOfWhatItsChangesLeaveBehind(t *testing.T) {
	const schema = "{nodes: {Order: {}}, actions: {act: {effect: read, args: {%s}}}}"
	tt := New(t, now)
	tt.Pack(fmt.Sprintf(schema, "id: string"), "{policy: old, version: 1, permits: [act]}")
	got := strings.Join(tt.Pack(fmt.Sprintf(schema, "order: Order"), "{policy: new, version: 1, permits: [act]}").GetWarnings(), "\n")
	if !strings.Contains(got, "earlier ALLOWs of act lack this argument") {
		t.Errorf("got %s", got)
	}
}

func TestAFactThatIsDatedAheadKeepsTheTimeOfItsLoad(t *testing.T) {
	tt := New(t, now).Refunds(1)
	lines := []string{
		`{"node":"Order/ahead","source":"erp","as_of":"2026-06-01T00:04:00Z"}`,
		`{"covers":"Order","source":"erp","as_of":"2026-06-01T00:04:00Z"}`,
		`{"node":"Order/level","source":"erp","as_of":"2026-06-01"}`,
	}
	tt.Facts(lines...)
	var got []string
	for rec, err := range tt.Store.Scan(t.Context(), store.Prefix(record.FactPrefix)) {
		f := &storedv1.Fact{}
		if err = errors.Join(err, record.Decode(rec, f)); err != nil {
			t.Fatal(err)
		}
		if f.LoadedAt != nil {
			got = append(got, f.GetNode()+"@"+value.Instant(f.GetLoadedAt()).String())
		}
	}
	if want := []string{"@" + now, "Order/ahead@" + now}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	tt.SetClock("2026-06-02")
	if !tt.Facts(lines...).GetSkipped() {
		t.Error("the same file was loaded again")
	}
}
