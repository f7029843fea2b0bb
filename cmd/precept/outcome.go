package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func outcomeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outcome ID succeeded|failed|undone",
		Short: "Report what became of an ALLOW",
		Long: `Report what became of an ALLOW, by its id or its redemption's. One that failed or was undone
no longer counts against any cap, so report "failed" only where the action surely had no effect.`,
		Example: `  precept outcome 41-5d1c09be succeeded --record re_381 --cost "0.25 EUR"`,
		Args:    arguments(2, 2, "a decision's id, and one of succeeded, failed and undone"),
	}
	req := &preceptv1.ReportOutcomeRequest{}
	cmd.Flags().StringVar(&req.Record, "record", "", "the `id` of the record that it produced, without a type")
	cmd.Flags().StringVar(&req.Cost, "cost", "", "the `money` that it cost, such as \"0.0042 USD\"")
	cmd.Flags().StringVar(&req.ResultDigest, "digest", "", "a `hash` of its result, such as sha256:…")
	timeFlag(cmd, &req.At, "at", "the `time` at which it happened: a date, a timestamp, or how long ago (default: now)")
	return call[*preceptv1.ReportOutcomeResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.ReportOutcomeResponse, error) {
			req.DecisionId, req.Status = args[0], preceptv1.OutcomeStatus(preceptv1.OutcomeStatus_value["OUTCOME_STATUS_"+strings.ToUpper(args[1])])
			if s := req.GetStatus(); s < preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED || s > preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE {
				return nil, fmt.Errorf("%q is not an outcome; write succeeded, failed or undone", args[1])
			}
			return preceptv1.NewDecisionServiceClient(conn).ReportOutcome(ctx, req)
		},
		tell: func(res *preceptv1.ReportOutcomeResponse) []string {
			return []string{req.GetDecisionId() + " " + show.Outcome(res.GetOutcome())}
		},
	}.command(cmd)
}
