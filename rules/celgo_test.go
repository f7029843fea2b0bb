package rules_test

import (
	"slices"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// These tests hold what stored decisions and messages depend on against changes in cel-go.

// A replay compares the trace's readings, so each sum must be recorded as often as before, and with the same text.
func TestASumIsRecordedAsStoredTracesHaveIt(t *testing.T) {
	for expression, want := range map[string][]string{
		`[1].sum(n, -(-n)) == 1`:                                          {`[1].sum(n, --n)`},
		`[-(-1), -(-args.n + 1)].sum() == 3`:                              {`[--1, -(-args.n + 1)].sum()`},
		`[1].filter(n, !(![n].all(m, !(!true)))).sum() == 1`:              {`[1].filter(n, !![n].all(m, !!true)).sum()`},
		"[{'a-b': 1}].sum(m, m.`a-b`) == 1":                               {"[{\"a-b\": 1}].sum(m, m.`a-b`)"},
		`[optional.of(1).optMap(n, n).value()].sum() == 1`:                {`[optional.of(1).optMap(n, n).value()].sum()`},
		`optional.of([1, 2].sum()).optMap(n, n).hasValue()`:               {`[1, 2].sum()`},
		`optional.of([3].sum()).optFlatMap(n, optional.of(n)).hasValue()`: {`[3].sum()`},
	} {
		var got []string
		for _, reading := range results(t, []string{expression})[expression].GetFacts() {
			got = append(got, reading.GetQuery())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s recorded %q, want %q", expression, got, want)
		}
	}
}

func TestWhatANewerCELAddsIsRefused(t *testing.T) {
	for require, want := range map[string]string{
		`optional.of(1).hasValue(2)`: `"hasValue" does not take`,
		`[1].hasAny([1])`:            `there is no function "hasAny"`,
	} {
		expectRefusal(t, tenanttest.New(t, "2026-06-01"), shop, ruleOf(1, require), want)
	}
}

func TestAMisspeltNameIsBlamedWithoutItsFields(t *testing.T) {
	expectRefusal(t, tenanttest.New(t, "2026-06-01"), shop, ruleOf(1, `1 < mth.abs(args.n)`), `p.yaml:6:27: there is no name "mth"`)
}
