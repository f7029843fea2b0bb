// Package cli assembles the precept command. The subcommands are in four packages, one for each kind of user:
// agent, author, analyst and operator. They parse flags and print results, and leave the work to the engine and the clients.
package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/agent"
	"github.com/precept-graph/precept/internal/cli/analyst"
	"github.com/precept-graph/precept/internal/cli/author"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/operator"
)

// helpSections lists the commands under each heading of precept --help.
var helpSections = []struct{ title, commands string }{
	{"Write a pack", "demo init actions test lint convert hash"},
	{"Run a server", "serve sources load backup restore version"},
	{"Decide and act", "check options gateway hook run review redeem outcome"},
	{"Say who may do what", "grant task revoke access whoami login logout stop resume observe enforce issuer webhook keys"},
	{"Change a policy", "policy case schemas backtest"},
	{"Audit", "decisions unsettled why explain replay look-back changes looks blast-radius"},
	{"Prove and erase", "checkpoint verify export erase retention"},
}

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	err := rootCommand().Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[command.ExitStatus](err); ok {
		return int(status)
	}
	command.PrintError(os.Stderr, err)
	return int(command.ExitError)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "precept",
		Short:         "Decide whether an AI agent's action is right, and prove it later",
		Example:       "  precept demo",
		Version:       operator.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(command.FlagError)
	root.AddCommand(slices.Concat(agent.Commands(), author.Commands(), analyst.Commands(), operator.Commands())...)
	for _, section := range helpSections {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(section.commands), cmd.Name()) {
				cmd.GroupID = section.title
			}
		}
	}
	return root
}
