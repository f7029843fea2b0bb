package precept

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Guard returns a function that runs a tool only when Precept allows the action, and otherwise
// returns a [*Refusal]. The options given here hold for every call, and each call may add its own.
//
// The arguments go to Precept as encoding/json writes them, and the tool gets a copy that is read
// back from that text. So it sees no field that Precept did not, and a number in an `any` as a json.Number.
func Guard[A, R any](
	c *Client, action string, tool func(context.Context, A) (R, error), options ...Option,
) func(context.Context, A, ...Option) (R, error) {
	return func(ctx context.Context, args A, more ...Option) (none R, _ error) {
		args, text, err := copyArgs(args)
		if err != nil {
			return none, &Refusal{Action: action, Cause: fmt.Errorf("its arguments are not JSON: %w", err)}
		}
		clearance, err := c.Authorize(ctx, action, text, slices.Concat(options, more)...)
		if err != nil {
			return none, err
		}
		outcome := &Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}
		result, err := tool(context.WithValue(ctx, runKey{}, run{clearance.DecisionID, outcome}), args)
		switch _, isFromNestedTool := errors.AsType[reportedNoEffect](err); {
		case err == nil:
			if outcome.Record == "" {
				outcome.Record = RecordIn(result, clearance.RecordPath)
			}
			result, outcome.Result, err = finish(ctx, clearance, result)
		case errors.Is(err, ErrNoEffect) && !isFromNestedTool:
			outcome.Status, outcome.Record = preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED, ""
			err = reportedNoEffect{err}
		default:
			return none, err
		}
		c.reportOrLog(context.WithoutCancel(ctx), clearance.DecisionID, *outcome)
		if err != nil {
			return none, err
		}
		return result, nil
	}
}

// copyArgs returns a copy of some arguments that shares nothing with them, and that copy's JSON.
func copyArgs[A any](args A) (A, json.RawMessage, error) {
	text, err := encode(args)
	if err == nil {
		args, err = decode[A](text)
	}
	if err == nil {
		text, err = encode(args) // reading it back may have filled in a default
	}
	if string(text) == "null" {
		text = json.RawMessage("{}")
	}
	return args, text, err
}

// finish returns what may be seen of a result, and its JSON if it has any.
func finish[R any](ctx context.Context, c *Clearance, result R) (R, json.RawMessage, error) {
	text, err := encode(result)
	if !slices.ContainsFunc(c.handled, func(o handledObligation) bool { return o.After != nil }) {
		return result, text, nil
	} else if err != nil {
		return result, nil, fmt.Errorf("%w: it is not JSON: %w", ErrWithheld, err)
	}
	if text, err = c.Finish(ctx, text); err != nil {
		return result, nil, err
	}
	if result, err = decode[R](text); err != nil {
		return result, nil, fmt.Errorf("%w: what the obligations left of it is not a %T", ErrWithheld, result)
	}
	return result, text, nil
}

func encode(v any) (json.RawMessage, error) {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(text.Bytes()), nil
}

// decode keeps every digit of a number.
func decode[T any](text []byte) (v T, _ error) {
	if !json.Valid(text) {
		return v, errors.New("it is not one JSON value")
	}
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	err := d.Decode(&v)
	return v, err
}

// An Option changes how a call is guarded. Of two that set the same thing, the later wins.
type Option func(*call)

// Principal names the node that the agent acts for, such as "Customer/7". The default is the token's.
func Principal(node string) Option { return func(c *call) { c.principal = node } }

// CallID gives the host's id of the tool call. A call that comes again with the same id and
// arguments gets the same decision, and is refused if it may have run.
func CallID(id string) Option { return func(c *call) { c.id = id } }

// Approval offers the review that an earlier [Refusal] of the same call named.
func Approval(reviewID string) Option { return func(c *call) { c.reviewID = reviewID } }

// Wait holds a REVIEW for up to so long, and asks again once people have answered it.
func Wait(d time.Duration) Option { return func(c *call) { c.wait = d } }

// Refresh is called before Precept is asked, and again after a wait, to load
// the facts that the call turns on. If it fails, the tool does not run.
func Refresh(load func(ctx context.Context, args json.RawMessage) error) Option {
	return func(c *call) { c.refresh = load }
}

// Meet says how to meet the obligations of a name. A call that comes with any other does not run.
func Meet(name string, h Handler) Option { return func(c *call) { c.handlers[name] = h } }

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
	return c.report(ctx, c.executor(), req)
}

func (c *Client) report(ctx context.Context, as grpc.ClientConnInterface, req *preceptv1.ReportOutcomeRequest) error {
	res, err := send(ctx, c, 0, preceptv1.NewDecisionServiceClient(as).ReportOutcome, req)
	if err == nil && res.GetOutcome() == nil {
		return errors.New("the answer is not an outcome")
	}
	return err
}

// reportOrLog reports an outcome, without its record or its cost if Precept refuses them.
func (c *Client) reportOrLog(ctx context.Context, decisionID string, o Outcome) {
	if o.Record != "" && !isID(o.Record) {
		slog.Warn("an outcome will lack its record, which is not an id", "decision", decisionID)
		o.Record = ""
	}
	err := c.Report(ctx, decisionID, o)
	if status.Code(err) == codes.InvalidArgument && o.Cost != "" {
		slog.Warn("an outcome will lack its cost", "decision", decisionID, "error", err)
		o.Cost = ""
		err = c.Report(ctx, decisionID, o)
	}
	if err != nil {
		slog.Warn("Precept was not told an action's outcome", "decision", decisionID, "error", err)
	}
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// A run is what a guarded tool's context holds, under runKey.
type run struct {
	decisionID string
	outcome    *Outcome
}

type runKey struct{}

// DecisionID returns the id of the ALLOW under which a guarded tool runs, given the tool's context. Elsewhere it returns "".
func DecisionID(ctx context.Context) string {
	r, _ := ctx.Value(runKey{}).(run)
	return r.decisionID
}

// Produced is for a guarded tool to call with its context, before it returns. It
// puts the id of the record that it made, and its cost, in the outcome. Either may be empty.
// With no record, the guard takes the one that the schema's `record` finds in the result.
func Produced(ctx context.Context, record, cost string) {
	if r, guarded := ctx.Value(runKey{}).(run); guarded {
		r.outcome.Record, r.outcome.Cost = record, cost
	}
}
