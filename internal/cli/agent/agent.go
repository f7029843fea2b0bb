// Package agent has the commands that run beside an agent, to get its actions decided and to enforce the verdicts.
// The gateway and the hook themselves are in clients.
package agent

import "github.com/spf13/cobra"

// Commands returns the package's top-level commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{checkCommand(), optionsCommand(), redeemCommand(), outcomeCommand(), gatewayCommand(), actionsCommand(), hookCommand(), runCommand()}
}
