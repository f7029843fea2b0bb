package show_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestLinesEscapeWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"Zoë 日本 ✓":       "Zoë 日本 ✓",
		"a\nb\r\tc":      `a\nb\r\tc`,
		"\x1b[2J\x7f":    `\x1b[2J\x7f`,
		"\u009b\x9b":     `\u009b\x9b`,
		"\u202e\u2066":   `\u202e\u2066`,
		"\u2028\u061c!?": `\u2028\u061c!?`,
	} {
		var got strings.Builder
		if err := show.Lines(&got, text); err != nil || got.String() != want+"\n" {
			t.Errorf("%q: got %q, %v; want %q", text, got.String(), err, want)
		}
	}
}

func TestABriefTreeKeepsEveryReasonAndTheUnknownFact(t *testing.T) {
	var facts []*preceptv1.Reading
	for i := range 100 {
		facts = append(facts, &preceptv1.Reading{Node: fmt.Sprint("Line/", i), Field: "price", Value: "1", State: preceptv1.ReadingState_READING_STATE_KNOWN})
	}
	facts[70].State, facts[70].Cause = preceptv1.ReadingState_READING_STATE_UNKNOWN, "it is stale"
	policy := &preceptv1.PolicyTrace{Policy: "p", Version: 1, Status: preceptv1.PolicyStatus_POLICY_STATUS_GOVERNED}
	for i := range 20 {
		policy.Rules = append(policy.Rules, &preceptv1.RuleTrace{Rule: fmt.Sprint("p#r", i), Result: preceptv1.RuleResult_RULE_RESULT_FAILED, Decisive: true})
	}
	policy.Rules[0].Facts = facts
	d := &preceptv1.Decision{Verdict: preceptv1.Verdict_VERDICT_DENY, Trace: &preceptv1.Trace{Policies: []*preceptv1.PolicyTrace{policy}}}

	brief := strings.Join(show.Tree(d, false), "\n")
	if strings.Count(brief, "✗") != 20 || !strings.Contains(brief, "Line/70.price is unknown: it is stale") || !strings.Contains(brief, "… 94 more facts") {
		t.Errorf("the brief tree is:\n%s", brief)
	}
	if all := strings.Join(show.Tree(d, true), "\n"); strings.Count(all, ".price") != 100 {
		t.Errorf("the full tree lacks facts:\n%s", all)
	}
}
