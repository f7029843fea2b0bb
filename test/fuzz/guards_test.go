package fuzz

import (
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/clients/gateway"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// The file is only read: nothing is started or dialled.
func FuzzGatewayFiles(f *testing.F) {
	const secret = "the-value-of-a-secret"
	env := gateway.NewEnvironment([]string{"PATH=/bin", "KEY=" + secret})
	seeds(f, `{"mcpServers":{"a":{"command":"x","args":["${KEY}","\/"],"env":{"K":"${NONE:-d}"}},`+"\n\t"+`"b":{"type":"http","url":"https://example.com/${KEY}","headers":{"A":"Bearer ${env:KEY}"}}}}`,
		"mcpServers:\n  a: {command: x, prefix: p., disabled: true}\n  b: {url: '${KEY}'}\n")
	f.Fuzz(func(t *testing.T, text string) {
		all, err := env.Read(input.File{Name: "mcp.json", Text: text})
		if refused(t, err, "mcp.json", text) && strings.Contains(err.Error(), secret) && !strings.Contains(text, secret) {
			t.Fatalf("%q gives a secret away: %v", text, err)
		}
		for _, u := range all {
			if err == nil && (u.URL == "") == (len(u.Command) == 0) {
				t.Fatalf("%q gives %+v", text, u)
			}
		}
	})
}

// Whatever a server says of a tool, the draft is a schema with at most that one action.
func FuzzDraftsOfTools(f *testing.F) {
	f.Add("pay", "Pays.\nactions: {}", `{"type":"object","required":["a"],"$defs":{"d":{"type":"object","properties":{"n":{"type":["integer","null"]},"d":{"$ref":"#/$defs/d"}}}},`+
		`"properties":{"a":{"type":"string","format":"date","enum":["x: y","no"]},"b c":{"type":"array","items":{"$ref":"#/$defs/d"}},"m":{"additionalProperties":{"anyOf":[{"type":"number"}]}}}}`)
	f.Fuzz(func(t *testing.T, name, description, inputSchema string) {
		tool := &mcp.Tool{Name: strings.ToValidUTF8(name, ""), Description: strings.ToValidUTF8(description, "")}
		if json.Unmarshal([]byte(inputSchema), &tool.InputSchema) != nil {
			return
		}
		text := strings.Join(gateway.DraftSchema([]*mcp.Tool{tool}), "\n")
		decl, err := schema.Parse("schema.yaml", text)
		var s *schema.Schema
		if err == nil {
			s, err = schema.New(decl)
		}
		if err != nil || len(s.Actions) > 1 || len(s.Actions) == 1 && s.Actions[tool.Name] == nil {
			t.Fatalf("%v in\n%s", err, text)
		}
	})
}
