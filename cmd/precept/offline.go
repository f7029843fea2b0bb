package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// withPack loads a pack into a tenant in memory, which lasts until use returns.
func withPack(cmd *cobra.Command, dir string, use func(*tenant.Tenant, *preceptv1.LoadPackResponse) error) (err error) {
	files, err := packFiles(dir)
	if err != nil {
		return err
	}
	t, err := tenant.InMemory(cmd.Context(), tenant.Options{Offline: true, HashKey: hashKey(cmd)})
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

// A factFile is one --facts, with the --map and the --as-of that follow it.
type factFile struct {
	path string
	mapFlags
}

// factFlags adds --facts, --map and --as-of to a command. It returns the files, in order, once the flags are parsed.
func factFlags(cmd *cobra.Command) *[]factFile {
	var files []factFile
	cmd.Flags().Func("facts", "with --pack, load this `file` first; may be repeated", func(path string) error {
		files = append(files, factFile{path: path})
		return nil
	})
	cmd.Flags().Func("map", "read the --facts before it with this `map`, and not as JSONL facts", func(name string) error {
		if len(files) == 0 || files[len(files)-1].name != "" {
			return errors.New("put each --map after the --facts that it reads")
		}
		files[len(files)-1].name = name
		return nil
	})
	cmd.Flags().Func("as-of", "the `time` at which the --facts before it were exported", func(text string) error {
		if len(files) == 0 || files[len(files)-1].asOf != "" {
			return errors.New("put each --as-of after the --facts that it dates")
		}
		files[len(files)-1].asOf = text
		return nil
	})
	addReadingFlags(cmd)
	return &files
}

// loadInMemory makes one load of a file, which it holds whole.
func loadInMemory(cmd *cobra.Command, t *tenant.Tenant, file factFile) (err error) {
	name, f, err := openFile(cmd, file.path)
	if err != nil {
		return err
	}
	var r io.Reader
	req := &preceptv1.LoadFactsRequest{File: &preceptv1.File{Name: name}, ConfirmSnapshot: true}
	r = f
	if file.name == "" {
		r, err = expectJSONL(name, f)
	} else {
		req.Mapping, err = file.mapping(cmd)
	}
	if err == nil && file.asOf != "" {
		req.AsOf, err = parseAsOf(file.asOf)
	}
	if err == nil {
		req.File.Data, err = io.ReadAll(r)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	res, err := t.LoadFacts(cmd.Context(), tenant.Admin(), req)
	if err != nil {
		return err
	}
	lines := show.Notes(res.GetLoad().GetNotes())
	if load := res.GetLoad(); load.GetFacts() == 0 && !load.GetSkipped() {
		lines = append(lines, "warning: "+show.Load(load))
	}
	return show.Lines(cmd.ErrOrStderr(), lines...)
}
