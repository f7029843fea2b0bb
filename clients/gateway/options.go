package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The gateway's own tool, which tells a model what is open.
const (
	optionsToolName    = "precept_options"
	optionsPageSize    = 50
	optionsDescription = "List what you may do for this customer now, and within which limits. " +
		"Call it before you offer or promise anything. It does nothing, and reserves nothing."
	optionsSchema = `{"type":"object","properties":{
		"action":{"type":"string","description":"Only this tool. Leave it out for all."},
		"args":{"type":"object","description":"Some of that tool's arguments, if you know them."},
		"page_token":{"type":"string","description":"From the last line of the page before."}}}`
)

func optionsTool() *mcp.Tool {
	return &mcp.Tool{
		Name: optionsToolName, Description: optionsDescription, InputSchema: jsontext.Value(optionsSchema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
}

// hasOptionsTool reports whether an agent gets the tool. An action of the same name goes first.
func hasOptionsTool(who *preceptv1.WhoAmIResponse) bool {
	return who.GetGrant().GetOptions() && !slices.Contains(who.GetActions(), optionsToolName)
}

func (g *Gateway) listOptions(ctx context.Context, c caller, args jsontext.Value) *mcp.CallToolResult {
	var query struct {
		Action    string         `json:"action"`
		Args      jsontext.Value `json:"args"`
		PageToken string         `json:"page_token"`
	}
	if unmarshal(args, &query) != nil {
		return errorResult(fmt.Errorf("%s did not run: give action and page_token as strings, and args as an object", optionsToolName), "")
	}
	req := &preceptv1.ListOptionsRequest{Principal: g.Principal, Action: query.Action, PageSize: optionsPageSize, PageToken: query.PageToken}
	if given := string(compactArguments(query.Args)); given != "{}" {
		req.ArgsJson = given
	}
	page, err := c.ListOptions(ctx, req)
	if err != nil {
		return errorResult(fmt.Errorf("the options could not be listed: %w", err), "")
	}
	var lines []string
	for _, option := range page.GetOptions() {
		lines = append(lines, option.GetText())
	}
	if next := page.GetNextPageToken(); next != "" {
		lines = append(lines, fmt.Sprintf("There are more. Call again with the same action and args, and the page_token %q.", next))
	} else if len(lines) == 0 {
		lines = append(lines, "There are no options.")
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Join(lines, "\n")}}}
}
