package audit_test

import (
	"slices"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAReplayThatDiffersSaysHowAndNamesTheEvaluators(t *testing.T) {
	l := newLog(t)
	entries := l.entries()
	first := entries[3].GetDecision()
	first.Verdict, first.EvaluatorVersion = storedv1.Verdict_VERDICT_REVIEW, 0
	l.must(l.store.Stage(t.Context(), forge(entries)))

	tt := Open(t, l.store, "2026-06-02")
	list, err := tt.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{})
	l.must(err)
	res, err := tt.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: list.GetDecisions()[1].GetDecisionId()})
	l.must(err)
	want := []string{"the verdict was VERDICT_REVIEW, and is now VERDICT_ALLOW", "it was decided by evaluator version 0, and this is version 3"}
	if res.GetSame() || !slices.Equal(res.GetDifferences(), want) || res.GetReplayed().GetVerdict() != Allow {
		t.Errorf("got %q", res.GetDifferences())
	}
}
