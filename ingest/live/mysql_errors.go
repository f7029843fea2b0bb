package live

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const myLacksPrivilege = 1227

var (
	// myBadValues are the numbers of the errors and warnings about a value that cannot be converted.
	myBadValues = []int{1292, 1366, 1411, 1525}

	myDeniedObject = regexp.MustCompile("for ((column|table|routine) ['`].*)$")
)

// mysqlNumber returns the number of a server's error, or zero.
func mysqlNumber(err error) int {
	if e, fromServer := errors.AsType[*mysql.MySQLError](err); fromServer {
		return int(e.Number)
	}
	return 0
}

// mysqlError explains an error by its number. A message can quote a key or a row, and a function can signal any message.
func mysqlError(ctx context.Context, err error) error {
	number := mysqlNumber(err)
	switch number {
	case 0:
		if ctx.Err() == nil && (errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn)) {
			return errConnectionLost
		} else if errors.Is(err, mysql.ErrNoTLS) {
			return errors.New("it does not speak TLS; turn that on, or change ssl-mode")
		}
		return networkError(ctx, err)
	case 1045, 1130, 1698:
		return errPassword
	case 1044, 1049:
		return errNoDatabase
	case 1142, 1143, 1356, 1370, myLacksPrivilege:
		return errors.New("the user lacks a right that this needs; grant SELECT")
	case 1792:
		return errWrites
	case 1054, 1146, 1412, 1615:
		return errStale // preparing it again will say what is wrong, if anything
	case 1053, 1927, 4031:
		return errConnectionLost
	case 1317, 1969, 3024:
		return errTimeout
	case 1040, 1203, 1205, 1213, 1226:
		return unreachable("it is busy (error %d)", number)
	}
	if slices.Contains(myBadValues, number) {
		return fmt.Errorf("%w (error %d)", errBadValue, number)
	}
	return fmt.Errorf("the server answered with error %d; run the query by hand to see why", number)
}

// mysqlParseError explains why a query cannot be prepared. That involves no key and no row, so the server's message is safe.
func mysqlParseError(ctx context.Context, err error, query string) error {
	e, fromServer := errors.AsType[*mysql.MySQLError](err)
	if !fromServer {
		return mysqlError(ctx, err)
	}
	switch e.Number {
	case 1142, 1143, 1370:
		if object := myDeniedObject.FindStringSubmatch(e.Message); object != nil { // the rest names the user
			return fmt.Errorf("permission denied for %s, or it does not exist; grant the user the right to read it", object[1])
		}
	case 1052, 1054, 1064, 1109, 1146, 1305:
		if strings.Contains(query, "$1") {
			return errors.New("MySQL has no $1; write ? where the id goes")
		} else if _, near, found := strings.Cut(e.Message, "syntax to use "); found {
			return fmt.Errorf("syntax error %s; correct the query", near)
		}
		return fmt.Errorf("%s; correct the query", e.Message)
	}
	return mysqlError(ctx, err)
}
