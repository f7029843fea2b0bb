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

var (
	errNoVerdict = errors.New("the answer is not a verdict")
	errTooLate   = errors.New("its ALLOW ran out before it could start; call it again")
)

// A Clearance is permission to run one call, once, now.
type Clearance struct {
	// DecisionID names the ALLOW to [Client.Report].
	DecisionID string
	// RecordPath is the schema's `record`, for [RecordIn]. It may be empty.
	RecordPath string
	// StartBy is the time, by this machine's clock, after which the call must not start. It is zero where there is none.
	StartBy time.Time
	// HasChanges says that the action has `changes`, which a source books once its record names the DecisionID.
	HasChanges bool

	handled []handledObligation
}

// A call is one tool call that is being authorized.
type call struct {
	*Client
	action, args            string
	id, principal, reviewID string
	wait                    time.Duration
	refresh                 func(context.Context, json.RawMessage) error
	askCustomer             func(context.Context, Confirmation) (bool, error)
	handlers                map[string]Handler

	key          string // the idempotency key
	hasStableKey bool   // the key was made from the id, so an ALLOW may be one that an earlier attempt has run
	attemptID    string // tells this attempt from others with the same key
	decisionID   string
	askedAt      time.Time // by the wall clock, which unlike the monotonic one runs on while the machine sleeps
}

// Authorize is the first half of [Guard]: it validates a call, asks the customer and waits for a review if asked to,
// redeems the permit, and does what the obligations need before the run. Every error is a [*Refusal].
//
// The caller then runs exactly these arguments, passes the result through [Clearance.Finish], and calls [Client.Report].
func (c *Client) Authorize(ctx context.Context, action string, args json.RawMessage, options ...Option) (*Clearance, error) {
	pending := &call{Client: c, action: action, args: string(args), handlers: map[string]Handler{}, key: rand.Text()}
	for _, option := range options {
		option(pending)
	}
	if pending.id != "" {
		pending.hasStableKey = true
		pending.attemptID = rand.Text()
		pending.key = digest(fmt.Appendf(nil, "%q", []string{pending.id, action, pending.principal, pending.args})) // some hosts use an id again
	}
	clearance, err := pending.authorize(ctx)
	if refusal, ok := err.(*Refusal); ok { //nolint:errorlint // one that a callback's error wraps is another call's
		return nil, refusal
	} else if err != nil {
		return nil, &Refusal{Action: action, DecisionID: pending.decisionID, ReviewID: pending.reviewID, Cause: err}
	}
	return clearance, nil
}

func (c *call) authorize(ctx context.Context) (*Clearance, error) {
	res, err := c.decide(ctx)
	if err != nil {
		return nil, err
	} else if res.GetVerdict() != allow {
		return nil, c.refusal(res, res.GetReviewId())
	}
	isFromEarlierAttempt := c.hasStableKey && res.GetAttemptId() != c.attemptID
	mayHaveRun := &Refusal{Action: c.action, Verdict: deny, DecisionID: c.decisionID, MayHaveRun: true}
	handled, err := c.findHandlers(res.GetObligations())
	switch {
	case isFromEarlierAttempt && (c.config.ExecutorToken == "" || res.GetPermit() == ""):
		return nil, mayHaveRun
	case c.config.ExecutorToken == "" && res.GetRedeemRequired():
		return nil, errors.New("its permit must be redeemed, and there is no executor's token; set PRECEPT_EXECUTOR_TOKEN")
	case c.config.ExecutorToken == "":
	case err == nil || c.hasStableKey: // with a stable key, only spending the permit shows that nobody ran the action
		obligations, redeemErr := c.redeem(ctx, res.GetPermit())
		_, isRefusal := errors.AsType[*Refusal](redeemErr)
		if redeemErr != nil && !isRefusal && isFromEarlierAttempt && res.GetRepeated() {
			return nil, mayHaveRun
		} else if isRefusal || redeemErr != nil && c.hasStableKey {
			return nil, redeemErr
		}
		if err = cmp.Or(err, redeemErr); err == nil {
			handled, err = c.findHandlers(obligations)
		}
	}
	execution := res.GetExecution()
	clearance := &Clearance{DecisionID: c.decisionID, RecordPath: execution.GetRecordPath(), HasChanges: execution.GetHasChanges(), handled: handled}
	if execution.GetTimeLeft() != nil {
		clearance.StartBy = c.askedAt.Add(execution.GetTimeLeft().AsDuration())
	}
	if err == nil {
		err = cmp.Or(runBeforeHandlers(ctx, handled), ctx.Err())
	}
	if err == nil && !clearance.StartBy.IsZero() && time.Now().After(clearance.StartBy) {
		err = errTooLate
	}
	if err != nil {
		c.release(ctx)
		return nil, err
	}
	return clearance, nil
}

// An answer is the response to a request, or to a redemption.
type answer interface {
	GetDecisionId() string
	GetVerdict() preceptv1.Verdict
	GetReasons() []*preceptv1.Reason
}

// refusal turns an answer that is not an ALLOW into an error. With a stable key, a refused permit may have been spent by another attempt.
func (c *call) refusal(res answer, reviewID string) *Refusal {
	if why := whySourceFailed(res); why != "" { // the review that the call offered may still be good, and the new one is not
		return &Refusal{Action: c.action, Reasons: res.GetReasons(), DecisionID: res.GetDecisionId(), ReviewID: c.reviewID, Cause: errors.New(why)}
	}
	spent := slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool {
		return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_PERMIT_REFUSED
	})
	return &Refusal{
		Action: c.action, Verdict: res.GetVerdict(), Reasons: res.GetReasons(),
		DecisionID: res.GetDecisionId(), ReviewID: reviewID, MayHaveRun: c.hasStableKey && spent,
	}
}

