package live

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const (
	// The two limits, if the server has set them, would cut a list short in silence.
	myIdentify = `set session transaction isolation level repeatable read, read only;
	set names utf8mb4, time_zone = '+00:00', sql_select_limit = 18446744073709551615, group_concat_max_len = 4294967295;
	select version(), concat(id, ' ', host) from information_schema.processlist where id = connection_id()`
	myBegin = "start transaction with consistent snapshot, read only; select @@global.read_only, @@global.innodb_read_only"
	// A replica need not be read-only. This finds one that is not, but takes a right that the user may lack.
	myReplicaStatus = "show replica status"
)

// A myConn is what this needs of the driver's connection.
type myConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.QueryerContext
	driver.Pinger
	driver.Validator
}

type mySession struct {
	conn      myConn
	connector driver.Connector
	process   string // its id and the client's address, as the server lists them
	beginning string // the SQL that begins a transaction
	reads     map[*Read]*myRead

	begun, standby bool
	mayNotAsk      bool // whether the server is a replica
	abandoned      bool // a query may still be running
}

func mysqlConnector(s *Source) (connector, error) {
	config, err := mysqlConfig(s.URL)
	if err != nil {
		return nil, err
	}
	base, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errors.New("the URL is not valid; write mysql://user:password@host:3306/database")
	}
	return func(ctx context.Context) (session, error) {
		conn, err := base.Connect(ctx)
		if err != nil {
			return nil, mysqlError(ctx, err)
		}
		session := &mySession{conn: conn.(myConn), connector: base, beginning: myBegin, reads: map[*Read]*myRead{}}
		if err := session.setUp(ctx, max(s.Timeout, minConnectTime).Milliseconds()); err != nil {
			_ = conn.Close()
			return nil, mysqlError(ctx, err)
		}
		return session, nil
	}, nil
}

// setUp readies a new connection. The time limit only backs up the caller's deadline.
func (s *mySession) setUp(ctx context.Context, limitMillis int64) error {
	results, err := myText(ctx, s.conn, myIdentify)
	if err != nil {
		return err
	}
	limit, status := fmt.Sprintf("set max_execution_time = %d", limitMillis), myReplicaStatus
	for _, row := range results[0] {
		s.process = row[1]
		if strings.Contains(row[0], "MariaDB") {
			limit, status = fmt.Sprintf("set max_statement_time = %d / 1000", limitMillis), "show all replicas status"
		}
	}
	if _, err := myText(ctx, s.conn, limit); err != nil {
		return err
	}
	_, err = myText(ctx, s.conn, status)
	if err == nil {
		s.beginning += "; " + status
	} else if mysqlNumber(err) == myLacksPrivilege {
		s.mayNotAsk = true
		return nil
	}
	return err
}

// myText runs statements of our own, and returns the rows of each that has columns, as text.
func myText(ctx context.Context, conn driver.QueryerContext, statements string) (results [][][]string, err error) {
	rows, err := conn.QueryContext(ctx, statements, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for err == nil {
		var result [][]string
		values := make([]driver.Value, len(rows.Columns()))
		for err = rows.Next(values); err == nil; err = rows.Next(values) {
			row := make([]string, len(values))
			for i, v := range values {
				if text, isText := v.([]byte); isText {
					v = string(text)
				}
				row[i] = fmt.Sprint(v)
			}
			result = append(result, row)
		}
		results = append(results, result)
		if errors.Is(err, io.EOF) {
			err = rows.(driver.RowsNextResultSet).NextResultSet()
		}
	}
	if errors.Is(err, io.EOF) {
		return results, nil
	}
	return nil, err
}

func (s *mySession) begin(ctx context.Context) error {
	if s.begun {
		return nil
	}
	s.begun = true
	results, err := myText(ctx, s.conn, s.beginning)
	if err != nil {
		return mysqlError(ctx, err)
	}
	isOn := func(setting string) bool { return !slices.Contains([]string{"0", "OFF", "false"}, setting) }
	s.standby = len(results[0]) != 1 || slices.ContainsFunc(results[0][0], isOn) || len(results) > 1 && len(results[1]) > 0
	return nil
}

func (s *mySession) fetch(ctx context.Context, queries []Query) ([][]byte, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	answers := make([][]byte, len(queries))
	for i, q := range queries {
		r, err := s.prepare(ctx, q.Read)
		if err == nil {
			answers[i], err = s.rowsFor(ctx, r, q)
		}
		if err != nil {
			return nil, s.failure(q.Read, err)
		}
	}
	return answers, nil
}

func (s *mySession) try(ctx context.Context, read *Read) ([]string, error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	r, err := s.prepare(ctx, read)
	if err == nil {
		_, err = r.run(ctx, nil)
	}
	if err != nil {
		return nil, s.failure(read, err)
	}
	return r.layout.columns, nil
}

func (s *mySession) failure(read *Read, err error) error {
	s.abandoned = !s.conn.IsValid() || s.reads[read] != nil && s.reads[read].hasOpenRows
	return &readError{read, err}
}

func (s *mySession) checkPrimary() error {
	switch {
	case s.standby:
		return errStandby
	case s.mayNotAsk:
		return errMayBeReplica
	}
	return nil
}

func (s *mySession) end(ctx context.Context, failed bool) error {
	if s.abandoned {
		return errConnectionLost
	}
	s.begun, s.standby = false, false
	if _, err := myText(ctx, s.conn, "rollback"); err != nil || !failed {
		return err
	}
	for read, r := range s.reads {
		delete(s.reads, read)
		if err := r.statement.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (s *mySession) ping(ctx context.Context) error { return s.conn.Ping(ctx) }

// close kills an abandoned query, since the server goes on with one after its client has left. Failing that, the time limit ends it.
func (s *mySession) close(ctx context.Context) {
	_ = s.conn.Close()
	if !s.abandoned {
		return
	}
	other, err := s.connector.Connect(ctx)
	if err != nil {
		return
	}
	defer func() { _ = other.Close() }()
	// After a restart or behind a load balancer, the id alone could be someone else's.
	find := fmt.Sprintf("select id from information_schema.processlist where hex(concat(id, ' ', host)) = '%X'", s.process)
	if found, err := myText(ctx, other.(myConn), find); err == nil && len(found[0]) == 1 {
		_, _ = myText(ctx, other.(myConn), "kill "+found[0][0][0])
	}
}
