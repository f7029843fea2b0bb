package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	"github.com/precept-graph/precept/internal/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func lintCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lint PACK",
		Short: "Find the errors and likely mistakes in a pack",
		Long:  "Load a pack in memory, and print its errors (exit 1) or its warnings (exit 0).",
		Args:  oneArgument("the pack's folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withPack(cmd, args[0], func(_ *tenant.Tenant, report *preceptv1.LoadPackResponse) error {
				var facts uint64
				for _, l := range report.GetLoads() {
					facts += l.GetFacts()
				}
				summary := fmt.Sprintf("%s: %s, %s, no errors, %s", args[0], show.Count(uint64(len(report.GetNewVersions())), "policy version"),
					show.Count(facts, "fact"), show.Count(uint64(len(report.GetWarnings())), "warning"))
				return show.Lines(cmd.OutOrStdout(), append(show.Warnings(report), summary)...)
			})
		},
	}
}
