package remote

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/show"
)

// MaxInlineBytes is how much of its files one request may carry. Larger files are uploaded in chunks.
const MaxInlineBytes = 4 << 20

// Command makes cmd send a request and print the response. It is a [Call] with no secret and no exit status of its own.
func Command[R proto.Message](cmd *cobra.Command, send func(context.Context, Client, []string) (R, error), format func(R) []string) *cobra.Command {
	return Call[R]{Send: send, Format: format}.Command(cmd)
}

// A Call is a command that sends a request to a server and prints the response.
type Call[R proto.Message] struct {
	Send   func(ctx context.Context, client Client, args []string) (R, error)
	Format func(R) []string
	// Secret returns the token that a shell would capture. Stdout then has only that, and the rest goes to stderr. May be nil.
	Secret func(R) string
	// Status returns the command's error or exit status, once the response is printed. May be nil.
	Status func(R) error
}

// Sending returns a [Call.Send] that puts the command's arguments, in order, into some fields of a request, and sends it.
func Sending[Q, R any](
	rpc func(Client, context.Context, Q, ...grpc.CallOption) (R, error), req Q, fields ...*string,
) func(context.Context, Client, []string) (R, error) {
	return func(ctx context.Context, client Client, args []string) (R, error) {
		for i, arg := range args {
			*fields[i] = arg
		}
		return rpc(client, ctx, req)
	}
}

// Command makes cmd run the call, and gives it the server's flags and --json.
func (c Call[R]) Command(cmd *cobra.Command) *cobra.Command {
	server := Flags(cmd)
	cmd.Flags().Bool("json", false, "print the response as one line of JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.Connect(func(client Client) error {
			res, err := c.Send(cmd.Context(), client, args)
			if err == nil {
				err = c.Print(cmd, res)
			}
			if w, ok := any(res).(interface{ GetWarning() string }); err == nil && ok && w.GetWarning() != "" {
				err = show.Lines(cmd.ErrOrStderr(), "warning: "+w.GetWarning())
			}
			if err != nil || c.Status == nil {
				return err
			}
			return c.Status(res)
		})
	}
	return cmd
}

// Print prints a response, as text or with --json as JSON.
func (c Call[R]) Print(cmd *cobra.Command, res R) error {
	asJSON, _ := cmd.Flags().GetBool("json") // Command has added the flag
	switch {
	case asJSON:
		return show.JSON(cmd.OutOrStdout(), res)
	case c.Secret == nil:
		return show.Lines(cmd.OutOrStdout(), c.Format(res)...)
	case c.Secret(res) == "":
		return show.Lines(cmd.ErrOrStderr(), c.Format(res)...)
	}
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), c.Format(res)...), show.Lines(cmd.OutOrStdout(), c.Secret(res)))
}
