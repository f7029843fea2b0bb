package archive_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// files returns the contents of the files under one of the tenant's folders, by path.
func (s *site) files(folder string) map[string]string {
	all, root := map[string]string{}, os.DirFS(filepath.Join(s.dir, "default"))
	must(s.t, fs.WalkDir(root, folder, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || d.Name() == ".lock" {
			return err
		}
		data, err := fs.ReadFile(root, path)
		all[path] = string(data)
		return err
	}))
	return all
}

func (s *site) segmentPath(n int) string {
	return filepath.Join(s.dir, fmt.Sprintf("default/copies/1/segments/000/000/000/%03d", n))
}

func TestACopyHoldsAllThatABackupDoes(t *testing.T) {
	s := newSite(t)
	tt := trade(s.serve(NewStore(t), monday), 2100)
	hook := &preceptv1.Webhook{Name: "ops", Url: "http://127.0.0.1:1/never", Events: []string{"answer"}}
	set, err := tt.SetWebhook(t.Context(), tenant.Admin(), &preceptv1.SetWebhookRequest{Webhook: hook})
	must(t, err)
	progress := &storedv1.WebhookProgress{Position: set.GetRevision(), SetAt: set.GetRevision()}
	must(t, tt.Store.Stage(t.Context(), []store.Record{
		{Key: record.ProgressPrefix(set.GetRevision()) + record.Order(1<<20), Label: record.LabelDelivery, Body: record.Encode(progress)},
	}))
	sync(t, tt)
	// A repeat of a signed event gets a pointer, and no entry.
	must(t, archive.Journaled(tt.Store).Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		return []store.Record{record.Pointer(record.SignedEventKey([]byte("again")), &storedv1.Pointer{Revision: 2})}, head, nil
	}))
	refund(tt, 1, "second", 20)
	sync(t, tt)
	s.restoresAs(tt.Store)

	if left := (store.Range{From: "z/"}); len(collect(t, tt.Store, left)) > 0 {
		t.Error("the journal was not emptied")
	}
	for path, data := range s.files(".") {
		if strings.Contains(data, "Quill") || strings.Contains(data, "Order") {
			t.Errorf("%s is not encrypted", path)
		}
	}
	to, _ := s.restore(0, "", tuesday)
	if len(collect(t, to, store.Prefix(record.SignedEventKey(nil)))) != 1 {
		t.Error("the signed event's pointer is lost")
	}
	restored := Open(t, to, tuesday)
	restored.Expect(Refund(2, 1), Deny, "STOPPED")
	restored.Resume().Expect(Refund(1, 61), Deny, "Buyer 1")
	restored.Expect(Refund(1, 60), Allow)
}

func collect(t *testing.T, s store.Store, r store.Range) (keys []string) {
	for rec, err := range s.Scan(t.Context(), r) {
		must(t, err)
		keys = append(keys, rec.Key)
	}
	return keys
}

func TestWhatWasWrittenWithoutACopyIsFound(t *testing.T) {
	s := newSite(t)
	plain := trade(New(t, monday), 10)
	refund(plain, 2, "history", 40) // their pointers alone fill a segment
	tt := s.serve(plain.Store, monday)
	sync(t, tt)
	s.restoresAs(tt.Store)

	refund(tt, 2, "with", 3)
	refund(plain, 2, "without", 3)
	eraseAda(t, plain)
	refund(tt, 2, "with again", 3)
	sync(t, tt)
	s.restoresAs(tt.Store)
}

