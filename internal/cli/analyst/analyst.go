// Package analyst has the commands that search, explain, prove and erase what is in the log, and that answer reviews.
package analyst

import "github.com/spf13/cobra"

// Commands returns the package's top-level commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		decisionsCommand(), unsettledCommand(), whyCommand(), explainCommand(), replayCommand(), backtestCommand(), lookBackCommand(),
		reviewCommand(), changesCommand(), looksCommand(), blastRadiusCommand(), checkpointCommand(), verifyCommand(), exportCommand(), eraseCommand(),
		retentionCommand(),
	}
}
