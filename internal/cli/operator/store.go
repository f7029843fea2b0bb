package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/graph/store/postgres"
	"github.com/precept-graph/precept/internal/base/record"
)

// storeOptions say where some tenants' records are kept.
type storeOptions struct {
	data, url    string
	uncompressed bool
	tenants      *tenantList
}

type database interface {
	Tenant(name string) store.Store
	Close() error
}

func storeFlags(cmd *cobra.Command) *storeOptions {
	o := &storeOptions{tenants: &tenantList{all: []namedTenant{{name: defaultTenant}}}}
	cmd.Flags().StringVar(&o.data, "data", "./precept-data", "the `folder` of the embedded store")
	cmd.Flags().StringVar(&o.url, "store", "", "the `URL` of a database: postgres://user@host:5432/database, with $PRECEPT_POSTGRES_PASSWORD; "+
		"or neo4j://host:7687/database, with $PRECEPT_NEO4J_USER and $PRECEPT_NEO4J_PASSWORD")
	cmd.Flags().BoolVar(&o.uncompressed, "no-compression", false, "write the embedded store's files uncompressed, so that they can be searched for a value")
	cmd.Flags().Func("tenant", "the `name` of the tenant in the store (default \""+defaultTenant+"\")", o.tenants.addTenant)
	return o
}

// with opens the one tenant's store until use returns.
func (o *storeOptions) with(cmd *cobra.Command, use func(store.Store) error) error {
	name, err := o.tenants.onlyName()
	if err != nil {
		return err
	}
	return o.withDatabase(cmd, func(db database) error { return use(db.Tenant(name)) })
}

// withDamaged opens the one tenant's store in a damaged data folder, read-only, until use returns.
func (o *storeOptions) withDamaged(dir string, use func(store.Store) error) error {
	name, err := o.tenants.onlyName()
	if err != nil {
		return err
	}
	if manifests, _ := fs.Glob(os.DirFS(dir), "MANIFEST-*"); len(manifests) == 0 {
		return fmt.Errorf("%s is a folder with no MANIFEST; give a backup, or a data folder", dir)
	}
	from, fromErr := os.Stat(dir)
	to, toErr := os.Stat(o.data)
	if o.url == "" && fromErr == nil && toErr == nil && os.SameFile(from, to) {
		return fmt.Errorf("%s cannot be restored into itself; name a new folder with --data", dir)
	}
	db, err := embedded.OpenDamaged(dir)
	if err != nil {
		return err
	}
	return errors.Join(use(db.Tenant(name)), db.Close())
}

// openShared opens the database at a URL, which replicas may share.
func openShared(ctx context.Context, url string) (database, error) {
	switch {
	case postgres.IsURL(url):
		return postgres.Open(ctx, postgres.Config{URL: url, Password: os.Getenv("PRECEPT_POSTGRES_PASSWORD"), Model: record.Model()})
	case strings.HasPrefix(url, "neo4j"), strings.HasPrefix(url, "bolt"):
		return neo4j.Open(ctx, neo4j.Config{
			URL: url, User: os.Getenv("PRECEPT_NEO4J_USER"), Password: os.Getenv("PRECEPT_NEO4J_PASSWORD"), Model: record.Model(),
		})
	}
	// The text is not repeated, since it may hold a password.
	return nil, errors.New("the store's URL is not like postgres://user@host:5432/database or neo4j://host:7687/database")
}

// withDatabase opens the store of all tenants until use returns, or its disk fails.
func (o *storeOptions) withDatabase(cmd *cobra.Command, use func(database) error) (err error) {
	var db database
	switch isSet := cmd.Flags().Changed; {
	case isSet("store") && isSet("data"):
		err = errors.New("--data and --store each name a store; give one")
	case isSet("store") && o.uncompressed:
		err = errors.New("--no-compression is for the embedded store; leave it out with --store")
	case isSet("store"): // even if it is empty: a replica must never fall back to a log of its own
		db, err = openShared(cmd.Context(), o.url)
	case o.data == "":
		err = errors.New("--data is empty; name a folder")
	case o.uncompressed:
		db, err = embedded.OpenUncompressed(o.data)
	default:
		db, err = embedded.Open(o.data)
	}
	if err != nil {
		return err
	}
	var diskFailed <-chan error
	if onDisk, ok := db.(*embedded.DB); ok {
		diskFailed = onDisk.Failed()
	}
	done := make(chan error, 1)
	go func() {
		err := use(db)
		if closeErr := db.Close(); !errors.Is(err, closeErr) {
			err = errors.Join(err, closeErr)
		}
		done <- err
	}()
	select {
	case err = <-done:
	case err = <-diskFailed: // the process must end: only a new one can tell what the disk holds
	}
	return err
}
