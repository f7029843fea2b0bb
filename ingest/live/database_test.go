package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
)

// A shop is a database with a few orders. Tests write its queries with $1, also for MySQL.
type shop struct {
	*databases.DB
	t       testing.TB
	kind    Kind
	options string // of the URL
}

const (
	orderRead   = "Order: select id, total from orders where id = $1"
	refundsRead = "Order.refunds: select id from refunds where order_id = $1"
	firstOrder  = `[{"id":1,"total":100.00}]`
)

func newShop(t testing.TB, kind Kind, options string) *shop {
	s := &shop{t: t, kind: kind, options: options}
	if kind == MySQL {
		s.DB = databases.MySQL(t)
	} else {
		s.DB = databases.Postgres(t)
	}
	s.Exec(`create table orders (id int primary key, total decimal(10, 2), code varchar(40));
		create table refunds (id int primary key, order_id int);
		insert into orders values (0, 5, '0'), (1, 100, 'secret-code'), (2, 0, '1; drop table orders');
		insert into refunds values (12, 1), (11, 1)`)
	return s
}

func onPostgres(t *testing.T, test func(*testing.T, *shop)) {
	t.Run("postgres", func(t *testing.T) { test(t, newShop(t, Postgres, "")) })
	t.Run("postgres unprepared", func(t *testing.T) { test(t, newShop(t, Postgres, "?default_query_exec_mode=exec")) })
}

func onEveryDatabase(t *testing.T, test func(*testing.T, *shop)) {
	onPostgres(t, test)
	t.Run("mysql", func(t *testing.T) { test(t, newShop(t, MySQL, "")) })
}

// open returns a system with one connection. Its first read is on line 6 of its file.
func (s *shop) open(url string, reads ...string) *testSystem { return s.openPool(url, 1, reads...) }

func (s *shop) openPool(url string, connections int, reads ...string) *testSystem {
	s.t.Helper()
	file := fmt.Sprintf("erp:\n  %s: %s\n  connections: %d\n  timeout: 1m\n  read:\n", s.kind, url+s.options, connections)
	for _, read := range reads {
		name, query, _ := strings.Cut(read, ": ")
		if s.kind == MySQL {
			query = strings.NewReplacer("$1", "?", "$2", "?").Replace(query)
		}
		file += fmt.Sprintf("    %s: {query: %q, map: m}\n", name, query)
	}
	return openSystem(s.t, file)
}

func (s *shop) either(postgres, mysql string) string {
	if s.kind == MySQL {
		return mysql
	}
	return postgres
}

func (s *shop) count(query string) (n int) {
	s.t.Helper()
	if err := s.SQL.QueryRow(query).Scan(&n); err != nil {
		s.t.Fatal(err)
	}
	return n
}

func TestASnapshotLastsOverItsFetches(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		s := db.open(db.URL, orderRead, refundsRead)
		snapshot := s.Begin()
		db.Exec("insert into refunds values (13, 2)") // it is taken by the first fetch
		first, err1 := s.fetchIn(t.Context(), snapshot, "Order", "1")
		db.Exec("update orders set total = 40 where id = 1; update orders set total = 60 where id = 2; delete from refunds where id = 13")
		second, err2 := s.fetchIn(t.Context(), snapshot, "Order", "abc", "Order", "2", "Order.refunds", "2")
		snapshot.Close()
		if first != firstOrder || second != `null [{"id":2,"total":0.00}] [{"id":13}]` {
			t.Errorf("got %s, %v and %s, %v", first, err1, second, err2)
		}
		s.wantRows(`[{"id":2,"total":60.00}] []`, "Order", "2", "Order.refunds", "2")
	})
}

func TestConcurrentReadsSeeWholeTransfers(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		s := db.openPool(db.URL, 3, orderRead)
		var readers sync.WaitGroup
		for range 6 {
			readers.Go(func() {
				for range 25 {
					got, err := s.fetchOnce(t.Context(), "Order", "1", "Order", "2")
					var a, b int
					_, _ = fmt.Sscanf(got, `[{"id":1,"total":%d.00}] [{"id":2,"total":%d.00}]`, &a, &b)
					if a+b != 100 {
						t.Errorf("got %s, %v", got, err)
					}
				}
			})
		}
		for range 50 {
			db.Exec("update orders set total = total + case id when 1 then -1 else 1 end where id > 0")
		}
		readers.Wait()
	})
}

