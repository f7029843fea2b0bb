package agent

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func optionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "options [--principal NODE] [--action ACTION [--args JSON]]",
		Short: "List what is open for a principal, and within which limits",
		Long: `List what a request would get now, for each action on each of the principal's nodes, one option a line.
It asks a server, or with --pack works in memory. It allows and reserves nothing.`,
		Example: `  precept options --principal Customer/7
  precept options --principal Customer/7 --action refund.issue --args '{"order":"1001"}'`,
		Args: command.Arguments(0, 0, "no arguments; name the principal with --principal"),
	}
	server, req, flags := remote.Flags(cmd), &preceptv1.ListOptionsRequest{}, cmd.Flags()
	flags.StringVar(&req.Principal, "principal", "", "the `node` that the agent acts for (default: the token's)")
	flags.StringVar(&req.Action, "action", "", "only this `action`")
	flags.StringVar(&req.ArgsJson, "args", "", "some of that action's arguments, as a `JSON` object")
	flags.Uint32Var(&req.PageSize, "limit", 100, "list at most this `number` of options, up to 1000")
	flags.StringVar(&req.PageToken, "page", "", "go on from an earlier list, with the `token` that it gave")
	asJSON := flags.Bool("json", false, "print the response as one line of JSON")
	pack := flags.String("pack", "", "work in memory, on the pack in this `folder`")
	flags.String("sources", "", "with --pack, "+packdir.SourcesUsage)
	facts := factFlags(cmd)
	list := func(call func(context.Context) (*preceptv1.ListOptionsResponse, error)) error {
		res, err := call(cmd.Context())
		if err != nil {
			return err
		} else if *asJSON {
			return show.JSON(cmd.OutOrStdout(), res)
		}
		var lines, notes []string
		for _, option := range res.GetOptions() {
			lines = append(lines, option.GetText())
		}
		if res.GetNextPageToken() != "" {
			notes = append(notes, "there are more; go on with --page "+res.GetNextPageToken())
		}
		return errors.Join(show.Lines(cmd.OutOrStdout(), lines...), show.Lines(cmd.ErrOrStderr(), notes...))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if offline, err := isOffline(cmd, *facts); err != nil {
			return err
		} else if offline {
			return inMemory(cmd, *pack, *facts, func(t *tenant.Tenant) error {
				return list(func(ctx context.Context) (*preceptv1.ListOptionsResponse, error) {
					return t.ListOptions(ctx, tenant.Admin(), req)
				})
			})
		} else if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.Connect(func(client remote.Client) error {
			return list(func(ctx context.Context) (*preceptv1.ListOptionsResponse, error) { return client.ListOptions(ctx, req) })
		})
	}
	return cmd
}
