package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func stopCommand() *cobra.Command {
	return switchCommand(&preceptv1.Switch{Stop: true}, "stopped", &cobra.Command{
		Use:     "stop agent NAME | task ID | action NAME | tenant",
		Short:   "Throw a kill switch",
		Long:    "Deny all requests of an agent, a task, an action or the tenant, and end their unspent permits for good.",
		Example: `  precept stop agent support-bot --reason "it is looping"`,
	})
}

func resumeCommand() *cobra.Command {
	return switchCommand(&preceptv1.Switch{}, "resumed", &cobra.Command{
		Use:   "resume agent NAME | task ID | action NAME | tenant",
		Short: "Lift a kill switch",
	})
}

func switchCommand(s *preceptv1.Switch, done string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) != map[string]int{"agent": 2, "task": 2, "action": 2, "tenant": 1}[args[0]] {
			return fmt.Errorf("%s takes agent NAME, task ID, action NAME or tenant", cmd.CommandPath())
		}
		return nil
	}
	cmd.Flags().StringVar(&s.Reason, "reason", "", "a `text` for the log")
	return call[*preceptv1.SetSwitchResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.SetSwitchResponse, error) {
			s.Kind = args[0]
			if len(args) > 1 {
				s.Target = args[1]
			}
			return preceptv1.NewAccessServiceClient(conn).SetSwitch(ctx, &preceptv1.SetSwitchRequest{Switch: s})
		},
		tell: func(res *preceptv1.SetSwitchResponse) []string {
			return written(res, strings.TrimSpace(done+" the "+s.GetKind()+" "+s.GetTarget()))
		},
	}.command(cmd)
}
