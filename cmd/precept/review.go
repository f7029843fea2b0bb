package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// waitTurn is how long one call of a wait lasts.
const waitTurn = 30 * time.Second

func reviewCommand() *cobra.Command {
	return parentOf(&cobra.Command{
		Use:   "review",
		Short: "List, show, wait for, approve and reject the cases that REVIEWs open",
		Long:  "Each REVIEW opens a case. An approved case allows nothing by itself: the agent asks again, with its review_id.",
	}, listReviewsCommand(), showReviewCommand(), waitCommand(), approveCommand(), rejectCommand(), withdrawCommand())
}

func listReviewsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the cases of the last seven days, newest first", Args: cobra.NoArgs}
	req, limit := &preceptv1.ListReviewsRequest{}, limitFlag(cmd)
	statuses := cmd.Flags().StringSlice("status", []string{"open"}, "only these `statuses`: open, approved, rejected, expired, used, needs-facts, or all")
	cmd.Flags().StringVar(&req.Group, "group", "", "only cases that need this `group`")
	return call[*preceptv1.ListReviewsResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, _ []string) (_ *preceptv1.ListReviewsResponse, err error) {
			if req.Statuses, err = reviewStatuses(*statuses); err != nil {
				return nil, err
			}
			count := func(res *preceptv1.ListReviewsResponse) int { return len(res.GetReviews()) }
			return pages(*limit, count, func(size uint32, token string) (*preceptv1.ListReviewsResponse, error) {
				req.PageSize, req.PageToken = size, token
				return preceptv1.NewReviewServiceClient(conn).ListReviews(ctx, req)
			})
		},
		tell: show.Reviews,
	}.command(cmd)
}

func reviewStatuses(words []string) (statuses []preceptv1.ReviewStatus, _ error) {
	for _, word := range words {
		before := len(statuses)
		for s := preceptv1.ReviewStatus_REVIEW_STATUS_OPEN; s <= preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS; s++ {
			if word == "all" || word == show.ReviewStatus(s) {
				statuses = append(statuses, s)
			}
		}
		if len(statuses) == before {
			return nil, fmt.Errorf("--status: there is no status %q; write open, approved, rejected, expired, used, needs-facts or all", word)
		}
	}
	return statuses, nil
}

func showReviewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a case, its answers, and why it was opened", Args: oneArgument("the case's id")}
	all := cmd.Flags().Bool("all", false, "show every rule and every fact")
	return call[*preceptv1.GetReviewResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.GetReviewResponse, error) {
			return preceptv1.NewReviewServiceClient(conn).GetReview(ctx, &preceptv1.GetReviewRequest{ReviewId: args[0]})
		},
		tell: func(res *preceptv1.GetReviewResponse) []string { return show.WholeReview(res.GetReview(), *all) },
	}.command(cmd)
}

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait while a case is open",
		Long: `Wait while a case is open. Exit 0 when it is approved, 2 when it was rejected, has run out
or has been used, 3 when it needs facts or is still open at the timeout, and 1 on an error.`,
		Args: oneArgument("the case's id"),
	}
	var timeout *durationpb.Duration
	durationFlag(cmd, &timeout, "timeout", "give up after this `duration` (default: when the case runs out)")
	return call[*preceptv1.GetReviewResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.GetReviewResponse, error) {
			return await(ctx, preceptv1.NewReviewServiceClient(conn), args[0], timeout)
		},
		tell: func(res *preceptv1.GetReviewResponse) []string { return show.Review(res.GetReview()) },
		status: func(res *preceptv1.GetReviewResponse) error {
			switch res.GetReview().GetStatus() {
			case preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED:
				return nil
			case preceptv1.ReviewStatus_REVIEW_STATUS_OPEN, preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS:
				return exitReview
			default:
				return exitDeny
			}
		},
	}.command(cmd)
}

// await returns a case once it is no longer open, or the timeout, which may be nil, has passed.
func await(ctx context.Context, client preceptv1.ReviewServiceClient, id string, timeout *durationpb.Duration) (*preceptv1.GetReviewResponse, error) {
	for end := time.Now().Add(timeout.AsDuration()); ; {
		turn := waitTurn
		if timeout != nil {
			turn = max(0, min(turn, time.Until(end)))
		}
		res, err := client.GetReview(ctx, &preceptv1.GetReviewRequest{ReviewId: id, Wait: durationpb.New(turn)})
		if err != nil || res.GetReview().GetStatus() != preceptv1.ReviewStatus_REVIEW_STATUS_OPEN || turn < waitTurn {
			return res, err
		}
	}
}

func approveCommand() *cobra.Command {
	cmd, req := &cobra.Command{Use: "approve ID", Short: "Approve a case"}, &preceptv1.AnswerReviewRequest{Approve: true}
	durationFlag(cmd, &req.Ttl, "ttl", "the approval lasts this `duration`, at most 7d (default 24h)")
	return answerCommand(cmd, req)
}

func rejectCommand() *cobra.Command {
	return answerCommand(&cobra.Command{Use: "reject ID", Short: "Reject a case, which ends it"}, &preceptv1.AnswerReviewRequest{Reject: true})
}

func withdrawCommand() *cobra.Command {
	return answerCommand(&cobra.Command{Use: "withdraw ID", Short: "Take back your rejection of a case, or your approval unless it has been used"}, &preceptv1.AnswerReviewRequest{Withdraw: true})
}

func answerCommand(cmd *cobra.Command, req *preceptv1.AnswerReviewRequest) *cobra.Command {
	cmd.Args = oneArgument("the case's id")
	cmd.Flags().StringVar(&req.Note, "note", "", "a `text` that says why; it is kept for ever, so leave personal values out")
	return call[*preceptv1.AnswerReviewResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.AnswerReviewResponse, error) {
			req.ReviewId = args[0]
			return preceptv1.NewReviewServiceClient(conn).AnswerReview(ctx, req)
		},
		tell: func(res *preceptv1.AnswerReviewResponse) []string { return show.Review(res.GetReview()) },
	}.command(cmd)
}
