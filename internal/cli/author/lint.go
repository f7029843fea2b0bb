package author

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint PACK",
		Short: "Find the errors and likely mistakes in a pack",
		Long: `Load a pack in memory, and print its errors (exit 1) or its warnings (exit 0).
It warns too of actions that nothing permits, now or later, and of gaps between a policy's versions.`,
		Args: command.OneArgument("the pack's folder"),
	}
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return packdir.WithTenant(cmd, args[0], func(_ *tenant.Tenant, report *preceptv1.LoadPackResponse) error {
			pack, _, err := parsePack(args[0])
			if err != nil {
				return err
			}
			report.Warnings = append(report.Warnings, load.Gaps(pack, value.InstantOf(time.Now()))...)
			var facts uint64
			for _, l := range report.GetLoads() {
				facts += l.GetFacts()
			}
			summary := fmt.Sprintf("%s: %s, %s, no errors, %s", args[0], show.Count(len(report.GetNewVersions()), "policy version"),
				show.Count(facts, "fact"), show.Count(len(report.GetWarnings()), "warning"))
			err = show.Lines(cmd.OutOrStdout(), append(show.Warnings(report), summary)...)
			if err == nil && *strict && len(report.GetWarnings()) > 0 {
				return command.ExitError
			}
			return err
		})
	}
	return cmd
}
