package live

import (
	"bytes"
	"context"
	"database/sql/driver"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A myRead is a read that a connection has prepared.
type myRead struct {
	query     string
	statement driver.Stmt
	layout    *layout
	takesText bool // a word has matched rows as it is, so no key is converted

	hasOpenRows bool
}

var (
	// Any other statement could end the transaction, or change the session.
	mySelect   = regexp.MustCompile(`(?is)^(\s|\(|/\*[^!].*?\*/|(--\s|#)[^\n]*\n)*(select|with)\b`)
	myIntoFile = regexp.MustCompile(`(?i)\binto\s+(outfile|dumpfile)\b`)

	plainInteger = regexp.MustCompile(`^-?\d+$`)
	plainWord    = regexp.MustCompile(`^\pL`)
)

func (s *mySession) prepare(ctx context.Context, read *Read) (*myRead, error) {
	if r := s.reads[read]; r != nil {
		return r, nil
	}
	statement, err := s.conn.PrepareContext(ctx, read.Query)
	if err != nil {
		return nil, mysqlParseError(ctx, err, read.Query)
	}
	r := &myRead{query: read.Query, statement: statement}
	s.reads[read] = r // after a failure, end closes it
	if !mySelect.MatchString(read.Query) || myIntoFile.MatchString(read.Query) {
		return nil, errWrites
	} else if n := statement.NumInput(); n != 1 {
		return nil, fmt.Errorf("the query has %d parameters; write one ?, where the id goes", n)
	}
	return r, nil
}

// rowsFor returns the rows for a key. To compare "7abc" with a number, MySQL converts it to 7, and only warns. Such a key does not fit.
func (s *mySession) rowsFor(ctx context.Context, r *myRead, q Query) ([]byte, error) {
	key := q.Key
	rows, err := r.run(ctx, key)
	if err != nil && !errors.Is(err, errBadValue) {
		return nil, err
	} else if err == nil && (len(rows.rows) == 0 && q.Read.IsOfNode() || r.takesText || plainInteger.MatchString(key)) {
		return r.layout.array(rows), nil
	}
	converted, warningErr := s.warnedOf(ctx, key)
	if warningErr == nil && converted {
		// The warning could be of a column that holds the same text. It is of the parameter if a text that no row holds gets one too.
		const word = "precept: not a key"
		if _, warningErr = r.run(ctx, word); warningErr == nil || errors.Is(warningErr, errBadValue) {
			converted, warningErr = s.warnedOf(ctx, word)
		}
	}
	switch {
	case warningErr != nil:
		return nil, warningErr
	case converted:
		return KeyDoesNotFit(), nil
	case err != nil:
		return nil, err
	}
	r.takesText = len(rows.rows) > 0 && plainWord.MatchString(key)
	return r.layout.array(rows), nil
}

// warnedOf reports whether the last statement could not convert a text.
func (s *mySession) warnedOf(ctx context.Context, text string) (bool, error) {
	results, err := myText(ctx, s.conn, "show warnings")
	if err != nil {
		return false, mysqlError(ctx, err)
	}
	// A message cuts a long text short, and escapes what is not ASCII.
	if end := strings.IndexFunc(text, func(c rune) bool { return c < ' ' || c > '~' }); end >= 0 {
		text = text[:end]
	}
	quoted := "'" + text[:min(len(text), 64)]
	return slices.ContainsFunc(results[0], func(warning []string) bool {
		number, _ := strconv.Atoi(warning[1])
		return slices.Contains(myBadValues, number) && strings.Contains(warning[2], quoted)
	}), nil
}

// run returns the rows for a key, which is a string or nil. It is never a number: MySQL would then convert a text column's values.
func (r *myRead) run(ctx context.Context, key driver.Value) (*answer, error) {
	rows, err := r.statement.(driver.StmtQueryContext).QueryContext(ctx, []driver.NamedValue{{Ordinal: 1, Value: key}})
	if err != nil {
		return nil, mysqlError(ctx, err)
	}
	found, err := r.collect(ctx, rows)
	r.hasOpenRows = err != nil && !errors.Is(err, errBadValue)
	if r.hasOpenRows {
		return nil, err // closing the rows would read all the rest, with no deadline; the session is dropped instead
	}
	if closeErr := rows.Close(); err == nil && closeErr != nil {
		return nil, mysqlError(ctx, closeErr)
	}
	return found, err
}

func (r *myRead) collect(ctx context.Context, rows driver.Rows) (_ *answer, err error) {
	if r.layout == nil || !slices.Equal(r.layout.columns, rows.Columns()) {
		if r.layout, err = newLayout(r.query, rows.Columns()); err != nil {
			return nil, err
		}
	}
	found, values := &answer{}, make([]driver.Value, len(r.layout.columns))
	types := rows.(driver.RowsColumnTypeDatabaseTypeName)
	appendValue := func(out []byte, i int) ([]byte, error) {
		return appendMySQLValue(out, types.ColumnTypeDatabaseTypeName(i), values[i])
	}
	for {
		if err := rows.Next(values); err == io.EOF { //nolint:errorlint // an error that wraps it is a lost connection
			return found, nil
		} else if err != nil {
			return nil, mysqlError(ctx, err)
		}
		if err := r.layout.addRow(found, appendValue); err != nil {
			return nil, err
		}
	}
}

func appendMySQLValue(out []byte, typeName string, value driver.Value) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return append(out, "null"...), nil
	case bool:
		return strconv.AppendBool(out, v), nil
	case int64:
		return strconv.AppendInt(out, v, 10), nil
	case float32:
		return appendNumber(out, strconv.AppendFloat(nil, float64(v), 'f', -1, 32))
	case float64:
		return appendNumber(out, strconv.AppendFloat(nil, v, 'f', -1, 64))
	case []byte:
		return appendMySQLText(out, typeName, v)
	}
	return nil, errors.New("its type is not supported; cast it to char")
}

func appendMySQLText(out []byte, typeName string, text []byte) ([]byte, error) {
	switch typeName {
	case "DECIMAL", "UNSIGNED BIGINT":
		for len(text) > 1 && text[0] == '0' && text[1] != '.' { // from ZEROFILL
			text = text[1:]
		}
		return appendNumber(out, text)
	case "JSON":
		return appendJSON(out, text)
	case "DATETIME":
		return appendString(out, bytes.Replace(text, []byte(" "), []byte("T"), 1))
	case "TIMESTAMP": // the session's zone is UTC
		return appendString(out, inUTC(string(text)+"+00"))
	case "BIT": // a map reads 0 and 1 as a bool too
		padded := append(make([]byte, 8), text...)
		return strconv.AppendUint(out, binary.BigEndian.Uint64(padded[len(padded)-8:]), 10), nil
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return appendString(out, hex.EncodeToString(text))
	}
	return appendString(out, text)
}
