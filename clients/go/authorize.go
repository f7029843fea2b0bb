package precept

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = preceptv1.Verdict_VERDICT_ALLOW
	deny   = preceptv1.Verdict_VERDICT_DENY
	review = preceptv1.Verdict_VERDICT_REVIEW

	maxLongPoll    = 30 * time.Second // under the minute after which proxies tend to hang up
	releaseTimeout = 2 * time.Second
)

var errNoVerdict = errors.New("the answer is not a verdict")

// A Clearance is permission to run one call, once, now.
type Clearance struct {
	// DecisionID names the ALLOW to [Client.Report].
	DecisionID string

	handled []handledObligation
}

// A call is one tool call that is being authorized.
type call struct {
	*Client
	action, args            string
	id, principal, reviewID string
	wait                    time.Duration
	refresh                 func(context.Context, json.RawMessage) error
	handlers                map[string]Handler

	key          string // the idempotency key
	hasStableKey bool   // the key was made from the id, so an ALLOW may be one that an earlier attempt has run
	attemptID    string // tells this attempt from others with the same key
	decisionID   string
}

// Authorize is the first half of [Guard]: it validates a call, waits for a review if asked to,
// redeems the permit, and does what the obligations need before the run. Every error is a [*Refusal].
//
// The caller then runs exactly these arguments, passes the result through [Clearance.Finish], and calls [Client.Report].
func (c *Client) Authorize(ctx context.Context, action string, args json.RawMessage, options ...Option) (*Clearance, error) {
	k := &call{Client: c, action: action, args: string(args), handlers: map[string]Handler{}, key: rand.Text()}
	for _, option := range options {
		option(k)
	}
	if k.id != "" {
		k.hasStableKey = true
		k.attemptID = rand.Text()
		k.key = digest(fmt.Appendf(nil, "%q", []string{k.id, action, k.principal, k.args})) // some hosts use an id again
	}
	clearance, err := k.authorize(ctx)
	if refusal, ok := err.(*Refusal); ok { //nolint:errorlint // one that a callback's error wraps is another call's
		return nil, refusal
	} else if err != nil {
		return nil, &Refusal{Action: action, DecisionID: k.decisionID, ReviewID: k.reviewID, Cause: err}
	}
	return clearance, nil
}

func (k *call) authorize(ctx context.Context) (*Clearance, error) {
	res, err := k.decide(ctx)
	if err != nil {
		return nil, err
	} else if res.GetVerdict() != allow {
		return nil, k.refusal(res, res.GetReviewId())
	}
	isFromEarlierAttempt := k.hasStableKey && res.GetAttemptId() != k.attemptID
	mayHaveRun := &Refusal{Action: k.action, Verdict: deny, DecisionID: k.decisionID, MayHaveRun: true}
	handled, err := k.findHandlers(res.GetObligations())
	switch {
	case isFromEarlierAttempt && (k.config.ExecutorToken == "" || res.GetPermit() == ""):
		return nil, mayHaveRun
	case k.config.ExecutorToken == "" && res.GetRedeemRequired():
		return nil, errors.New("its permit must be redeemed, and there is no executor's token; set PRECEPT_EXECUTOR_TOKEN")
	case k.config.ExecutorToken == "":
	case err == nil || k.hasStableKey: // with a stable key, only spending the permit shows that nobody ran the action
		obligations, redeemErr := k.redeem(ctx, res.GetPermit())
		_, isRefusal := errors.AsType[*Refusal](redeemErr)
		if redeemErr != nil && !isRefusal && isFromEarlierAttempt && res.GetRepeated() {
			return nil, mayHaveRun
		} else if isRefusal || redeemErr != nil && k.hasStableKey {
			return nil, redeemErr
		}
		if err = cmp.Or(err, redeemErr); err == nil {
			handled, err = k.findHandlers(obligations)
		}
	}
	if err == nil {
		err = cmp.Or(runBeforeHandlers(ctx, handled), ctx.Err())
	}
	if err != nil {
		k.release(ctx)
		return nil, err
	}
	return &Clearance{DecisionID: k.decisionID, handled: handled}, nil
}

// An answer is the response to a request, or to a redemption.
type answer interface {
	GetDecisionId() string
	GetVerdict() preceptv1.Verdict
	GetReasons() []*preceptv1.Reason
}

// refusal turns an answer that is not an ALLOW into an error. With a stable key, a refused permit may have been spent by another attempt.
func (k *call) refusal(res answer, reviewID string) *Refusal {
	spent := slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool {
		return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_PERMIT_REFUSED
	})
	return &Refusal{
		Action: k.action, Verdict: res.GetVerdict(), Reasons: res.GetReasons(),
		DecisionID: res.GetDecisionId(), ReviewID: reviewID, MayHaveRun: k.hasStableKey && spent,
	}
}

