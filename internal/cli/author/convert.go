package author

import (
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/keyfile"
	"github.com/precept-graph/precept/internal/cli/mapflags"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/show"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func convertCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "convert FILE|- --map MAP",
		Short: "Print the facts that a map makes of a file, as JSONL, with no server",
		Long: `Print the facts that a map makes of a CSV, TSV, XLSX, JSON or JSONL file.
Nothing is printed unless the whole file is sound.`,
		Example: "  precept convert orders_export.csv --map shopify-orders > orders.jsonl",
		Args:    command.OneArgument("a file or - for standard input"),
	}
	flags := mapflags.Add(cmd)
	cmd.Flags().StringVar(&dir, "pack", "", "take maps from the pack in this `folder`, and check the facts against its schema")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.Map == "" {
			return errors.New("convert needs --map; see precept convert --help for the built-in ones, or draft one with precept init")
		}
		pack, err := optionalPack(dir)
		if err != nil {
			return err
		}
		c, err := newConversion(cmd, flags, pack)
		if err != nil {
			return err
		}
		return fileio.WithRereadable(cmd, args[0], func(f ingest.File) error {
			notes, err := validateFile(c, f, pack)
			if err == nil {
				err = show.Lines(cmd.ErrOrStderr(), show.Notes(notes)...)
			}
			if err != nil {
				return err
			}
			return c.Open(f).WriteJSONL(cmd.OutOrStdout())
		})
	}
	return cmd
}

// optionalPack returns an empty pack where no folder is named.
func optionalPack(dir string) (*ingest.Pack, error) {
	if dir == "" {
		return &ingest.Pack{}, nil
	}
	files, err := packdir.Files(dir)
	if err != nil {
		return nil, err
	}
	return ingest.ParsePack(files)
}

func newConversion(cmd *cobra.Command, flags *mapflags.Flags, pack *ingest.Pack) (c ingest.Conversion, err error) {
	m, err := flags.Mapping(cmd)
	asOf, timeErr := flags.Time(cmd)
	if err = errors.Join(err, timeErr); err != nil {
		return c, err
	}
	c = ingest.Conversion{Source: m.GetSource(), Options: m.GetOptions(), Snapshot: m.GetSnapshot(), Key: keyfile.Hash(cmd)}
	if asOf != nil {
		c.AsOf = new(value.InstantOf(asOf.AsTime()))
	}
	c.Map, err = findMap(m, pack)
	return c, err
}

func findMap(m *preceptv1.Mapping, pack *ingest.Pack) (*ingest.Map, error) {
	if file := m.GetFile(); file != nil {
		return ingest.ParseMap(ingest.TextFile(file.GetName(), file.GetText()))
	}
	var names []string
	for _, packMap := range pack.Maps {
		names = append(names, packMap.Name())
		if packMap.Name() == m.GetName() {
			return packMap, nil
		}
	}
	return ingest.BuiltinMap(m.GetName(), names...)
}

// validateFile reads a file to its end, as a load would where there is a schema, and returns notes on what it skipped.
// It runs before any output, so a file that fails on its last row sends nothing down a pipe.
func validateFile(c ingest.Conversion, f ingest.File, pack *ingest.Pack) (notes []string, err error) {
	decl := pack.Schema
	if decl == nil {
		decl = &storedv1.Schema{}
		c.Source = "" // with no schema, there are no sources to check it against
	}
	facts := c.Open(f)
	s, err := schema.New(decl)
	if err != nil {
		return nil, err
	}
	if added := c.MissingSchema(s); added != nil {
		s, err = schema.New(schema.Merge(decl, added))
	} else if pack.Schema == nil {
		err = facts.WriteJSONL(io.Discard)
		return facts.Notes, err
	}
	if err == nil {
		err = c.CheckSchema(s)
	}
	if err != nil {
		return nil, err
	}
	for _, err := range facts.Facts(s, ingest.Times{Now: value.InstantOf(time.Now())}) {
		if err != nil {
			return nil, err
		}
	}
	return facts.Notes, nil
}

func hashCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hash TEXT",
		Short: "Print the id that a map's hash() makes of an email or other text",
		Args:  command.OneArgument("the text"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := keyfile.Hash(cmd).ID(args[0])
			if err != nil {
				return err
			}
			return show.Lines(cmd.OutOrStdout(), id)
		},
	}
}
