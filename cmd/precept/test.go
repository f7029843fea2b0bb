package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	"github.com/precept-graph/precept/internal/cases"
)

func testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test PACK",
		Short: "Run a pack's cases",
		Long:  "Run the cases in a pack's cases/*.yaml, in memory. Exit 1 if one fails, or if there are none.",
		Args:  oneArgument("the pack's folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := packFolder(args[0])
			if err != nil {
				return err
			}
			results, err := cases.Run(cmd.Context(), folder, "*")
			if err != nil {
				return err
			} else if len(results) == 0 {
				return fmt.Errorf("%s has no cases; write some in cases/*.yaml", args[0])
			}
			var lines []string
			failed := 0
			for _, r := range results {
				if r.Problem == "" {
					continue
				}
				failed++
				if lines = append(lines, "FAIL  "+caseProblem(r)); r.Response != nil {
					lines = append(lines, show.Answer(r.Response)...)
				}
				lines = append(lines, "")
			}
			lines = append(lines, fmt.Sprintf("%s: %d passed, %d failed", args[0], len(results)-failed, failed))
			if err := show.Lines(cmd.OutOrStdout(), lines...); err != nil || failed == 0 {
				return err
			}
			return exitError
		},
	}
}

func caseProblem(r cases.Result) string {
	return fmt.Sprintf("%s:%d: %s: %s", r.File, r.Line, r.Name, r.Problem)
}
