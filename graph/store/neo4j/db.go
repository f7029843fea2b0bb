// Package neo4j keeps tenants' records in a Neo4j database, which any number of
// processes may share. A record is a node, and a link a relationship. What people
// see of them beyond that is left to a [store.Model].
package neo4j

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/config"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/notifications"

	"github.com/precept-graph/precept/graph/store"
)

// Config says which database to open.
type Config struct {
	// URL is scheme://[user[:password]@]host[:port][/database]. The scheme is neo4j
	// to find a cluster's leader, or bolt for one server. With "+s" it uses TLS,
	// and with "+ssc" it does so without checking the certificate.
	URL string
	// User and Password count where the URL has none. With no password, there is no authentication.
	User, Password string
	Model          store.Model
}

// A DB holds any number of tenants.
type DB struct {
	driver  neo4j.DriverWithContext
	session neo4j.SessionConfig
	model   store.Model
	where   string // the URL without its secrets
}

// Open connects to a database, and makes the constraints and indexes that it lacks.
func Open(ctx context.Context, c Config) (*DB, error) {
	u, err := url.Parse(c.URL)
	if err != nil || u.Host == "" || !strings.HasPrefix(u.Scheme, "neo4j") && !strings.HasPrefix(u.Scheme, "bolt") {
		// The text is not repeated, since it may hold a password.
		return nil, errors.New("the store's URL is not like neo4j://host:7687/database; the schemes are neo4j and bolt, with +s for TLS")
	}
	inURL, _ := u.User.Password()
	auth := neo4j.NoAuth()
	if password := cmp.Or(inURL, c.Password); password != "" {
		auth = neo4j.BasicAuth(cmp.Or(u.User.Username(), c.User, "neo4j"), password, "")
	}
	u.User = nil
	db := &DB{model: c.Model, where: u.String(), session: neo4j.SessionConfig{
		// Reads go to the leader too. A process learns of others' entries from the
		// head, and has no bookmark by which a follower would wait for them.
		AccessMode:      neo4j.AccessModeWrite,
		DatabaseName:    strings.Trim(u.Path, "/"),
		BookmarkManager: neo4j.NewBookmarkManager(neo4j.BookmarkManagerConfig{}),
		FetchSize:       neo4j.FetchAll,
	}}
	u.Path = ""
	db.driver, err = neo4j.NewDriverWithContext(u.String(), auth, func(c *config.Config) {
		c.UserAgent, c.TelemetryDisabled, c.NotificationsMinSeverity = "precept", true, notifications.DisabledLevel
		c.SocketConnectTimeout, c.ConnectionAcquisitionTimeout = retryFor, attemptTimeout
		// An Append holds a connection while its build reads through another, so the pool must never be the limit.
		c.MaxConnectionPoolSize = -1
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.where, err)
	}
	if err := db.prepare(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) prepare(ctx context.Context) error {
	rows, err := db.query(ctx, "CALL db.info() YIELD name OPTIONAL MATCH (f:Format) RETURN name, coalesce(max(f.version), 0)", nil)
	if err != nil {
		return err
	}
	var name string
	var format int64
	if err := scanRow(rows[0], &name, &format); err != nil {
		return err
	}
	db.session.DatabaseName = name // which saves each session a round trip
	if err := store.CheckFormat(db.where, uint64(format)); err != nil {
		return err
	}

	statements := []string{
		"CREATE CONSTRAINT precept_record IF NOT EXISTS FOR (n:Record) REQUIRE n.key IS UNIQUE",
		"CREATE CONSTRAINT precept_head IF NOT EXISTS FOR (n:Head) REQUIRE n.tenant IS UNIQUE",
		"CREATE CONSTRAINT precept_format IF NOT EXISTS FOR (n:Format) REQUIRE n.version IS UNIQUE",
	}
	for _, typ := range db.model.Links {
		statements = append(statements, fmt.Sprintf("CREATE INDEX `precept_%s` IF NOT EXISTS FOR ()-[l:`%[1]s`]-() ON (l.at)", typ))
	}
	for _, label := range slices.Sorted(maps.Keys(db.model.Indexes)) {
		statements = append(statements, fmt.Sprintf("CREATE INDEX `precept_%s` IF NOT EXISTS FOR (n:`%[1]s`) ON (n.`%s`)", label, db.model.Indexes[label]))
	}
	for _, statement := range append(statements, "CALL db.awaitIndexes()", "MERGE (:Format {version: $version})") {
		_, err := db.query(ctx, statement, map[string]any{"version": store.Format})
		if e, ok := errors.AsType[*neo4j.Neo4jError](err); err != nil && (!ok || !strings.HasSuffix(e.Code, "AlreadyExists")) {
			return err // unless another process has just made it
		}
	}
	return nil
}

// Tenant returns one tenant's store. The name may not be empty or hold a control character.
func (db *DB) Tenant(name string) store.Store {
	return &tenant{db: db, name: name, prefix: name + separator}
}

// Close closes the connections. No store of the database may be in use.
func (db *DB) Close() error { return db.driver.Close(context.Background()) }
