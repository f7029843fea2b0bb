// Package postgres keeps tenants' records in a PostgreSQL database, which any number of processes may share.
//
// A record is a row, and so is a link or a run of links. Each Append that writes adds a row to the table of commits,
// whose last row has the tenant's head. The queries are functions in the database, so that their plans
// are kept although no connection has any state of its own. They are in tables.sql, and the views for people in views.sql.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/precept-graph/precept/graph/store"
)

// Config says which database to open.
type Config struct {
	// URL is one that libpq takes, and may name several hosts. It may also have pool_max_conns.
	URL string
	// Password counts where neither the URL nor libpq's environment gives one.
	Password string
	Model    store.Model
}

// A DB holds any number of tenants.
type DB struct {
	// An Append holds a connection of lockers while its build reads through pool, so neither waits for the other.
	lockers, pool *pgxpool.Pool
	model         store.Model
	where         string // the URL without its secrets
	limits        limits
}

// defaultPoolSize is the most connections that each of the two pools has.
const defaultPoolSize = 10

// IsURL reports whether a URL has one of PostgreSQL's schemes.
func IsURL(url string) bool {
	return strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://")
}

// Open connects to a database's primary server, and makes or migrates its tables.
func Open(ctx context.Context, c Config) (_ *DB, err error) {
	config, err := parseConfig(c)
	if err != nil {
		return nil, err
	}
	server := config.ConnConfig
	db := &DB{model: c.Model, limits: defaultLimits()}
	db.where = "postgres://" + net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))) + "/" + cmp.Or(server.Database, server.User)
	// Neither pool connects before it is used, so these fail only for a size that parseConfig refuses.
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config.Copy()); err != nil {
		return nil, err
	}
	if db.lockers, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		db.pool.Close()
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// parseConfig never repeats the URL in an error, since it may hold a password.
func parseConfig(c Config) (*pgxpool.Config, error) {
	_, rest, _ := strings.Cut(c.URL, "://")
	endOfLogin := strings.LastIndex(rest, "@")
	// Otherwise a part of the password would be taken for a host or a database, which errors name.
	if !IsURL(c.URL) || strings.ContainsAny(rest[:max(0, endOfLogin)], "@/?") {
		return nil, errors.New("the store's URL is not like postgres://user:password@host:5432/database; within a part of it, write @ as %40, / as %2F and ? as %3F")
	}
	config, err := pgxpool.ParseConfig(c.URL)
	if e, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		e.ConnString = ""
		return nil, fmt.Errorf("the store's URL: %s", strings.TrimPrefix(e.Error(), "cannot parse ``: "))
	} else if err != nil {
		return nil, errors.New("the store's URL has a parameter that cannot be read")
	}
	if !strings.Contains(rest, "pool_max_conns=") {
		config.MaxConns = defaultPoolSize
	}
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // what fails is tried again
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		registerColumns(conn.TypeMap())
		return nil
	}

	server := config.ConnConfig
	server.Password = cmp.Or(server.Password, c.Password)
	server.ConnectTimeout = cmp.Or(server.ConnectTimeout, 3*time.Second)
	server.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // no named statements, which a pooler may not keep
	server.RuntimeParams["client_encoding"] = "UTF8"
	server.RuntimeParams["application_name"] = cmp.Or(server.RuntimeParams["application_name"], "precept")
	server.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	server.OnNotice = noteUnreplicated
	return config, nil
}

// Tenant returns one tenant's store. The name may not be empty or hold a control character.
func (db *DB) Tenant(name string) store.Store {
	return &tenant{
		db: db, name: name, prefix: name + separator, stager: rand.Int64(),
		appending: make(gate, 1), confirming: make(gate, 1),
	}
}

// Close closes the connections. No store of the database may be in use.
func (db *DB) Close() error {
	db.lockers.Close()
	db.pool.Close()
	return nil
}
