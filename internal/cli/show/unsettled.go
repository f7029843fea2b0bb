package show

import (
	"fmt"
	"slices"
	"strings"
	"time"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Unsettled lists ALLOWs with their changes, and what settles each.
func Unsettled(res *preceptv1.ListUnsettledResponse) (lines []string) {
	if len(res.GetAllows()) == 0 {
		return []string{"there are no such ALLOWs"}
	}
	for _, allow := range res.GetAllows() {
		d := allow.GetDecision()
		head := []string{d.GetDecisionId(), formatAge(allow.GetAge().AsDuration()) + " ago", d.GetAgent(), markedRequest(d)}
		var steps [][]string
		for _, s := range allow.GetSteps() {
			steps = append(steps, []string{"→ " + s.GetWhen() + ":", s.GetCommand()})
		}
		details := slices.Concat([]string{waitText(allow)}, indent((&tree{}).changeLines(d.GetChanges())), table(steps...))
		lines = append(append(lines, "", strings.Join(head, "  ")), indent(details)...)
	}
	if res.GetNextPageToken() != "" {
		lines = append(lines, "", "… there may be more; raise --limit")
	}
	return lines[1:]
}

func waitText(allow *preceptv1.UnsettledAllow) string {
	outcomes := allow.GetDecision().GetOutcomes()
	if allow.GetWait() == preceptv1.Wait_WAIT_UNREPORTED || len(outcomes) == 0 {
		return "nobody has reported its outcome"
	}
	last := outcomes[len(outcomes)-1]
	text := outcomeStatus(last) + " at " + formatTime(last.GetAt())
	if allow.GetWait() == preceptv1.Wait_WAIT_OVERDUE {
		return text + ", but the source never booked it"
	}
	return text + ", and the source has yet to book it"
}

// formatAge gives a length of time in its largest fitting unit.
func formatAge(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", d/time.Second)
}
