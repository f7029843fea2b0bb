package seed_test

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A tauCase is a tool call with its model-labelled verdict, and the clauses that it breaks.
type tauCase struct {
	ID      string   `json:"id"`
	Expect  string   `json:"expect"`
	Clauses []string `json:"clauses"`
	Request struct {
		Action    string         `json:"action"`
		Args      jsontext.Value `json:"args"`
		Principal string         `json:"principal"`
		At        string         `json:"at"`
	} `json:"request"`
}

// tauFolder returns that of the data, which is not ours, and so lies beside the repository.
func tauFolder(t *testing.T) string {
	dir := filepath.Join("..", "..", "shared", "tau")
	if _, err := os.Stat(dir); err != nil {
		tenanttest.Lacking(t, "this needs the τ-bench data: "+err.Error())
	}
	return dir
}

func TestTauVerdictsAndClauses(t *testing.T) {
	dir := tauFolder(t)
	for pack, want := range map[string]int{"retail": 255, "airline": 336} {
		t.Run(pack, func(t *testing.T) {
			t.Parallel()
			tt, _ := load(t, pack, "2026-06-01")
			facts := ingest.File{Name: "facts.jsonl", Open: func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, pack, "facts.jsonl")) }}
			if _, err := tt.LoadFile(t.Context(), facts, nil); err != nil {
				t.Fatal(err)
			}
			all := readTauCases(t, filepath.Join(dir, pack, "cases.jsonl"))
			if len(all) < want {
				t.Errorf("there are %d cases, want at least %d", len(all), want)
			}
			for _, c := range all {
				checkTauCase(t, tt, c)
			}
		})
	}
}

func readTauCases(t *testing.T, name string) (all []tauCase) {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	for line, err := range input.Lines(name, strings.NewReader(string(text))) {
		var c tauCase
		if err == nil {
			err = json.Unmarshal(line.Text, &c)
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

func checkTauCase(t *testing.T, tt *tenanttest.Tenant, c tauCase) (decisionID string) {
	t.Helper()
	req := &preceptv1.ValidateActionRequest{Action: c.Request.Action, ArgsJson: string(c.Request.Args), Principal: c.Request.Principal, DryRun: true}
	if c.Request.At != "" {
		req.At = tenanttest.Time(t, c.Request.At)
	}
	res, err := tt.ValidateAction(t.Context(), tenant.Admin(), req)
	if err != nil {
		t.Fatalf("%s: %v", c.ID, err)
	}
	got, want := brokenClauses(res), slices.Sorted(slices.Values(c.Clauses))
	if slices.Contains(want, "A1") || slices.Contains(want, "R1") || slices.Contains(want, "R7") {
		// A label lists no clause past one of these, while Precept evaluates every rule.
		got = slices.DeleteFunc(got, func(name string) bool { return clause.MatchString(name) && !slices.Contains(want, name) })
	}
	if res.GetVerdict().String() != "VERDICT_"+c.Expect || !slices.Equal(got, want) {
		t.Errorf("%s: got %s for %v, want %s for %v\n\t%s\n\t%v", c.ID, res.GetVerdict(), got, c.Expect, want, c.Request.Args, res.GetReasons())
	}
	return res.GetDecisionId()
}

var clause = regexp.MustCompile(`^[RA]\d+\b`)

// brokenClauses returns, in order, the clauses that the failed rules cite, and the code of any other reason.
func brokenClauses(res *preceptv1.ValidateActionResponse) []string {
	found := map[string]bool{}
	for _, r := range res.GetReasons() {
		if r.GetCode() != preceptv1.ReasonCode_REASON_CODE_RULE_FAILED {
			found[strings.TrimPrefix(r.GetCode().String(), "REASON_CODE_")] = true
		}
	}
	for rule := range rulesOf(res) {
		switch rule.GetResult() {
		case preceptv1.RuleResult_RULE_RESULT_FAILED:
			found[clause.FindString(rule.GetCites())] = true
		case preceptv1.RuleResult_RULE_RESULT_UNKNOWN: // a DENY would hide it
			found["unknown "+rule.GetRule()] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}
