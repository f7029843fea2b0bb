package gateway

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// likeSDK has JSON read and written by the rules of encoding/json, for which the MCP SDK's types are written:
// names match in any case, a name may repeat, invalid UTF-8 is replaced, and a map's keys are sorted.
var likeSDK = jsonv1.DefaultOptionsV1()

func marshal(v any) ([]byte, error)      { return json.Marshal(v, likeSDK) }
func unmarshal(text []byte, v any) error { return json.Unmarshal(text, v, likeSDK) }

// canonical sorts the keys of some JSON and drops its spaces, and keeps each number's digits. Other text stays as it is.
func canonical(text []byte) string {
	value := jsontext.Value(text).Clone()
	_ = value.Format(jsontext.ReorderRawObjects(true)) // an error leaves it unchanged
	return string(value)
}
