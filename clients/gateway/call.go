package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// call guards one tool call. Of the request, only the name and the arguments go upstream.
func (g *Gateway) call(ctx context.Context, c caller, name string, params *mcp.CallToolParamsRaw) *mcp.CallToolResult {
	g.calls.RLock()
	defer g.calls.RUnlock()
	u := g.upstreams.owner(name)
	if u.has(name) && !u.awaitSession(ctx) { // asking now would only spend a count, or a person's approval
		return failed(fmt.Errorf("%s did not run: %w", name, errDown), "")
	}
	args := arguments(params.Arguments)
	clearance, err := g.authorize(ctx, c, name, args, params.Meta)
	if err != nil {
		return failed(err, "")
	}
	result, err := u.call(ctx, name, args)
	outcome := precept.Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}
	switch {
	case errors.Is(err, errDown) || errors.Is(err, errNoTool):
		outcome.Status, err = preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED, fmt.Errorf("%s did not run: %w", name, err)
	case err != nil:
		if _, withheld := clearance.Finish(ctx, nil); withheld != nil { // an error is prose, which may quote what must be removed
			err = errors.New("its error is withheld")
		}
		return failed(fmt.Errorf("%s failed, and may have had an effect: %w", name, err), clearance.DecisionID)
	default:
		err = meet(ctx, clearance, result)
	}
	if err == nil {
		outcome.Result, _ = json.Marshal(result) // it was read from JSON
	}
	if result == nil || !result.IsError { // a tool may have done half of its work before its error
		if err := c.Report(context.WithoutCancel(ctx), clearance.DecisionID, outcome); err != nil {
			slog.Warn("Precept was not told a call's outcome", "decision", clearance.DecisionID, "error", err)
		}
	}
	if err != nil {
		return failed(err, clearance.DecisionID)
	}
	result.Meta = mcp.Meta{decisionMeta: clearance.DecisionID}
	return result
}

// arguments returns the bytes that are both validated and forwarded. Only the spaces go, as they would on the wire.
func arguments(sent json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	if len(sent) == 0 || string(sent) == "null" {
		return json.RawMessage("{}")
	} else if json.Compact(&text, sent) != nil {
		return sent // for Precept to deny
	}
	return text.Bytes()
}

// authorize offers the review that the same call opened before, and waits for one if it is set to.
func (g *Gateway) authorize(ctx context.Context, c caller, name string, args json.RawMessage, meta mcp.Meta) (*precept.Clearance, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, other := range []context.Context{c.present, g.open} {
		defer context.AfterFunc(other, cancel)()
		if other.Err() != nil { // at once, and not in a goroutine
			cancel()
		}
	}
	key := keyOf(c, name, args)
	offered, _ := meta[reviewMeta].(string)
	callID, _ := meta[callMeta].(string)
	ask := func(reviewID string, more ...precept.Option) (*precept.Clearance, error) {
		options := append(more, precept.CallID(callID), precept.Approval(reviewID), precept.Principal(g.Principal), precept.Meet("redact", precept.Redact()))
		clearance, err := c.Authorize(ctx, name, args, options...)
		g.approvals.note(key, reviewID, err)
		return clearance, err
	}
	// The review is noted before the wait, so that a host which gives up and calls again opens no second one.
	clearance, err := ask(cmp.Or(offered, g.approvals.pending(key)))
	if r, refused := errors.AsType[*precept.Refusal](err); refused && g.Wait > 0 && r.Cause == nil && r.ReviewID != "" {
		return ask(r.ReviewID, precept.Wait(g.Wait))
	}
	return clearance, err
}
