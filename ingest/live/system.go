package live

import (
	"context"
	"errors"
	"time"

	"github.com/precept-graph/precept/internal/base/input"
)

// A System is a pool of connections to one source. It is safe for concurrent use.
//
// No error of a System or a Snapshot quotes a password, a header, a key or a value of a row: the log keeps it for ever.
type System interface {
	// Begin returns a snapshot. It does no I/O: the snapshot is taken by its first fetch.
	Begin() Snapshot
	// Check connects, and tries each of the source's reads without a real key. It reports every mistake that it finds, at its place
	// in the sources file. The error wraps [ErrUnreachable] if it could not tell. Where the system names a read's columns, it returns them.
	Check(ctx context.Context) (columns map[*Read][]string, err error)
	Close()
}

// ErrUnreachable is wrapped by the error of a system that is down or too slow, as opposed to one that is set up wrongly.
var ErrUnreachable = errors.New("it cannot be reached")

// A Snapshot is one read-only transaction or, over HTTP, some calls. It is for one goroutine at a time.
type Snapshot interface {
	// Fetch runs some queries, in one round trip where it can. For each it returns all its rows as one JSON array of objects,
	// or else it fails: an answer is never short. It may also return [KeyDoesNotFit]. After a failure the snapshot can only be closed.
	Fetch(ctx context.Context, queries []Query) ([][]byte, error)
	// Close ends the transaction, and frees its connection.
	Close()
}

// KeyDoesNotFit is the answer to a query whose key is no value of its parameter's type, such as "abc" for an integer.
func KeyDoesNotFit() []byte { return []byte("null") }

// A Query is a read, with the id or the value that it is for.
type Query struct {
	Read *Read
	Key  string
}

// The most that one answer may hold.
const (
	MaxRows        = 10_000
	MaxAnswerBytes = 8 << 20
)

// Open returns the system of a source that has reads. It does not connect yet.
// lag is what the schema says of the source, or zero. A standby is refused unless that is above zero.
func Open(s *Source, lag func() time.Duration) (System, error) {
	switch s.Kind {
	case Postgres:
		return openDatabase(s, lag, postgresConnector)
	case MySQL:
		return openDatabase(s, lag, mysqlConnector)
	case HTTP:
		return openAPI(s, lag)
	}
	return nil, input.At(s.Place, `%s has nothing to read from; add "postgres", "mysql" or "http", with a URL`, s.Name)
}