func TestACopyThatWasCutShortAnywhereRestoresWholeCommitsAndGoesOn(t *testing.T) {
	s := newSite(t)
	tt := s.serve(NewStore(t), monday).Refunds(1)
	sync(t, tt)
	before := headOf(t, tt.Store)
	tt.SetClock(tuesday)
	var facts []string
	for i := range 2100 {
		facts = append(facts, Order(i+10))
	}
	_, err := tt.TryPack(map[string]string{"schema.yaml": RefundSchema, "policies/p.yaml": RefundPolicy, "facts/a.jsonl": strings.Join(facts, "\n")})
	must(t, err)
	for tries := 0; ; tries++ {
		writes := 0
		s.beforeWrite(func(name string) error {
			if strings.Contains(name, "copies") {
				writes++
			}
			if writes > 1 {
				return errWrite
			}
			return nil
		})
		if s.serve(tt.Store, tuesday).SyncCopy(t.Context()) == nil && tries > 2 {
			break
		} else if size := s.find(0).Size; size != before && size != headOf(t, tt.Store) || tries > 20 {
			t.Fatalf("after %d tries the copy ends at %d, within a commit", tries, size)
		}
	}
	s.mend()
	s.restoresAs(tt.Store)
}

func TestACleanStopCopiesTheRest(t *testing.T) {
	s, st := newSite(t), NewStore(t)
	t.Run("serving", func(t *testing.T) {
		trade(OpenWith(t, st, monday, func(o *tenant.Options) { o.Backup.Archive = s.archive() }), 0)
	})
	s.restoresAs(st)
}

func TestReplicasShareOneCopy(t *testing.T) { replicasShare(t, newSite(t)) }

func replicasShare(t *testing.T, s *site) {
	first := trade(s.serve(NewStore(t), monday), 0)
	replicas := []*Tenant{first, s.serve(first.Store, monday), s.serve(first.Store, monday)}
	var work errgroup.Group
	for i, tt := range replicas {
		work.Go(func() (err error) {
			for round := 0; err == nil && round < 5; round++ {
				refund(tt, 2, fmt.Sprint(i, "-", round, "-"), 2)
				err = tt.SyncCopy(t.Context())
			}
			return err
		})
	}
	must(t, work.Wait())
	s.restoresAs(first.Store)
	for _, tt := range replicas {
		if n := metric(t, tt, "precept_backup_conflicts_total"); n != 0 {
			t.Errorf("there were %v conflicts", n)
		}
	}
}

func TestASegmentWrittenTwicePassesOnlyWithTheSameEntries(t *testing.T) {
	s := newSite(t)
	tt := s.serve(NewStore(t), monday).Refunds(1)
	replica := s.serve(tt.Store, monday)
	// between runs after tt has built its next segment, and before it writes it.
	between := func(do func()) error {
		refund(tt, 1, fmt.Sprint(headOf(t, tt.Store)), 1)
		s.beforeWrite(func(string) error {
			s.mend()
			do()
			return nil
		})
		return tt.SyncCopy(t.Context())
	}
	must(t, between(func() { sync(t, replica) }))
	if n := metric(t, tt, "precept_backup_conflicts_total"); n != 0 {
		t.Fatalf("the same entries were %v conflicts", n)
	}

	next := s.segmentPath(len(s.files("copies/1/segments")) + 1)
	wantError(t, between(func() { must(t, os.WriteFile(next, []byte("other bytes"), 0o600)) }), "not written by Precept")
	wantError(t, tt.SyncCopy(t.Context()), "not written by Precept")
	if data, _ := os.ReadFile(next); string(data) != "other bytes" || metric(t, tt, "precept_backup_conflicts_total") != 1 {
		t.Errorf("the file has %q, and should have stayed and raised one alarm", data)
	}
	tt.Expect(Refund(1, 1), Allow)
	must(t, os.Remove(next))
	sync(t, tt)
	s.restoresAs(tt.Store)
}

func TestAStartRefusesAStoreThatIsBehindOrDiffers(t *testing.T) {
	s := newSite(t)
	tt := s.serve(NewStore(t), monday).Refunds(1)
	lagging := dump(t, tt.Store)
	refund(tt, 1, "lost", 2)
	sync(t, tt)
	s.refuses(NewStore(t), "behind the copy")
	s.refuses(lagging, "behind the copy")
	refund(Open(t, lagging, tuesday), 1, "other", 5)
	s.refuses(lagging, "differs from the copy")

	_, err := tenant.Open(t.Context(), tt.Store, tenant.Options{Backup: archive.Options{Archive: archive.New(s, "default", []byte("another"))}})
	wantError(t, err, "is not the key")
	s.failWrites("")
	s.refuses(tt.Store, "cannot be checked")
}

