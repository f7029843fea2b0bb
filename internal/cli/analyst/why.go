package analyst

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [--all] [--json] ID|BUNDLE",
		Short: "Show how a recorded decision came about",
		Args:  command.OneArgument("a decision's id, or the file of an evidence bundle"),
	}
	all := cmd.Flags().Bool("all", false, "show every rule, and every fact with its validity, file and line")
	why := remote.Call[*preceptv1.Decision]{
		Send: func(ctx context.Context, client remote.Client, args []string) (*preceptv1.Decision, error) {
			res, err := client.GetDecision(ctx, &preceptv1.GetDecisionRequest{DecisionId: args[0]})
			return res.GetDecision(), err
		},
		Format: func(d *preceptv1.Decision) []string { return show.Tree(d, *all) },
	}
	return orBundle(why.Command(cmd), func(res *preceptv1.ReplayDecisionResponse) error { return why.Print(cmd, res.GetRecorded()) })
}

func explainCommand() *cobra.Command {
	req := &preceptv1.ExplainDecisionRequest{}
	cmd := &cobra.Command{
		Use:   "explain ID",
		Short: "Show what would change a decision, what it would be today, and its precedents",
		Args:  command.OneArgument("a decision's id"),
	}
	return remote.Command(cmd, remote.Sending(remote.Client.ExplainDecision, req, &req.DecisionId), show.Explanation)
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay ID|BUNDLE",
		Short: "Decide a recorded request again, and compare",
		Long:  "Decide a recorded request again, on the facts and policies that it had. The file of an\nevidence bundle needs no server. Exit 1 on a difference.",
		Args:  command.OneArgument("a decision's id, or the file of an evidence bundle"),
	}
	server := remote.Flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return server.Connect(func(client remote.Client) error {
			res, err := client.ReplayDecision(cmd.Context(), &preceptv1.ReplayDecisionRequest{DecisionId: args[0]})
			if err != nil {
				return err
			}
			return printReplay(cmd.OutOrStdout(), res)
		})
	}
	return orBundle(cmd, func(res *preceptv1.ReplayDecisionResponse) error { return printReplay(cmd.OutOrStdout(), res) })
}

func printReplay(out io.Writer, res *preceptv1.ReplayDecisionResponse) error {
	recorded := res.GetRecorded()
	if res.GetSame() {
		return show.Lines(out, fmt.Sprintf("%s replays the same: %s %s, on the same rules and facts",
			recorded.GetDecisionId(), show.Verdict(recorded.GetVerdict()), recorded.GetAction()))
	}
	lines := []string{recorded.GetDecisionId() + " replays differently:"}
	for _, difference := range res.GetDifferences() {
		lines = append(lines, "  "+difference)
	}
	lines = append(append(lines, "", "recorded:"), show.Tree(recorded, false)...)
	if res.GetReplayed() != nil {
		lines = append(append(lines, "", "replayed:"), show.Tree(res.GetReplayed(), false)...)
	}
	return cmp.Or(show.Lines(out, lines...), error(command.ExitError))
}
