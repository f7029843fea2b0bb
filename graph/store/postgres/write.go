package postgres

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/precept-graph/precept/graph/store"
)

// Append takes two round trips: one locks, and one writes and commits. Where the reply to a commit is lost, the next
// attempt looks for its mark before it builds again. No other commit can be under way once that has the lock.
func (t *tenant) Append(ctx context.Context, build func(head uint64) ([]store.Record, uint64, error)) error {
	if err := t.appending.enter(ctx); err != nil {
		return err
	}
	defer t.appending.leave()
	var sent commitID
	return t.db.retry(ctx, t.db.lockers, func(ctx context.Context, conn *pgx.Conn) error {
		s, wasCommitted, err := t.lock(ctx, conn, sent)
		if err != nil || wasCommitted {
			return err
		}
		recs, newHead, err := build(s.head)
		if err != nil || len(recs) == 0 && newHead == s.head {
			return lastingError{err}
		}
		b := &pgx.Batch{}
		if err := t.queueRecords(b, recs, true); err != nil {
			return lastingError{err}
		}
		sent = commitID{s.last.number + 1, rand.Int64()}
		b.Queue("select precept_store.add_commit($1, $2, $3, $4, $5, $6)", t.name, sent.number, sent.mark, newHead, s.cluster, s.timeline)
		if err := commit(ctx, conn, b); err != nil {
			return err
		}
		t.learn(knowledge{last: sent})
		return nil
	})
}

// lock begins a transaction that has the tenant's lock. It returns a state that is durable, and whether that includes some commit.
func (t *tenant) lock(ctx context.Context, conn *pgx.Conn, sought commitID) (s state, isFound bool, err error) {
	b := t.db.begin()
	b.Queue("select precept_store.lock_tenant($1)", t.name)
	if sought.number > 0 {
		scanInto(b.Queue("select precept_store.has_commit($1, $2, $3)", t.name, sought.number, sought.mark), &isFound)
	}
	if s, err = t.readState(ctx, conn, b); err != nil {
		return s, false, err
	} else if err := t.reportPromotion(s); err != nil {
		return s, false, lastingError{err}
	}
	err = t.confirm(ctx, s, func(use func(*pgx.Conn) error) error {
		return t.db.try(ctx, t.db.pool, func(_ context.Context, other *pgx.Conn) error { return use(other) })
	})
	return s, isFound, err
}

// recordsPerWrite is how many records Stage and Purge take in one transaction.
const recordsPerWrite = 2000

// Stage waits until its records are durable. Otherwise a restart of the server could lose them, and yet let their entry be written.
func (t *tenant) Stage(ctx context.Context, recs []store.Record) error {
	for some := range slices.Chunk(recs, recordsPerWrite) {
		err := t.db.retry(ctx, t.db.pool, func(ctx context.Context, conn *pgx.Conn) error {
			b := t.db.begin()
			if err := t.queueRecords(b, some, false); err != nil {
				return lastingError{err}
			}
			return t.commitUnlocked(ctx, conn, b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tenant) Purge(ctx context.Context, keys []string) error {
	for some := range slices.Chunk(keys, recordsPerWrite) {
		err := t.db.retry(ctx, t.db.pool, func(ctx context.Context, conn *pgx.Conn) error {
			b := t.db.begin()
			b.Queue("select precept_store.purge($1)", t.fullKeys(some))
			return t.commitUnlocked(ctx, conn, b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// commitUnlocked counts a write that has no row among the commits, so that its loss is found too. The count is
// also what makes a second attempt wait for the standby, where the first has left it nothing else to write.
func (t *tenant) commitUnlocked(ctx context.Context, conn *pgx.Conn, b *pgx.Batch) error {
	var staged int64
	scanInto(b.Queue("select precept_store.count_staged($1, $2)", t.stager, t.knowledge().staged), &staged)
	if err := commit(ctx, conn, b); err != nil {
		return err
	}
	t.learn(knowledge{staged: staged})
	return nil
}
