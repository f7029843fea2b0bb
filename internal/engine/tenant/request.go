package tenant

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access/signing"
	"github.com/precept-graph/precept/internal/engine/commit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxArgs = 256 << 10 // bytes of JSON
	maxName = 256       // bytes of an action's name or an idempotency key
	// structDigits is how many digits survive any trip through a binary float.
	structDigits = 15
)

// parseRequest converts a request, and checks what must hold for it to be recorded at all.
func (t *Tenant) parseRequest(ctx context.Context, caller *Caller, req *preceptv1.ValidateActionRequest) (r commit.Request, err error) {
	args := cmp.Or(req.GetArgsJson(), "{}")
	if req.GetArgs() != nil {
		if req.GetArgsJson() != "" {
			return r, input.Errorf("set args or args_json, not both")
		}
		if args, err = structJSON(req.GetArgs()); err != nil {
			return r, err
		}
	}
	for _, field := range []struct {
		name, text string
		maxBytes   int
	}{
		{"action", req.GetAction(), maxName}, {"idempotency_key", req.GetIdempotencyKey(), maxName},
		{"attempt_id", req.GetAttemptId(), maxName}, {"principal", req.GetPrincipal(), maxName + schema.MaxID}, {"args", args, maxArgs},
	} {
		if len(field.text) > field.maxBytes {
			return r, input.Errorf("%s: it has %d bytes, and may have at most %d", field.name, len(field.text), field.maxBytes)
		} else if !utf8.ValidString(field.text) {
			return r, input.Errorf("%s: it is not UTF-8", field.name)
		}
	}
	if req.GetAt() != nil && !req.GetDryRun() && !t.offline {
		return r, input.Errorf("at: only a dry run may set it; set dry_run, or leave it out")
	}
	r.Request = &storedv1.Request{
		Action: req.GetAction(), Args: &storedv1.Value{Text: args}, Principal: req.GetPrincipal(),
		DryRun: req.GetDryRun(), IdempotencyKey: req.GetIdempotencyKey(), AttemptId: req.GetAttemptId(),
	}
	r.WantPermit = req.GetWantPermit() || req.GetPermitTtl() != nil
	if r.PermitTTL, err = durationOf("permit_ttl", req.GetPermitTtl(), signing.MaxTokenLifetime); err != nil {
		return r, err
	}
	r.At, err = instantOf("at", req.GetAt())
	if err == nil && req.GetReviewId() != "" {
		r.Case, err = t.findCase(ctx, caller, req.GetReviewId())
	}
	return r, err
}

// durationOf returns zero for a duration that was left out. A limit of zero is none.
func durationOf(field string, d *durationpb.Duration, limit time.Duration) (time.Duration, error) {
	switch {
	case d == nil:
		return 0, nil
	case !d.IsValid() || d.AsDuration() < 0 || limit > 0 && d.AsDuration() < time.Millisecond:
		return 0, input.Errorf(`%s: give a duration above zero, such as "60s"`, field)
	case limit > 0 && d.AsDuration() > limit:
		return 0, input.Errorf("%s: give at most %s", field, strings.TrimSuffix(limit.String(), "0m0s"))
	}
	return d.AsDuration(), nil
}

func checkNote(field, text string) error {
	const maxNote = 2000
	if len(text) > maxNote || !utf8.ValidString(text) {
		return input.Errorf("%s: give at most %d bytes of UTF-8", field, maxNote)
	}
	return nil
}

// instantOf returns nil for a time that was left out.
func instantOf(field string, t *timestamppb.Timestamp) (*value.Instant, error) {
	if t == nil {
		return nil, nil
	}
	if !t.IsValid() {
		return nil, input.Errorf("%s: it is not a time in the years 1 to 9999", field)
	}
	return new(value.InstantOf(t.AsTime())), nil
}

func structJSON(args *structpb.Struct) (string, error) {
	if err := checkNumbers(structpb.NewStructValue(args)); err != nil {
		return "", err
	}
	text, err := json.Marshal(args.AsMap(), json.Deterministic(true))
	if err != nil {
		return "", input.Errorf("args: %v", err)
	}
	return string(text), nil
}

func checkNumbers(v *structpb.Value) (err error) {
	if n, ok := v.GetKind().(*structpb.Value_NumberValue); ok {
		if math.IsNaN(n.NumberValue) || math.Abs(n.NumberValue) >= math.Pow10(structDigits) {
			return errRounded()
		}
		return CheckStructNumber(strconv.FormatFloat(n.NumberValue, 'e', -1, 64))
	}
	for _, item := range v.GetListValue().GetValues() {
		err = cmp.Or(err, checkNumbers(item))
	}
	for _, item := range v.GetStructValue().GetFields() {
		err = cmp.Or(err, checkNumbers(item))
	}
	return err
}

// CheckStructNumber refuses a JSON number that a Struct could have rounded.
func CheckStructNumber(number string) error {
	digits, _, _ := strings.Cut(strings.ToLower(number), "e")
	if len(strings.Trim(strings.ReplaceAll(digits, ".", ""), "-0")) > structDigits {
		return errRounded()
	}
	return nil
}

func errRounded() error {
	const format = "args: a number has more than %d significant digits, and may have been rounded; send the arguments as args_json"
	return input.Errorf(format, structDigits)
}