func TestRowsAreSortedUnlessTheQueryOrdersThem(t *testing.T) {
	onEveryDatabase(t, func(_ *testing.T, db *shop) {
		s := db.open(db.URL, refundsRead, "Order.latest: select id from refunds where order_id = $1 order by id desc")
		s.wantRows(`[{"id":11},{"id":12}] [{"id":12},{"id":11}]`, "Order.refunds", "1", "Order.latest", "1")
	})
}

func TestAKeyStaysAValue(t *testing.T) {
	onEveryDatabase(t, func(_ *testing.T, db *shop) {
		db.Exec(`create table big (id bigint primary key, day date);
			insert into big values (9007199254740992, '2026-01-02'), (9007199254740993, null)`)
		s := db.open(db.URL, orderRead, refundsRead, "Order.code: select id from orders where code = $1",
			"Big: select id from big where id = $1", "Big.day: select id from big where day = $1",
			"Order.count: select count(*) as n from refunds where order_id = $1")
		for _, key := range []string{"abc", "1abc", "1; drop table orders", "1 or 1=1", "' or ''='", "../x", "1é", "é", "1\x00", "", "1.4", "99999999999999999999999", "1" + strings.Repeat("x", 300)} {
			snapshot := s.Begin()
			got, err := s.fetchIn(t.Context(), snapshot, "Order", key, "Order.refunds", key, "Big", key, "Big.day", key, "Order", "1")
			snapshot.Close()
			if strings.ReplaceAll(got, "null", "[]") != "[] [] [] [] "+firstOrder {
				t.Errorf("%q gave %s, %v", key, got, err)
			}
		}
		s.wantRows(`[{"id":2}] [{"id":0}] []`, "Order.code", "1; drop table orders", "Order.code", "0", "Order.code", "1")
		s.wantRows(`[{"id":9007199254740993}] [{"id":9007199254740992}] `+db.either("null", "[]"), "Big", "9007199254740993", "Big.day", "2026-01-02", "Big.day", "2026-02-30")
		s.wantRows(`[{"n":2}] null`, "Order.count", "1", "Order.count", "1x")
	})
}

func TestAReadFollowsAnAlteredTable(t *testing.T) {
	onEveryDatabase(t, func(_ *testing.T, db *shop) {
		s := db.open(db.URL, "Order.refunds: select * from refunds where order_id = $1", "Refund: select order_id from refunds where id = $1")
		s.wantRows(db.either(`[] null`, `[] []`), "Order.refunds", "2", "Refund", "r1")
		db.Exec("alter table refunds add note int; insert into refunds values (13, 2, 5)")
		s.wantRows(`[{"id":13,"order_id":2,"note":5}] `+db.either("null", "[]"), "Order.refunds", "2", "Refund", "r1")
		db.Exec(db.either("alter table refunds alter id type text", "alter table refunds modify id varchar(9)") + "; insert into refunds values ('r1', 0, 0)")
		s.wantRows(`[{"order_id":0}]`, "Refund", "r1")
		db.Exec("alter table refunds drop column order_id")
		s.wantFailure("order_id", "Refund", "r1")
	})
}

// To a snapshot from before, a table that was rewritten looks empty.
func TestARewrittenTableIsNeverEmpty(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		db.Exec("create view all_refunds as select * from refunds")
		db.Exec("create table kept as select * from refunds")
		s := db.open(db.URL, orderRead, "Order.refunds: select id from all_refunds where order_id = $1")
		for range 2 { // first the read is new to the connection, and then it is known
			snapshot := s.Begin()
			if _, err := s.fetchIn(t.Context(), snapshot, "Order", "1"); err != nil {
				t.Fatal(err)
			}
			db.Exec("truncate refunds; insert into refunds select * from kept")
			_, err := s.fetchIn(t.Context(), snapshot, "Order.refunds", "1")
			snapshot.Close()
			wantSafeError(t, err, "rewritten")
			s.wantRows(`[{"id":11},{"id":12}]`, "Order.refunds", "1")
		}
	})
}

