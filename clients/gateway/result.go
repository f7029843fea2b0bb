package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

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

// failed is a result rather than an error of the protocol, so that the model reads it.
func failed(err error, decisionID string) *mcp.CallToolResult {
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
	var read mcp.CallToolResult
	var exact struct{ StructuredContent json.RawMessage }
	if errors.Join(json.Unmarshal(text, &read), json.Unmarshal(text, &exact)) != nil {
		return nil, errors.New("its server's answer is not a result")
	} else if read.NeedsInput() || read.InputRequests != nil {
		return nil, errors.New("its server asked for more input, which the gateway does not pass on")
	}
	result := &mcp.CallToolResult{Content: read.Content, IsError: read.IsError}
	if read.StructuredContent != nil {
		result.StructuredContent = exact.StructuredContent
	}
	return result, nil
}

// meet puts each part of a result through the obligations. Prose, an image or a resource goes as no
// JSON at all: that passes where nothing must be removed, and withholds the result where something must.
func meet(ctx context.Context, c *precept.Clearance, result *mcp.CallToolResult) (err error) {
	for _, part := range result.Content {
		var text json.RawMessage
		prose, isText := part.(*mcp.TextContent)
		if isText {
			text = json.RawMessage(prose.Text)
		}
		if text, err = c.Finish(ctx, text); err != nil {
			return err
		} else if isText {
			prose.Text, prose.Meta = string(text), nil
		}
	}
	if text, has := result.StructuredContent.(json.RawMessage); has {
		result.StructuredContent, err = c.Finish(ctx, text)
	}
	return err
}