// decide asks for a verdict. After a REVIEW it waits as long as it may, and asks again each time that the case is answered.
func (k *call) decide(ctx context.Context) (*preceptv1.ValidateActionResponse, error) {
	res, err := k.validate(ctx)
	until := time.Now().Add(k.wait)
	// A stable key keeps getting its first REVIEW, so that case is checked once even with no wait.
	for again := k.wait > 0 || k.hasStableKey; again && err == nil && res.GetVerdict() == review; again = time.Now().Before(until) {
		k.reviewID = res.GetReviewId()
		if answered, err := k.awaitReview(ctx, until); !answered {
			return res, err
		}
		if res, err = k.validate(ctx); err != nil || res.GetReviewId() == k.reviewID {
			return res, err
		}
	}
	return res, err
}

func (k *call) validate(ctx context.Context) (*preceptv1.ValidateActionResponse, error) {
	if k.config.Token == "" {
		return nil, errNoToken
	} else if !utf8.ValidString(k.args) {
		return nil, errors.New("its arguments are not UTF-8")
	}
	if k.refresh != nil {
		if err := k.refresh(ctx, json.RawMessage(k.args)); err != nil {
			return nil, fmt.Errorf("the facts could not be refreshed: %w", err)
		}
	}
	ask := func() (*preceptv1.ValidateActionResponse, error) {
		return send(ctx, k.Client, 0, preceptv1.NewDecisionServiceClient(k.Conn()).ValidateAction, &preceptv1.ValidateActionRequest{
			Action: k.action, ArgsJson: k.args, Principal: k.principal, IdempotencyKey: k.key, ReviewId: k.reviewID,
			AttemptId: k.attemptID, WantPermit: k.config.ExecutorToken != "", OmitTrace: true,
		})
	}
	res, err := ask()
	if k.hasStableKey && status.Code(err) == codes.AlreadyExists { // another task used the same id, so this is a new call
		k.key = rand.Text()
		k.hasStableKey = false
		res, err = ask()
	}
	if err != nil {
		return nil, err
	} else if !isVerdict(res.GetVerdict(), res.GetDecisionId()) || res.GetDryRun() || res.GetVerdict() == review && res.GetReviewId() == "" {
		return nil, errNoVerdict
	}
	k.decisionID = res.GetDecisionId()
	return res, nil
}

func isVerdict(v preceptv1.Verdict, decisionID string) bool {
	return decisionID != "" && slices.Contains([]preceptv1.Verdict{allow, deny, review}, v)
}

// awaitReview waits for the case until a deadline, and reports whether asking again can help.
func (k *call) awaitReview(ctx context.Context, until time.Time) (bool, error) {
	for {
		longPoll := min(max(time.Until(until), 0), maxLongPoll)
		req := &preceptv1.GetReviewRequest{ReviewId: k.reviewID, Wait: durationpb.New(longPoll)}
		res, err := send(ctx, k.Client, longPoll, preceptv1.NewReviewServiceClient(k.Conn()).GetReview, req)
		if err != nil {
			return false, err
		}
		switch res.GetReview().GetStatus() {
		case preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED, preceptv1.ReviewStatus_REVIEW_STATUS_REJECTED,
			preceptv1.ReviewStatus_REVIEW_STATUS_EXPIRED, preceptv1.ReviewStatus_REVIEW_STATUS_USED:
			return true, nil
		case preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS:
			return k.hasStableKey && k.wait == 0, nil // the facts may have arrived since the key's first answer
		case preceptv1.ReviewStatus_REVIEW_STATUS_OPEN:
			if !time.Now().Before(until) || !sleep(ctx, firstPause) {
				return false, nil
			}
		default:
			return false, errors.New("the answer is not a review")
		}
	}
}

// redeem spends the permit, and returns the obligations as they are now.
func (k *call) redeem(ctx context.Context, permit string) ([]*preceptv1.Obligation, error) {
	if permit == "" {
		return nil, errors.New("the ALLOW came with no permit")
	}
	res, err := send(ctx, k.Client, 0, preceptv1.NewDecisionServiceClient(k.executor()).Redeem, &preceptv1.RedeemRequest{
		Permit: permit, Action: k.action, ArgsJson: k.args, IdempotencyKey: rand.Text(), OmitTrace: true,
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("the executor could not redeem its permit: %w", err)
	case !isVerdict(res.GetVerdict(), res.GetDecisionId()) || res.GetPermitDecisionId() != k.decisionID:
		return nil, errNoVerdict
	case res.GetVerdict() != allow:
		return nil, k.refusal(res, "")
	}
	return res.GetObligations(), nil
}

// release reports an ALLOW that nobody ran as failed, so that caps stop counting it.
// It goes on after a cancellation, but not past the caller's deadline.
func (k *call) release(ctx context.Context) {
	until := time.Now().Add(releaseTimeout)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(until) {
		until = deadline
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), until)
	defer cancel()
	if err := k.Report(ctx, k.decisionID, Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}); err != nil {
		slog.Warn("Precept still counts an action that did not run", "decision", k.decisionID, "error", err)
	}
}
