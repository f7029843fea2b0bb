package render_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/load/render"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
	"github.com/precept-graph/precept/seed"
)

// What the seed packs may lack.
const (
	rareSchema = `
pack: rare
sources: {a: {rank: 0, feeds: [], fresh_for: ever, lag: 0s}, b: {rank: -3, feeds: "*", fresh_for: 90m10s, lag: 1h}}
records: {R: {"a b": {type: decimal, signed: true, nullable: true}}}
nodes: {Empty: , N: {e: {type: list<string>, enum: ["null", "", " x", "a, b", "#1"], indexed: true}}}
edges: {e: {from: N, to: [N, Empty], one: true, optional: true, merge: rank, props: {p: int}}}
actions:
  do:
    effect: read
    redeem: required
    args: {n: {type: N, candidates: principal.all}}
    record: data.0.id
    runs_within: 10m
    changes:
      - {each: args.all, when: "!item.skip", node: item.n, set: {e: "null", s: '"a: b"'}, add: {x: 1}, subtract: {y: '{args.k: 2}'}}
      - {create: N, set: {e: args.e}}
`
	rarePolicies = `
{policy: p, version: 2, valid_from: always, valid_to: "2027-01-01T10:00:00.000001+02:00", retired: true}
---
{policy: p, version: 3, valid_from: 2027-01-01, retired: true, shadow: true, permits: []}
---
policy: "null"
version: 1
restricts: "*"
timezone: Europe/Berlin
use: [shared]
rules:
  - {id: "1", obligations: {limit: most}, confidential: true, cites: "~"}
  - {id: b, require: "!x", else: review, approvers: legal, quorum: 2, because: ""}
---
{definitions: shared, let: {most: "3"}}
`
)

func parse(t rapid.TB, text string) []*storedv1.Policy {
	t.Helper()
	policies, _, warnings, err := rules.Parse([]input.File{{Name: "p.yaml", Text: text}})
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%v %v, in\n%s", err, warnings, text)
	}
	return policies
}

func roundTrip(t rapid.TB, p *storedv1.Policy) {
	t.Helper()
	if again := parse(t, render.Policy(p)); len(again) != 1 || !input.EqualIgnoringPlaces(p, again[0]) {
		t.Errorf("%v came back as %v, from\n%s", p, again, render.Policy(p))
	}
}

func TestFilesReadBackTheSame(t *testing.T) {
	packs := [][]ingest.File{{ingest.TextFile("schema.yaml", rareSchema), ingest.TextFile("policies/p.yaml", rarePolicies)}}
	for _, name := range seed.Names() {
		files, err := ingest.PackFiles(seed.Pack(name))
		if err != nil {
			t.Fatal(err)
		}
		packs = append(packs, files)
	}
	seen := map[protoreflect.FullName]bool{"precept.stored.v1.Schema.former_changes": true} // only a tenant's schema has them
	for _, files := range packs {
		pack, err := ingest.ParsePack(files)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range pack.Policies {
			roundTrip(t, p)
		}
		if again, err := schema.Parse("schema.yaml", render.Schema(pack.Schema)); err != nil || !input.EqualIgnoringPlaces(pack.Schema, again) {
			t.Errorf("the schema came back changed: %v\n%s", err, render.Schema(pack.Schema))
		}
		_ = protorange.Range(render.Stored(pack).ProtoReflect(), func(p protopath.Values) error {
			if f := p.Index(-1).Step.FieldDescriptor(); f != nil {
				seen[f.FullName()] = true
			}
			return nil
		})
	}
	// A field that no file here sets could be left out of a diff, and so be approved unseen.
	for _, m := range []proto.Message{
		&storedv1.Schema{}, &storedv1.Source{}, &storedv1.Struct{}, &storedv1.Field{}, &storedv1.Edge{}, &storedv1.Action{}, &storedv1.ChangeRule{},
		&storedv1.Policy{}, &storedv1.Rule{},
	} {
		for fields, i := m.ProtoReflect().Descriptor().Fields(), 0; i < fields.Len(); i++ {
			if !seen[fields.Get(i).FullName()] {
				t.Errorf("nothing here sets %s", fields.Get(i).FullName())
			}
		}
	}
}

