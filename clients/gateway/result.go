package gateway

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The keys of a result's _meta. A call may offer a review under the same key.
const (
	decisionMeta = "precept/decision_id"
	verdictMeta  = "precept/verdict"
	reviewMeta   = "precept/review_id"
)

// callMeta is the key under which a host may name a call, so that it runs once however often it is sent.
const callMeta = "precept/call_id"

// errorResult returns an error as a tool's result rather than as an error of the protocol, so that the model reads it.
func errorResult(err error, decisionID string) *mcp.CallToolResult {
	text, meta := err.Error(), mcp.Meta{}
	if r, refused := errors.AsType[*precept.Refusal](err); refused {
		decisionID = r.DecisionID
		if r.Cause == nil {
			meta[verdictMeta] = strings.TrimPrefix(r.Verdict.String(), "VERDICT_")
		}
		if r.ReviewID != "" && r.Verdict == preceptv1.Verdict_VERDICT_REVIEW {
			meta[reviewMeta] = r.ReviewID
			text += " Once it is approved, make the same call again."
		}
	}
	if decisionID != "" {
		meta[decisionMeta] = decisionID
	}
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}, Meta: meta}
}

// readResult keeps a result's content, with every digit of its numbers, and leaves out the rest.
func readResult(text []byte) (*mcp.CallToolResult, error) {
	var parsed mcp.CallToolResult
	var exact struct{ StructuredContent jsontext.Value }
	if errors.Join(unmarshal(text, &parsed), unmarshal(text, &exact)) != nil {
		return nil, errors.New("its server's answer is not a result")
	} else if parsed.NeedsInput() || parsed.InputRequests != nil {
		return nil, errors.New("its server asked for more input, which the gateway does not pass on")
	}
	result := &mcp.CallToolResult{Content: parsed.Content, IsError: parsed.IsError}
	if parsed.StructuredContent != nil {
		result.StructuredContent = exact.StructuredContent
	}
	return result, nil
}

// meetObligations puts each part of a result through the obligations. An image or a resource is passed to them as nil, which
// like free text is not JSON. So it passes where nothing must be redacted, and withholds the result where something must.
func meetObligations(ctx context.Context, c *precept.Clearance, result *mcp.CallToolResult) (err error) {
	for _, part := range result.Content {
		var text []byte
		textPart, isText := part.(*mcp.TextContent)
		if isText {
			text = []byte(textPart.Text)
		}
		if text, err = c.Finish(ctx, text); err != nil {
			return err
		}
		if isText {
			textPart.Text, textPart.Meta = string(text), nil
		}
	}
	if text, ok := result.StructuredContent.(jsontext.Value); ok {
		redacted, err := c.Finish(ctx, []byte(text))
		result.StructuredContent = jsontext.Value(redacted)
		return err
	}
	return nil
}
