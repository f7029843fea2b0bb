package show

import (
	"fmt"
	"slices"
	"strings"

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
	counts := Count(l.GetFacts(), "fact")
	if l.GetRows() > 0 {
		counts = Count(l.GetRows(), "row") + ", " + counts
	}
	if l.GetDryRun() {
		return fmt.Sprintf("%s: %s, against revision %d", l.GetFile(), counts, l.GetRevision())
	}
	return fmt.Sprintf("%s: %s, revision %d", l.GetFile(), counts, l.GetRevision())
}

// Report is [Load] with what the load changed, or in a dry run would.
func Report(l *preceptv1.Load) []string {
	lines := []string{Load(l)}
	if l.GetSchemaChanged() {
		lines = append(lines, "  the schema gains what the map needs")
	}
	width := 0
	for _, c := range l.GetChanges() {
		width = max(width, len(c.GetName()))
	}
	for _, c := range l.GetChanges() {
		var counts []string
		for i, n := range []uint64{c.GetAdded(), c.GetChanged(), c.GetEnded(), c.GetUnchanged()} {
			if n > 0 {
				counts = append(counts, fmt.Sprint(n, " ", []string{"added", "changed", "ended", "unchanged"}[i]))
			}
		}
		lines = append(lines, fmt.Sprintf("  %-*s  %s", width, c.GetName(), strings.Join(counts, ", ")))
		lines = append(lines, prefixed(strings.Repeat(" ", width+6), c.GetExamples())...)
	}
	if l.GetDryRun() {
		lines = append(lines, "dry run: nothing was loaded")
	}
	return lines
}

// Notes returns a load's notes on what it skipped.
func Notes(notes []string) []string { return prefixed("note: ", notes) }

// Pack says what the pack in a folder changed.
func Pack(dir string, res *preceptv1.LoadPackResponse) []string {
	if res.GetNeedsApproval() {
		return packAwaitingApproval(dir, res)
	}
	var lines []string
	changed := res.GetSchemaChanged() || len(res.GetNewVersions())+len(res.GetNewMaps())+len(res.GetRemovedMaps()) > 0
	if res.GetSchemaChanged() {
		lines = append(lines, "  schema changed")
	}
	for _, name := range slices.Concat(res.GetNewVersions(), prefixed("map ", res.GetNewMaps())) {
		lines = append(lines, "  "+name+": new")
	}
	for _, name := range res.GetRemovedMaps() {
		lines = append(lines, "  map "+name+": removed")
	}
	for _, l := range res.GetLoads() {
		lines = append(lines, "  "+Load(l))
		changed = changed || !l.GetSkipped()
	}
	if !changed {
		return append([]string{dir + ": nothing changed"}, lines...)
	}
	return append([]string{fmt.Sprintf("%s: loaded, revision %d", dir, res.GetRevision())}, lines...)
}

// Warnings returns the likely mistakes in a pack or a draft.
func Warnings(res interface{ GetWarnings() []string }) []string {
	return prefixed("warning: ", res.GetWarnings())
}
