package gateway

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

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
