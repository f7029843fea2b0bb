package analyst

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/command"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestReplayThatDiffersExitsWithAnError(t *testing.T) {
	var out bytes.Buffer
	err := printReplay(&out, &preceptv1.ReplayDecisionResponse{
		Differences: []string{"the reasons differ"},
		Recorded:    &preceptv1.Decision{DecisionId: "7-0a1b2c3d", Verdict: preceptv1.Verdict_VERDICT_ALLOW},
		Replayed:    &preceptv1.Decision{DecisionId: "7-0a1b2c3d", Verdict: preceptv1.Verdict_VERDICT_DENY},
	})
	if !errors.Is(err, command.ExitError) {
		t.Errorf("got %v, want %v", err, command.ExitError)
	}
	for _, want := range []string{"7-0a1b2c3d replays differently:\n  the reasons differ", "recorded:\nALLOW", "replayed:\nDENY"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}
