package main

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [--all] [--json] ID|BUNDLE",
		Short: "Show how a recorded decision came about",
		Args:  oneArgument("a decision's id, or the file of an evidence bundle"),
	}
	all := cmd.Flags().Bool("all", false, "show every rule, and every fact with its validity, file and line")
	why := call[*preceptv1.Decision]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.Decision, error) {
			res, err := recordedBy(conn)(ctx, &preceptv1.GetDecisionRequest{DecisionId: args[0]})
			return res.GetDecision(), err
		},
		tell: func(d *preceptv1.Decision) []string { return show.Tree(d, *all) },
	}
	return orBundle(why.command(cmd), func(cmd *cobra.Command, res *preceptv1.ReplayDecisionResponse) error {
		asJSON, _ := cmd.Flags().GetBool("json") // the call has that flag
		return why.print(cmd, res.GetRecorded(), asJSON)
	})
}

// A recorded is the GetDecision of a server, or of a tenant in memory.
type recorded func(context.Context, *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error)

func recordedBy(conn grpc.ClientConnInterface) recorded {
	return func(ctx context.Context, req *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error) {
		return preceptv1.NewAuditServiceClient(conn).GetDecision(ctx, req)
	}
}

// complete returns the record of an ALLOW that may rest on an approval, since only that says who
// approved what. It is for a caller who gets traces. The ALLOW counts already, so a failure must not hide it.
func (get recorded) complete(ctx context.Context, d *preceptv1.Decision) *preceptv1.Decision {
	if d.GetVerdict() != preceptv1.Verdict_VERDICT_ALLOW || d.GetTrace() == nil || d.GetReviewId() == "" && d.GetRedeems() == "" {
		return d
	}
	res, err := get(ctx, &preceptv1.GetDecisionRequest{DecisionId: d.GetDecisionId()})
	if err != nil {
		return d
	}
	return res.GetDecision()
}
