package precept

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ErrNoEffect is for a tool to wrap in its error when it surely did nothing, so
// that its ALLOW stops counting. After any other error it may have acted.
var ErrNoEffect = errors.New("nothing was done")

// A reportedNoEffect is an [ErrNoEffect] that a guard has reported. If another guarded tool
// called that one, the error does not show that the outer tool had no effect.
type reportedNoEffect struct{ error }

func (r reportedNoEffect) Unwrap() error { return r.error }

// An Outcome is what became of an allowed call.
type Outcome struct {
	// Status is SUCCEEDED, UNDONE, or FAILED where the call surely had no effect.
	Status preceptv1.OutcomeStatus
	// Result may be nil. Only its SHA-256 is sent.
	Result []byte
	// Record is the id of what the call produced, and Cost is like "0.0042 USD". Both may be empty.
	Record, Cost string
}

// Report is the second half of [Guard], and may be called in another process. It
// needs only the executor's token, and with none it does nothing.
func (c *Client) Report(ctx context.Context, decisionID string, o Outcome) error {
	if c.config.ExecutorToken == "" {
		return nil
	}
	req := &preceptv1.ReportOutcomeRequest{DecisionId: decisionID, Status: o.Status, Record: o.Record, Cost: o.Cost}
	if o.Result != nil {
		req.ResultDigest = digest(o.Result)
	}
	res, err := send(ctx, c, 0, preceptv1.NewDecisionServiceClient(c.executor()).ReportOutcome, req)
	if err == nil && res.GetOutcome() == nil {
		return errors.New("the answer is not an outcome")
	}
	return err
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

type outcomeKey struct{}

// Produced is for a guarded tool to call with its context, before it returns. It
// puts the id of the record that it made, and its cost, in the outcome. Either may be empty.
func Produced(ctx context.Context, record, cost string) {
	if o, guarded := ctx.Value(outcomeKey{}).(*Outcome); guarded {
		o.Record, o.Cost = record, cost
	}
}
