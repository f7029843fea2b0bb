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

	longestHold    = 30 * time.Second // under the minute after which proxies tend to hang up
	longestRelease = 2 * time.Second
)

var errNoVerdict = errors.New("the answer is not a verdict")

// A Clearance is leave to run one call, once, now.
type Clearance struct {
	// DecisionID names the ALLOW to [Client.Report].
	DecisionID string

	duties []duty
}

// A call is one tool call on its way to a [Clearance].
type call struct {
	*Client
	action, args            string
	id, principal, reviewID string
	wait                    time.Duration
	refresh                 func(context.Context, json.RawMessage) error
	handlers                map[string]Handler

	key        string
	shared     bool   // the key came from the id, so an ALLOW may be one that has already been run
	attempt    string // tells this call from others with the same key
	decisionID string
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
		k.shared, k.attempt = true, rand.Text()
		k.key = digest(fmt.Appendf(nil, "%q", []string{k.id, action, k.principal, k.args})) // some hosts use an id again
	}
	clearance, err := k.authorize(ctx)
	if refusal, is := err.(*Refusal); is { //nolint:errorlint // one that a callback's error wraps is another call's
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
	anothers := k.shared && res.GetAttemptId() != k.attempt // an earlier call got this ALLOW
	mayHaveRun := &Refusal{Action: k.action, Verdict: deny, DecisionID: k.decisionID, MayHaveRun: true}
	duties, err := k.duties(res.GetObligations())
	switch {
	case anothers && (k.config.ExecutorToken == "" || res.GetPermit() == ""):
		return nil, mayHaveRun
	case k.config.ExecutorToken == "" && res.GetRedeemRequired():
		return nil, errors.New("its permit must be redeemed, and there is no executor's token; set PRECEPT_EXECUTOR_TOKEN")
	case k.config.ExecutorToken == "":
	case err == nil || k.shared: // only spending a shared ALLOW's permit shows that nobody ran it
		obligations, refused := k.redeem(ctx, res.GetPermit())
		if _, answered := errors.AsType[*Refusal](refused); refused != nil && !answered && anothers && res.GetRepeated() {
			return nil, mayHaveRun
		} else if answered || refused != nil && k.shared {
			return nil, refused
		} else if err = cmp.Or(err, refused); err == nil {
			duties, err = k.duties(obligations)
		}
	}
	if err == nil {
		err = cmp.Or(prepare(ctx, duties), ctx.Err())
	}
	if err != nil {
		k.release(ctx)
		return nil, err
	}
	return &Clearance{DecisionID: k.decisionID, duties: duties}, nil
}

// An answer is that to a request, or to a redemption.
type answer interface {
	GetDecisionId() string
	GetVerdict() preceptv1.Verdict
	GetReasons() []*preceptv1.Reason
}

// refusal takes an answer that is no ALLOW. A permit that other calls could hold may be refused because one of them spent it.
func (k *call) refusal(res answer, reviewID string) *Refusal {
	spent := slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool { return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_PERMIT_REFUSED })
	return &Refusal{Action: k.action, Verdict: res.GetVerdict(), Reasons: res.GetReasons(), DecisionID: res.GetDecisionId(), ReviewID: reviewID, MayHaveRun: k.shared && spent}
}

// decide returns a sound answer: the first, or the last of those that reviews led to.
func (k *call) decide(ctx context.Context) (*preceptv1.ValidateActionResponse, error) {
	res, err := k.validate(ctx)
	until := time.Now().Add(k.wait)
	// A shared key goes on giving its first REVIEW, so even without a wait that case is looked at.
	for again := k.wait > 0 || k.shared; again && err == nil && res.GetVerdict() == review; again = time.Now().Before(until) {
		k.reviewID = res.GetReviewId()
		if answered, err := k.await(ctx, until); !answered {
			return res, err
		} else if res, err = k.validate(ctx); err != nil || res.GetReviewId() == k.reviewID {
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
	} else if k.refresh != nil {
		if err := k.refresh(ctx, json.RawMessage(k.args)); err != nil {
			return nil, fmt.Errorf("the facts could not be refreshed: %w", err)
		}
	}
	ask := func() (*preceptv1.ValidateActionResponse, error) {
		return send(ctx, k.Client, 0, preceptv1.NewDecisionServiceClient(k.Conn()).ValidateAction, &preceptv1.ValidateActionRequest{
			Action: k.action, ArgsJson: k.args, Principal: k.principal, IdempotencyKey: k.key, ReviewId: k.reviewID,
			AttemptId: k.attempt, WantPermit: k.config.ExecutorToken != "", OmitTrace: true,
		})
	}
	res, err := ask()
	if k.shared && status.Code(err) == codes.AlreadyExists { // another task used the same id, so this is a new call
		k.key, k.shared = rand.Text(), false
		res, err = ask()
	}
	if err != nil {
		return nil, err
	} else if !sound(res.GetVerdict(), res.GetDecisionId()) || res.GetDryRun() || res.GetVerdict() == review && res.GetReviewId() == "" {
		return nil, errNoVerdict
	}
	k.decisionID = res.GetDecisionId()
	return res, nil
}

func sound(v preceptv1.Verdict, decisionID string) bool {
	return decisionID != "" && slices.Contains([]preceptv1.Verdict{allow, deny, review}, v)
}

// await reports whether the review came to a point, in time, at which asking again can help.
func (k *call) await(ctx context.Context, until time.Time) (bool, error) {
	for {
		hold := min(max(time.Until(until), 0), longestHold)
		res, err := send(ctx, k.Client, hold, preceptv1.NewReviewServiceClient(k.Conn()).GetReview, &preceptv1.GetReviewRequest{ReviewId: k.reviewID, Wait: durationpb.New(hold)})
		if err != nil {
			return false, err
		}
		switch res.GetReview().GetStatus() {
		case preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED, preceptv1.ReviewStatus_REVIEW_STATUS_REJECTED,
			preceptv1.ReviewStatus_REVIEW_STATUS_EXPIRED, preceptv1.ReviewStatus_REVIEW_STATUS_USED:
			return true, nil
		case preceptv1.ReviewStatus_REVIEW_STATUS_NEEDS_FACTS:
			return k.shared && k.wait == 0, nil // they may have come since the key's first answer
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
	case !sound(res.GetVerdict(), res.GetDecisionId()) || res.GetPermitDecisionId() != k.decisionID:
		return nil, errNoVerdict
	case res.GetVerdict() != allow:
		return nil, k.refusal(res, "")
	}
	return res.GetObligations(), nil
}

// release gives back the count of an ALLOW that nobody ran. It outlives a cancellation, but not the caller's deadline.
func (k *call) release(ctx context.Context) {
	until := time.Now().Add(longestRelease)
	if deadline, has := ctx.Deadline(); has && deadline.Before(until) {
		until = deadline
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), until)
	defer cancel()
	if err := k.Report(ctx, k.decisionID, Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}); err != nil {
		slog.Warn("Precept still counts an action that did not run", "decision", k.decisionID, "error", err)
	}
}
