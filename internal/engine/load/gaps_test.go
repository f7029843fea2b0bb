package load_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/load"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/seed"
)

func gapsOf(t *testing.T, files []ingest.File) []string {
	t.Helper()
	pack, err := ingest.ParsePack(files)
	if err != nil {
		t.Fatal(err)
	}
	return load.Gaps(pack, value.InstantOf(Time(t, "2026-06-01").AsTime()))
}

func TestGaps(t *testing.T) {
	const v1, v2, v3 = "policy: p, version: 1, permits: [go]", "policy: p, version: 2, permits: [go]", "policy: p, version: 3"
	for _, c := range []struct{ versions, want []string }{
		{[]string{v1 + ", valid_from: 2026-06-01"}, nil},
		{[]string{v1 + ", valid_to: 2027-01-01", v2 + ", valid_from: 2027-01-01"}, nil},
		{[]string{v1, v2 + ", valid_from: 2026-07-01, valid_to: 2026-08-01"}, nil},
		{[]string{v1 + ", valid_to: 2027-01-01", "policy: q, version: 1, permits: [go], valid_from: 2026-12-01"}, nil},
		{[]string{v1 + ", valid_to: 2026-01-01", v2 + ", valid_from: 2026-02-01", v3 + ", retired: true, valid_from: 2026-01-01, valid_to: 2026-02-01"}, nil},
		{[]string{`policy: p, version: 1, restricts: "*"`, "policy: q, version: 1, amends: [go]"}, []string{"schema.yaml:1:11: nothing permits go, so"}},
		{[]string{v1 + ", valid_to: 2027-01-01"}, []string{"p.yaml:1:10: nothing permits go from 2027-01-01 on, when p v1 stops"}},
		{[]string{v1, v3 + ", retired: true, valid_from: 2026-01-01"}, []string{"p.yaml:1:10: nothing permits go from 2026-01-01 on"}},
		{[]string{v1, v3 + ", restricts: [go], valid_from: 2027-01-01"}, []string{"p.yaml:1:10: nothing permits go from 2027-01-01 on"}},
		{[]string{v1 + ", valid_from: 2026-06-02"}, []string{"p.yaml:1:10: nothing permits go until p v1 starts on 2026-06-02"}},
		{
			[]string{v1 + ", valid_to: 2025-12-31", v2 + ", valid_from: 2026-01-01"},
			[]string{"p.yaml:3:10: no version of p is in force from 2025-12-31, when v1 ends, until v2 starts on 2026-01-01"},
		},
		{
			[]string{v1 + ", valid_to: 2026-12-31", v2 + ", valid_from: 2027-01-01"},
			[]string{"p.yaml:3:10: no version of p", "p.yaml:3:10: nothing permits go from 2026-12-31 until p v2 starts on 2027-01-01"},
		},
	} {
		text := "{" + strings.Join(c.versions, "}\n---\n{") + "}"
		got := gapsOf(t, []ingest.File{ingest.TextFile("schema.yaml", "actions: {go: {effect: read}}"), ingest.TextFile("policies/p.yaml", text)})
		if !slices.EqualFunc(got, c.want, strings.Contains) {
			t.Errorf("%s\ngave %q", text, got)
		}
	}
}

func TestThePacksThatShipHaveNoGaps(t *testing.T) {
	for _, name := range seed.Names() {
		files, err := ingest.PackFiles(seed.Pack(name))
		if got := gapsOf(t, files); err != nil || len(got) > 0 {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	for _, name := range append(ingest.BuiltinMaps(), "") {
		texts, _, err := ingest.PackStarter{Map: name}.Draft()
		var files []ingest.File
		for path, text := range texts {
			if path == "schema.yaml" || strings.HasPrefix(path, "policies/") {
				files = append(files, ingest.TextFile(path, text))
			}
		}
		if got := gapsOf(t, files); err != nil || len(got) > 0 {
			t.Errorf("init --map %s: %q, %v", name, got, err)
		}
	}
}
