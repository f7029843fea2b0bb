package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/internal/record"
)

// storeOptions say where one tenant's records are kept.
type storeOptions struct{ data, url, tenant string }

func storeFlags(cmd *cobra.Command) *storeOptions {
	o := &storeOptions{}
	cmd.Flags().StringVar(&o.data, "data", "./precept-data", "the `folder` of the embedded store")
	cmd.Flags().StringVar(&o.url, "store", "", "the `URL` of a Neo4j database, as in neo4j://host:7687/database; "+
		"the login is $PRECEPT_NEO4J_USER and $PRECEPT_NEO4J_PASSWORD")
	cmd.Flags().StringVar(&o.tenant, "tenant", "default", "the `name` of the tenant in the store")
	return o
}

// with opens the tenant's store until use returns.
func (o *storeOptions) with(cmd *cobra.Command, use func(store.Store) error) (err error) {
	var db interface {
		Tenant(name string) store.Store
		Close() error
	}
	switch given := cmd.Flags().Changed; {
	case !regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`).MatchString(o.tenant):
		err = fmt.Errorf("--tenant %q is not a name; use up to 63 of a-z, 0-9, - and _, starting with a letter or a digit", o.tenant)
	case given("store") && given("data"):
		err = errors.New("--data and --store each name a store; give one")
	case given("store"): // even if it is empty: a replica must never fall back to a log of its own
		db, err = neo4j.Open(cmd.Context(), neo4j.Config{
			URL: o.url, User: os.Getenv("PRECEPT_NEO4J_USER"), Password: os.Getenv("PRECEPT_NEO4J_PASSWORD"), Model: record.Model(),
		})
	case o.data == "":
		err = errors.New("--data is empty; name a folder")
	default:
		db, err = embedded.Open(o.data)
	}
	if err != nil {
		return err
	}
	return errors.Join(use(db.Tenant(o.tenant)), db.Close())
}
