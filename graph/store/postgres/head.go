package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/precept-graph/precept/graph/store"
)

type tenant struct {
	db           *DB
	name, prefix string
	stager       int64 // the id under which this process counts its writes without the lock

	appending  gate // so that a tenant takes one connection to wait for its lock
	confirming gate // so that readers share one wait for the standby

	mu      sync.Mutex
	known   knowledge
	doubted commitID // the last one after which a promotion was reported
}

// A gate lets one caller through at a time.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) leave() { <-g }

// A commitID is a commit's place among its tenant's, from 1, and a random mark. The mark tells it from
// one that took its place after a failover, or after its own connection broke. The zero value is no commit.
type commitID struct{ number, mark int64 }

// knowledge is what a process knows to be durable. A database that lacks any of it has lost commits.
type knowledge struct {
	last   commitID
	staged int64 // how many writes without the lock this process has made
}

func (t *tenant) knowledge() knowledge {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.known
}

func (t *tenant) learn(k knowledge) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if k.last.number > t.known.last.number {
		t.known.last = k.last
	}
	t.known.staged = max(t.known.staged, k.staged)
}

// reportLoss forgets what is gone, so that the tenant's stop can be written.
func (t *tenant) reportLoss() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.known = knowledge{}
	return fmt.Errorf("%w: %s lacks commits that this server has seen", store.ErrLostEntries, t.db.where)
}

// reportPromotion fails the first Append after a promotion that may have lost commits, so that the next can write the tenant's stop.
// Otherwise a process that never knew those commits would go on deciding without them.
func (t *tenant) reportPromotion(s state) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !s.mayHaveLost || t.doubted == s.last {
		return nil
	}
	t.doubted = s.last
	return fmt.Errorf("%w, or may have: %s was promoted or recovered to an earlier time, and was no synchronous standby", store.ErrLostEntries, t.db.where)
}

// A state is where a tenant's log stands in the database.
type state struct {
	head       uint64
	last       commitID
	hasStandby bool // commits wait for one

	cluster, timeline *int64 // of the server, or nil where it does not tell
	mayHaveLost       bool   // a standby that commits did not wait for was promoted after the last one
}

// readState sends a batch, with a query for the tenant's state at its end.
func (t *tenant) readState(ctx context.Context, conn *pgx.Conn, b *pgx.Batch) (s state, _ error) {
	known := t.knowledge() // first, since the database can only have gained since
	var v version
	var isWhole bool
	scanInto(b.Queue("select * from precept_store.state($1, $2, $3, $4, $5)", t.name, known.last.number, known.last.mark, t.stager, known.staged),
		&v.format, &v.layout, &s.head, &s.last.number, &s.last.mark, &isWhole, &s.hasStandby, &s.cluster, &s.timeline, &s.mayHaveLost)
	if err := conn.SendBatch(ctx, b).Close(); err != nil {
		return s, err
	} else if err := t.db.checkVersion(v); err != nil {
		return s, lastingError{err}
	} else if !isWhole {
		return s, lastingError{t.reportLoss()}
	}
	return s, nil
}

var errReplaced = errors.New("another server has become the primary")

// confirm returns once a state's last commit is durable. A commit can be seen although the standby lacks it, if its wait
// for the standby was cancelled, or the primary was restarted. The write-ahead log is one sequence, so any later commit proves it.
// withConn must run its argument outside any transaction.
func (t *tenant) confirm(ctx context.Context, s state, withConn func(func(*pgx.Conn) error) error) error {
	isDurable := func() bool { return !s.hasStandby || s.last.number <= t.knowledge().last.number }
	if isDurable() {
		t.learn(knowledge{last: s.last})
		return nil
	}
	return withConn(func(conn *pgx.Conn) error {
		if err := t.confirming.enter(ctx); err != nil {
			return err
		}
		defer t.confirming.leave()
		if isDurable() {
			return nil
		}
		var isThere bool
		b := t.db.begin()
		b.Queue("select precept_store.write_nothing($1)", rand.Int64())
		scanInto(b.Queue("select precept_store.has_commit($1, $2, $3)", t.name, s.last.number, s.last.mark), &isThere)
		if err := commit(ctx, conn, b); err != nil {
			return err
		} else if !isThere {
			return errReplaced
		}
		t.learn(knowledge{last: s.last})
		return nil
	})
}

func (t *tenant) Head(ctx context.Context) (head uint64, _ error) {
	err := t.db.retry(ctx, t.db.pool, func(ctx context.Context, conn *pgx.Conn) error {
		s, err := t.readState(ctx, conn, &pgx.Batch{})
		if err != nil {
			return err
		}
		head = s.head
		return t.confirm(ctx, s, func(use func(*pgx.Conn) error) error { return use(conn) })
	})
	if err != nil {
		return 0, err
	}
	return head, nil
}