func TestAnyTextReadsBackTheSame(t *testing.T) {
	marks := rapid.SampledFrom([]string{"a", " ", "\n", "\t", "\r", "#", ": ", "!", "'", `"`, `\`, "- ", "---", "null", "~", "|", ">", "&", "*", "[", ",", "\x1b", "\u2028", "\u0085", "\u202e", "\ufeff", "é", "😀"})
	rapid.Check(t, func(t *rapid.T) {
		text := &storedv1.Text{Text: strings.TrimSpace(strings.Join(rapid.SliceOf(marks).Draw(t, "marks"), ""))}
		roundTrip(t, &storedv1.Policy{
			Name: &storedv1.Text{Text: "p"}, Version: 1, Power: storedv1.Power_POWER_RESTRICTS, Actions: []*storedv1.Text{text}, Scope: text,
			Rules: []*storedv1.Rule{{Id: &storedv1.Text{Text: "r"}, Require: text, Because: text}},
		})
	})
}

func TestAnObligationReachesSharedDefinitions(t *testing.T) {
	if got := render.Policy(parse(t, rarePolicies)[2]); !strings.Contains(got, "let:\n  most: 3\n") {
		t.Error(got)
	}
}

func TestChangesInWords(t *testing.T) {
	all := parse(t, `
{policy: p, version: 1, permits: [a], let: {days: "30"}, rules: [{id: window, require: x <= 30}, {id: gone, require: y}, {id: same, require: z}]}
---
{policy: p, version: 3, valid_from: 2026-01-01, permits: [a, b], let: {days: "14"}, rules: [{id: same, require: z}, {id: window, require: x <= 14, else: review}, {id: new, require: y}]}
---
{policy: p, version: 4, valid_from: 2026-01-01, permits: [a, b], let: {days: "14"}, rules: [{id: window, require: x <= 14, else: review}, {id: same, require: z}, {id: new, require: y}]}`)
	for to, want := range map[uint32][]string{
		0: {"rules reordered"},
		1: {"the first version"},
		3: {
			"valid_from added", "permits changed", "definition days changed from 30 to 14",
			"rule window: require changed", "rule window: else changed from deny to review", "rule new added", "rule gone removed",
		},
	} {
		got, err := render.DiffVersions(all, &preceptv1.DiffPolicyRequest{Policy: "p", To: to})
		if err != nil || !slices.Equal(got.GetChanges(), want) {
			t.Errorf("to %d: %q, %v", to, got.GetChanges(), err)
		}
	}
}

func TestAChangeToWhatAnActionChangesIsSeen(t *testing.T) {
	packOf := func(text string) *storedv1.Pack {
		s, err := schema.Parse("schema.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		return &storedv1.Pack{Schema: s}
	}
	for want, edit := range map[string][2]string{
		"source b: lag changed from 1h to 0s":           {"lag: 1h", "lag: 0s"},
		"action do: record removed":                     {"record: data.0.id", ""},
		"action do: runs_within changed from 10m to 1s": {"runs_within: 10m", "runs_within: 1s"},
		"action do: changes changed":                    {"add: {x: 1}", "add: {x: -1}"},
	} {
		got := render.DiffPacks(packOf(rareSchema), packOf(strings.Replace(rareSchema, edit[0], edit[1], 1)))
		if !slices.Equal(got.GetChanges(), []string{"schema: " + want}) || got.GetDiff() == "" {
			t.Errorf("want %s: %v", want, got)
		}
	}
}

func TestAMapHidesNothingBehindAComment(t *testing.T) {
	got := render.DiffPacks(nil, &storedv1.Pack{Maps: []*storedv1.Map{{Name: "m", Text: "# harmless\u2028source: erp\n"}}})
	if !strings.Contains(got.GetDiff(), "\n+source: erp\n") {
		t.Error(got.GetDiff())
	}
}
