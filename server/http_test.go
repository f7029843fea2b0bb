package server_test

import (
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestHTTPAndGRPCGiveTheSameAnswer(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	for _, body := range []string{
		`{"action":"grant","args":{"points":10}}`,
		`{"action":"grant","args":{"points":11},"dry_run":true,"at":"2026-02-01T10:00:00+01:00"}`,
		`{"action":"grant","args_json":"{\"points\":\"many\"}"}`,
		`{"action":"other","omit_trace":true}`,
	} {
		req := &preceptv1.ValidateActionRequest{}
		overHTTP := &preceptv1.ValidateActionResponse{}
		if err := protojson.Unmarshal([]byte(body), req); err != nil {
			t.Fatal(err)
		}
		overGRPC, err := c.ValidateAction(c.as("a"), req)
		if err != nil {
			t.Fatal(err)
		}
		_, text := c.send(http.MethodPost, validateAction, body, "Bearer a")
		if err := protojson.Unmarshal([]byte(text), overHTTP); err != nil || !strings.HasPrefix(text, `{"decision_id":`) {
			t.Fatalf("%s: %v", text, err)
		}
		overHTTP.DecisionId = overGRPC.GetDecisionId()
		overHTTP.Revision = overHTTP.GetRevision() - 1
		if !proto.Equal(overHTTP, overGRPC) {
			t.Errorf("%s\nHTTP: %v\ngRPC: %v", body, overHTTP, overGRPC)
		}
	}
}

func TestNoDigitAndNoRepeatedKeyIsLost(t *testing.T) {
	c := serve(t, newTenant(t, "a", "9007199254740992"))
	for _, one := range []struct {
		args   string
		status int
		want   string
	}{
		{`"args":{"points":999999999999999}`, http.StatusOK, "VERDICT_ALLOW"},
		{`"args":{"points":9007199254740993}`, http.StatusBadRequest, "more than 15 significant digits"},
		{`"args_json":"{\"points\":9007199254740992}"`, http.StatusOK, "VERDICT_ALLOW"},
		{`"args_json":"{\"points\":9007199254740993}"`, http.StatusOK, "REASON_CODE_RULE_FAILED"},
		{`"args":{"points":1e400,"points":1}`, http.StatusOK, "REASON_CODE_INVALID_ARGUMENTS"},
		{`"args":{"points":1,"points":1}`, http.StatusOK, "REASON_CODE_INVALID_ARGUMENTS"},
		{`"args":{"points":1},"args":{"points":2}`, http.StatusBadRequest, "is repeated"},
		{`"args":{"points":1},"args_json":"{}"`, http.StatusBadRequest, "not both"},
	} {
		body := `{"action":"grant",` + one.args + `}`
		c.expect(validateAction, body, one.status, one.want)
		c.expect(preceptv1.DecisionService_ValidateActions_FullMethodName, `{"requests":[`+body+`]}`, one.status, one.want)
	}
	rounded := &structpb.Struct{Fields: map[string]*structpb.Value{"points": structpb.NewNumberValue(9007199254740993)}}
	if res, err := c.ValidateAction(c.as("a"), &preceptv1.ValidateActionRequest{Action: "grant", Args: rounded}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a rounded Struct: got %v, %v", res, err)
	}
}

func TestErrorsAreJSONWithAFittingStatus(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	c.expect(validateAction, `{"acton":"grant"}`, http.StatusBadRequest, `{"code":"INVALID_ARGUMENT","message":"a request has no key \"acton\"; did you mean \"action\"?"}`)
	c.expect(validateAction, `{"action":"grant","args":{"points":1},"idempotency_key":"k"}`, http.StatusOK, "VERDICT_ALLOW")
	c.expect(validateAction, `{"action":"grant","args":{"points":2},"idempotency_key":"k"}`, http.StatusConflict, `"code":"ALREADY_EXISTS"`)
	c.expect(preceptv1.AuditService_GetDecision_FullMethodName, `{"decision_id":"99-00000000"}`, http.StatusNotFound, `"code":"NOT_FOUND"`)
	c.expect("/precept.v1.DecisionService/ValidateActio", `{}`, http.StatusNotFound, "did you mean")
	if code, body := c.send(http.MethodGet, validateAction, "", "Bearer a"); code != http.StatusMethodNotAllowed {
		t.Errorf("GET: got %d %s", code, body)
	}
}

func TestARequestOver16MiBIsRefused(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	load := func(size int) error {
		_, err := preceptv1.NewGraphServiceClient(c.conn).LoadFacts(c.as("a"), &preceptv1.LoadFactsRequest{
			File: &preceptv1.File{Text: strings.Repeat(strings.Repeat(" ", 1023)+"\n", size>>10)},
		})
		return err
	}
	if err := load(16 << 20); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("gRPC: got %v", err)
	}
	if err := load(5 << 20); status.Code(err) == codes.ResourceExhausted {
		t.Errorf("gRPC, within the limit: got %v", err)
	}
	c.expect(validateAction, strings.Repeat(" ", 16<<20)+"{}", http.StatusRequestEntityTooLarge, "UploadChunk")
}
