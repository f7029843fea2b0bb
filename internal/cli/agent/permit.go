package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxPermitBytes bounds what is read from standard input.
const maxPermitBytes = 1 << 20

func redeemCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redeem PERMIT|- --action ACTION --args JSON",
		Short: "Spend a permit, just before its action is run",
		Long: `Decide a permit's request again, and spend the permit. Give the action and the arguments that are
about to be run. Exit 0 on ALLOW, 2 on DENY, 3 on REVIEW, and 1 on an error.`,
		Example: `  precept redeem "$PERMIT" --action refund.issue --args '{"order":"1001","amount":"40.00 EUR"}' && ./refund`,
		Args:    command.OneArgument("the permit or - for standard input"),
	}
	req := &preceptv1.RedeemRequest{}
	cmd.Flags().StringVar(&req.Action, "action", "", "the `action` that is about to be run")
	cmd.Flags().StringVar(&req.ArgsJson, "args", "", "its arguments, as a `JSON` object")
	cmd.Flags().StringVar(&req.IdempotencyKey, "idempotency-key", "", "a `key` for this attempt to run it, so that a retry gets the first answer")
	var decision *preceptv1.Decision
	return remote.Call[*preceptv1.RedeemResponse]{
		Send: func(ctx context.Context, client remote.Client, args []string) (res *preceptv1.RedeemResponse, err error) {
			if req.GetAction() == "" {
				return nil, errors.New("give --action and --args: what is about to be run")
			}
			if req.Permit, err = readPermit(cmd, args[0]); err != nil {
				return nil, err
			}
			if res, err = client.Redeem(ctx, req); err != nil {
				return nil, err
			}
			decision = withApprovers(ctx, client.GetDecision, show.Redemption(req, res))
			return res, nil
		},
		Format: func(*preceptv1.RedeemResponse) []string { return show.Tree(decision, false) },
		Status: func(res *preceptv1.RedeemResponse) error { return exitStatusOf(res.GetVerdict()) },
	}.Command(cmd)
}

func readPermit(cmd *cobra.Command, arg string) (string, error) {
	if arg != fileio.Stdin {
		return arg, nil
	}
	text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxPermitBytes))
	return strings.TrimSpace(string(text)), err
}

// exitStatusOf returns nil only for an ALLOW.
func exitStatusOf(v preceptv1.Verdict) error {
	switch v {
	case preceptv1.Verdict_VERDICT_ALLOW:
		return nil
	case preceptv1.Verdict_VERDICT_DENY:
		return command.ExitDeny
	case preceptv1.Verdict_VERDICT_REVIEW:
		return command.ExitReview
	default:
		return errors.New("the answer has no verdict that this release knows; treat it as a refusal")
	}
}

func outcomeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outcome ID succeeded|failed|undone",
		Short: "Report what became of an ALLOW",
		Long: `Report what became of an ALLOW, by its id or its redemption's. One that failed or was undone
no longer counts against any cap, so report "failed" only where the action surely had no effect.
To add the record to a success that lacks one, report "succeeded" again with --record.`,
		Example: `  precept outcome 41-5d1c09be succeeded --record re_381 --cost "0.25 EUR"`,
		Args:    command.Arguments(2, 2, "a decision's id, and one of succeeded, failed and undone"),
	}
	req := &preceptv1.ReportOutcomeRequest{}
	cmd.Flags().StringVar(&req.Record, "record", "", "the `id` of the record that it produced, without a type")
	cmd.Flags().StringVar(&req.Cost, "cost", "", "the `money` that it cost, such as \"0.0042 USD\"")
	cmd.Flags().StringVar(&req.ResultDigest, "digest", "", "a `hash` of its result, such as sha256:…")
	command.TimeFlag(cmd, &req.At, "at", "the `time` at which it happened: a date, a timestamp, or how long ago (default: now)")
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.ReportOutcomeResponse, error) {
		req.DecisionId = args[0]
		req.Status = preceptv1.OutcomeStatus(preceptv1.OutcomeStatus_value["OUTCOME_STATUS_"+strings.ToUpper(args[1])])
		if s := req.GetStatus(); s < preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED || s > preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE {
			return nil, fmt.Errorf("%q is not an outcome; write succeeded, failed or undone", args[1])
		}
		return client.ReportOutcome(ctx, req)
	}
	return remote.Command(cmd, send, func(res *preceptv1.ReportOutcomeResponse) []string {
		return []string{req.GetDecisionId() + " " + show.Outcome(res.GetOutcome())}
	})
}
