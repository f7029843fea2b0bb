package main

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func accessCommand() *cobra.Command {
	return call[*preceptv1.GetAccessResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, _ []string) (*preceptv1.GetAccessResponse, error) {
			return preceptv1.NewAccessServiceClient(conn).GetAccess(ctx, &preceptv1.GetAccessRequest{})
		},
		tell: show.Access,
	}.command(&cobra.Command{Use: "access", Short: "List the grants, stops, issuers and webhooks that are in force", Args: cobra.NoArgs})
}

func whoamiCommand() *cobra.Command {
	return call[*preceptv1.WhoAmIResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, _ []string) (*preceptv1.WhoAmIResponse, error) {
			return preceptv1.NewAccessServiceClient(conn).WhoAmI(ctx, &preceptv1.WhoAmIRequest{})
		},
		tell: show.Caller,
	}.command(&cobra.Command{Use: "whoami", Short: "Show whom the token identifies, and its rights", Args: cobra.NoArgs})
}

func changesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "changes", Short: "List who granted, revoked, approved or stopped what, newest first", Args: cobra.NoArgs}
	limit := limitFlag(cmd)
	return call[*preceptv1.ListChangesResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, _ []string) (*preceptv1.ListChangesResponse, error) {
			count := func(res *preceptv1.ListChangesResponse) int { return len(res.GetChanges()) }
			return pages(*limit, count, func(size uint32, token string) (*preceptv1.ListChangesResponse, error) {
				return preceptv1.NewAuditServiceClient(conn).ListChanges(ctx, &preceptv1.ListChangesRequest{PageSize: size, PageToken: token})
			})
		},
		tell: show.Changes,
	}.command(cmd)
}

func blastRadiusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blast-radius [AGENT]",
		Short: "Show what each agent was granted and never used, and asked for and lacked",
		Args:  arguments(0, 1, "at most one argument, an agent's name"),
	}
	req := &preceptv1.GetBlastRadiusRequest{}
	timeFlag(cmd, &req.Since, "since", "count decisions from this `time`: a date, a timestamp, or how long ago (default 30d)")
	return call[*preceptv1.GetBlastRadiusResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.GetBlastRadiusResponse, error) {
			if len(args) > 0 {
				req.Agent = args[0]
			}
			return preceptv1.NewAuditServiceClient(conn).GetBlastRadius(ctx, req)
		},
		tell: show.BlastRadius,
	}.command(cmd)
}
