package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay ID|BUNDLE",
		Short: "Decide a recorded request again, and compare",
		Long:  "Decide a recorded request again, on the facts and policies that it had. The file of an\nevidence bundle needs no server. Exit 1 on a difference.",
		Args:  oneArgument("a decision's id, or the file of an evidence bundle"),
	}
	server := remoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return server.with(func(conn grpc.ClientConnInterface) error {
			res, err := preceptv1.NewAuditServiceClient(conn).ReplayDecision(cmd.Context(), &preceptv1.ReplayDecisionRequest{DecisionId: args[0]})
			if err != nil {
				return err
			}
			return reportReplay(cmd.OutOrStdout(), res)
		})
	}
	return orBundle(cmd, func(cmd *cobra.Command, res *preceptv1.ReplayDecisionResponse) error {
		return reportReplay(cmd.OutOrStdout(), res)
	})
}

func reportReplay(out io.Writer, res *preceptv1.ReplayDecisionResponse) error {
	was := res.GetRecorded()
	if res.GetSame() {
		return show.Lines(out, fmt.Sprintf("%s replays the same: %s %s, on the same rules and facts", was.GetDecisionId(), show.Verdict(was.GetVerdict()), was.GetAction()))
	}
	lines := []string{was.GetDecisionId() + " replays differently:"}
	for _, difference := range res.GetDifferences() {
		lines = append(lines, "  "+difference)
	}
	lines = append(append(lines, "", "recorded:"), show.Tree(was, false)...)
	if res.GetReplayed() != nil {
		lines = append(append(lines, "", "replayed:"), show.Tree(res.GetReplayed(), false)...)
	}
	return cmp.Or(show.Lines(out, lines...), error(exitError))
}
