package live

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/precept-graph/precept/internal/base/input"
)

// A session is one connection to an SQL database. Its first fetch or try begins a transaction, which lasts until end.
type session interface {
	fetch(ctx context.Context, queries []Query) ([][]byte, error)
	// try runs a read with NULL for its key, and returns its columns.
	try(ctx context.Context, r *Read) ([]string, error)
	// checkPrimary fails if what the transaction has read so far may be a copy.
	checkPrimary() error
	// end ends the transaction. After one that failed, it also forgets what it has prepared.
	end(ctx context.Context, failed bool) error
	ping(ctx context.Context) error
	// close also stops a query that is still running on the server.
	close(ctx context.Context)
}

type connector func(ctx context.Context) (session, error)

// errStale is the failure of a query whose tables were altered. A new snapshot will do better.
var errStale = errors.New("a table was altered or rewritten during the read; try again")

const (
	pingAfter      = 10 * time.Second // a firewall may silently drop a connection that is idle
	maxLifetime    = 30 * time.Minute // so that connections follow a change of DNS
	minConnectTime = 5 * time.Second  // a connection that is too late for one read serves the next
	cleanupTime    = 5 * time.Second
)

// A database is the [System] of PostgreSQL or MySQL.
type database struct {
	source *Source
	lag    func() time.Duration
	pool   *puddle.Pool[*connection]
}

type connection struct {
	session
	wasIdle bool // so it may have died unnoticed
}

func openDatabase(s *Source, lag func() time.Duration, newConnector func(*Source) (connector, error)) (System, error) {
	connect, err := newConnector(s)
	if err != nil {
		return nil, input.At(s.Place, "%s: %v", s.Name, err)
	}
	pool, err := puddle.NewPool(&puddle.Config[*connection]{
		MaxSize: int32(s.Connections),
		Constructor: func(ctx context.Context) (*connection, error) {
			ctx, cancel := context.WithTimeout(ctx, max(s.Timeout, minConnectTime))
			defer cancel()
			session, err := connect(ctx)
			return &connection{session: session}, err
		},
		Destructor: func(c *connection) {
			ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
			defer cancel()
			c.close(ctx)
		},
	})
	if err != nil {
		return nil, err
	}
	return &database{source: s, lag: lag, pool: pool}, nil
}

func (d *database) Begin() Snapshot { return &transaction{database: d} }

func (d *database) Check(ctx context.Context) (map[*Read][]string, error) {
	return checkReads(ctx, d.source, func(ctx context.Context, r *Read) (columns []string, err error) {
		tx := &transaction{database: d}
		defer tx.Close()
		err = tx.run(ctx, func(s session) (err error) {
			columns, err = s.try(ctx, r)
			return err
		})
		return columns, err
	})
}

// Close waits only briefly: a server that hangs is not to hold up a shutdown.
func (d *database) Close() {
	closed := make(chan struct{})
	go func() {
		d.pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}

func (d *database) acquire(ctx context.Context) (*puddle.Resource[*connection], error) {
	for {
		held, err := d.pool.Acquire(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, networkError(ctx, err)
		case errors.Is(err, puddle.ErrClosedPool):
			return nil, unreachable("its connections have been closed")
		case err != nil:
			return nil, err
		case d.isUsable(ctx, held):
			return held, nil
		}
		held.Destroy()
	}
}

func (d *database) isUsable(ctx context.Context, held *puddle.Resource[*connection]) bool {
	if time.Since(held.CreationTime()) > maxLifetime {
		return false
	} else if held.IdleDuration() < pingAfter {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, d.source.Timeout/4)
	defer cancel()
	if held.Value().ping(ctx) == nil {
		return true
	}
	for _, other := range d.pool.AcquireAllIdle() { // there is no time to wait for each in turn
		other.Destroy()
	}
	return false
}

// A transaction is the [Snapshot] of a database.
type transaction struct {
	*database
	held           *puddle.Resource[*connection]
	failed, closed bool
}

func (t *transaction) Fetch(ctx context.Context, queries []Query) (answers [][]byte, err error) {
	if len(queries) == 0 {
		return nil, nil
	}
	err = t.run(ctx, func(s session) (err error) {
		answers, err = s.fetch(ctx, queries)
		return err
	})
	if err != nil {
		return nil, err
	}
	return answers, nil
}

func (t *transaction) run(ctx context.Context, do func(session) error) (err error) {
	switch {
	case t.failed || t.closed:
		return errSnapshotEnded
	case t.held == nil:
		err = t.runFirst(ctx, do)
	default:
		err = do(t.held.Value())
	}
	if err == nil && t.lag() <= 0 {
		err = t.held.Value().checkPrimary()
	}
	t.failed = err != nil
	return err
}

// runFirst may start over, since nothing of the snapshot has been handed out yet.
func (t *transaction) runFirst(ctx context.Context, do func(session) error) (err error) {
	for range t.source.Connections + 1 { // every idle connection may be dead or stale
		if t.held != nil {
			t.held.Destroy()
		}
		if t.held, err = t.acquire(ctx); err != nil {
			return err
		}
		err = do(t.held.Value())
		diedIdle := t.held.Value().wasIdle && errors.Is(err, errConnectionLost)
		if !diedIdle && !errors.Is(err, errStale) {
			break
		}
	}
	return err
}

// Close leaves the round trip that ends the transaction to the background.
func (t *transaction) Close() {
	held, failed := t.held, t.failed
	t.held, t.closed = nil, true
	if held == nil {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), t.source.Timeout)
		defer cancel()
		c := held.Value()
		// After a failover, a new connection may find the primary. After a grant, only a new one has the right.
		refused := c.checkPrimary() != nil && t.lag() <= 0
		if refused || c.end(ctx, failed) != nil {
			held.Destroy()
			return
		}
		c.wasIdle = true
		held.Release()
	}()
}
