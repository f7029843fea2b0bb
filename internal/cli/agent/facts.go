package agent

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/mapflags"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A factFile is one --facts, with the --map and the --as-of that follow it.
type factFile struct {
	path string
	mapflags.Flags
}

// factFlags adds --facts, --map and --as-of to a command. It returns the files, in order, once the flags are parsed.
func factFlags(cmd *cobra.Command) *[]factFile {
	var files []factFile
	cmd.Flags().Func("facts", "with --pack, load this `file` first; may be repeated", func(path string) error {
		files = append(files, factFile{path: path})
		return nil
	})
	cmd.Flags().Func("map", "read the --facts before it with this `map`, and not as JSONL facts", func(name string) error {
		if len(files) == 0 || files[len(files)-1].Map != "" {
			return errors.New("put each --map after the --facts that it reads")
		}
		files[len(files)-1].Map = name
		return nil
	})
	cmd.Flags().Func("as-of", "the `time` at which the --facts before it were exported", func(text string) error {
		if len(files) == 0 || files[len(files)-1].AsOf != "" {
			return errors.New("put each --as-of after the --facts that it dates")
		}
		files[len(files)-1].AsOf = text
		return nil
	})
	mapflags.AddFormat(cmd)
	return &files
}

// loadInMemory reads the whole of a file, and loads it into a tenant.
func loadInMemory(cmd *cobra.Command, t *tenant.Tenant, file factFile) (err error) {
	name, f, err := fileio.Open(cmd, file.path)
	if err != nil {
		return err
	}
	var r io.Reader = f
	req := &preceptv1.LoadFactsRequest{File: &preceptv1.File{Name: name}, ConfirmSnapshot: true}
	if file.Map == "" {
		r, err = fileio.ExpectJSONL(name, f)
	} else {
		req.Mapping, err = file.Mapping(cmd)
	}
	if err == nil && file.AsOf != "" {
		req.AsOf, err = mapflags.ParseAsOf(file.AsOf)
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
