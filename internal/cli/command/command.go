// Package command has what the commands share: exit statuses, checks of arguments, and flags for times.
// Talking to a server is left to the package remote.
package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/precept-graph/precept/internal/cli/show"
)

// An ExitStatus is an error that ends a command with that status. Nothing more is printed.
type ExitStatus int

// The exit statuses, other than 0.
const (
	ExitError  ExitStatus = 1
	ExitDeny   ExitStatus = 2
	ExitReview ExitStatus = 3
)

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// PrintError prints the error that ends a command.
func PrintError(w io.Writer, err error) {
	text := strings.TrimSpace(strings.ReplaceAll(err.Error(), "\n\t", "\n  "))
	_ = show.Lines(w, strings.Split(text, "\n")...) // there is nowhere left to report a failure
}

// FlagError adds a pointer to the command's help to an error in its flags.
func FlagError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// Arguments accepts from minCount to maxCount arguments. Otherwise its error says what the command takes.
func Arguments(minCount, maxCount int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minCount || len(args) > maxCount {
			return fmt.Errorf("%s takes %s; see %[1]s --help", cmd.CommandPath(), what)
		}
		return nil
	}
}

// OneArgument accepts exactly one argument.
func OneArgument(what string) cobra.PositionalArgs { return Arguments(1, 1, "one argument, "+what) }

// RefuseBlanks refuses empty arguments and flags. Otherwise a shell's unset variable would pass for a flag
// that was left out, which could mean any entity, or the admin's token in place of an agent's.
func RefuseBlanks(cmd *cobra.Command, args []string) (err error) {
	if slices.Contains(args, "") {
		return fmt.Errorf("an argument is empty; see %s --help", cmd.CommandPath())
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		list, isList := f.Value.(pflag.SliceValue)
		isBlank := isList && len(list.GetSlice()) == 0 || f.Value.Type() == "string" && f.Value.String() == ""
		if isBlank && f.Name != "reason" && f.Name != "note" {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// Parent makes cmd a command that only holds others, so that a misspelt subcommand is an error.
func Parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s has no command %q; see %[1]s --help", cmd.CommandPath(), args[0])
		}
		return cmp.Or(cmd.Help(), error(ExitError))
	}
	return cmd
}

// UntilSignal returns a context that SIGINT or SIGTERM ends. A second signal kills the process.
func UntilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
