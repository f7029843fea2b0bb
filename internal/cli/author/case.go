package author

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/editor"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
)

func caseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "case ID --pack DIR",
		Short: "Save a recorded decision as a test case",
		Long: `Write cases/decision-ID.yaml, with the request, the facts that it read and the earlier decisions that it
counted. Personal values are replaced. The case is run first, and written only if it gives the recorded answer.`,
		Args: command.OneArgument("the decision's id"),
	}
	server := remote.Flags(cmd)
	var opts cases.SaveOptions
	dir := cmd.Flags().String("pack", ".", "the pack's `folder`")
	printOnly := cmd.Flags().Bool("print", false, "print the case, and write no file")
	cmd.Flags().StringVar(&opts.Name, "name", "", "the case's `name` (default: Decision ID)")
	cmd.Flags().BoolVar(&opts.KeepPersonal, "keep-personal", false, "keep personal values, which no erasure reaches once they are in the pack")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		if _, ok := record.RevisionOf(args[0]); !ok || strings.ContainsAny(args[0], `/\`) {
			return fmt.Errorf("%s is not a decision's id, such as 41-9f3c2ab1", input.Quote(args[0]))
		}
		pack, err := packdir.FS(*dir)
		if err != nil {
			return err
		}
		opts.File = "cases/decision-" + args[0] + ".yaml"
		return server.Connect(func(client remote.Client) error {
			recorded, err := cases.Fetch(cmd.Context(), client, args[0])
			if err != nil {
				return err
			}
			saved, err := recorded.Save(cmd.Context(), pack, opts)
			if err != nil {
				return err
			}
			if err := show.Lines(cmd.ErrOrStderr(), show.Notes(saved.Differences)...); err != nil {
				return err
			}
			if *printOnly {
				return show.Lines(cmd.OutOrStdout(), show.Text(saved.Text)...)
			}
			if fileio.IsFolder(filepath.Join(*dir, editor.Folder)) {
				saved.Text = editor.Linked(opts.File, saved.Text)
			}
			if err := writeNew(*dir, map[string]string{opts.File: saved.Text}); err != nil {
				return err
			}
			return show.Lines(cmd.OutOrStdout(), fmt.Sprintf("wrote %s, which passes: %s, %s, %s replaced", filepath.Join(*dir, opts.File),
				show.Count(saved.Facts, "fact"), show.Count(saved.Earlier, "earlier decision"), show.Count(saved.Replaced, "personal value")))
		})
	}
	return cmd
}
