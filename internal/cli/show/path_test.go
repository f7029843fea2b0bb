package show_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestABriefTreeKeepsATraversalsPathsWithTheirSources(t *testing.T) {
	evidence := func(role preceptv1.EvidenceRole, source string) *preceptv1.Evidence {
		return &preceptv1.Evidence{Role: role, Fact: &preceptv1.Fact{Node: "Party/x", Edge: "owns", To: "Party/a", Source: source, Revision: 3}}
	}
	const known = preceptv1.ReadingState_READING_STATE_KNOWN
	traversal := &preceptv1.Reading{
		Query: "Party/a.controlledBy(…)", State: known, Value: "true", Omitted: 900,
		Evidence: []*preceptv1.Evidence{
			evidence(preceptv1.EvidenceRole_EVIDENCE_ROLE_WINNER, "registry"), evidence(preceptv1.EvidenceRole_EVIDENCE_ROLE_LOSER, "declaration"),
		},
	}
	for range 7 {
		traversal.Paths = append(traversal.Paths, &preceptv1.Path{Text: "Party/x ─50%→ Party/a", Evidence: []uint32{0, 1}})
	}
	// It comes last of many rules, and last of many facts.
	policy := &preceptv1.PolicyTrace{Policy: "p", Status: preceptv1.PolicyStatus_POLICY_STATUS_GOVERNED}
	var facts []*preceptv1.Reading
	for i := range 12 {
		policy.Rules = append(policy.Rules, &preceptv1.RuleTrace{Rule: fmt.Sprint("p#", i), Result: preceptv1.RuleResult_RULE_RESULT_HELD})
		facts = append(facts, &preceptv1.Reading{Node: fmt.Sprint("Party/", i), Field: "listed", State: known, Value: "false"})
	}
	policy.Rules[11].Facts = append(facts, &preceptv1.Reading{Node: "Party/x", Field: "listed", State: known, Value: "true"}, traversal)
	d := &preceptv1.Decision{Verdict: preceptv1.Verdict_VERDICT_ALLOW, Trace: &preceptv1.Trace{Policies: []*preceptv1.PolicyTrace{policy}}}

	const path = "  Party/x ─50%→ Party/a   registry, revision 3\n"
	brief, full := strings.Join(show.Tree(d, false), "\n"), strings.Join(show.Tree(d, true), "\n")
	for _, want := range []string{"Party/a.controlledBy(…) = true\n", "… 3 more paths", "read 900 facts", "outranked: ", "Party/x.listed = true"} {
		if !strings.Contains(brief, want) {
			t.Errorf("the brief tree lacks %q:\n%s", want, brief)
		}
	}
	if strings.Count(brief, path) != 4 || strings.Count(full, path) != 7 {
		t.Errorf("got\n%s\nand in full\n%s", brief, full)
	}
}
