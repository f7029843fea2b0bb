package analyst

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func unsettledCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unsettled",
		Short: "List the ALLOWs whose changes no source has booked yet, oldest first, and what settles each",
		Example: "  precept unsettled --unreported --until 1h\n" +
			"  precept unsettled --overdue --action refund.issue\n" +
			"  precept unsettled --node 1001",
		Args: cobra.NoArgs,
	}
	req := &preceptv1.ListUnsettledRequest{}
	flags := cmd.Flags()
	limit := limitFlag(cmd)
	periodFlags(cmd, &req.Since, &req.Until)
	flags.StringVar(&req.Node, "node", "", "only those that change this `node` or are linked to it, such as Order/1001, or just 1001")
	flags.StringVar(&req.Agent, "agent", "", "only this `agent`'s")
	flags.StringVar(&req.Action, "action", "", "only those on this `action`")
	unreported := flags.Bool("unreported", false, "only those whose outcome nobody has reported")
	overdue := flags.Bool("overdue", false, "only those that were reported over the source's lag ago, and that it never booked")
	cmd.MarkFlagsMutuallyExclusive("unreported", "overdue")
	send := func(ctx context.Context, client remote.Client, _ []string) (_ *preceptv1.ListUnsettledResponse, err error) {
		if req.Node, err = findNode(ctx, client, req.GetNode()); err != nil {
			return nil, err
		}
		if *unreported {
			req.Wait = preceptv1.Wait_WAIT_UNREPORTED
		} else if *overdue {
			req.Wait = preceptv1.Wait_WAIT_OVERDUE
		}
		items := (*preceptv1.ListUnsettledResponse).GetAllows
		return fetchPages(*limit, items, func(size uint32, token string) (*preceptv1.ListUnsettledResponse, error) {
			req.PageSize, req.PageToken = size, token
			return client.ListUnsettled(ctx, req)
		})
	}
	return remote.Command(cmd, send, show.Unsettled)
}