func TestAQueryCannotWrite(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		db.Exec(db.either("create function wipe() returns int language sql as 'delete from refunds; select 1'",
			"create function wipe() returns int deterministic begin delete from refunds; return 1; end"))
		for _, query := range []string{
			"delete from refunds where order_id = $1",
			"select id from orders where id = $1 for update",
			"select wipe() as n from orders where id = $1",
			"select id from orders where id = $1; delete from refunds",
			"create table made as select id from orders where id = $1",
			db.either("with gone as (delete from refunds where order_id = $1 returning id) select id from gone", "set @x = $1"),
			db.either("select set_config('transaction_read_only', 'off', true), wipe() where $1 = 1", "select $1 into outfile 'x'"),
		} {
			if got, err := db.open(db.URL, "Order: "+query).fetchOnce(t.Context(), "Order", "1"); err == nil {
				t.Errorf("%s gave %s", query, got)
			}
		}
		if db.count("select count(*) from refunds") != 2 {
			t.Error("a read has deleted rows")
		}
	})
}

func TestAnAnswerOverTheLimitsFails(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		db.Exec("create table digits (d int); insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
		s := db.open(db.URL, orderRead,
			"Order.many: select a.d from digits a, digits b, digits c, digits d, digits e where e.d < $1",
			"Order.wide: select repeat('x', 3000000) as x from digits where d < $1")
		if got, err := s.fetchOnce(t.Context(), "Order.many", "1"); strings.Count(got, "{") != MaxRows {
			t.Errorf("at the limit: %v", err)
		}
		s.wantFailure("Order.many: the answer has over 10000 rows", "Order.many", "2")
		s.wantFailure("over 8 MiB", "Order.wide", "3")
		s.wantRows(firstOrder, "Order", "1")
	})
}

func TestAnErrorQuotesNoValue(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		db.Exec(db.either(
			`create function complain(x text) returns int language plpgsql as $$ begin raise '%', x using errcode = '42501'; end $$`,
			`create function complain(x text) returns int deterministic begin signal sqlstate '42000' set message_text = x, mysql_errno = 1142; return 1; end`))
		s := db.open(db.URL, "Order: select complain(code) as n from orders where code = $1",
			"Order.cast: select "+db.either("code::int", "exp(1000 + length(code))")+" as n from orders where code = $1")
		s.wantFailure("Order: ", "Order", "secret-code")
		s.wantFailure("Order.cast: ", "Order.cast", "secret-code")

		_, err := db.open(strings.Replace(db.URL, databases.Password, "secret", 1), orderRead).Check(t.Context())
		wantSafeError(t, err, "sources.yaml:1:1: erp: the server refuses the user or the password")
		db.open(db.URL+"secret", orderRead).wantFailure("the database does not exist", "Order", "1")
	})
}

func TestCheckNamesEachMistakeAtItsPlace(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		user, url := db.NewUser()
		db.Exec("grant select, delete on orders to " + user)
		s := db.open(url, orderRead,
			"A: select id frm orders where id = $1",
			"B: select totl from orders where id = $1",
			"C: select id from ordrs where id = $1",
			refundsRead,
			"D: select id from orders",
			"E: select id from orders where id = $1 or id = $2",
			"F: "+db.either("delete from orders where id = $1 returning id", "delete from orders where id = $1"),
			"G: select id, total as id from orders where id = $1")
		columns, err := s.Check(t.Context())
		wantSafeError(t, err, "sources.yaml:7:5: A: syntax error", "8:5: B: ", "totl", "9:5: C: ", "ordrs", "10:5: Order.refunds: permission denied for table",
			"11:5: D: the query has 0 parameters", "12:5: E: the query has 2 parameters", "13:5: F: the query writes", `14:5: G: the query has two columns named "id"`)
		if got := columns[s.source.Reads[0]]; len(columns) != 1 || !slices.Equal(got, []string{"id", "total"}) || errors.Is(err, ErrUnreachable) {
			t.Errorf("got the columns %v, and %v", columns, err)
		}
	})
}

func TestADatabaseThatStopsOrHangs(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		proxy := tcpproxy.New(t, db.URL)
		s := db.open(proxy.URL, orderRead)
		wantUnreachable := func(timeout time.Duration) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			_, fetchErr := s.fetchOnce(ctx, "Order", "1")
			if _, err := s.Check(ctx); !errors.Is(err, ErrUnreachable) || !errors.Is(fetchErr, ErrUnreachable) {
				t.Errorf("got %v and %v", fetchErr, err)
			}
		}
		recovers := func() bool {
			got, _ := s.fetchOnce(t.Context(), "Order", "1")
			return got == firstOrder
		}
		for range 2 { // first with no connection yet, and then with one
			proxy.Hang()
			wantUnreachable(50 * time.Millisecond)
			proxy.Resume()
			waitUntil(t, "it read again", recovers)
		}
		proxy.Stop()
		wantUnreachable(time.Minute)
		proxy.Resume()
		s.wantRows(firstOrder, "Order", "1")
	})
}

