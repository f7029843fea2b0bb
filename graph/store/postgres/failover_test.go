package postgres_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// private returns a server that the test may spoil. Starting one takes a second.
func private(t *testing.T) *databases.DB {
	tenanttest.Slow(t)
	t.Parallel()
	return databases.PrivatePostgres(t)
}

func TestCommitsAreSyncedWhereTheDatabaseSaysNotTo(t *testing.T) {
	db := private(t)
	db.Exec("alter database " + db.Name + " set synchronous_commit = off")
	db.Set("wal_writer_delay", "10s")
	db.Exec("create table others (n int); checkpoint")
	s := open(t, db.URL).Tenant("t")
	for _, write := range []func() error{
		func() error { return s.Append(t.Context(), appending("appended")) },
		func() error { return s.Stage(t.Context(), append(staged("purged"), staged("staged")...)) },
		func() error { return s.Purge(t.Context(), []string{"purged"}) },
	} {
		rig.Check(t, write()) // each is the last before a crash, since a later sync would cover it
		db.Exec("insert into others values (1)")
		db.Crash()
		db.Start()
	}
	expectBodies(t, s, "appended", "staged")
	rig.Check(t, s.Append(t.Context(), nothing))
	db.Await("select count(*) < 3 from others") // so a crash does lose what is not synced
}

// cancelWaits cancels every commit that waits for a standby, until the returned function is called.
func cancelWaits(t *testing.T, db *databases.DB) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var cancelling sync.WaitGroup
	cancelling.Go(func() {
		for ctx.Err() == nil {
			_, _ = db.SQL.Exec("select pg_cancel_backend(pid), pg_sleep(0.002) from pg_stat_activity where wait_event = 'SyncRep'")
			time.Sleep(2 * time.Millisecond)
		}
	})
	return func() {
		cancel()
		cancelling.Wait()
	}
}

func TestACancelledCommitGivesNoVerdictUntilItIsReplicated(t *testing.T) {
	primary := private(t)
	primary.Exec("alter database " + primary.Name + " set client_min_messages = error") // which would hide the warning
	standby := primary.SynchronousStandby()
	firstDB, secondDB := open(t, primary.URLWith(standby)), open(t, primary.URLWith(standby))
	first := tenanttest.Open(t, firstDB.Tenant("t"), now).Refunds(1)
	second := tenanttest.Open(t, secondDB.Tenant("t"), now)
	giveUpAfter := func(d time.Duration) {
		firstDB.SetOutageLimit(d)
		secondDB.SetOutageLimit(d)
	}
	req := tenanttest.Refund(1, 60)
	req.IdempotencyKey = "once"

	standby.Crash()
	stop := cancelWaits(t, primary)
	giveUpAfter(200 * time.Millisecond)
	for i, tt := range []*tenanttest.Tenant{first, first, second} {
		res, askErr := tt.ValidateAction(t.Context(), tenant.Admin(), req)
		_, listErr := tt.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{})
		if !errors.Is(askErr, store.ErrUnavailable) || !errors.Is(listErr, store.ErrUnavailable) {
			t.Errorf("try %d gave %v, %v, and a search %v", i, res.GetVerdict(), askErr, listErr)
		}
	}
	for range 2 { // the second has nothing left to change
		expectError(t, "staging", first.Store.Stage(t.Context(), staged("z")), "standby")
		expectError(t, "purging", first.Store.Purge(t.Context(), []string{"y"}), "standby")
	}
	stop()
	giveUpAfter(time.Minute)
	primary.Await("select count(*) = 1 from precept.decisions") // it was committed all the same

	standby.Start()
	id := second.Expect(req, tenanttest.Allow).GetDecisionId()
	primary.Crash()
	standby.Promote()
	if again := first.Expect(req, tenanttest.Allow).GetDecisionId(); again != id {
		t.Errorf("the retries got %s and %s", id, again)
	}
	first.Expect(tenanttest.Refund(1, 41), tenanttest.Deny, "within-total")
}

