// Package author has the commands that write, test and load a pack, and roll out changes to its policies.
package author

import "github.com/spf13/cobra"

// Commands returns the package's top-level commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(), initCommand(), testCommand(), lintCommand(), caseCommand(), schemasCommand(), convertCommand(), hashCommand(),
		loadCommand(), policyCommand(), observeCommand(), enforceCommand(),
	}
}
