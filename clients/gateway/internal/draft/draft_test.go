package draft_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/precept-graph/precept/clients/gateway/internal/draft"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var update = flag.Bool("update", false, "rewrite testdata/schema.yaml")

const policy = "{policy: all, version: 1, permits: [ping], rules: [{id: always, require: 'true', because: Never.}]}"

func schemaOf(tools ...*mcp.Tool) string {
	return strings.Join(draft.Schema(append(tools, &mcp.Tool{Name: "ping"})), "\n") + "\n"
}

func TestTheDraftLoadsAndTakesTheToolsCalls(t *testing.T) {
	var tools []*mcp.Tool
	if text, err := os.ReadFile("testdata/tools.json"); err != nil || json.Unmarshal(text, &tools) != nil {
		t.Fatalf("the tools cannot be read: %v", err)
	}
	got := schemaOf(tools...)
	if *update {
		if err := os.WriteFile("testdata/schema.yaml", []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile("testdata/schema.yaml"); got != string(want) {
		t.Errorf("testdata/schema.yaml differs from this; if it is right, run with -update:\n%s", got)
	}
	tt := tenanttest.New(t, "2026-03-01")
	tt.Pack(got, strings.Replace(policy, "ping", "create_order", 1))
	for args, want := range map[string]preceptv1.Verdict{
		`{"lines":[{"sku":"a","count":2}],"ship_to":{"city":"Oslo"},"bill_to":null,"due":"2026-03-01","speed":"no","delta":-0.5,"labels":{"a":1}}`: tenanttest.Allow,
		`{"lines":[],"ship_to":{"city":"Oslo"},"speed":"warp"}`: tenanttest.Deny,
		`{"lines":[],"ship_to":{"city":"Oslo"},"weight":-1}`:    tenanttest.Deny,
		`{"lines":[]}`: tenanttest.Deny,
	} {
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "create_order", ArgsJson: args}, want)
	}
}

func TestAnyListOfToolsDraftsASchemaThatLoads(t *testing.T) {
	if err := flag.Set("rapid.seed", "7"); err != nil {
		t.Fatal(err)
	}
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"a", "A", "a b", " a", "1", "null", "<<", "id", "x\n  y: z", "#", "list", "\u2028", "Null", "a-", "-"}))
	var schema func(depth int) *rapid.Generator[any]
	schema = func(depth int) *rapid.Generator[any] {
		return rapid.Custom(func(t *rapid.T) any {
			kind := rapid.SampledFrom([]string{"string", "number", "integer", "boolean", "null", "array", "object"})
			s := map[string]any{"type": rapid.OneOf(kind.AsAny(), rapid.SliceOfN(kind, 0, 3).AsAny(), rapid.Just[any](nil)).Draw(t, "type")}
			keys := map[string]*rapid.Generator[any]{
				"enum": rapid.SliceOfN(text, 0, 3).AsAny(), "required": rapid.SliceOfN(text, 0, 3).AsAny(), "format": rapid.Just[any]("date"),
				"$ref": rapid.SampledFrom([]any{"#", "#/properties/a", "#/items", "other.json", 1}),
			}
			if depth > 0 {
				inner := schema(depth - 1)
				keys["items"], keys["additionalProperties"], keys["anyOf"], keys["allOf"] = inner, inner, rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny()
				keys["properties"] = rapid.MapOfN(text, inner, 1, 4).AsAny()
			}
			for _, key := range []string{"enum", "required", "format", "$ref", "items", "additionalProperties", "anyOf", "allOf", "properties"} {
				if keys[key] != nil && (rapid.IntRange(0, 4).Draw(t, "has") == 3 || key == "properties" && rapid.Bool().Draw(t, "object")) {
					s[key] = keys[key].Draw(t, key)
				}
			}
			return s
		})
	}
	rapid.Check(t, func(r *rapid.T) {
		var tools []*mcp.Tool
		for _, name := range rapid.SliceOfNDistinct(text, 1, 4, rapid.ID).Draw(r, "names") {
			tools = append(tools, &mcp.Tool{Name: name, Description: text.Draw(r, "description"), InputSchema: schema(3).Draw(r, "schema")})
		}
		got := schemaOf(tools...)
		if _, err := tenanttest.New(t, "2026-03-01").TryPack(map[string]string{"schema.yaml": got, "policies/p.yaml": policy}); err != nil {
			r.Fatalf("%v\n%s", err, got)
		}
	})
}

func TestASharedDefinitionIsDraftedOnce(t *testing.T) {
	definitions := map[string]any{"d12": map[string]any{"type": "string"}}
	for i := range 12 {
		next := map[string]any{"$ref": fmt.Sprint("#/$defs/d", i+1)}
		definitions[fmt.Sprint("d", i)] = map[string]any{"properties": map[string]any{"left": next, "right": next}}
	}
	if got := schemaOf(&mcp.Tool{Name: "tree", InputSchema: map[string]any{"$ref": "#/$defs/d0", "$defs": definitions}}); strings.Count(got, "left:") != 12 {
		t.Errorf("got:\n%s", got)
	}
}
