package show

import (
	"fmt"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Load says what became of a file of facts.
func Load(l *preceptv1.Load) string {
	switch {
	case l.GetSkipped():
		return l.GetFile() + ": skipped, loaded before"
	case l.GetFacts() == 0:
		return l.GetFile() + ": no facts"
	}
	return fmt.Sprintf("%s: %s, revision %d", l.GetFile(), Count(l.GetFacts(), "fact"), l.GetRevision())
}

// Pack says what the pack in a folder changed.
func Pack(dir string, res *preceptv1.LoadPackResponse) []string {
	var lines []string
	changed := res.GetSchemaChanged() || len(res.GetNewVersions()) > 0
	if res.GetSchemaChanged() {
		lines = append(lines, "  schema changed")
	}
	for _, version := range res.GetNewVersions() {
		lines = append(lines, "  "+version+": new")
	}
	for _, l := range res.GetLoads() {
		lines, changed = append(lines, "  "+Load(l)), changed || !l.GetSkipped()
	}
	if !changed {
		return append([]string{dir + ": nothing changed"}, lines...)
	}
	return append([]string{fmt.Sprintf("%s: loaded, revision %d", dir, res.GetRevision())}, lines...)
}

// Warnings returns the likely mistakes in a pack.
func Warnings(res *preceptv1.LoadPackResponse) []string {
	lines := make([]string, len(res.GetWarnings()))
	for i, w := range res.GetWarnings() {
		lines[i] = "warning: " + w
	}
	return lines
}