func TestConnectionsThatDiedWhileIdleFailNoRead(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		proxy := tcpproxy.New(t, db.URL)
		s := db.openPool(proxy.URL, 3, orderRead)
		snapshots := []Snapshot{s.Begin(), s.Begin(), s.Begin()}
		for _, snapshot := range snapshots {
			if _, err := s.fetchIn(t.Context(), snapshot, "Order", "1"); err != nil {
				t.Fatal(err)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if _, err := s.fetchOnce(ctx, "Order", "1"); !errors.Is(err, ErrUnreachable) {
			t.Errorf("a fourth snapshot on three connections: %v", err)
		}
		snapshots[0].Close()
		snapshots[1].Close()
		waitUntil(t, "two were idle", func() bool { return s.System.(*database).pool.Stat().IdleResources() == 2 })
		proxy.Stop()
		proxy.Resume()
		s.wantRows(firstOrder, "Order", "1")

		// A snapshot that has given rows never goes on in another transaction.
		for range 2 {
			if got, err := s.fetchIn(t.Context(), snapshots[2], "Order", "1"); err == nil {
				t.Errorf("a snapshot that lost its connection gave %s", got)
			}
		}
		snapshots[2].Close()
	})
}

func TestAnAbandonedQueryIsStoppedOnTheServer(t *testing.T) {
	onEveryDatabase(t, func(t *testing.T, db *shop) {
		s := db.open(db.URL, "Order: select "+db.either("pg_sleep(600)", "benchmark(9000000000, sha2(code, 512))")+" as slow from orders where id = $1")
		running := db.either("select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()",
			"select count(*) from information_schema.processlist where info like 'select benchmark%' and command <> 'Prepare' and db = database()")
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			_, err := s.fetchOnce(ctx, "Order", "1")
			failed <- err
		}()
		waitUntil(t, "the query ran", func() bool { return db.count(running) == 1 })
		cancel()
		wantSafeError(t, <-failed, "cannot be reached")
		waitUntil(t, "the query stopped", func() bool { return db.count(running) == 0 })
	})
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for kind, urls := range map[Kind][]string{
		Postgres: {"postgres://u:secret@127.0.0.1:port/db", "secret", "postgres://u:p@127.0.0.1/db?sslmode=secret"},
		MySQL:    {"u:secret@tcp(127.0.0.1)/db", "mysql://u:secret@127.0.0.1", "mysql://u:se/secret@127.0.0.1/db", "mysql://u@127.0.0.1/db?secret=1", "mysql://u@127.0.0.1/db?ssl-ca=secret"},
		HTTP:     {"secret", "ftp://u:secret@127.0.0.1", "http://u:secret@127.0.0.1:port"},
	} {
		for _, url := range urls {
			_, err := Open(&Source{Name: "erp", Kind: kind, URL: url, Connections: 1}, nil)
			wantSafeError(t, err, "erp: ")
		}
	}
}

// BenchmarkFetch reads an order and its refunds in a snapshot, and by the two queries alone.
func BenchmarkFetch(b *testing.B) {
	for _, kind := range []Kind{Postgres, MySQL} {
		db := newShop(b, kind, "")
		s := db.openPool(db.URL, defaultConnections, orderRead, refundsRead)
		queries := s.queries("Order", "1", "Order.refunds", "1")
		b.Run(string(kind)+"/snapshot", func(b *testing.B) {
			for b.Loop() {
				snapshot := s.Begin()
				if _, err := snapshot.Fetch(b.Context(), queries); err != nil {
					b.Fatal(err)
				}
				snapshot.Close()
			}
		})
		b.Run(string(kind)+"/direct", func(b *testing.B) {
			order, err1 := db.SQL.Prepare(queries[0].Read.Query)
			refunds, err2 := db.SQL.Prepare(queries[1].Read.Query)
			if err := errors.Join(err1, err2); err != nil {
				b.Fatal(err)
			}
			var id, total string
			for b.Loop() {
				if err := errors.Join(order.QueryRowContext(b.Context(), 1).Scan(&id, &total), refunds.QueryRowContext(b.Context(), 1).Scan(&id)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
