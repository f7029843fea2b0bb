package fuzz

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func FuzzNumbersAndMoney(f *testing.F) {
	seeds(f, "-0.10", "999999999999999999.9", "1e-7", "120.00 EUR", "-5 JPY", "0.001 KWD", "1,5 EUR")
	f.Fuzz(func(t *testing.T, text string) {
		exact := func(x *value.Decimal, number string) {
			want, ok := new(big.Rat).SetString(number)
			if got, _ := new(big.Rat).SetString(x.String()); !ok || got.Cmp(want) != 0 {
				t.Fatalf("%q is read as %s", text, x)
			} else if again, err := value.ParseDecimal(x.String()); err != nil || again.Cmp(x) != 0 {
				t.Fatalf("%q is written %s, which is read as %v, %v", text, x, again, err)
			}
		}
		if x, err := value.ParseDecimal(text); err == nil {
			exact(x, text)
		}
		if x, err := value.ParseNumber(text); err == nil && json.Valid([]byte(text)) {
			exact(x, text)
		}
		if m, err := value.ParseMoney(text); err == nil {
			exact(m.Amount, strings.TrimSuffix(text, " "+m.Currency))
			if again, err := value.ParseStoredMoney(m.String()); err != nil || !value.Same(again, m) {
				t.Fatalf("%q is written %s, which is read as %v, %v", text, m, again, err)
			}
		}
	})
}

func FuzzTimes(f *testing.F) {
	seeds(f, "2024-02-29", "always", "2026-03-01T10:00:00.5+05:30", "0001-01-01 00:00 -0500", "9999-12-31t23:59:59 utc", "1h30m", "-65536d")
	f.Fuzz(func(t *testing.T, text string) {
		if i, err := value.ParseInstant(text); err == nil {
			if again, err := value.ParseInstant(i.String()); err != nil || again != i {
				t.Fatalf("%q is written %s, which is read as %s, %v", text, i, again, err)
			} else if want, err := time.Parse(time.RFC3339, text); err == nil && value.InstantOf(want) != i {
				t.Fatalf("%q is read as %s", text, i)
			}
		}
		if d, err := value.ParseDate(text); err == nil && d.String() != text {
			t.Fatalf("%q is read as %s", text, d)
		}
		if d, err := value.ParseDuration(text); err == nil {
			if again, err := value.ParseDuration(value.Text(d)); err != nil || again != d || d != 0 && d < 0 != (text[0] == '-') {
				t.Fatalf("%q is written %s, which is read as %s, %v", text, value.Text(d), again, err)
			}
		}
	})
}

// What is stored of a request must be read as the request was, or its decision would not replay.
func FuzzArguments(f *testing.F) {
	s := shopSchema()
	seeds(f, someArgs, `{"order":1,"amount":"1 EUR","n":1e2,"rate":1.5e-30,"note":null}`, `{"order":"1","order":"2"}`, `{"order":"Order/\u0031","amount":"0.10 EUR"} `)
	f.Fuzz(func(t *testing.T, text string) {
		action := s.Actions["refund"]
		args, _, err := s.ParseArgs(action, text)
		if err != nil {
			return
		} else if !json.Valid([]byte(text)) {
			t.Fatalf("%q is taken for JSON", text)
		}
		for _, form := range []string{text, value.JSON(args), record.CanonicalJSON(text)} {
			if again, err := s.ParseStoredArgs(action, form, false); err != nil || !value.Same(again, args) {
				t.Fatalf("%s is read as %s, and %s as %v, %v", text, value.JSON(args), form, again, err)
			}
		}
		if _, err := s.ParseStoredArgs(action, action.Public(args), true); err != nil {
			t.Fatalf("%s cannot be read once it is erased: %v", text, err)
		}
	})
}

func FuzzRequestBodies(f *testing.F) {
	one := `{"action":"refund","args":` + someArgs + `,"dryRun":true,"idempotency_key":"k"}`
	seeds(f, one, `{"requests":[`+one+`,{"args_json":"{}"}]}`, `{"action":"a","at":"2026-03-01"}`, `{"permit":"p","args":{"n":12345678901234567890}}`, `{"files":[{"name":"a","text":"b"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		same := func(m proto.Message) {
			text, err := apijson.Marshal(m)
			again := m.ProtoReflect().New().Interface()
			if err != nil || apijson.Unmarshal(text, again) != nil || !proto.Equal(m, again) {
				t.Fatalf("%q is written %s, which is read as %v: %v", body, text, again, err)
			} else if !json.Valid([]byte(body)) && proto.Size(m) > 0 {
				t.Fatalf("%q is taken for JSON", body)
			}
		}
		for _, m := range []proto.Message{&preceptv1.ValidateActionRequest{}, &preceptv1.ValidateActionsRequest{}, &preceptv1.RedeemRequest{}, &preceptv1.LoadPackRequest{}} {
			if apijson.Unmarshal([]byte(body), m) == nil {
				same(m)
			}
		}
		if req, err := apijson.UnmarshalLine([]byte(body)); err == nil {
			same(req)
		}
	})
}

func shopSchema() *schema.Schema {
	return must(schema.New(must(schema.Parse("schema.yaml", schemaText))))
}
