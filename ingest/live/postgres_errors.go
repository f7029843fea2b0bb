package live

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

var (
	errBadValue    = errors.New("the query met a value that it cannot convert or compute")
	errRowSecurity = errors.New("row-level security may hide rows from this user; give the user BYPASSRLS, or read a view whose owner sees every row")

	sqlState = regexp.MustCompile(`^[0-9A-Z]{5}$`)
)

// postgresError explains an error by its SQLSTATE. A message can quote a key or a row, and a function can raise any message.
func postgresError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	} else if _, tooLarge := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLarge {
		return errTooLarge
	} else if errors.Is(err, pgconn.ErrConnClosed) && ctx.Err() == nil {
		return errConnectionLost
	}
	e, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer || !sqlState.MatchString(e.Code) {
		return networkError(ctx, err)
	}
	switch class := e.Code[:2]; {
	case e.Routine == "check_enable_rls":
		return errRowSecurity
	case e.Routine == "aclcheck_error": // its message names only the object
		return fmt.Errorf("%s; grant the user the right to read it", e.Message)
	case e.Code == "42501":
		return errors.New("the user lacks a right that this needs; grant CONNECT, USAGE and SELECT")
	case e.Code == "25006":
		return errWrites
	case e.Routine == "RevalidateCachedQuery", e.Code == "42P01" && e.Position > 0, e.Code == "42703" && e.Position > 0, e.Code == "42883" && e.Position > 0:
		return errStale // it parsed before, and parsing it again will say what is wrong
	case e.Code == "26000", e.Code == "42P05":
		return errors.New("prepared statements do not last, as behind PgBouncer in transaction mode; add default_query_exec_mode=exec to the URL")
	case class == "28":
		return errPassword
	case e.Code == "3D000":
		return errNoDatabase
	case class == "22":
		return fmt.Errorf("%w (SQLSTATE %s); the server's log has more", errBadValue, e.Code)
	case e.Code == "57014":
		return errTimeout
	case e.Code == "57P01", e.Code == "57P02", e.Code == "57P05", e.Code == "25P03", class == "08":
		return fmt.Errorf("%w (SQLSTATE %s)", errConnectionLost, e.Code)
	case class == "53", class == "57", class == "58", class == "40", e.Code == "55P03":
		return unreachable("it is busy, starting or stopping (SQLSTATE %s)", e.Code)
	}
	return fmt.Errorf("the server answered with SQLSTATE %s; its log has more", e.Code)
}

// postgresParseError explains why a query does not parse. That involves no key and no row, so the server's message is safe.
func postgresParseError(ctx context.Context, err error, query string) error {
	e, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer || e.Code == "42501" || !slices.Contains([]string{"42", "22", "0A", "3F"}, e.Code[:min(2, len(e.Code))]) {
		return postgresError(ctx, err)
	}
	fix := "correct the query"
	if e.Code == "42601" && strings.Contains(query, "?") && !strings.Contains(query, "$1") {
		fix = "write $1 where the id goes"
	} else if e.Hint != "" {
		fix = strings.ToLower(e.Hint[:1]) + strings.TrimSuffix(e.Hint[1:], ".")
	}
	return fmt.Errorf("%s; %s", e.Message, fix)
}
