package record_test

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func parse[M proto.Message](t *testing.T, m M, text string) M {
	t.Helper()
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestIfEnforcedHasTheTrueVerdictAndNoObligations(t *testing.T) {
	const allow, deny = `verdict: VERDICT_ALLOW obligations {name: "redact"}`, `verdict: VERDICT_DENY reasons {floor: true}`
	const observed = ` observed {` + deny + `}`
	for given, want := range map[string]string{allow + observed: deny + observed, allow: allow, deny: deny} {
		stored, served := parse(t, &storedv1.Decision{}, given), parse(t, &preceptv1.Decision{}, given)
		if got := record.IfEnforced(stored); !proto.Equal(got, parse(t, &storedv1.Decision{}, want)) {
			t.Errorf("stored, %s gave %v", given, got)
		}
		if got := record.IfEnforced(served); !proto.Equal(got, parse(t, &preceptv1.Decision{}, want)) {
			t.Errorf("in the API, %s gave %v", given, got)
		}
		if !proto.Equal(stored, parse(t, &storedv1.Decision{}, given)) {
			t.Errorf("%s was itself changed to %v", given, stored)
		}
	}
}
