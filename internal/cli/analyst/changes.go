package analyst

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func changesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "changes", Short: "List who granted, revoked, approved or stopped what, newest first", Args: cobra.NoArgs}
	limit := limitFlag(cmd)
	return remote.Call[*preceptv1.ListChangesResponse]{
		Send: func(ctx context.Context, client remote.Client, _ []string) (*preceptv1.ListChangesResponse, error) {
			return fetchPages(*limit, (*preceptv1.ListChangesResponse).GetChanges, func(size uint32, token string) (*preceptv1.ListChangesResponse, error) {
				return client.ListChanges(ctx, &preceptv1.ListChangesRequest{PageSize: size, PageToken: token})
			})
		},
		Format: show.Changes,
	}.Command(cmd)
}

func blastRadiusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blast-radius [AGENT]",
		Short: "Show what each agent was granted and never used, and asked for and lacked",
		Args:  command.Arguments(0, 1, "at most one argument, an agent's name"),
	}
	req := &preceptv1.GetBlastRadiusRequest{}
	command.TimeFlag(cmd, &req.Since, "since", "count decisions from this `time`: a date, a timestamp, or how long ago (default 30d)")
	return remote.Call[*preceptv1.GetBlastRadiusResponse]{
		Send: func(ctx context.Context, client remote.Client, args []string) (*preceptv1.GetBlastRadiusResponse, error) {
			req.Agent = command.Optional(args, 0)
			return client.GetBlastRadius(ctx, req)
		},
		Format: show.BlastRadius,
	}.Command(cmd)
}
