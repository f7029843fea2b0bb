package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/internal/storetest"
	"github.com/precept-graph/precept/graph/store/postgres"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
)

func tryOpen(t *testing.T, url string) (*postgres.DB, error) {
	db, err := postgres.Open(t.Context(), postgres.Config{URL: url, Model: record.Model()})
	if err == nil {
		tenanttest.CloseAfter(t, db)
	}
	return db, err
}

func open(t *testing.T, url string) *postgres.DB {
	t.Helper()
	db, err := tryOpen(t, url)
	rig.Check(t, err)
	return db
}

// appending returns a build that adds one record at the head.
func appending(body string) func(uint64) ([]store.Record, uint64, error) {
	return func(head uint64) ([]store.Record, uint64, error) {
		return []store.Record{{Key: fmt.Sprintf("k%03d", head+1), Label: record.LabelScratch, Body: []byte(body)}}, head + 1, nil
	}
}

func nothing(head uint64) ([]store.Record, uint64, error) { return nil, head, nil }

func staged(key string) []store.Record {
	return []store.Record{{Key: key, Label: record.LabelScratch, Body: []byte(key)}}
}

func expectBodies(t *testing.T, s store.Store, want ...string) {
	t.Helper()
	var got []string
	for rec, err := range s.Scan(t.Context(), store.Range{}) {
		rig.Check(t, err)
		got = append(got, string(rec.Body))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the store has %q, want %q", got, want)
	}
}

func expectError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), databases.Password) {
		t.Errorf("%s gave %v, want %q and no password", what, err, want)
	}
}

func runSuite(t *testing.T, url string) {
	db := open(t, url)
	storetest.Run(t, func(*testing.T) storetest.Tenants {
		run := tenanttest.NewName()
		return func(name string) store.Store { return db.Tenant(run + name) }
	})
}

// The database has settings that a company's may have, and that Precept must not depend on.
func TestSuite(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	for _, setting := range []string{"default_transaction_isolation = 'repeatable read'", "search_path = ''", "bytea_output = escape", "timezone = 'Asia/Kathmandu'"} {
		db.Exec("alter database " + db.Name + " set " + setting)
	}
	runSuite(t, db.URL)
}

func TestSuiteThroughPgBouncer(t *testing.T) {
	t.Parallel()
	runSuite(t, databases.Postgres(t).PgBouncer(8))
}

func TestSeveralStartAtOnceThroughPgBouncerAndLeaveNoLock(t *testing.T) {
	t.Parallel()
	server := databases.Postgres(t)
	url := server.PgBouncer(3) // fewer than wait for the lock, and its holder needs a second
	var starts sync.WaitGroup
	for range 5 {
		starts.Go(func() {
			db, err := tryOpen(t, url)
			if err != nil {
				t.Error(err)
				return
			}
			db.SetLockWait(20 * time.Millisecond)
			s := db.Tenant("t")
			if err := s.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
				if _, err := s.Get(t.Context(), []string{"k"}); err != nil {
					return nil, 0, err
				}
				return appending("x")(head)
			}); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	expectBodies(t, open(t, url).Tenant("t"), "x", "x", "x", "x", "x")
	server.Await(`select not exists (select from pg_locks l join pg_stat_activity a using (pid)
		where a.datname = current_database() and a.backend_type = 'client backend' and pid <> pg_backend_pid())`)
}

func TestOpenSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	latin := db.Name + "_latin"
	db.Exec("create database " + latin + " encoding LATIN1 template template0")
	_, stranger := db.NewUser()
	for url, want := range map[string]string{
		stranger: "only a user who may create schemas",
		strings.Replace(db.URL, "admin", "nobody", 1):  "check the user and the password",
		strings.Replace(db.URL, "admin:", "a:b@", 1):   "write @ as %40",
		strings.Replace(db.URL, "admin:", "a:1/", 1):   "/ as %2F",
		strings.Replace(db.URL, "4711@", "4711%@", 1):  "the store's URL",
		strings.Replace(db.URL, db.Name, "missing", 1): `database "missing" does not exist`,
		strings.Replace(db.URL, db.Name, latin, 1):     "create a database with the encoding UTF8",
		db.URL + "?sslmode=sometimes":                  "sslmode is invalid",
		db.URL + "?pool_max_conns=0":                   "pool_max_conns",
	} {
		_, err := tryOpen(t, url)
		expectError(t, url, err, want)
	}
	apart, err := postgres.Open(t.Context(), postgres.Config{URL: strings.Replace(db.URL, ":"+databases.Password, "", 1), Password: databases.Password})
	rig.Check(t, err)
	rig.Check(t, apart.Close())
}

