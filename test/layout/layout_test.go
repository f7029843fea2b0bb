// Package layout holds the project to its architecture and its style.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/precept-graph/precept/"

// rows is the table in docs/architecture.md. A package may import its own row and those above it.
var rows = []string{
	"proto seed",
	"internal/base/input internal/base/slab",
	"graph/store",
	"internal/base/record",
	"graph",
	"rules",
	"ingest",
	"internal/engine/decide",
	"internal/engine/ledger internal/engine/access internal/engine/internal",
	"internal/engine/commit internal/engine/load internal/engine/sources internal/engine/erasure internal/engine/webhook",
	"internal/engine/audit internal/engine/backtest internal/engine/options internal/engine/evidence internal/engine/backup",
	"internal/engine/tenant",
	"server",
	"clients",
	"internal/cli",
	"cmd/precept deploy",
	"internal/test test",
}

// only narrows what some folders may import, beside their own packages and proto.
var only = map[string]string{
	"graph/store":            "",
	"internal/engine/decide": "internal/base graph/schema graph/value graph rules",
	"internal/engine/ledger": "internal/base graph",
	"clients":                "internal/base/input", // they enforce, so they never import the engine
	"clients/go":             "",
	"cmd/precept":            "internal/cli",
}

// never lists what a folder may not import, although it is in a row above.
var never = map[string]string{
	"internal/engine/decide":   "graph/store", // it reads only through a graph.Reader
	"internal/engine/audit":    writers,
	"internal/engine/backtest": writers,
	"internal/engine/options":  writers,
	"internal/engine/evidence": writers,
}

const writers = "internal/engine/commit internal/engine/load internal/engine/sources internal/engine/erasure internal/engine/webhook"

// isUnder reports whether a package is in one of some folders, which are separated by spaces.
func isUnder(pkg, folders string) bool {
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

// rowOf returns the first row that holds a package, or -1.
func rowOf(pkg string) int {
	return slices.IndexFunc(rows, func(row string) bool { return isUnder(pkg, row) })
}

func mayImport(pkg, imported string) bool {
	for folder, allowed := range only {
		if isUnder(pkg, folder) && !isUnder(imported, allowed+" proto "+folder) {
			return false
		}
	}
	for folder, forbidden := range never {
		if isUnder(pkg, folder) && isUnder(imported, forbidden) {
			return false
		}
	}
	return rowOf(imported) <= rowOf(pkg)
}

func TestImportsFollowTheRows(t *testing.T) {
	for name, file := range parseProject(t, token.NewFileSet()) {
		pkg := path.Dir(name)
		if rowOf(pkg) < 0 {
			t.Errorf("%s is in no row; add it to the table", pkg)
		}
		for _, spec := range file.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			imported, ours := strings.CutPrefix(importPath, module)
			if ours && !strings.HasSuffix(name, "_test.go") && !mayImport(pkg, imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
	}
}

// parseProject returns the project's Go files by their paths, but for those that are generated.
func parseProject(t *testing.T, positions *token.FileSet) map[string]*ast.File {
	t.Helper()
	project, files := os.DirFS("../.."), map[string]*ast.File{}
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, ".pb.go"):
			return nil
		}
		text, err := fs.ReadFile(project, name)
		if err == nil {
			files[name], err = parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("reading the project: %v", err)
	}
	return files
}
