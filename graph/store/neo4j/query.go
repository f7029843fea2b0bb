package neo4j

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"github.com/precept-graph/precept/graph/store"
)

const (
	// attemptTimeout bounds one transaction, here and in the server, so that
	// neither a silent server nor a frozen process keeps a tenant's head for long.
	attemptTimeout = 15 * time.Second
	// retryFor is how long a database that does not answer is tried.
	retryFor = 3 * time.Second
)

// retry calls attempt until it succeeds, fails for good, or has been failing for too long.
func (db *DB) retry(ctx context.Context, attempt func(context.Context, neo4j.SessionWithContext) error) error {
	var failingSince time.Time
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, retryFor/10) {
		bounded, cancel := context.WithTimeout(ctx, attemptTimeout)
		session := db.driver.NewSession(bounded, db.session)
		err := attempt(bounded, session)
		_ = session.Close(bounded) // it rolls back what was not committed, as losing the connection does
		cancel()
		if final, ok := errors.AsType[finalError](err); ok || err == nil {
			return final.error
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		if ctx.Err() == nil && time.Since(failingSince) >= retryLimitFor(err) {
			return fmt.Errorf("%w: %s: %w", store.ErrUnavailable, db.where, explainError(err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ctx.Err()
}

// A finalError is not the database's, and is passed on as it is.
type finalError struct{ error }

// retryLimitFor returns how long a failure is retried.
func retryLimitFor(err error) time.Duration {
	if e, ok := errors.AsType[*neo4j.Neo4jError](err); ok {
		switch e.Code {
		// Another transaction won a race, as when one purges a target that the other
		// links to. The database is there, and a large write may lose more than once.
		case "Neo.TransientError.Transaction.DeadlockDetected",
			"Neo.ClientError.Schema.ConstraintValidationFailed",
			"Neo.ClientError.Statement.EntityNotFound":
			return attemptTimeout
		}
	}
	if neo4j.IsRetryable(err) || neo4j.IsConnectivityError(err) {
		return retryFor
	}
	return 0
}

// explainError keeps our own time limit from passing for the caller's, and says how to fix a refused login.
func explainError(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %v", attemptTimeout)
	}
	if e, ok := errors.AsType[*neo4j.Neo4jError](err); ok && e.HasSecurityCode() {
		return fmt.Errorf("%w; check the user and the password", err)
	}
	return err
}

// query runs one statement in a transaction of its own. It may run more than once.
func (db *DB) query(ctx context.Context, cypher string, params map[string]any) (rows []*neo4j.Record, err error) {
	err = db.retry(ctx, func(ctx context.Context, session neo4j.SessionWithContext) error {
		result, err := session.Run(ctx, cypher, params, neo4j.WithTxTimeout(attemptTimeout))
		rows, err = neo4j.CollectWithContext(ctx, result, err)
		return err
	})
	return rows, err
}

// scanRow copies a row's columns into pointers to their types.
func scanRow(row *neo4j.Record, into ...any) error {
	for i, target := range into {
		var ok bool
		switch v := row.Values[i]; target := target.(type) {
		case *string:
			*target, ok = v.(string)
		case *int64:
			*target, ok = v.(int64)
		case *bool:
			*target, ok = v.(bool)
		case *[]byte:
			*target, ok = v.([]byte)
		}
		if !ok {
			return fmt.Errorf("a node is damaged: its %s is a %T", row.Keys[i], row.Values[i])
		}
	}
	return nil
}