func TestAUserWhoMayCreateNothingServes(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	open(t, db.URL)
	user, url := db.NewUser()
	db.Exec(strings.ReplaceAll(manualSQL(t, "precept_replica"), "precept_replica", user))
	runSuite(t, url)
}

func TestAnOwnerOfTheTwoSchemasMakesTheTables(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	user, url := db.NewUser()
	db.Exec(strings.ReplaceAll(manualSQL(t, "authorization"), "precept_owner", user))
	rig.Check(t, open(t, url).Tenant("t").Append(t.Context(), appending("x")))
}

func TestALaterReleasesDatabaseIsNeitherOpenedNorServed(t *testing.T) {
	t.Parallel()
	for _, column := range []string{"format", "layout"} {
		db := databases.Postgres(t)
		s := open(t, db.URL).Tenant("t")
		rig.Check(t, s.Append(t.Context(), appending("before")))
		db.Exec(fmt.Sprintf("update precept_store.version set %s = %[1]s + 1", column))
		_, openErr := tryOpen(t, db.URL)
		_, headErr := s.Head(t.Context())
		for i, err := range []error{openErr, headErr, s.Append(t.Context(), appending("after"))} {
			if !errors.Is(err, store.ErrNewerFormat) {
				t.Errorf("with a later %s, call %d gave %v", column, i, err)
			}
		}
		expectBodies(t, s, "before")
	}
}

func TestOneConnectionInEachPoolIsEnough(t *testing.T) {
	t.Parallel()
	db := open(t, databases.Postgres(t).URL+"?pool_max_conns=1")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var writers sync.WaitGroup
	for i := range 4 {
		s := db.Tenant(fmt.Sprint("t", i))
		writers.Go(func() {
			if err := errors.Join(s.Stage(ctx, staged("old")), s.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
				for rec, err := range s.Scan(ctx, store.Range{}) {
					if err := errors.Join(err, s.Purge(ctx, []string{rec.Key})); err != nil {
						return nil, 0, err
					}
				}
				return appending("new")(head)
			})); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	expectBodies(t, db.Tenant("t3"), "new")
}

func TestPagesEndAtTheirSizeInBytes(t *testing.T) {
	t.Parallel()
	s := open(t, databases.Postgres(t).URL).Tenant("t")
	var recs []store.Record
	for _, key := range []string{"a", "b", "c", "d", "e"} {
		recs = append(recs, store.Record{Key: key, Label: record.LabelScratch, Body: make([]byte, 3<<20), Links: []store.Link{{Type: "TO", To: "n", Order: key}}})
	}
	rig.Check(t, s.Stage(t.Context(), recs))
	for want, found := range map[string]func(func(store.Record, error) bool){
		"abcde":  s.Scan(t.Context(), store.Range{}),
		"edcbab": s.Scan(t.Context(), store.Range{Reverse: true, Limit: 4}, store.Range{Limit: 2}),
		"abce":   s.Scan(t.Context(), store.Range{Limit: 3}, store.Range{From: "e"}),
		"edcb":   s.Linked(t.Context(), "TO", "n", store.Range{Reverse: true, Limit: 4}),
	} {
		got := ""
		for rec, err := range found {
			rig.Check(t, err)
			got += rec.Key
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
