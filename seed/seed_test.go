package seed_test

import (
	"iter"
	"testing"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

func filesOf(t *testing.T, pack string) []ingest.File {
	t.Helper()
	files, err := ingest.PackFiles(seed.Pack(pack))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func load(t *testing.T, pack, now string) (*tenanttest.Tenant, *preceptv1.LoadPackResponse) {
	t.Helper()
	tt := tenanttest.New(t, now)
	res, err := tt.OfferPack(t.Context(), filesOf(t, pack))
	if err != nil {
		t.Fatal(err)
	}
	return tt, res
}

func rulesOf(res *preceptv1.ValidateActionResponse) iter.Seq[*preceptv1.RuleTrace] {
	return func(yield func(*preceptv1.RuleTrace) bool) {
		for _, p := range res.GetTrace().GetPolicies() {
			for _, r := range p.GetRules() {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func TestPacksLoadWithoutWarnings(t *testing.T) {
	for _, pack := range seed.Names() {
		if _, res := load(t, pack, "2026-01-01"); len(res.GetWarnings()) > 0 {
			t.Errorf("%s: %q", pack, res.GetWarnings())
		}
	}
}

func TestOnlyNamedPacksAreGiven(t *testing.T) {
	for _, name := range []string{"", ".", "..", "payroll", "retail/policies"} {
		if seed.Pack(name) != nil {
			t.Errorf("Pack(%q) is not nil", name)
		}
	}
}

// A pack's cases must pass, and between them show each rule holding and failing.
func TestCasesPassAndTryEachRuleBothWays(t *testing.T) {
	for _, pack := range seed.Names() {
		t.Run(pack, func(t *testing.T) {
			if pack == "crm" || pack == "kyc" || pack == "refunds" { // they have the most cases
				tenanttest.Slow(t)
			}
			t.Parallel()
			results, err := cases.Run(t.Context(), seed.Pack(pack), "*")
			if err != nil {
				t.Fatal(err)
			}
			held, failed := map[string]bool{}, map[string]bool{}
			for _, r := range results {
				if r.Problem != "" {
					t.Errorf("%s:%d: %s: %s", r.File, r.Line, r.Name, r.Problem)
				}
				for rule := range rulesOf(r.Response) {
					name := rule.GetRule()
					switch rule.GetResult() {
					case preceptv1.RuleResult_RULE_RESULT_HELD:
						held[name] = true
					case preceptv1.RuleResult_RULE_RESULT_FAILED:
						failed[name] = true
					case preceptv1.RuleResult_RULE_RESULT_UNKNOWN:
						if r.Response.GetVerdict() == tenanttest.Deny {
							t.Errorf("%s:%d: the DENY hides that %s is unknown: %s", r.File, r.Line, name, rule.GetCause())
						}
					}
				}
			}
			parsed, err := ingest.ParsePack(filesOf(t, pack))
			if err != nil {
				t.Fatal(err)
			}
			for _, p := range parsed.Policies {
				for _, r := range p.GetRules() {
					name, canFail := p.GetName().GetText()+"#"+r.GetId().GetText(), r.GetRequire().GetText() != "true"
					canHold := r.GetRequire().GetText() != "false"
					if canHold && !held[name] || canFail && !failed[name] {
						t.Errorf("%s: held in a case: %t; failed in a case: %t", name, held[name], failed[name])
					}
				}
			}
		})
	}
}
