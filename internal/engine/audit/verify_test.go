package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A log is a sound log's records, for a test to tamper with.
type log struct {
	t       *testing.T
	store   store.Store
	head    *preceptv1.TreeHead
	records []store.Record
}

func newLog(t *testing.T) *log {
	tt := Open(t, InMemory(t), "2026-06-01").Refunds(1, 2) // the one store that lets a record be overwritten
	if _, err := tt.EnsureAdmin(t.Context(), "secret"); err != nil {
		t.Fatal(err)
	}
	tt.Expect(Refund(1, 60), Allow)
	tt.Expect(Refund(1, 60), Deny)
	res, err := tt.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{})
	if err != nil || len(res.GetFaults()) > 0 || res.GetHead().GetSize() != 5 || res.GetFacts() != 3 {
		t.Fatal(res, err)
	}
	l := &log{t: t, store: tt.Store, head: res.GetHead()}
	for rec, err := range tt.Store.Scan(t.Context(), store.Range{}) {
		l.must(err)
		l.records = append(l.records, rec)
	}
	return l
}

func (l *log) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// faults verifies the log as it would be with other records and another head, and then puts it back.
func (l *log) faults(head uint64, earlier *preceptv1.TreeHead, purge []string, put ...store.Record) []string {
	ctx := l.t.Context()
	l.must(l.store.Stage(ctx, put))
	l.must(l.store.Purge(ctx, purge))
	res, err := audit.Verify(ctx, l.store, head, earlier)
	l.must(err)
	for _, rec := range put {
		l.must(l.store.Purge(ctx, []string{rec.Key}))
	}
	l.must(l.store.Stage(ctx, l.records))
	return res.GetFaults()
}

func (l *log) entries() (entries []*storedv1.Entry) {
	for _, rec := range l.records {
		if rec.Label == record.LabelEntry || rec.Label == record.LabelDecision {
			e, _, err := record.DecodeEntry(rec)
			l.must(err)
			entries = append(entries, e.Entry)
		}
	}
	return entries
}

// forge returns the records of entries with a Merkle tree that is right for them.
func forge(entries []*storedv1.Entry) (recs []store.Record) {
	var tree ledger.Tree
	for i, e := range entries {
		body := Encode(e)
		leaf := &storedv1.Leaf{Entry: body, Hashes: tree.Append(tlog.RecordHash(body))}
		recs = append(recs, store.Record{Key: record.EntryKey(uint64(i + 1)), Label: record.LabelEntry, Body: record.Encode(leaf)})
	}
	return recs
}

// clearField clears the nth field that is set, at any depth, and returns its path, or "" past the last.
func clearField(m proto.Message, n int) (path string) {
	_ = protorange.Options{Stable: true}.Range(m.ProtoReflect(), func(p protopath.Values) error {
		if step := p.Index(-1).Step; step.Kind() == protopath.FieldAccessStep {
			n--
			if n < 0 {
				p.Index(-2).Value.Message().Clear(step.FieldDescriptor())
				path = p.Path.String()
				return protorange.Terminate
			}
		}
		return nil
	}, nil)
	return path
}

func TestEachFieldOfEachEntryIsPinnedByAnEarlierHead(t *testing.T) {
	l, altered := newLog(t), 0
	entries := l.entries()
	if faults := l.faults(5, l.head, nil, forge(entries)...); len(faults) > 0 {
		t.Fatalf("the forger does not reproduce the log: %v", faults)
	}
	for i, e := range entries {
		for n := 0; ; n++ {
			entries[i] = proto.CloneOf(e)
			path := clearField(entries[i], n)
			if path == "" {
				break
			}
			altered++
			if len(l.faults(5, l.head, nil, forge(entries)...)) == 0 {
				t.Errorf("revision %d verifies without %s", i+1, path)
			}
		}
	}
	if altered < 200 {
		t.Errorf("only %d fields were tried", altered)
	}
}

func TestACutOrReorderedLogFails(t *testing.T) {
	l := newLog(t)
	last := []string{record.EntryKey(5), record.PersonalKey(record.EntryKey(5))}
	if faults := l.faults(4, nil, last); len(faults) > 0 {
		t.Errorf("a shorter log is sound by itself, but gave %v", faults)
	}
	swapped := l.entries()
	swapped[3], swapped[4] = swapped[4], swapped[3]
	for name, faults := range map[string][]string{
		"a cut tail":           l.faults(4, l.head, last),
		"a missing last entry": l.faults(5, nil, last),
		"a missing entry":      l.faults(5, nil, []string{record.EntryKey(3)}),
		"two entries swapped":  l.faults(5, nil, nil, forge(swapped)...),
		"another log's head":   l.faults(5, &preceptv1.TreeHead{Size: 4, Root: l.head.GetRoot()}, nil),
	} {
		if len(faults) == 0 {
			t.Errorf("%s verifies", name)
		}
	}
}

func TestAnyAlteredOrMissingRecordOfALoadFails(t *testing.T) {
	l := newLog(t)
	for _, rec := range l.records {
		if rec.Label == record.LabelPolicy || rec.Label == record.LabelPointer { // nothing is read from these
			continue
		}
		flipped := rec
		flipped.Body = slices.Clone(rec.Body)
		flipped.Body[len(rec.Body)-1] ^= 1
		if rec.Label == record.LabelPersonal {
			flipped.Body = []byte(strings.Replace(string(rec.Body), "Buyer", "Payer", 1))
		}
		if len(l.faults(5, nil, nil, flipped)) == 0 {
			t.Errorf("%s %q verifies with a bit flipped", rec.Label, rec.Key)
		}
		if erasable, sound := rec.Label == record.LabelPersonal, len(l.faults(5, l.head, []string{rec.Key})) == 0; sound != erasable {
			t.Errorf("without %s %q, the log verifies: %t", rec.Label, rec.Key, sound)
		}
	}
}

func TestASaltCannotTakeInTheStartOfItsValue(t *testing.T) {
	l := newLog(t)
	rec := l.records[slices.IndexFunc(l.records, func(r store.Record) bool { return r.Label == record.LabelPersonal })]
	var p storedv1.Personal
	l.must(record.Decode(rec, &p))
	s := p.GetSecrets()[0]
	s.Salt, s.Value = append(s.Salt, s.GetValue()[0]), s.GetValue()[1:]
	rec.Body = record.Encode(&p)
	if len(l.faults(5, nil, nil, rec)) == 0 {
		t.Error("a shortened value verifies")
	}
}

func TestAFactThatNoEntryPinsFails(t *testing.T) {
	l := newLog(t)
	load := l.entries()[1].GetLoad()
	fact := &storedv1.Fact{Load: load.GetId(), Seq: 7, Node: "Order/3"}
	if len(l.faults(5, nil, nil, record.Fact(fact))) == 0 {
		t.Error("a fact that was added to a load verifies")
	}
	fact.Load = []byte("other")
	if faults := l.faults(5, nil, nil, record.Fact(fact)); len(faults) > 0 {
		t.Errorf("a fact that is only staged gave %v", faults)
	}
	if faults := l.faults(5, nil, nil, record.Fact(fact), record.Commit(&storedv1.Load{Id: fact.GetLoad()}, 2)); !strings.Contains(fmt.Sprint(faults), "no entry loaded") {
		t.Errorf("a forged commit gave %v", faults)
	}
}
