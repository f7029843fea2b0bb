package live

import (
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/test/tcpproxy"
)

func TestPostgresValues(t *testing.T) {
	db := newShop(t, Postgres, "")
	db.Exec("create type mood as enum ('sad', 'glad'); create domain cents as int")
	for _, setting := range []string{"timezone = 'Asia/Kolkata'", "datestyle = 'German'", "intervalstyle = 'sql_standard'"} {
		db.Exec("alter database " + db.Name + " set " + setting)
	}
	for expression, want := range map[string]string{
		"null::int": "null",
		"12345678901234567890.123456789012345678":   "12345678901234567890.123456789012345678",
		"9007199254740993":                          "9007199254740993",
		"0.1::float8":                               "0.1",
		"'NaN'::numeric":                            `"NaN"`,
		"'-Infinity'::float8":                       `"-Infinity"`,
		"5::cents":                                  "5",
		"'-1234567.5'::money":                       "-1234567.50",
		"'0.05'::money":                             "0.05",
		"array[true, false]":                        "[true,false]",
		"''":                                        `""`,
		`E'é"\n'`:                                   `"é\"\n"`,
		"'2026-03-04'::date":                        `"2026-03-04"`,
		"'2026-03-04 05:06:07.25'::timestamp":       `"2026-03-04T05:06:07.25"`,
		"'2026-03-04 05:06:07+01'::timestamptz":     `"2026-03-04T04:06:07Z"`,
		"'infinity'::timestamptz":                   `"infinity"`,
		"'1 day 2 hours'::interval":                 `"PT93600S"`,
		"'-1.5 seconds'::interval":                  `"-PT1.500000S"`,
		"'1 month'::interval":                       `"1 mon"`,
		"'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid":  `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`,
		`'{"b": 1.10, "a": [null]}'::json`:          `{"a":[null],"b":1.10}`,
		`'{"n": 9007199254740993}'::jsonb`:          `{"n":9007199254740993}`,
		"array[[1.50, null], [3, 4]]":               "[[1.50,null],[3,4]]",
		`array['a,b', '', 'NULL', null, 'q"']`:      `["a,b","","NULL",null,"q\""]`,
		"'{}'::int[]":                               "[]",
		"'{sad,glad}'::mood[]":                      `["sad","glad"]`,
		"array[5::cents]":                           "[5]",
		"array['2026-03-04 00:00+00'::timestamptz]": `["2026-03-04T00:00:00Z"]`,
	} {
		s := db.open(db.URL, "V: select "+expression+" as v where $1 = 1")
		s.wantRows(`[{"v":`+want+`}]`, "V", "1")
		s.Close()
	}
}

func TestPostgresKeysOfOtherTypes(t *testing.T) {
	onPostgres(t, func(_ *testing.T, db *shop) {
		const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
		db.Exec("create type mood as enum ('sad', 'glad'); create table t (id uuid, mood mood, ip inet); insert into t values ('" + id + "', 'sad', '10.0.0.1')")
		s := db.open(db.URL, "T: select 1 as n from t where id = $1", "T.mood: select 1 as n from t where mood = $1", "T.ip: select 1 as n from t where ip = $1")
		s.wantRows(`null null null [{"n":1}] [{"n":1}] [{"n":1}]`, "T", "abc", "T.mood", "mad", "T.ip", "x", "T", id, "T.mood", "sad", "T.ip", "10.0.0.1")
		db.Exec("alter type mood add value 'mad'")
		db.Exec("update t set mood = 'mad'")
		s.wantRows(`[{"n":1}]`, "T.mood", "mad")
	})
}

func TestRowLevelSecurityIsAnError(t *testing.T) {
	onPostgres(t, func(t *testing.T, db *shop) {
		user, url := db.NewUser()
		other, _ := db.NewUser()
		db.Exec(`create view as_invoker with (security_invoker) as select * from refunds;
			create view as_other as select * from refunds; alter view as_other owner to ` + other + `;
			create view as_owner as select * from refunds;
			create function listed(int) returns setof refunds language plpgsql as 'begin return query select * from refunds where order_id = $1; end';
			grant select on all tables in schema public to public`)
		s := db.open(url, refundsRead, "Invoker.r: select id from as_invoker where order_id = $1", "Other.r: select id from as_other where order_id = $1",
			"Function.r: select id from listed($1)", "Owner.r: select id from as_owner where order_id = $1")
		const both = `[{"id":11},{"id":12}]`
		for _, read := range []string{"Order.refunds", "Invoker.r", "Other.r", "Function.r"} {
			db.Exec("alter table refunds disable row level security")
			s.wantRows(both, read, "1")
			db.Exec("alter table refunds enable row level security")
			s.wantFailure("row-level security", read, "1")
			s.wantFailure("row-level security", read, "1")
		}
		s.wantRows(both, "Owner.r", "1")
		_, err := s.Check(t.Context())
		wantSafeError(t, err, "sources.yaml:6:5: Order.refunds: row-level security", "7:5: Invoker.r: row", "8:5: Other.r: row", "9:5: Function.r: row")

		db.Exec("alter user " + user + " bypassrls")
		s.wantRows(both, "Order.refunds", "1")
	})
}

func TestAPostgresStandbyNeedsALag(t *testing.T) {
	db := newShop(t, Postgres, "")
	db.Exec("set synchronous_commit = on; create table flushed ()")
	standby := db.Standby()
	s := db.open(standby.URL, orderRead)
	s.wantFailure("standby", "Order", "1")
	_, err := s.Check(t.Context())
	wantSafeError(t, err, "sources.yaml:6:5: Order: the server is a standby")

	s = db.open(standby.URL, orderRead)
	s.lag.Store(int64(time.Second))
	s.wantRows(firstOrder, "Order", "1")
	s.lag.Store(0)
	s.wantFailure("standby", "Order", "1")

	standby.Exec("select pg_promote()")
	s.wantRows(firstOrder, "Order", "1")
}

func TestPostgresTakesOneRoundTripToReadAndOneToEnd(t *testing.T) {
	onPostgres(t, func(t *testing.T, db *shop) {
		proxy := tcpproxy.New(t, db.URL)
		s := db.open(proxy.URL, orderRead, refundsRead)
		trips := func() int {
			s.wantRows(firstOrder+" []", "Order", "1", "Order.refunds", "2")
			waitUntil(t, "it was idle", func() bool { return s.System.(*database).pool.Stat().IdleResources() == 1 })
			return proxy.RoundTrips()
		}
		if before, after := trips(), trips(); after-before != 2 {
			t.Errorf("it took %d", after-before)
		}
	})
}

func TestATableThatBecomesSubscribedIsAReplica(t *testing.T) {
	db := newShop(t, Postgres, "")
	user, url := db.NewUser()
	db.Exec("grant select on orders, refunds to " + user + "; create publication p for table refunds")
	s := db.open(url, orderRead, refundsRead)
	s.wantRows(firstOrder+" []", "Order", "1", "Order.refunds", "2")

	// It subscribes to itself, and never starts.
	db.Exec("create subscription s connection '" + db.URL + "' publication p with (create_slot = false, enabled = false, slot_name = none)")
	defer db.Exec("drop subscription s")
	s.wantRows(firstOrder, "Order", "1")
	s.wantFailure("replica", "Order.refunds", "2")
}
