package apijson_test

import (
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestArgumentsKeepTheirText(t *testing.T) {
	for _, args := range []string{`{}`, `{"a": 0.10, "a": [1e2, {"b":1,"b":2}]}`, `{"id":"12345678901234567890"}`, `[1]`, `"text"`} {
		body := `{"action":"x", "args" : ` + args + ` ,"dryRun":true}`
		one, batch := &preceptv1.ValidateActionRequest{}, &preceptv1.ValidateActionsRequest{}
		line, err := apijson.UnmarshalLine([]byte(body))
		if err != nil || apijson.Unmarshal([]byte(body), one) != nil || apijson.Unmarshal([]byte(`{"requests":[{},`+body+`]}`), batch) != nil {
			t.Fatalf("%s was refused", body)
		}
		for _, req := range []*preceptv1.ValidateActionRequest{line, one, batch.GetRequests()[1]} {
			if req.GetArgsJson() != args || req.GetArgs() != nil || req.GetAction() != "x" || !req.GetDryRun() {
				t.Errorf("%s became %v", body, req)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for body, want := range map[string]string{
		`[]`:                                 "expected one JSON object",
		`{"action":"a"`:                      "does not end",
		`{"action":'a'}`:                     "not JSON, from byte 11",
		`{"action":"a"} {}`:                  "more text after the object",
		`{"acton":"a"}`:                      `no key "acton"; did you mean "action"?`,
		`{"Args":{}}`:                        `no key "Args"`,
		`{"action":"a","action":"b"}`:        `"action" is repeated`,
		`{"args":{},"\u0061rgs":{}}`:         `"args" is repeated`,
		`{"args":null,"args":{}}`:            `"args" is repeated`,
		`{"dry_run":true,"dryRun":false}`:    `"dryRun" is repeated`,
		`{"args":{},"argsJson":"{}"}`:        "not both",
		`{"action":"a","dry_run":"true"}`:    "dry_run: expected true or false",
		`{"principal":7}`:                    "principal: expected a string",
		`{"at":"2026-03-01T10:00:00"}`:       "with its offset",
		`{"args":{"note":"\ud800 is half"}}`: "not JSON",
	} {
		_, lineErr := apijson.UnmarshalLine([]byte(body))
		for _, err := range []error{lineErr, apijson.Unmarshal([]byte(body), &preceptv1.ValidateActionRequest{})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", body, err, want)
			}
		}
	}
}

func TestNestedMessagesAreStrictToo(t *testing.T) {
	for _, body := range []string{`{"file":{"text":"a","text":"b"}}`, `{"file":{"txt":"a"}}`} {
		if err := apijson.Unmarshal([]byte(body), &preceptv1.LoadFactsRequest{}); err == nil || !strings.HasPrefix(err.Error(), "file: ") {
			t.Errorf("%s: got %v, want an error about the file", body, err)
		}
	}
	err := apijson.Unmarshal([]byte(`{"requests":[{},{"action":"a","action":"b"}]}`), &preceptv1.ValidateActionsRequest{})
	if err == nil || !strings.HasPrefix(err.Error(), "requests[1]: ") {
		t.Errorf("got %v, want an error about the second request", err)
	}
}

func TestOnlyALineTakesLongNumbersAndBareDates(t *testing.T) {
	for _, body := range []string{`{"args":{"n":[{"m":9007199254740993}]}}`, `{"at":"2026-03-01"}`, `{"at":"2026-03-01 01:00:00+01:00"}`} {
		if apijson.Unmarshal([]byte(body), &preceptv1.ValidateActionRequest{}) == nil {
			t.Errorf("%s was taken as a body", body)
		}
		req, err := apijson.UnmarshalLine([]byte(body))
		if err != nil || !strings.Contains(req.GetArgsJson(), "9007199254740993") && !req.GetAt().AsTime().Equal(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)) {
			t.Errorf("%s as a line: got %v, %v", body, req, err)
		}
	}
	if req, err := apijson.UnmarshalLine([]byte(`{"at":"always"}`)); err == nil {
		t.Errorf(`"always" became %v`, req)
	}
}

func TestMarshalIsCompact(t *testing.T) {
	got, err := apijson.Marshal(&preceptv1.ValidateActionResponse{DecisionId: "1-a", Verdict: preceptv1.Verdict_VERDICT_ALLOW, Revision: 1})
	if want := `{"decision_id":"1-a","verdict":"VERDICT_ALLOW","revision":"1"}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
