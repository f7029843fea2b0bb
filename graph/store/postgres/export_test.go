package postgres

import "time"

// SetIdleLimit sets how long a process may pause while it has a lock.
func (db *DB) SetIdleLimit(d time.Duration) { db.limits.idle = d }

// SetLockWait sets how long a connection waits for a lock at a time.
func (db *DB) SetLockWait(d time.Duration) { db.limits.lockWait = d }

// SetOutageLimit sets how long a database that fails is tried.
func (db *DB) SetOutageLimit(d time.Duration) { db.limits.outage = d }
