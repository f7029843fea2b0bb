package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
)

// storeOptions say where a server keeps its records.
type storeOptions struct{ data string }

func storeFlags(cmd *cobra.Command) *storeOptions {
	o := &storeOptions{}
	cmd.Flags().StringVar(&o.data, "data", "./precept-data", "the `folder` of the embedded store")
	return o
}

// open returns a tenant's store, and the function that closes it.
func (o *storeOptions) open(tenant string) (store.Store, func() error, error) {
	if o.data == "" {
		return nil, nil, errors.New("--data is empty; name a folder")
	}
	db, err := embedded.Open(o.data)
	if err != nil {
		return nil, nil, err
	}
	return db.Tenant(tenant), db.Close, nil
}
