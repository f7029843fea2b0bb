package main

import (
	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func whyCommand() *cobra.Command {
	var asJSON, all bool
	cmd := &cobra.Command{
		Use:   "why [--all] [--json] ID",
		Short: "Show how a recorded decision came about",
		Args:  oneArgument("a decision's id"),
	}
	server := remoteFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "show every rule, and every fact with its validity, file and line")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the decision and its whole trace as one line of JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return server.with(func(conn grpc.ClientConnInterface) error {
			res, err := preceptv1.NewAuditServiceClient(conn).GetDecision(cmd.Context(), &preceptv1.GetDecisionRequest{DecisionId: args[0]})
			if err != nil {
				return err
			} else if asJSON {
				return show.JSON(cmd.OutOrStdout(), res.GetDecision())
			}
			return show.Lines(cmd.OutOrStdout(), show.Tree(res.GetDecision(), all)...)
		})
	}
	return cmd
}
