package author

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/editor"
	"github.com/precept-graph/precept/internal/cli/show"
)

func schemasCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schemas DIR",
		Short: "Write the JSON Schemas of a pack's files, for editors",
		Long: `Write this release's five JSON Schemas into DIR, in place of any earlier ones. An editor with
yaml-language-server finds one by a comment, such as this first line of policies/refunds.yaml:

  # yaml-language-server: $schema=../schemas/policy.schema.json`,
		Example: "  precept schemas shop/schemas",
		Args:    command.OneArgument("the folder to write into"),
		RunE: func(cmd *cobra.Command, args []string) error {
			schemas, err := editor.Schemas()
			if err != nil {
				return err
			}
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}
			var lines []string
			for _, name := range slices.Sorted(maps.Keys(schemas)) {
				path := filepath.Join(args[0], name)
				if err := os.WriteFile(path, []byte(schemas[name]), 0o666); err != nil {
					return err
				}
				lines = append(lines, "wrote "+path)
			}
			return show.Lines(cmd.OutOrStdout(), lines...)
		},
	}
}
