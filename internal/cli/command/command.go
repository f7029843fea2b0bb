// Package command has what the commands share: exit statuses, checks of arguments, and flags for times.
// Talking to a server is left to the package remote.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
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

// DurationFlag adds a flag that sets a field to a duration above zero, such as 90m or 30d.
func DurationFlag(cmd *cobra.Command, field **durationpb.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		d, err := value.ParseDuration(text)
		if err == nil && d <= 0 {
			return errors.New("give a duration above zero")
		}
		*field = durationpb.New(d)
		return err
	})
}

// TimeFlag adds a flag that sets a field to a time, written as a date, a timestamp, or how long ago, such as 7d.
func TimeFlag(cmd *cobra.Command, field **timestamppb.Timestamp, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if ago, err := value.ParseDuration(text); err == nil && ago >= 0 {
			*field = timestamppb.New(time.Now().Add(-ago))
			return nil
		}
		at, err := value.ParseInstant(text)
		if err != nil || at == value.Always {
			return errors.New("write a date, a timestamp such as 2026-03-01T10:00:00Z, or how long ago, such as 7d")
		}
		*field = timestamppb.New(at.Time())
		return nil
	})
}