func TestAReplicaThatFindsAnotherHeadInTheCopyStopsTheTenant(t *testing.T) {
	for decisions, want := range map[int]string{0: "behind the copy", 5: "differs from the copy"} {
		s := newSite(t)
		primary := s.serve(NewStore(t), monday).Refunds(1)
		sync(t, primary)
		promoted := s.serve(dump(t, primary.Store), tuesday)
		refund(primary, 1, "lost", 2)
		sync(t, primary)
		refund(promoted, 1, "other", decisions)
		whole := s.files("copies")

		wantError(t, promoted.SyncCopy(t.Context()), want)
		wantError(t, promoted.Ready(t.Context()), want)
		if err := promoted.Ready(t.Context()); strings.Contains(err.Error(), "restart") || !strings.Contains(err.Error(), "precept restore URL") {
			t.Errorf("a restart would be refused, but it says: %v", err)
		}
		if n := metric(t, promoted, "precept_backup_conflicts_total"); n != 1 {
			t.Errorf("there were %v conflicts", n)
		}
		must(t, promoted.Close())
		wantSame(t, s.files("copies"), whole)
		s.refuses(promoted.Store, "the copy")
		Open(t, promoted.Store, tuesday).Expect(Refund(1, 1), Deny, "STOPPED")
	}
}

func TestACopyThatFailsStopsNoDecisionAndShowsItsLag(t *testing.T) {
	s := newSite(t)
	tt := trade(s.serve(NewStore(t), monday), 0)
	sync(t, tt)
	away := s.dir + "/away"
	must(t, os.Rename(s.dir+"/default", away)) // as when a disk is unmounted
	tt.SetClock("2026-06-01T00:01:00Z")
	refund(tt, 2, "meanwhile", 3)
	wantError(t, tt.SyncCopy(t.Context()), "last segment cannot be read")
	if lag := metric(t, tt, "precept_backup_lag_seconds"); lag != 60 {
		t.Errorf("the lag is %v", lag)
	}
	must(t, os.Rename(away, s.dir+"/default"))
	sync(t, tt)
	if lag := metric(t, tt, "precept_backup_lag_seconds"); lag != 0 {
		t.Errorf("the lag is still %v", lag)
	}
	s.restoresAs(tt.Store)
}

func TestARestoreToAnEarlierTimeBeginsANewCopyAndLeavesTheOldOneWhole(t *testing.T) {
	s := newSite(t)
	old := trade(s.serve(NewStore(t), monday), 0)
	onMonday := headOf(t, old.Store)
	old.SetClock(tuesday)
	old.Facts(Hold(2), Order(9))
	refund(old, 1, "tuesday", 5)
	sync(t, old)
	oldSize, oldFiles := headOf(t, old.Store), s.files("copies/1")
	wantError(t, s.find(0).EndAt(t.Context(), at(t, "2026-05-31")), "the log begins at 2026-06-01")

	to, size := s.restore(0, "2026-06-01T12:00:00Z", wednesday)
	wantSame(t, contents(t, to, size+2), withEntriesOf(contents(t, old.Store, onMonday), contents(t, to, size+2), size+1, size+2))
	restored := s.serve(to, wednesday).Resume()
	refund(restored, 2, "tuesday", 2)

	written := 0
	s.beforeWrite(func(string) error {
		written++
		if written > 4 {
			return errWrite
		}
		return nil
	})
	wantError(t, restored.SyncCopy(t.Context()), errWrite.Error())
	if found := s.find(0); found.Number != 1 || found.Latest != 2 {
		t.Errorf("while the new copy catches up, a restore takes copy %d of %d", found.Number, found.Latest)
	}
	s.mend()
	sync(t, restored)
	s.restoresAs(to)
	wantSame(t, s.files("copies/1"), oldFiles)
	if _, size := s.restore(1, "", thursday); size != oldSize {
		t.Errorf("the old copy has %d entries, and had %d", size, oldSize)
	}
	wantError(t, old.SyncCopy(t.Context()), "taken its place")
	wantError(t, old.Ready(t.Context()), "taken its place, and has begun copy 2 at --backup; retire this store")
	s.refuses(old.Store, "the copy")

	eraseAda(t, restored)
	sync(t, restored)
	if fromOld, _ := s.restore(1, "", thursday); holds(t, fromOld, "Quill") || len(s.files("erased")) > 0 {
		t.Error("the erasure did not reach the old copy")
	}
}

