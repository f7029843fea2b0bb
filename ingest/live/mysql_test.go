package live

import (
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/test/databases"
)

func TestMySQLValues(t *testing.T) {
	db := newShop(t, MySQL, "")
	for _, c := range []struct{ typ, literal, want string }{
		{"int", "null", "null"},
		{"decimal(40,20)", "12345678901234567890.12345678901234567891", "12345678901234567890.12345678901234567891"},
		{"bigint unsigned", "18446744073709551615", "18446744073709551615"},
		{"int(5) zerofill", "42", "42"},
		{"decimal(6,2) zerofill", "0.5", "0.50"},
		{"float", "0.1", "0.1"},
		{"double", "0.1", "0.1"},
		{"bool", "true", "true"},
		{"tinyint", "2", "2"},
		{"bit(1)", "1", "1"},
		{"bit(12)", "258", "258"},
		{"date", "'2026-03-04'", `"2026-03-04"`},
		{"datetime(2)", "'2026-03-04 05:06:07.25'", `"2026-03-04T05:06:07.25"`},
		{"timestamp", "'2026-03-04 05:06:07'", `"2026-03-04T04:06:07Z"`},
		{"time", "'26:00:00'", `"26:00:00"`},
		{"varchar(9) character set latin1", `'é"'`, `"é\""`},
		{"text", "''", `""`},
		{"enum('a','b')", "'b'", `"b"`},
		{"binary(2)", "x'00ff'", `"00ff"`},
		{"json", `'{"b": 1, "a": [null]}'`, `{"a":[null],"b":1}`},
	} {
		if c.typ == "json" && db.count("select version() like '%MariaDB%'") == 1 {
			continue // there it is text
		}
		db.Exec("set time_zone = '+01:00'; drop table if exists t; create table t (id int, v " + c.typ + "); insert into t values (1, " + c.literal + ")")
		s := db.open(db.URL, "V: select v from t where id = $1")
		s.wantRows(`[{"v":`+c.want+`}]`, "V", "1")
		s.Close()
	}
}

func TestAWarningOfAColumnDoesNotHideItsRow(t *testing.T) {
	db := newShop(t, MySQL, "")
	s := db.open(db.URL, "Order.code: select code + 0 as n from orders where code = $1")
	s.wantRows(`[{"n":0}]`, "Order.code", "secret-code")
}

func TestMySQLServerSettings(t *testing.T) {
	db := &shop{DB: databases.PrivateMySQL(t), t: t, kind: MySQL}
	user, url := db.NewUser()
	db.Exec("create table orders (id int, total decimal(10, 2)); insert into orders values (1, 100), (2, 1), (2, 2); grant select on orders to " + user)
	db.Exec("set global sql_select_limit = 1; set global transaction isolation level read uncommitted")
	s := db.open(url, orderRead)

	// The server's defaults neither cut a list short, nor show what is not committed.
	writer, err := db.SQL.Begin()
	if err == nil {
		_, err = writer.Exec("insert into orders values (2, 3)")
	}
	s.wantRows(`[{"id":2,"total":1.00},{"id":2,"total":2.00}]`, "Order", "2")
	if err != nil || writer.Rollback() != nil {
		t.Fatal(err)
	}

	// It becomes a replica under an open connection.
	db.Exec("set global read_only = on")
	s.wantFailure("replica", "Order", "1")
	_, err = s.Check(t.Context())
	wantSafeError(t, err, "sources.yaml:6:5: Order: the server is a standby or a replica")
	s.lag.Store(int64(time.Second))
	s.wantRows(firstOrder, "Order", "1")
	db.Exec("set global read_only = off")

	// One that is not read-only is found by a user who may ask. Its replication is never started.
	s = db.open(db.URL, orderRead)
	s.wantRows(firstOrder, "Order", "1")
	change := "change replication source to source_host = '127.0.0.1'"
	if db.count("select version() like '%MariaDB%'") == 1 {
		change = strings.NewReplacer("replication source", "master", "source_", "master_").Replace(change)
	}
	db.Exec(change)
	s.wantFailure("replica", "Order", "1")

	// A user who may not ask cannot tell it from the primary.
	user, url = db.NewUser()
	db.Exec("revoke all privileges, grant option from " + user + "; grant select on orders to " + user)
	s = db.open(url, orderRead)
	s.wantFailure("GRANT REPLICATION CLIENT", "Order", "1")
	_, err = s.Check(t.Context())
	wantSafeError(t, err, "sources.yaml:", "GRANT REPLICATION CLIENT")
	s.lag.Store(int64(time.Second))
	s.wantRows(firstOrder, "Order", "1")
}
