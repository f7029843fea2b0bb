package show

import (
	"fmt"

	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/rules"
)

// Coverage lists rules with how often they came out each way, and what no case showed.
func Coverage(all []cases.RuleCoverage) []string {
	rows := [][]string{{"RULE", "HELD", "FAILED", "UNKNOWN", "WHERE", ""}}
	for _, c := range all {
		note, at := c.Lacks(), c.Rule.GetId().GetPlace()
		if !c.Live {
			note = "can no longer govern"
		}
		rows = append(rows, []string{
			rules.VersionName(c.Version) + " #" + c.Rule.GetId().GetText(), fmt.Sprint(c.Held), fmt.Sprint(c.Failed), fmt.Sprint(c.Unknown),
			fmt.Sprint(at.GetFile(), ":", at.GetLine()), note,
		})
	}
	return table(rows...)
}
