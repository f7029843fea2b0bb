// Package operator has the commands that run a server, back it up, and say who may do what on it.
package operator

import "github.com/spf13/cobra"

// Commands returns the package's top-level commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		serveCommand(), sourcesCommand(), backupCommand(), restoreCommand(), versionCommand(), grantCommand(), taskCommand(), revokeCommand(),
		accessCommand(), whoamiCommand(), loginCommand(), logoutCommand(),
		stopCommand(), resumeCommand(), issuerCommand(), webhookCommand(), keysCommand(),
	}
}
