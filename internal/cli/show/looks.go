package show

import (
	"fmt"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Looks lists who was given whose personal values.
func Looks(res *preceptv1.ListLooksResponse) []string {
	const maxListed = 3
	if len(res.GetLooks()) == 0 && res.GetNextPageToken() == "" {
		return []string{"no such look at personal values is recorded"}
	}
	rows := [][]string{{"REVISION", "AT", "BY", "KIND", "CALL", "WHOSE VALUES"}}
	for _, l := range res.GetLooks() {
		kind, whose := "view", slices.Concat(l.GetDecisionIds(), l.GetNodes())
		if l.GetExport() {
			kind = "export"
		}
		if len(whose) == 0 {
			whose = []string{"anyone's, in a backup"}
		} else if len(whose) > maxListed {
			whose = append(whose[:maxListed], fmt.Sprint("and ", len(whose)-maxListed, " more"))
		}
		rows = append(rows, []string{fmt.Sprint(l.GetRevision()), formatTime(l.GetRecordedAt()), l.GetActor(), kind, l.GetMethod(), strings.Join(whose, ", ")})
	}
	return pagedTable(rows, res.GetNextPageToken())
}
