package properties

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// makeUnknown makes one thing in a load unknown, and says how. It never makes anything else known.
func (t sample) makeUnknown(s schemaSpec, load []line) ([]line, string) {
	load = slices.Clone(load)
	facts := slices.DeleteFunc(slices.Clone(load), func(l line) bool { return l.covers != nil || l.isWholeNode() || l.source != "a" })
	target := pick(t, facts...)
	// about reports whether a line gives the target's field, for any source, or covers it.
	about := func(l line) bool {
		of := target.slot()
		of.source = l.source
		if l.covers != nil {
			return s.spans(l, of, target.to)
		}
		return l.slot() == of
	}
	switch how := pick(t, "dispute", "staleness", "missing cover", "never asserted", "far end"); {
	case how == "dispute" && target.edge != "links":
		rival := target
		rival.source = "b"
		if rival.edge == "owner" {
			rival.to = map[string]string{"Acct/1": "Acct/2", "Acct/2": "Acct/1"}[target.to]
		} else if field := target.slot().field; field == "since" {
			rival.props = map[string]string{field: `"2025-01-01"`}
		} else {
			rival.props = map[string]string{field: "3"}
		}
		return append(load, rival), how
	case how == "staleness":
		for i, l := range load {
			if about(l) && l.source == "a" {
				load[i].asOf = 1
			}
		}
		return load, how
	case how == "never asserted":
		return slices.DeleteFunc(load, about), how
	case how == "far end":
		node := pick(t, "Acct/2", "Item/2")
		return slices.DeleteFunc(load, func(l line) bool {
			return l.covers == nil && l.edge == "" && l.node == node || slices.Contains(l.covers, typeOf(node))
		}), how
	}
	if covers := slices.DeleteFunc(slices.Clone(load), func(l line) bool { return l.covers == nil }); len(covers) > 0 {
		lost := pick(t, covers...).String()
		load = slices.DeleteFunc(load, func(l line) bool { return l.String() == lost })
	}
	return load, "missing cover"
}

func short(v preceptv1.Verdict) string { return strings.TrimPrefix(v.String(), "VERDICT_") }

func TestAnUnknownNeverGivesAllow(t *testing.T) {
	check(t, []string{
		"DENY to REVIEW", "ALLOW to REVIEW", "ALLOW to ALLOW", "DENY to DENY", "REVIEW to REVIEW",
		"changed by dispute", "changed by staleness", "changed by missing cover", "changed by never asserted", "changed by far end",
		"POLICY_STATUS_IN_DOUBT", "POLICY_STATUS_FLOORS_ONLY", "RULE_RESULT_OVERRIDDEN", "RULE_RESULT_NOT_APPLICABLE",
	}, func(t sample) {
		s := schemaSpec{optionalOwner: t.chance(50), sources: []source{{"a", 10, 3, []string{"*"}}, {"b", 10, 0, []string{"*"}}}}
		policies, load := t.policies(), t.completeLoad(s)
		verdictOn := func(load []line) preceptv1.Verdict {
			tt := s.open(t, policies...)
			tt.Facts(texts(load)...)
			res := decide(t, tt)
			for _, p := range res.GetTrace().GetPolicies() {
				t.reached[p.GetStatus().String()]++
				for _, r := range p.GetRules() {
					t.reached[r.GetResult().String()]++
				}
			}
			return res.GetVerdict()
		}
		before := verdictOn(load)
		for range 5 {
			less, how := t.makeUnknown(s, load)
			after := verdictOn(less)
			t.reached[short(before)+" to "+short(after)]++
			if after == before {
				load = less
				continue
			}
			// Knowing less settles nothing: it can give neither a new ALLOW nor a new DENY.
			t.reached["changed by "+how]++
			if after != tenanttest.Review {
				t.Fatalf("%s turned %s into %s, from load 1 alone to load 2 alone\n%s\n%s",
					how, before, after, strings.Join(policies, "---\n"), describe(s, [][]line{load, less}))
			}
			load, before = less, after
		}
	})
}
