package analyst

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// longPoll is how long one call waits for a case to be answered.
const longPoll = 30 * time.Second

func reviewCommand() *cobra.Command {
	return command.Parent(&cobra.Command{
		Use:   "review",
		Short: "List, show, wait for and answer the cases that REVIEWs open",
		Long:  "Each REVIEW opens a case. An approved case allows nothing by itself: the agent asks again, with its review_id.",
	}, listReviewsCommand(), showReviewCommand(), waitCommand(),
		answerCommand("approve", "Approve a case"),
		answerCommand("reject", "Reject a case, which ends it"),
		answerCommand("withdraw", "Take back your rejection of a case, or your approval unless it has been used"),
		replyCommand("confirm", "Relay the yes of a case's principal, with a confirmer's token"),
		replyCommand("decline", "Relay the no of a case's principal, which ends the case"))
}

func listReviewsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the cases of the last seven days, newest first", Args: cobra.NoArgs}
	req := &preceptv1.ListReviewsRequest{}
	limit := limitFlag(cmd)
	statuses := cmd.Flags().StringSlice("status", []string{"open"}, "only these `statuses`: open, approved, rejected, expired, used, needs-facts, ran, or all")
	cmd.Flags().StringVar(&req.Group, "group", "", "only cases that need this `group`")
	cmd.Flags().BoolVar(&req.ForPrincipal, "for-principal", false, "list the cases that only their principal can answer, which are otherwise left out")
	send := func(ctx context.Context, client remote.Client, _ []string) (_ *preceptv1.ListReviewsResponse, err error) {
		if req.Statuses, err = parseStatuses(*statuses); err != nil {
			return nil, err
		}
		items := (*preceptv1.ListReviewsResponse).GetReviews
		res, err := fetchPages(*limit, items, func(size uint32, token string) (*preceptv1.ListReviewsResponse, error) {
			req.PageSize, req.PageToken = size, token
			return client.ListReviews(ctx, req)
		})
		if err != nil {
			return nil, err
		}
		return res, show.Lines(cmd.ErrOrStderr(), show.Warnings(res)...)
	}
	return remote.Command(cmd, send, show.Reviews)
}

func parseStatuses(words []string) (statuses []preceptv1.ReviewStatus, _ error) {
	for _, word := range words {
		before := len(statuses)
		for s := preceptv1.ReviewStatus_REVIEW_STATUS_OPEN; s <= preceptv1.ReviewStatus_REVIEW_STATUS_RAN; s++ {
			if word == "all" || word == show.ReviewStatus(s) {
				statuses = append(statuses, s)
			}
		}
		if len(statuses) == before {
			return nil, fmt.Errorf("--status: there is no status %q; write open, approved, rejected, expired, used, needs-facts, ran or all", word)
		}
	}
	return statuses, nil
}

func showReviewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a case, its answers, and why it was opened", Args: command.OneArgument("the case's id")}
	all := cmd.Flags().Bool("all", false, "show every rule and every fact")
	req := &preceptv1.GetReviewRequest{}
	send := remote.Sending(remote.Client.GetReview, req, &req.ReviewId)
	return remote.Command(cmd, send, func(res *preceptv1.GetReviewResponse) []string { return show.FullReview(res.GetReview(), *all) })
}

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Wait while a case is open",
		Long: `Wait while a case is open. Exit 0 when it is approved, 2 when it was rejected, has run out,
has been used or ran under observe, 3 when it needs facts or is still open at the timeout, and 1 on an error.`,
		Args: command.OneArgument("the case's id"),
	}
	var timeout *durationpb.Duration
	command.DurationFlag(cmd, &timeout, "timeout", "give up after this `duration` (default: when the case runs out)")
	return remote.Call[*preceptv1.GetReviewResponse]{
		Send: func(ctx context.Context, client remote.Client, args []string) (*preceptv1.GetReviewResponse, error) {
			return awaitReview(ctx, client, args[0], timeout)
		},
		Format: func(res *preceptv1.GetReviewResponse) []string { return show.Review(res.GetReview()) },
		Status: func(res *preceptv1.GetReviewResponse) error {
			switch res.GetReview().GetStatus() {
			case preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED:
				return nil
			case preceptv1.ReviewStatus_REVIEW_STATUS_OPEN, preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS:
				return command.ExitReview
			default:
				return command.ExitDeny
			}
		},
	}.Command(cmd)
}

// awaitReview returns a case once it is no longer open, or the timeout, which may be nil, has passed.
func awaitReview(ctx context.Context, client remote.Client, id string, timeout *durationpb.Duration) (*preceptv1.GetReviewResponse, error) {
	for deadline := time.Now().Add(timeout.AsDuration()); ; {
		wait := longPoll
		if timeout != nil {
			wait = max(0, min(wait, time.Until(deadline)))
		}
		res, err := client.GetReview(ctx, &preceptv1.GetReviewRequest{ReviewId: id, Wait: durationpb.New(wait)})
		if err != nil || res.GetReview().GetStatus() != preceptv1.ReviewStatus_REVIEW_STATUS_OPEN || wait < longPoll {
			return res, err
		}
	}
}

func replyCommand(verb, short string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Args: command.OneArgument("the case's id")}
	req := &preceptv1.ConfirmReviewRequest{Decline: verb == "decline"}
	cmd.Flags().StringVar(&req.Principal, "principal", "", "the `node` that answered, such as Customer/7")
	if !req.GetDecline() {
		cmd.Flags().StringVar(&req.Text, "text", "", "the `text` that they were shown; any but the case's own is refused")
	}
	send := remote.Sending(remote.Client.ConfirmReview, req, &req.ReviewId)
	return remote.Command(cmd, send, func(res *preceptv1.ConfirmReviewResponse) []string { return show.Review(res.GetReview()) })
}

func answerCommand(verb, short string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Args: command.OneArgument("the case's id")}
	req := &preceptv1.AnswerReviewRequest{Approve: verb == "approve", Reject: verb == "reject", Withdraw: verb == "withdraw"}
	if req.GetApprove() {
		command.DurationFlag(cmd, &req.Ttl, "ttl", "the approval lasts this `duration`, at most 7d (default 24h)")
	}
	cmd.Flags().StringVar(&req.Note, "note", "", "a `text` that says why; it is kept until it is erased")
	send := remote.Sending(remote.Client.AnswerReview, req, &req.ReviewId)
	return remote.Command(cmd, send, func(res *preceptv1.AnswerReviewResponse) []string { return show.Review(res.GetReview()) })
}
