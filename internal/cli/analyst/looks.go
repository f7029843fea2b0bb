package analyst

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func looksCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "looks", Short: "List who was shown personal values, or exported any, newest first", Args: cobra.NoArgs}
	req := &preceptv1.ListLooksRequest{}
	limit := limitFlag(cmd)
	cmd.Flags().StringVar(&req.Actor, "by", "", "only this `person`'s: the name of their grant, or ISSUER|SUB")
	cmd.Flags().StringVar(&req.DecisionId, "decision", "", "only those at the decision with this `id`")
	send := func(ctx context.Context, client remote.Client, _ []string) (*preceptv1.ListLooksResponse, error) {
		items := (*preceptv1.ListLooksResponse).GetLooks
		return fetchPages(*limit, items, func(size uint32, token string) (*preceptv1.ListLooksResponse, error) {
			req.PageSize, req.PageToken = size, token
			return client.ListLooks(ctx, req)
		})
	}
	return remote.Command(cmd, send, show.Looks)
}
