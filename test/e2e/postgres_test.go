package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
)

func TestPostgresLosesNothingThroughAKillARestartAndAPromotion(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	primary := databases.PrivatePostgres(t)
	standby := primary.SynchronousStandby()
	r := startRefunding(t, at(primary.URLWith(standby)))
	r.killReplica()
	r.outlast(primary.Crash, primary.Start)
	primary.Crash()
	standby.Promote()
	r.awaitMoreVerdicts()
	r.finish()
}

func TestPostgresServesReplicasThatStartAtOnceThroughPgBouncer(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	db := databases.Postgres(t)
	raceRefunds(t, startTogether(t, 3, at(db.PgBouncer(8)), "--pack", shop(t, nil))...)
	db.Await("select not exists (select from pg_locks where locktype = 'advisory')")
}

func TestPostgresOverTLSWithThePasswordApart(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	db := databases.PrivatePostgres(t)
	key, certificate := selfSigned(t)
	db.UseTLS(key, certificate)
	refusedToServe(t, at(db.URL+"?sslmode=verify-full"), "certificate")
	refusedToServe(t, at(strings.Replace(db.URL, "postgres", "mysql", 1)), "is not like postgres://")

	root := filepath.Join(files{"root.crt": certificate}.write(t), "root.crt")
	url := strings.Replace(db.URL, ":"+databases.Password, "", 1) + "?sslmode=verify-full&sslrootcert=" + root
	s := &server{t: t, cmd: serve(t, at(url), "--pack", shop(t, nil))}
	s.cmd.Env = append(s.cmd.Env, "PRECEPT_POSTGRES_PASSWORD="+databases.Password)
	s.launch()
	s.connect()
	s.expect(0, "100.00 EUR", allow)
	db.Await("select bool_and(ssl) from pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'precept'")
}

// The first release made that backup too, of that folder.
func TestPostgresTakesTheFifthFormatsFolderAndBackupAsTheyAre(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	for _, from := range []string{copyOfOld(t, "format5-controls"), filepath.Join("testdata", "format5-controls.backup")} {
		to := storage{"--store", databases.Postgres(t).URL}
		if o := run(t, "", append([]string{"restore", from}, to...)...); o.status != 0 {
			t.Fatal(o.stderr)
		}
		start(t, to).checkOldLog(controlsHead, controlsDecisions)
	}
}
