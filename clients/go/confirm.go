package precept

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// MaxConfirmations is how often one call asks its customer, where a change of the facts voids each yes.
const MaxConfirmations = 3

// ErrKeepsChanging is the cause of a [Refusal] after [MaxConfirmations].
var ErrKeepsChanging = errors.New("what the customer must confirm keeps changing")

var errNoConfirmer = errors.New("the customer must confirm it, and there is no confirmer's token other than the agent's; set PRECEPT_CONFIRMER_TOKEN")

// A Confirmation is what a rule with `else: confirm` asks the customer.
type Confirmation struct {
	ReviewID string
	// Principal is who must be asked, such as "Customer/7".
	Principal string
	// Text is what to show them. It may hold personal values, so keep it from the model.
	Text string
	// Answered says that their answer has been relayed.
	Answered bool
	// Status is the case's. After a yes it is still OPEN if a reviewer must approve too.
	Status preceptv1.ReviewStatus
}

// AskCustomer gives the function that shows a confirmation's text to its principal, and returns their answer.
// Return false only for a plain no, which ends the case. After an error the tool does not run, and the case stays open.
func AskCustomer(ask func(context.Context, Confirmation) (bool, error)) Option {
	return func(c *call) { c.askCustomer = ask }
}

// GetConfirmation returns what a case's principal must confirm. It uses the confirmer's token.
func (c *Client) GetConfirmation(ctx context.Context, reviewID string) (Confirmation, error) {
	confirmer, err := c.confirmer()
	if err != nil {
		return Confirmation{}, err
	}
	res, err := send(ctx, c, 0, confirmer.GetReview, &preceptv1.GetReviewRequest{ReviewId: reviewID})
	if err != nil {
		return Confirmation{}, err
	}
	return confirmationOf(reviewID, res.GetReview())
}

// ConfirmReview relays the principal's yes or no to the text that they were shown. It uses the confirmer's token.
func (c *Client) ConfirmReview(ctx context.Context, shown Confirmation, yes bool) (Confirmation, error) {
	confirmer, err := c.confirmer()
	if err != nil {
		return Confirmation{}, err
	} else if shown.Text == "" { // the server would not compare it
		return Confirmation{}, errors.New("the confirmation has no text; pass the one that GetConfirmation returned")
	}
	req := &preceptv1.ConfirmReviewRequest{ReviewId: shown.ReviewID, Principal: shown.Principal, Text: shown.Text, Decline: !yes}
	res, err := send(ctx, c, 0, confirmer.ConfirmReview, req)
	if err != nil {
		return Confirmation{}, err
	}
	return confirmationOf(shown.ReviewID, res.GetReview())
}

// WithConfirmer returns a client that relays answers with another confirmer's token, or with none if that is empty.
// It shares this one's connection.
func (c *Client) WithConfirmer(token string) *Client {
	other := *c
	other.config.ConfirmerToken = strings.TrimSpace(token)
	return &other
}

func (c *Client) confirmer() (preceptv1.ReviewServiceClient, error) {
	if token := c.config.ConfirmerToken; token != "" && token != c.config.Token {
		return preceptv1.NewReviewServiceClient(bearer{c.conn, token}), nil
	}
	return nil, errNoConfirmer
}

func confirmationOf(reviewID string, r *preceptv1.Review) (Confirmation, error) {
	asked := r.GetConfirmation()
	if r.GetReviewId() != reviewID || asked.GetPrincipal() == "" || asked.GetText() == "" {
		return Confirmation{}, errors.New("the case has nothing to confirm")
	}
	return Confirmation{reviewID, asked.GetPrincipal(), asked.GetText(), asked.GetAnswer() != nil, r.GetStatus()}, nil
}

// needsConfirmation reports whether a REVIEW waits for the customer. Where facts are missing, their yes would not help.
func needsConfirmation(reasons []*preceptv1.Reason) bool {
	return slices.ContainsFunc(reasons, (*preceptv1.Reason).GetConfirm) && !slices.ContainsFunc(reasons, (*preceptv1.Reason).GetNeedsFacts)
}

// validateAndConfirm asks for a verdict, and asks again after each yes of the customer's.
// A REVIEW that they have confirmed is returned with only the reasons that are left for reviewers.
func (c *call) validateAndConfirm(ctx context.Context) (*preceptv1.ValidateActionResponse, error) {
	for round := 0; ; round++ {
		res, err := c.validate(ctx)
		if err != nil || res.GetVerdict() != review || !needsConfirmation(res.GetReasons()) {
			return res, err
		} else if c.askCustomer == nil {
			return c.withoutConfirmedReasons(ctx, res), nil
		}
		c.reviewID = res.GetReviewId()
		if round == MaxConfirmations {
			return nil, ErrKeepsChanging
		}
		confirmation, err := c.confirm(ctx)
		if err != nil {
			return nil, err
		} else if confirmation.Status == preceptv1.ReviewStatus_REVIEW_STATUS_OPEN && confirmation.Answered {
			res.Reasons = slices.DeleteFunc(res.Reasons, (*preceptv1.Reason).GetConfirm)
			return res, nil
		}
	}
}

// withoutConfirmedReasons drops the customer's reasons from a case that the host has had them confirm between two calls.
// That changes only the refusal's text, so a failure to find out is no error.
func (c *call) withoutConfirmedReasons(ctx context.Context, res *preceptv1.ValidateActionResponse) *preceptv1.ValidateActionResponse {
	if res.GetReviewId() != c.reviewID && !res.GetRepeated() {
		return res
	}
	if confirmation, err := c.GetConfirmation(ctx, res.GetReviewId()); err == nil && confirmation.Answered {
		res.Reasons = slices.DeleteFunc(res.Reasons, (*preceptv1.Reason).GetConfirm)
	}
	return res
}

// confirm puts the call's case to the customer, unless it is answered or over, and returns how it then stands.
func (c *call) confirm(ctx context.Context) (Confirmation, error) {
	shown, err := c.GetConfirmation(ctx, c.reviewID)
	if err != nil {
		return shown, fmt.Errorf("the customer could not be asked: %w", err)
	} else if shown.Answered || shown.Status != preceptv1.ReviewStatus_REVIEW_STATUS_OPEN {
		return shown, nil
	}
	yes, err := c.askCustomer(ctx, shown)
	if err != nil {
		return shown, noAnswer{err}
	}
	return c.Relay(ctx, c.action, shown, yes)
}

// Relay is [Client.ConfirmReview] for a host that asks its customer between two calls of a guarded tool. If it
// returns no error, make the call again with [Approval]. A no is a [*Refusal], even where Precept could not be told.
func (c *Client) Relay(ctx context.Context, action string, shown Confirmation, yes bool) (Confirmation, error) {
	after, err := c.ConfirmReview(ctx, shown, yes)
	switch {
	case !yes: // Precept is not asked again, since the rules may by now allow the call by themselves
		if err != nil {
			slog.Warn("Precept was not told that the customer declined", "review", shown.ReviewID, "error", err)
		}
		return after, &Refusal{Action: action, Verdict: deny, DecisionID: shown.ReviewID, Declined: true}
	case status.Code(err) == codes.FailedPrecondition: // the case ended meanwhile, and the next verdict says how
		return shown, nil
	case err != nil:
		return shown, fmt.Errorf("the customer's yes could not be relayed: %w", err)
	}
	return after, nil
}

// A noAnswer is a callback's error. Its text stays from the model, since it may quote what the customer was shown.
type noAnswer struct{ cause error }

func (noAnswer) Error() string   { return "the customer gave no answer" }
func (n noAnswer) Unwrap() error { return n.cause }
