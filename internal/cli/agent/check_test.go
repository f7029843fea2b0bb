package agent

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/command"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestCheckAnswersWhileThePipeStaysOpen(t *testing.T) {
	requests, writer := io.Pipe()
	answers, out := io.Pipe()
	cmd := checkCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs([]string{"--pack", "../testdata/shop", "--json", "-"})
	cmd.SetIn(requests)
	cmd.SetOut(out)
	ended := make(chan error, 1)
	go func() {
		err := cmd.Execute()
		ended <- errors.Join(err, requests.Close(), out.Close())
	}()
	lines := bufio.NewReader(answers)
	for _, want := range []string{"VERDICT_ALLOW", "VERDICT_DENY"} {
		if _, err := fmt.Fprintln(writer, `{"action":"refund.issue","args":{"order":"1","amount":"60.00 EUR"},"at":"2026-03-10"}`); err != nil {
			t.Fatal(err)
		}
		if line, err := lines.ReadString('\n'); err != nil || !strings.Contains(line, want) {
			t.Fatalf("got %s, %v; want %s", line, err, want)
		}
	}
	if err := errors.Join(writer.Close(), <-ended); !errors.Is(err, command.ExitDeny) {
		t.Errorf("check ended with %v, want %v", err, command.ExitDeny)
	}
}

func TestCheckTakesNoAnswerForAnAllow(t *testing.T) {
	blank := &preceptv1.ValidateActionResult{Result: &preceptv1.ValidateActionResult_Response{Response: &preceptv1.ValidateActionResponse{}}}
	for name, results := range map[string][]*preceptv1.ValidateActionResult{"no result": nil, "an empty result": {{}}, "no verdict": {blank}} {
		var out bytes.Buffer
		c := &checker{name: "requests", out: &out, verdicts: map[preceptv1.Verdict]int{}}
		if err := c.report(t.Context(), batch{requests: []*preceptv1.ValidateActionRequest{{}}, lines: []int{1}}, results); err == nil || out.Len() > 0 {
			t.Errorf("%s: got %q and the error %v, want only an error", name, &out, err)
		}
	}
}