// withEntriesOf adds to some records the entries that others have at some revisions.
func withEntriesOf(recs, others map[string]string, revisions ...uint64) map[string]string {
	for _, revision := range revisions {
		recs[record.EntryKey(revision)] = others[record.EntryKey(revision)]
	}
	return recs
}

func TestARestoreToTheEndGoesOnWithTheSameCopy(t *testing.T) {
	s := newSite(t)
	sync(t, trade(s.serve(NewStore(t), monday), 0))
	to, _ := s.restore(0, "", tuesday)
	restored := s.serve(to, tuesday).Resume()
	lagging := dump(t, to)
	refund(restored, 2, "later", 2)
	sync(t, restored)
	s.restoresAs(to)
	if found := s.find(0); found.Latest != 1 {
		t.Errorf("it began copy %d", found.Latest)
	}
	s.refuses(lagging, "behind the copy") // although it too has been through a restore
}

func TestADamagedCopyIsRefusedAndLeavesNothing(t *testing.T) {
	s := newSite(t)
	sync(t, trade(s.serve(NewStore(t), monday), 0))
	second, third := s.segmentPath(2), s.segmentPath(3)
	good, err := os.ReadFile(second)
	must(t, err)
	other, err := os.ReadFile(third)
	must(t, err)
	flipped := bytes.Clone(good)
	flipped[len(good)-20] ^= 1
	for _, bad := range []struct {
		data []byte
		want string
	}{
		{nil, "no such file"}, {flipped, "damaged"}, {good[:len(good)-1], "damaged"}, {good[:20], "damaged"}, {other, "damaged"},
		{bytes.Replace(good, []byte("copy 1"), []byte("copy 2"), 1), "upgrade Precept"},
	} {
		must(t, os.RemoveAll(second))
		if bad.data != nil {
			must(t, os.WriteFile(second, bad.data, 0o600))
		}
		to := NewStore(t)
		_, err := s.find(0).Restore(t.Context(), to, at(t, tuesday))
		wantError(t, err, bad.want)
		wantError(t, s.find(0).Verify(t.Context()), bad.want)
		if keys := collect(t, to, store.Range{}); len(keys) > 0 || headOf(t, to) != 0 {
			t.Fatalf("it left %d records", len(keys))
		}
	}
}

func TestTheEndIsFoundWhateverItsNumber(t *testing.T) {
	s := newSite(t)
	sync(t, s.serve(NewStore(t), monday).Refunds(1))
	folder := filepath.Join(s.dir, "default/copies/1/segments/000")
	must(t, os.MkdirAll(folder+"/200/000", 0o700)) // as a crash leaves it
	must(t, os.MkdirAll(folder+"/123/456", 0o700))
	must(t, os.WriteFile(folder+"/123/456/789", nil, 0o600))
	_, err := s.archive().Find(t.Context(), 0)
	wantError(t, err, "segments/000/123/456/789")
}

func TestTenantsHaveCopiesOfTheirOwn(t *testing.T) {
	s := newSite(t)
	eu := OpenWith(t, NewStore(t), monday, func(o *tenant.Options) { o.Backup.Archive = archive.New(s, "eu", []byte(key)) }).Refunds(5)
	sync(t, eu)
	_, err := s.archive().Find(t.Context(), 0)
	wantError(t, err, "only of eu")
	tt := trade(s.serve(NewStore(t), monday), 0)
	sync(t, tt, eu)
	s.restoresAs(tt.Store)
}
