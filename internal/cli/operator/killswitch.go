package operator

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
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

func switchCommand(s *preceptv1.Switch, verb string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		argCounts := map[string]int{"agent": 2, "task": 2, "action": 2, "tenant": 1}
		if len(args) == 0 || len(args) != argCounts[args[0]] {
			return fmt.Errorf("%s takes agent NAME, task ID, action NAME or tenant", cmd.CommandPath())
		}
		return nil
	}
	cmd.Flags().StringVar(&s.Reason, "reason", "", "a `text` for the log")
	send := remote.Sending(remote.Client.SetSwitch, &preceptv1.SetSwitchRequest{Switch: s}, &s.Kind, &s.Target)
	return remote.Command(cmd, send, func(res *preceptv1.SetSwitchResponse) []string {
		return show.Written(res, strings.TrimSpace(verb+" the "+s.GetKind()+" "+s.GetTarget()))
	})
}
