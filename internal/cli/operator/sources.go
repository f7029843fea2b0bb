package operator

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func sourcesCommand() *cobra.Command {
	return command.Parent(&cobra.Command{Use: "sources", Short: "Check the systems that are read live"}, sourcesCheckCommand())
}

func sourcesCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE] [--pack DIR]",
		Short: "Check a sources file against a pack, and against each system",
		Long: `Connect to each source, try each read, and compare its columns with its map. Exit 1 on any mistake,
or if a source cannot be reached. FILE is by default the pack's sources.yaml, and the pack the file's folder.`,
		Example: "  precept sources check shop/sources.yaml",
		Args:    command.Arguments(0, 1, "at most one argument, the sources file"),
	}
	pack := cmd.Flags().String("pack", "", "the `folder` of the pack that has the schema and the maps")
	file := cmd.Flags().String("sources", "", "the sources `file`, in place of FILE")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && *file != "":
			return errors.New("give the sources file once: as FILE, or with --sources")
		case len(args) > 0:
			*file = args[0]
		case *file == "":
			*file = filepath.Join(*pack, "sources.yaml")
		}
		sources, err := packdir.ReadSources(*file)
		if err != nil {
			return err
		}
		return packdir.WithTenant(cmd, cmp.Or(*pack, filepath.Dir(*file)), sources, func(t *tenant.Tenant, _ *preceptv1.LoadPackResponse) error {
			return checkSources(cmd, t)
		})
	}
	return cmd
}

func checkSources(cmd *cobra.Command, t *tenant.Tenant) error {
	findings, warnings, err := t.CheckSources(cmd.Context())
	err = errors.Join(err, tenant.CheckSenders(cmd.Context(), t))
	var lines []string
	for _, f := range findings {
		s := f.Source
		switch {
		case f.Err != nil:
			err = errors.Join(err, f.Err)
		case len(s.Reads) > 0:
			lines = append(lines, fmt.Sprintf("%s: %s answers, and fits %s", s.Name, s.Kind, show.Count(len(s.Reads), "read")))
		default:
			lines = append(lines, s.Name+": it only sends events")
		}
	}
	return errors.Join(show.Lines(cmd.ErrOrStderr(), show.Warnings(&preceptv1.LoadPackResponse{Warnings: warnings})...), show.Lines(cmd.OutOrStdout(), lines...), err)
}