func TestALaggingStandbyIsPromoted(t *testing.T) {
	primary := private(t)
	standby := primary.Standby()
	url := primary.URLWith(standby)
	db := open(t, url)
	db.SetOutageLimit(time.Minute) // to get past its broken connections, however slowly
	_, err := tryOpen(t, standby.URL)
	expectError(t, "opening a standby", err, "give the URL of the primary")

	// Each of these loses one commit, and then has some others in its place.
	replaced := map[string]int{"shorter": 0, "as long": 1, "longer": 3}
	stores := map[string]store.Store{}
	for _, name := range []string{"shorter", "as long", "longer", "staging", "whole"} {
		stores[name] = db.Tenant(name)
		rig.Check(t, stores[name].Append(t.Context(), appending("kept")))
	}
	shop := tenanttest.Open(t, db.Tenant("shop"), now).Refunds(1)
	unaware := tenanttest.Open(t, db.Tenant("unaware"), now).Refunds(1)
	tenanttest.Open(t, open(t, primary.URL).Tenant("late"), now).Refunds(1)
	kept, err := shop.Store.Head(t.Context())
	rig.Check(t, err)
	var sent string
	rig.Check(t, primary.SQL.QueryRow("select pg_current_wal_lsn()").Scan(&sent))
	standby.Await("select pg_last_wal_replay_lsn() >= $1::pg_lsn", sent)
	standby.Set("primary_conninfo", "")
	primary.Await("select not exists (select from pg_stat_replication)")

	for name := range replaced {
		rig.Check(t, stores[name].Append(t.Context(), appending("lost")))
	}
	rig.Check(t, stores["staging"].Stage(t.Context(), staged("lost")))
	shop.Expect(tenanttest.Refund(1, 100), tenanttest.Allow)
	tenanttest.Open(t, open(t, primary.URL).Tenant("unaware"), now).Expect(tenanttest.Refund(1, 100), tenanttest.Allow) // it never sees the standby
	primary.Crash()
	standby.Promote()

	// A replica that knew of no lost commit gives no verdict either.
	_, err = unaware.ValidateAction(t.Context(), tenant.Admin(), tenanttest.Refund(1, 100))
	expectError(t, "a replica that was unaware", err, "was no synchronous standby")
	_, err = tenanttest.Open(t, db.Tenant("late"), now).ValidateAction(t.Context(), tenant.Admin(), tenanttest.Refund(1, 100))
	expectError(t, "a replica that started afterwards", err, "was no synchronous standby")

	replaced["whole"], replaced["staging"] = 1, 1
	for name, n := range replaced {
		other := db.Tenant(name)
		if err := other.Append(t.Context(), appending("unheeding")); !errors.Is(err, store.ErrLostEntries) {
			t.Errorf("a new process on the tenant %q gave %v", name, err)
		}
		for range n {
			rig.Check(t, other.Append(t.Context(), appending("other")))
		}
	}
	expectError(t, "staging more", stores["staging"].Stage(t.Context(), staged("more")), "has lost writes")
	for name, s := range stores {
		if err := s.Append(t.Context(), nothing); errors.Is(err, store.ErrLostEntries) != (name != "whole") {
			t.Errorf("the tenant %q gave %v", name, err)
		}
		if name == "shorter" { // nothing has been written since the promotion
			expectError(t, "the promotion", s.Append(t.Context(), nothing), "was promoted")
		}
		rig.Check(t, s.Append(t.Context(), appending("stop")))
	}

	_, err = shop.ValidateAction(t.Context(), tenant.Admin(), tenanttest.Refund(1, 100))
	expectError(t, "a second refund", err, "has lost entries")
	for _, name := range []string{"shop", "unaware", "late"} {
		rig.Eventually(t, "the stop is written", func() bool {
			head, err := db.Tenant(name).Head(t.Context())
			return err == nil && head > kept
		})
		tenanttest.Open(t, db.Tenant(name), now).Expect(tenanttest.Refund(1, 100), tenanttest.Deny, "STOPPED", "lost entries")
	}
}

func TestADumpRestoresIntoANewCluster(t *testing.T) {
	to := private(t)
	from := databases.Postgres(t)
	tt := tenanttest.Open(t, open(t, from.URL).Tenant("t"), now).Refunds(1, 2)
	ids := []string{tt.Expect(tenanttest.Refund(1, 60), tenanttest.Allow).GetDecisionId(), tt.Expect(tenanttest.Refund(1, 60), tenanttest.Deny).GetDecisionId()}
	from.DumpInto(to)

	moved := tenanttest.Open(t, open(t, to.URL).Tenant("t"), now)
	for _, id := range ids {
		moved.Replays(id)
	}
	moved.Expect(tenanttest.Refund(1, 41), tenanttest.Deny, "Buyer 1")
	moved.Expect(tenanttest.Refund(1, 40), tenanttest.Allow)
	if res, err := moved.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		t.Error(res, err)
	}
	to.Await("select count(*) = 4 from precept.decisions")
}
