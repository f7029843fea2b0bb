package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/cli/show"
)

// A call is what a command asks of a server, and how it tells the answer.
type call[R proto.Message] struct {
	ask  func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (R, error)
	tell func(R) []string
	// prize is what a shell would capture. Where there is one, stdout has only that. May be nil.
	prize func(R) string
	// status ends the command once the answer is printed. May be nil.
	status func(R) error
}

// command makes cmd run the call, and gives it the server's flags and --json.
func (c call[R]) command(cmd *cobra.Command) *cobra.Command {
	server := remoteFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the response as one line of JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.with(func(conn grpc.ClientConnInterface) error {
			res, err := c.ask(cmd.Context(), conn, args)
			if err == nil {
				err = c.print(cmd, res, *asJSON)
			}
			if w, warns := any(res).(interface{ GetWarning() string }); err == nil && warns && w.GetWarning() != "" {
				err = show.Lines(cmd.ErrOrStderr(), "warning: "+w.GetWarning())
			}
			if err != nil || c.status == nil {
				return err
			}
			return c.status(res)
		})
	}
	return cmd
}

func (c call[R]) print(cmd *cobra.Command, res R, asJSON bool) error {
	switch {
	case asJSON:
		return show.JSON(cmd.OutOrStdout(), res)
	case c.prize == nil:
		return show.Lines(cmd.OutOrStdout(), c.tell(res)...)
	case c.prize(res) == "":
		return show.Lines(cmd.ErrOrStderr(), c.tell(res)...)
	}
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), c.tell(res)...), show.Lines(cmd.OutOrStdout(), c.prize(res)))
}

// refuseBlanks keeps a shell's unset variable from passing for a flag that was left
// out, which could mean any entity, or the admin's token in place of an agent's.
func refuseBlanks(cmd *cobra.Command, args []string) (err error) {
	if slices.Contains(args, "") {
		return fmt.Errorf("an argument is empty; see %s --help", cmd.CommandPath())
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		list, isList := f.Value.(pflag.SliceValue)
		blank := isList && len(list.GetSlice()) == 0 || f.Value.Type() == "string" && f.Value.String() == ""
		if blank && f.Name != "reason" && f.Name != "note" {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// parentOf returns a command that only holds others, so that a misspelt one is an error.
func parentOf(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("%s has no command %q; see %[1]s --help", cmd.CommandPath(), args[0])
		}
		return cmp.Or(cmd.Help(), error(exitError))
	}
	return cmd
}
