package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// withPack loads a pack into a tenant in memory, which lasts until use returns.
func withPack(cmd *cobra.Command, dir string, use func(*tenant.Tenant, *preceptv1.LoadPackResponse) error) (err error) {
	files, err := packFiles(dir)
	if err != nil {
		return err
	}
	t, err := tenant.InMemory(cmd.Context(), tenant.Options{Offline: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	report, err := t.OfferPack(cmd.Context(), files)
	if err != nil {
		return err
	}
	return use(t, report)
}

// loadInMemory makes one load of a file. It holds the file whole, since a load reads twice and a pipe cannot be.
func loadInMemory(cmd *cobra.Command, t *tenant.Tenant, path string) error {
	name, f, err := openFile(cmd, path)
	if err != nil {
		return err
	}
	var text strings.Builder
	r, err := expectJSONL(name, f)
	if err == nil {
		_, err = io.Copy(&text, r)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	load, err := t.LoadFile(cmd.Context(), ingest.Text(name, text.String()), nil)
	if err != nil || load.GetFacts() > 0 || load.GetSkipped() {
		return err
	}
	return show.Lines(cmd.ErrOrStderr(), "warning: "+show.Load(load))
}