// whySourceFailed returns, for a REVIEW that a live source's failure gave, the text for the model. Nobody can approve such a case.
func whySourceFailed(res answer) string {
	for _, r := range res.GetReasons() {
		if res.GetVerdict() == review && r.GetCode() == preceptv1.ReasonCode_REASON_CODE_SOURCE_UNAVAILABLE {
			return r.GetMessage() + " " + tryAgain
		}
	}
	return ""
}

// decide asks for a verdict. After a REVIEW it waits as long as it may, and asks again each time that the case is answered.
func (c *call) decide(ctx context.Context) (*preceptv1.ValidateActionResponse, error) {
	res, err := c.validateAndConfirm(ctx)
	until := time.Now().Add(c.wait)
	// A stable key keeps getting its first REVIEW, so that case is checked once even with no wait.
	for again := c.wait > 0 || c.hasStableKey; again && err == nil && res.GetVerdict() == review; again = time.Now().Before(until) {
		if whySourceFailed(res) != "" {
			break
		}
		awaited := res.GetReviewId()
		c.reviewID = awaited
		if answered, err := c.awaitReview(ctx, until); !answered {
			return res, err
		}
		if res, err = c.validateAndConfirm(ctx); err != nil || res.GetReviewId() == awaited {
			return res, err
		}
	}
	return res, err
}

func (c *call) validate(ctx context.Context) (*preceptv1.ValidateActionResponse, error) {
	if c.config.Token == "" {
		return nil, errNoToken
	} else if !utf8.ValidString(c.args) {
		return nil, errors.New("its arguments are not UTF-8")
	}
	if c.refresh != nil {
		if err := c.refresh(ctx, json.RawMessage(c.args)); err != nil {
			return nil, fmt.Errorf("the facts could not be refreshed: %w", err)
		}
	}
	ask := func() (*preceptv1.ValidateActionResponse, error) {
		return send(ctx, c.Client, 0, preceptv1.NewDecisionServiceClient(c.Conn()).ValidateAction, &preceptv1.ValidateActionRequest{
			Action: c.action, ArgsJson: c.args, Principal: c.principal, IdempotencyKey: c.key, ReviewId: c.reviewID,
			AttemptId: c.attemptID, WantPermit: c.config.ExecutorToken != "", OmitTrace: true,
		})
	}
	c.askedAt = time.Now().Round(0)
	res, err := ask()
	if c.hasStableKey && status.Code(err) == codes.AlreadyExists { // another task used the same id, so this is a new call
		c.key = rand.Text()
		c.hasStableKey = false
		res, err = ask()
	}
	if err != nil {
		return nil, err
	} else if !isVerdict(res.GetVerdict(), res.GetDecisionId()) || res.GetDryRun() || res.GetVerdict() == review && res.GetReviewId() == "" {
		return nil, errNoVerdict
	}
	c.decisionID = res.GetDecisionId()
	return res, nil
}

func isVerdict(v preceptv1.Verdict, decisionID string) bool {
	return decisionID != "" && slices.Contains([]preceptv1.Verdict{allow, deny, review}, v)
}

// awaitReview waits for the case until a deadline, and reports whether asking again can help.
func (c *call) awaitReview(ctx context.Context, until time.Time) (bool, error) {
	for {
		longPoll := min(max(time.Until(until), 0), maxLongPoll)
		req := &preceptv1.GetReviewRequest{ReviewId: c.reviewID, Wait: durationpb.New(longPoll)}
		res, err := send(ctx, c.Client, longPoll, preceptv1.NewReviewServiceClient(c.Conn()).GetReview, req)
		if err != nil {
			return false, err
		}
		switch res.GetReview().GetStatus() {
		case preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED, preceptv1.ReviewStatus_REVIEW_STATUS_REJECTED,
			preceptv1.ReviewStatus_REVIEW_STATUS_EXPIRED, preceptv1.ReviewStatus_REVIEW_STATUS_USED, preceptv1.ReviewStatus_REVIEW_STATUS_RAN:
			return true, nil
		case preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS:
			return c.hasStableKey && c.wait == 0, nil // the facts may have arrived since the key's first answer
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
func (c *call) redeem(ctx context.Context, permit string) ([]*preceptv1.Obligation, error) {
	if permit == "" {
		return nil, errors.New("the ALLOW came with no permit")
	}
	res, err := send(ctx, c.Client, 0, preceptv1.NewDecisionServiceClient(c.executor()).Redeem, &preceptv1.RedeemRequest{
		Permit: permit, Action: c.action, ArgsJson: c.args, IdempotencyKey: rand.Text(), OmitTrace: true,
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("the executor could not redeem its permit: %w", err)
	case !isVerdict(res.GetVerdict(), res.GetDecisionId()) || res.GetPermitDecisionId() != c.decisionID:
		return nil, errNoVerdict
	case res.GetVerdict() != allow:
		return nil, c.refusal(res, "")
	}
	return res.GetObligations(), nil
}

// release reports an ALLOW that nobody ran as failed, so that caps stop counting it.
// It goes on after a cancellation, but not past the caller's deadline.
func (c *call) release(ctx context.Context) {
	until := time.Now().Add(releaseTimeout)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(until) {
		until = deadline
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), until)
	defer cancel()
	if err := c.Report(ctx, c.decisionID, Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}); err != nil {
		slog.Warn("Precept still counts an action that did not run", "decision", c.decisionID, "error", err)
	}
}
