package e2e_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	pebble "github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func notesPack(t *testing.T) string {
	return files{
		"schema.yaml":       tenanttest.RefundSchema,
		"policies/cap.yaml": tenanttest.RefundPolicy + "---\n{policy: notes, version: 1, permits: [note]}",
	}.write(t)
}

// saveOutput writes what a command prints to a file, and returns its path.
func (s *server) saveOutput(args ...string) string {
	return filepath.Join(files{"kept": s.must(args...)}.write(s.t), "kept")
}

func (s *server) loadLines(lines ...string) {
	s.must("load", filepath.Join(files{"facts.jsonl": strings.Join(lines, "\n")}.write(s.t), "facts.jsonl"))
}

func (s *server) decideAll(requests ...*preceptv1.ValidateActionRequest) {
	if _, err := s.ValidateActions(s.t.Context(), &preceptv1.ValidateActionsRequest{Requests: requests}); err != nil {
		s.t.Fatal(err)
	}
}

// rewrite replaces a stopped server's entries, and gives them a Merkle tree that is right for them.
func rewrite(t *testing.T, s store.Store, change func([]*storedv1.Entry) []*storedv1.Entry) {
	var entries []*storedv1.Entry
	var keys []string
	for owner, err := range record.JoinPersonal(s.Scan(t.Context(), store.Prefix(record.EntryPrefix))) {
		e, _, decodeErr := record.DecodeEntry(owner.Record)
		if err != nil || decodeErr != nil {
			t.Fatal(err, decodeErr)
		}
		entries = append(entries, e.Entry)
		keys = append(keys, owner.Key, record.PersonalKey(owner.Key))
	}
	var tree ledger.Tree
	var recs []store.Record
	last := entries[len(entries)-1].GetTime()
	for i, e := range change(entries) {
		e.Revision = uint64(i + 1)
		if e.GetDecision() != nil {
			e.Time = last
		}
		body := record.Encode(e)
		leaf := record.Encode(&storedv1.Leaf{Entry: body, Hashes: tree.Append(tlog.RecordHash(body))})
		rec, _ := record.Relink(store.Record{Key: record.EntryKey(e.GetRevision()), Label: record.LabelEntry, Body: leaf})
		recs = append(recs, rec)
	}
	rig.Check(t, s.Purge(t.Context(), keys))
	rig.Check(t, s.Append(t.Context(), func(uint64) ([]store.Record, uint64, error) { return recs, tree.Size(), nil }))
}

func TestARewrittenLogPassesByItselfAndFailsAgainstACheckpoint(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func([]*storedv1.Entry) []*storedv1.Entry{
		"changed": func(all []*storedv1.Entry) []*storedv1.Entry {
			all[4].GetDecision().Verdict = storedv1.Verdict_VERDICT_ALLOW
			return all
		},
		"dropped": func(all []*storedv1.Entry) []*storedv1.Entry {
			return append(slices.Delete(all, 3, 4), &storedv1.Entry{Time: 1 << 52})
		},
		"reordered": func(all []*storedv1.Entry) []*storedv1.Entry { slices.Reverse(all[3:]); return all },
		"cut":       func(all []*storedv1.Entry) []*storedv1.Entry { return all[:5] },
	} {
		t.Run(name, func(t *testing.T) {
			where := newStorage(t)
			s := start(t, where, "--pack", notesPack(t))
			s.loadLines(tenanttest.CoverAll, tenanttest.Order(1))
			s.decideAll(tenanttest.Refund(1, 60), tenanttest.Refund(1, 61), tenanttest.Refund(1, 1))
			against := []string{"verify", "--against", s.saveOutput("checkpoint"), "--signer", s.saveOutput("checkpoint", "key")}
			s.must(against...)
			s.stop()
			if tenanttest.OnSharedStore() {
				rewrite(t, tenanttest.Shared(t, tenanttest.SharedKind()).Tenant(where[3]), change)
			} else {
				db, err := pebble.Open(where[1])
				rig.Check(t, err)
				rewrite(t, db.Tenant("default"), change)
				rig.Check(t, db.Close())
			}
			s = start(t, where)
			s.must("verify")
			if o := s.try(against...); o.status != 1 || !strings.Contains(o.stdout, "the log is not sound: 2 faults") {
				t.Errorf("both the server's check and the client's should fail: %v", o)
			}
		})
	}
}

// filesWith returns the files of a folder that have a text in them.
func filesWith(t *testing.T, dir, text string) (names []string) {
	all, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range all {
		if data, _ := os.ReadFile(filepath.Join(dir, f.Name())); bytes.Contains(data, []byte(text)) { // the store may just have deleted it
			names = append(names, f.Name())
		}
	}
	return names
}

func TestAnErasedValueIsInNoFileOfTheDataFolder(t *testing.T) {
	t.Parallel()
	where, pack := append(embedded(t), "--no-compression"), notesPack(t)
	order := func(id int, buyer string) string {
		return fmt.Sprintf(`{"node":"Order/%d","props":{"total":"100.00 EUR","buyer":%q},"valid_from":"always","source":"erp"}`, id, buyer)
	}
	note := func(args string) *preceptv1.ValidateActionRequest {
		return &preceptv1.ValidateActionRequest{Action: "note", ArgsJson: `{"order":"1",` + args + `}`}
	}
	values := map[string]string{}
	for _, name := range []string{"an old fact", "a fact of a large file", "a new fact", "an argument", "an invalid argument", "an upload"} {
		values[name] = rand.Text()
	}
	others := rand.Text()

	s := start(t, where, "--pack", pack)
	s.loadLines(tenanttest.CoverAll, order(1, values["an old fact"]), order(2, others))
	s.decideAll(tenanttest.Refund(1, 200), tenanttest.Refund(2, 200)) // their messages quote the buyers
	s.stop()
	s = start(t, where)
	large := []string{order(1, values["a fact of a large file"])}
	for i := range 6000 { // enough to be uploaded in pieces, and to fill a few write-ahead logs
		large = append(large, order(10+i, strings.Repeat("x", 400)))
	}
	s.loadLines(large...)
	s.loadLines(order(1, values["a new fact"]))
	s.decideAll(tenanttest.Refund(1, 200), note(`"n":1,"text":"`+values["an argument"]+`"`), note(`"n":"`+values["an invalid argument"]+`"`))
	if _, err := s.graph.UploadChunk(t.Context(), &preceptv1.UploadChunkRequest{Data: []byte(values["an upload"])}); err != nil {
		t.Fatal(err)
	}
	s.decideAll(tenanttest.Refund(2, 1)) // whose sync takes the upload to the disk
	kept := s.saveOutput("checkpoint")
	for name, value := range values {
		if len(filesWith(t, where[1], value)) == 0 {
			t.Errorf("%s is in no file before the erasure, so this proves nothing", name)
		}
	}

	s.must("erase", "Order/1", "--yes")
	for name, value := range values {
		if found := filesWith(t, where[1], value); len(found) > 0 {
			t.Errorf("%s is still in %q", name, found)
		}
	}
	if len(filesWith(t, where[1], others)) == 0 {
		t.Error("another buyer's name is gone too")
	}
	s.kill()
	start(t, where).must("verify", "--against", kept)
}
