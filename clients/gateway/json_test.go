package gateway

import (
	"bytes"
	sdkjson "encoding/json" // what the MCP SDK writes with, and so the reference
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// The arguments that Precept checks must be those that the SDK puts on the wire, and a server's JSON must read as it does to the SDK.
func FuzzJSONIsHandledAsTheSDKDoes(f *testing.F) {
	for _, seed := range []string{
		`{"a": 1, "a": 9007199254740993.10, "A": -0}`, "{\"<\u2028\xff\": \"\\ud800\\/\\u0041\"}", `{"TYPE": "object", "ty_pe": 1}`,
		`{"b": {"z": [], "y": null}}`, `[1, 1e999]`, `{"a": 1} x`, `{"a":`, ` `,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		isValid := sdkjson.Valid(text)
		if jsontext.Value(text).IsValid(likeSDK) != isValid {
			t.Fatalf("%q: only one takes it for JSON", text)
		}
		want := bytes.NewBuffer(text)
		if isValid {
			want = &bytes.Buffer{}
			if err := sdkjson.Compact(want, text); err != nil {
				t.Fatal(err)
			}
		}
		if got := compactArguments(text); len(text) > 0 && string(text) != "null" && string(got) != want.String() {
			t.Errorf("%q is checked as %q, and forwarded as %q", text, got, want)
		}
		for _, empty := range []func() any{
			func() any { return new(any) }, func() any { return new(struct{ Type string }) }, func() any { return new(map[string]jsontext.Value) },
		} {
			ours, theirs := empty(), empty()
			ourErr, theirErr := unmarshal(text, ours), sdkjson.Unmarshal(text, theirs)
			if (ourErr == nil) != (theirErr == nil) || ourErr == nil && !reflect.DeepEqual(ours, theirs) {
				t.Fatalf("%q is read as %v, %v, and by the SDK as %v, %v", text, ours, ourErr, theirs, theirErr)
			}
			ourText, _ := marshal(ours)
			if theirText, _ := sdkjson.Marshal(theirs); ourErr == nil && !bytes.Equal(ourText, theirText) {
				t.Errorf("%q is written as %q, and by the SDK as %q", text, ourText, theirText)
			}
		}
	})
}
