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

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A tauCase is a tool call from τ-bench, with its model-labelled verdict.
type tauCase struct {
	ID      string         `json:"id"`
	Expect  string         `json:"expect"`
	Request jsontext.Value `json:"request"`
}

func TestTauCasesGetTheirVerdicts(t *testing.T) {
	t.Parallel()
	data := filepath.Join(repoRoot, "..", "shared", "tau")
	if _, err := os.Stat(data); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs the τ-bench data: %v", err)
	} else if err != nil {
		t.Skipf("the τ-bench data lies beside the repository, and is absent: %v", err)
	}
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
		req := &preceptv1.ValidateActionRequest{}
		if err := protojson.Unmarshal(c.Request, req); err != nil || req.GetArgs() == nil {
			t.Fatalf("%s has no Struct of arguments: %v", c.ID, err)
		}
		res, err := s.ValidateAction(t.Context(), req)
		c.check(t, res, err)
	}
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
