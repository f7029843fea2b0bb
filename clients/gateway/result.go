package gateway

import (
	"context"
	"errors"
	"slices"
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
			if !r.NeedsConfirmation() {
				text += " Once it is approved, make the same call again."
			}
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

// The versions of the protocol that brought a kind of content.
const (
	firstWithAudio = "2025-03-26"
	firstWithLinks = "2025-06-18"
)

// toolFor returns a tool as a client of some version can read it. An older one refuses
// the whole list for an output that is no object, or a property whose schema is true or false.
func toolFor(version string, t *mcp.Tool) *mcp.Tool {
	if version > lastWithSessions {
		return t
	}
	older := *t
	older.InputSchema, older.OutputSchema = objectSchema(t.InputSchema), objectSchema(t.OutputSchema)
	return &older
}

// objectSchema returns nil for a schema that is not of type object.
func objectSchema(schema any) any {
	text, _ := schema.(jsontext.Value)
	var members, properties map[string]jsontext.Value
	var kind string
	if unmarshal(text, &members) != nil || unmarshal(members["type"], &kind) != nil || kind != "object" {
		return nil
	}
	changed := false
	_ = unmarshal(members["properties"], &properties) // it may have none
	for name, property := range properties {
		if equivalent, isBool := map[string]string{"true": `{}`, "false": `{"not":{}}`}[string(property)]; isBool {
			properties[name] = jsontext.Value(equivalent)
			changed = true
		}
	}
	if !changed {
		return text
	}
	members["properties"], _ = marshal(properties) // it was read from JSON
	return members
}

// resultFor turns into JSON text each part of a result that a client of some version could not read.
func resultFor(version string, result *mcp.CallToolResult) *mcp.CallToolResult {
	if version > lastWithSessions {
		return result
	}
	for i, part := range result.Content {
		_, isAudio := part.(*mcp.AudioContent)
		_, isLink := part.(*mcp.ResourceLink)
		if isAudio && version < firstWithAudio || isLink && version < firstWithLinks {
			text, _ := part.MarshalJSON() // it was read from JSON
			result.Content[i] = &mcp.TextContent{Text: string(text)}
		}
	}
	if value, ok := result.StructuredContent.(jsontext.Value); ok && value.Kind() != '{' {
		result.StructuredContent = nil
		if !slices.ContainsFunc(result.Content, func(part mcp.Content) bool { return isJSONTextOf(part, value) }) {
			result.Content = append(result.Content, &mcp.TextContent{Text: string(value)})
		}
	}
	return result
}

// isJSONTextOf reports whether a part is the JSON text of a value.
func isJSONTextOf(part mcp.Content, value jsontext.Value) bool {
	text, isText := part.(*mcp.TextContent)
	return isText && canonical([]byte(text.Text)) == canonical(value)
}
