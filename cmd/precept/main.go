// Precept decides whether an AI agent's action is right, and can prove its answer later.
//
// This command is flags and output. The work is left to the packages that it calls.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/show"
)

// An exitStatus ends a command that has already said all it has to say.
type exitStatus int

const (
	exitError  exitStatus = 1
	exitDeny   exitStatus = 2
	exitReview exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	err := rootCommand().Execute()
	if err == nil {
		return
	}
	status, said := errors.AsType[exitStatus](err)
	if !said {
		status = exitError
		_ = show.Lines(os.Stderr, errorLines(err)...) // there is nowhere left to report a failure
	}
	os.Exit(int(status))
}

func errorLines(err error) []string {
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(err.Error(), "\n\t", "\n  ")), "\n")
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "precept",
		Short:         "Decide whether an AI agent's action is right, and prove it later",
		Example:       "  precept demo",
		Version:       thisBuild().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Write a pack", demoCommand(), initCommand(), actionsCommand(), testCommand(), lintCommand(), convertCommand(), hashCommand())
	group("Run a server", serveCommand(), loadCommand(), backupCommand(), restoreCommand(), versionCommand())
	group("Decide and act", checkCommand(), gatewayCommand(), hookCommand(), reviewCommand(), redeemCommand(), outcomeCommand())
	group("Say who may do what", grantCommand(), taskCommand(), revokeCommand(), accessCommand(), whoamiCommand(),
		stopCommand(), resumeCommand(), observeCommand(), enforceCommand(), issuerCommand(), webhookCommand(), keysCommand())
	group("Change a policy", append(policyCommands(), backtestCommand())...)
	group("Audit", decisionsCommand(), whyCommand(), explainCommand(), replayCommand(), lookBackCommand(), changesCommand(), blastRadiusCommand())
	group("Prove and erase", proofCommands()...)
	return root
}

// arguments accepts so many arguments, and otherwise says what they should be.
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("%s takes %s; see %[1]s --help", cmd.CommandPath(), what)
		}
		return nil
	}
}

func oneArgument(what string) cobra.PositionalArgs { return arguments(1, 1, "one argument, "+what) }
