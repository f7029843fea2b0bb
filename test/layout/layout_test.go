// Package layout holds the project's imports to its architecture.
package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/precept-graph/precept/"

// layers gives, for each folder, what it and the packages under it may import
// beside each other and proto. It is the table in docs/architecture.md.
var layers = map[string]string{
	"proto":            "",
	"internal/input":   "",
	"internal/slab":    "",
	"graph/store":      "",
	"internal/record":  "graph/store",
	"graph":            "graph/store internal/input internal/record internal/slab",
	"rules":            "graph internal/input",
	"ingest":           "graph rules internal/input internal/record",
	"internal/decide":  "graph rules internal/input internal/record internal/slab",
	"internal/ledger":  "graph/store graph internal/record",
	"internal/load":    "graph/store graph rules ingest internal/ledger internal/input internal/record",
	"internal/control": "graph/store graph rules internal/decide internal/ledger internal/input internal/record",
	"internal/audit":   "graph/store graph rules internal/decide internal/ledger internal/input internal/record",
	"internal/backup":  "graph/store internal/ledger internal/control internal/audit internal/input internal/record",
	"internal/tenant":  core,
	"internal/cases":   core + " internal/tenant",
	"internal/demo":    core + " internal/tenant seed",
	"internal/apijson": "graph internal/input internal/tenant",
	"server":           core + " internal/tenant internal/apijson",
	"clients/go":       "",
	"internal/gateway": "clients/go internal/input",
	"internal/hook":    "clients/go internal/input",
	"seed":             "",
	"cmd/precept":      anything,
	"test":             anything,
	"internal/test":    anything,
}

const (
	core     = "graph/store graph rules ingest internal/decide internal/ledger internal/load internal/control internal/audit internal/backup internal/input internal/record"
	anything = "*"
)

// layerOf returns the longest folder in layers that holds a package.
func layerOf(pkg string) (layer string) {
	for folder := range layers {
		if strings.HasPrefix(pkg+"/", folder+"/") && len(folder) > len(layer) {
			layer = folder
		}
	}
	return layer
}

func TestImportsFollowTheLayers(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		layer := layerOf(pkg)
		if layer == "" {
			t.Errorf("%s is in no layer; add it to the table", pkg)
		}
		allowed := append(strings.Fields(layers[layer]), layer, "proto")
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours && layers[layer] != anything && !slices.Contains(allowed, layerOf(imported)) {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
}
