package author

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func observeCommand() *cobra.Command {
	return modeCommand(&preceptv1.SetModeRequest{Observe: true}, "observing", &cobra.Command{
		Use:     "observe ACTION... | --all",
		Short:   "Let actions run whatever their ordinary rules say, and record their true verdicts",
		Long:    "Let actions run whatever their ordinary rules say, and record their true verdicts. Floors, grants and kill switches still stop them.",
		Example: "  precept observe refund.issue --reason \"first week\"\n  precept decisions --observed",
	})
}

func enforceCommand() *cobra.Command {
	return modeCommand(&preceptv1.SetModeRequest{}, "enforcing", &cobra.Command{
		Use:   "enforce ACTION... | --all",
		Short: "Enforce the verdicts on actions that were observed",
	})
}

func modeCommand(req *preceptv1.SetModeRequest, verb string, cmd *cobra.Command) *cobra.Command {
	all := cmd.Flags().Bool("all", false, "every action that the schema has now")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "a `text` for the log")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return fmt.Errorf("%s takes the names of actions, or --all", cmd.CommandPath())
		}
		return nil
	}
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.SetModeResponse, error) {
		req.Actions = args
		if *all {
			caller, err := client.WhoAmI(ctx, &preceptv1.WhoAmIRequest{})
			if err != nil {
				return nil, err
			}
			req.Actions = caller.GetActions()
		}
		return client.SetMode(ctx, req)
	}
	return remote.Command(cmd, send, func(res *preceptv1.SetModeResponse) []string {
		return show.Written(res, verb+" "+strings.Join(req.GetActions(), ", "))
	})
}
