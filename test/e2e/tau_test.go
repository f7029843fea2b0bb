package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A tauCase is a tool call from τ-bench, with its model-labelled verdict.
type tauCase struct {
	ID      string         `json:"id"`
	Expect  string         `json:"expect"`
	Request jsontext.Value `json:"request"`
}

func tauData(t *testing.T) string {
	data := filepath.Join(repoRoot, "..", "shared", "tau")
	if _, err := os.Stat(data); err != nil {
		tenanttest.Lacking(t, "this needs the τ-bench data beside the repository: "+err.Error())
	}
	return data
}

func TestTauCasesGetTheirVerdicts(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	data := tauData(t)
	total := 0
	for _, name := range []string{"retail", "airline"} {
		pack, facts := filepath.Join(repoRoot, "seed", name), filepath.Join(data, name, "facts.jsonl")
		cases := readTauCases(t, filepath.Join(data, name, "cases.jsonl"))
		total += len(cases)
		t.Run(name+"/check", func(t *testing.T) { tauThroughCheck(t, pack, facts, cases) })
		t.Run(name+"/grpc", func(t *testing.T) { tauThroughGRPC(t, pack, facts, cases) })
	}
	if total != 591 {
		t.Errorf("there are %d cases, want 591", total)
	}
}

func tauThroughCheck(t *testing.T, pack, facts string, cases []tauCase) {
	var requests strings.Builder
	for _, c := range cases {
		requests.WriteString(string(c.Request) + "\n")
	}
	o := run(t, requests.String(), "check", "--pack", pack, "--facts", facts, "--json", "-")
	lines := slices.Collect(strings.Lines(o.stdout))
	if o.status != 2 || len(lines) != len(cases) {
		t.Fatalf("exit status %d and %d answers to %d requests\n%s", o.status, len(lines), len(cases), o.stderr)
	}
	for i, c := range cases {
		res := &preceptv1.ValidateActionResponse{}
		c.check(t, res, protojson.Unmarshal([]byte(lines[i]), res))
	}
}

func tauThroughGRPC(t *testing.T, pack, facts string, cases []tauCase) {
	s := start(t, newStorage(t), "--pack", pack)
	s.must("load", facts)
	for _, c := range cases {
		res, err := s.ValidateAction(t.Context(), c.request(t))
		c.check(t, res, err)
	}
}

func TestSharedStoreGivesTheTauCasesTheSameTraces(t *testing.T) {
	t.Parallel()
	data := tauData(t)
	for _, name := range []string{"retail", "airline"} {
		t.Run(name, func(t *testing.T) {
			cases := readTauCases(t, filepath.Join(data, name, "cases.jsonl"))
			var answers [2][]*preceptv1.ValidateActionResponse
			for i, where := range []storage{onShared(t), embedded(t)} {
				s := start(t, where, "--pack", filepath.Join(repoRoot, "seed", name))
				s.must("load", filepath.Join(data, name, "facts.jsonl"), "--as-of", "2024-05-15")
				for _, c := range cases {
					res, err := s.ValidateAction(t.Context(), c.request(t))
					c.check(t, res, err)
					if len(res.GetTrace().GetClaims()) == 0 {
						t.Fatalf("%s has no trace", c.ID)
					}
					answers[i] = append(answers[i], withoutRunTimes(res))
				}
			}
			for i, c := range cases {
				if !proto.Equal(answers[0][i], answers[1][i]) {
					t.Fatalf("%s: the shared store gave\n%v\nand the embedded store\n%v", c.ID, answers[0][i], answers[1][i])
				}
			}
		})
	}
}

// withoutRunTimes clears what depends on when a server ran: the hash in the id, and the as_of of the pack's own facts.
func withoutRunTimes(res *preceptv1.ValidateActionResponse) *preceptv1.ValidateActionResponse {
	res.DecisionId = ""
	for _, f := range factsIn(res) {
		if strings.HasPrefix(f.GetFile(), "facts/") {
			f.AsOf = nil
		}
	}
	return res
}

// factsIn returns each mention of a fact in a decision's trace.
func factsIn(res *preceptv1.ValidateActionResponse) (facts []*preceptv1.Fact) {
	readings := slices.Clone(res.GetTrace().GetReadings())
	for _, p := range res.GetTrace().GetPolicies() {
		readings = append(readings, p.GetFacts()...)
		for _, rule := range p.GetRules() {
			readings = append(readings, rule.GetFacts()...)
		}
	}
	for _, r := range readings {
		for _, e := range r.GetEvidence() {
			facts = append(facts, e.GetFact())
		}
	}
	return facts
}

func (c tauCase) request(t *testing.T) *preceptv1.ValidateActionRequest {
	req := &preceptv1.ValidateActionRequest{}
	if err := protojson.Unmarshal(c.Request, req); err != nil || req.GetArgs() == nil {
		t.Fatalf("%s has no Struct of arguments: %v", c.ID, err)
	}
	return req
}

func (c tauCase) check(t *testing.T, res *preceptv1.ValidateActionResponse, err error) {
	t.Helper()
	if err != nil || res.GetVerdict().String() != "VERDICT_"+c.Expect {
		t.Errorf("%s: got %s %v, %v; want %s", c.ID, res.GetVerdict(), res.GetReasons(), err, c.Expect)
	}
}

func readTauCases(t *testing.T, path string) (cases []tauCase) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var c tauCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}
