package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// answer answers a call of the gateway's own tool, and guards any other.
func (g *Gateway) answer(ctx context.Context, name string, req *mcp.CallToolRequest) *mcp.CallToolResult {
	c := g.callerOf(req)
	if name == optionsToolName {
		who, err := c.identify(ctx)
		if err != nil {
			return errorResult(fmt.Errorf("%s did not run: %w", name, err), "")
		} else if hasOptionsTool(who) {
			return g.listOptions(ctx, c, compactArguments(req.Params.Arguments))
		}
	}
	defer g.recheckClosed(c)
	return g.call(ctx, c, name, req)
}

// call guards one tool call. Of the request, only the name and the arguments go upstream.
func (g *Gateway) call(ctx context.Context, c caller, name string, req *mcp.CallToolRequest) *mcp.CallToolResult {
	g.calls.RLock()
	defer g.calls.RUnlock()
	u := g.upstreams.owner(name)
	if u.has(name) && !u.awaitSession(ctx) { // asking would only use up a cap, or a person's approval
		return errorResult(fmt.Errorf("%s did not run: %w", name, errDown), "")
	}
	args := compactArguments(req.Params.Arguments)
	d := &dialog{req: req, key: keyOf(c, name, args), secret: []byte(c.secret)}
	clearance, err := g.authorize(ctx, c, name, args, d)
	if d.question != nil {
		return d.questionResult(name)
	} else if err != nil {
		return errorResult(err, "")
	}
	var meta mcp.Meta
	if clearance.HasChanges {
		meta = mcp.Meta{decisionMeta: clearance.DecisionID}
	}
	result, err := u.call(ctx, name, args, meta)
	outcome := precept.Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}
	switch {
	case errors.Is(err, errDown) || errors.Is(err, errNoTool):
		outcome.Status = preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED
		err = fmt.Errorf("%s did not run: %w", name, err)
	case err != nil:
		if _, withheld := clearance.Finish(ctx, nil); withheld != nil { // an error is free text, which may quote what must be redacted
			err = errors.New("its error is withheld")
		}
		return errorResult(fmt.Errorf("%s failed, and may have had an effect: %w", name, err), clearance.DecisionID)
	default:
		outcome.Record = precept.RecordIn(result, clearance.RecordPath)
		err = meetObligations(ctx, clearance, result)
	}
	if err == nil {
		outcome.Result, _ = marshal(result) // it was read from JSON
	}
	if result == nil || !result.IsError { // a tool may have done half of its work before its error
		if err := c.Report(context.WithoutCancel(ctx), clearance.DecisionID, outcome); err != nil {
			slog.Warn("Precept was not told a call's outcome", "decision", clearance.DecisionID, "error", err)
		}
	}
	if err != nil {
		return errorResult(err, clearance.DecisionID)
	}
	result.Meta = mcp.Meta{decisionMeta: clearance.DecisionID}
	return result
}

// compactArguments returns the bytes that are both validated and forwarded. It removes only spaces, as the SDK would on the wire.
func compactArguments(sent []byte) jsontext.Value {
	if len(sent) == 0 || string(sent) == "null" {
		return jsontext.Value("{}")
	}
	args := jsontext.Value(sent).Clone()
	_ = args.Compact() // what is not JSON stays as it is, for Precept to deny
	return args
}

// authorize offers the review that the same call opened before, asks the customer where a rule says so, and waits for one if it is set to.
func (g *Gateway) authorize(ctx context.Context, c caller, name string, args jsontext.Value, d *dialog) (*precept.Clearance, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, other := range []context.Context{c.requestCtx, g.accepting} {
		defer context.AfterFunc(other, cancel)()
		if other.Err() != nil { // AfterFunc would cancel a moment later, in a goroutine
			cancel()
		}
	}
	answered, err := d.relayAnswer(ctx, c, name)
	if err != nil {
		return nil, err
	}
	key, meta := d.key, d.req.Params.Meta
	offered, _ := meta[reviewMeta].(string)
	callID, _ := meta[callMeta].(string)
	ask := func(reviewID string, more ...precept.Option) (*precept.Clearance, error) {
		options := append(more, precept.CallID(callID), precept.Approval(reviewID), d.option(),
			precept.Principal(g.Principal), precept.Meet("redact", precept.Redact()))
		clearance, err := c.Authorize(ctx, name, []byte(args), options...)
		g.approvals.update(key, reviewID, err)
		return clearance, err
	}
	// The review is remembered before the wait, so that a host which gives up and calls again opens no second one.
	clearance, err := ask(cmp.Or(answered, offered, g.approvals.pending(key)))
	if r, refused := errors.AsType[*precept.Refusal](err); refused && g.Wait > 0 && r.Cause == nil && r.ReviewID != "" {
		return ask(r.ReviewID, precept.Wait(g.Wait))
	}
	return clearance, err
}

// A caller is the agent behind one request. Over stdio, who is nil.
type caller struct {
	*precept.Client
	who        *preceptv1.WhoAmIResponse
	secret     string          // signs the questions to its customer; empty if it may not answer any
	requestCtx context.Context // ends when the host has gone, so that nobody would get the reply
}

const callerKey = "caller"

func (g *Gateway) callerOf(req mcp.Request) caller {
	extra := req.GetExtra()
	if extra == nil || extra.Header == nil {
		return caller{Client: g.Client, secret: g.Secret, requestCtx: context.Background()}
	} else if extra.TokenInfo == nil { // over HTTP, nobody may fall back on the gateway's own token
		return caller{Client: g.Client.As("").WithConfirmer(""), requestCtx: context.Background()}
	}
	return extra.TokenInfo.Extra[callerKey].(caller)
}

// name is the same for each token of one agent in one task, so that a renewed token keeps its session and its approvals.
func (c caller) name() string {
	grant := c.who.GetGrant()
	return fmt.Sprintf("%q", []string{c.who.GetTenant(), grant.GetName(), grant.GetTask(), grant.GetPrincipal()})
}

// identify returns whose token the caller has.
func (c caller) identify(ctx context.Context) (*preceptv1.WhoAmIResponse, error) {
	if c.who != nil {
		return c.who, nil
	}
	return c.WhoAmI(ctx)
}

// list returns the tools whose actions the caller was granted.
func (g *Gateway) list(ctx context.Context, c caller, version string) (mcp.Result, error) {
	who, err := c.identify(ctx)
	if err != nil {
		return nil, fmt.Errorf("no tool is listed, since Precept could not say which were granted: %w", err)
	}
	var hidden map[string]bool
	if g.HideClosed && who.GetGrant().GetOptions() {
		hidden = g.toolsToHide(ctx, c)
	}
	tools := slices.DeleteFunc(g.upstreams.Tools(), func(t *mcp.Tool) bool { return hidden[t.Name] || !slices.Contains(who.GetActions(), t.Name) })
	if hasOptionsTool(who) {
		tools = append(tools, optionsTool())
	}
	for i, t := range tools {
		tools[i] = toolFor(version, t)
	}
	return &mcp.ListToolsResult{Tools: tools, Cacheable: mcp.Cacheable{CacheScope: "private"}}, nil
}
