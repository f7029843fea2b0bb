package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// longestPermit bounds what is read from standard input.
const longestPermit = 1 << 20

func redeemCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redeem PERMIT|- --action ACTION --args JSON",
		Short: "Spend a permit, just before its action is run",
		Long: `Decide a permit's request again, and spend the permit. Give the action and the arguments that are
about to be run. Exit 0 on ALLOW, 2 on DENY, 3 on REVIEW, and 1 on an error.`,
		Example: `  precept redeem "$PERMIT" --action refund.issue --args '{"order":"1001","amount":"40.00 EUR"}' && ./refund`,
		Args:    oneArgument("the permit or - for standard input"),
	}
	req := &preceptv1.RedeemRequest{}
	cmd.Flags().StringVar(&req.Action, "action", "", "the `action` that is about to be run")
	cmd.Flags().StringVar(&req.ArgsJson, "args", "", "its arguments, as a `JSON` object")
	cmd.Flags().StringVar(&req.IdempotencyKey, "idempotency-key", "", "a `key` for this attempt to run it, so that a retry gets the first answer")
	var decision *preceptv1.Decision
	return call[*preceptv1.RedeemResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (res *preceptv1.RedeemResponse, err error) {
			if req.GetAction() == "" {
				return nil, errors.New("give --action and --args: what is about to be run")
			} else if req.Permit, err = permitOf(cmd, args[0]); err != nil {
				return nil, err
			} else if res, err = preceptv1.NewDecisionServiceClient(conn).Redeem(ctx, req); err != nil {
				return nil, err
			}
			decision = recordedBy(conn).complete(ctx, show.Redemption(req, res))
			return res, nil
		},
		tell:   func(*preceptv1.RedeemResponse) []string { return show.Tree(decision, false) },
		status: func(res *preceptv1.RedeemResponse) error { return statusOf(res.GetVerdict()) },
	}.command(cmd)
}

func permitOf(cmd *cobra.Command, arg string) (string, error) {
	if arg != stdin {
		return arg, nil
	}
	text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), longestPermit))
	return strings.TrimSpace(string(text)), err
}

// statusOf returns nil only for an ALLOW.
func statusOf(v preceptv1.Verdict) error {
	switch v {
	case preceptv1.Verdict_VERDICT_ALLOW:
		return nil
	case preceptv1.Verdict_VERDICT_DENY:
		return exitDeny
	case preceptv1.Verdict_VERDICT_REVIEW:
		return exitReview
	default:
		return errors.New("the answer has no verdict that this release knows; treat it as a refusal")
	}
}
