package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// earlierChanges continues a reading's answer with who gave it and what earlier ALLOWs change of it,
// as in " from erp, less 40.00 EUR pending (decision 6-8c41f0d2)". It is empty where they change nothing.
func (t *tree) earlierChanges(r *preceptv1.Reading) (text string) {
	var sources []string
	for _, f := range factsWithRole(r, winner) {
		sources = append(sources, f.GetSource())
	}
	slices.Sort(sources)
	if len(r.GetChanges()) > 0 && len(sources) > 0 && r.GetState() == preceptv1.ReadingState_READING_STATE_KNOWN {
		text = " from " + strings.Join(slices.Compact(sources), " and ")
	}
	for _, s := range r.GetChanges() {
		text += fmt.Sprintf(", %s %s (%s)", t.shorten(s.GetEffect()), changeState(s.GetState()), decisionsBehind(s))
	}
	return text
}

func decisionsBehind(s *preceptv1.ChangeSummary) string {
	var parts []string
	steps, ids := record.SplitSteps(s.GetDecisionIds())
	if steps != "" {
		parts = append(parts, steps)
	}
	unlisted := int(s.GetCount()) - len(s.GetDecisionIds())
	if len(ids) > 1 || len(ids) == 1 && unlisted > 0 {
		parts = append(parts, "decisions "+strings.Join(ids, ", "))
	} else if len(ids) == 1 {
		parts = append(parts, "decision "+ids[0])
	}
	if unlisted > 0 {
		parts = append(parts, fmt.Sprint(unlisted, " more"))
	}
	return strings.Join(parts, " and ")
}

func changeState(s preceptv1.ChangeState) string {
	return strings.ToLower(strings.TrimPrefix(s.String(), "CHANGE_STATE_"))
}

// changes returns what an ALLOW's own action changes.
func (t *tree) changes() []branch {
	if len(t.decision.GetChanges()) == 0 {
		return nil
	}
	return []branch{{"→ changes", t.changeLines(t.decision.GetChanges())}}
}

func (t *tree) changeLines(all []*preceptv1.FieldChange) (lines []string) {
	for i, c := range all {
		if !t.all && i == briefBranches {
			return append(lines, moreLine(len(all)-i, "change"))
		}
		lines = append(lines, changedField(c)+" "+t.shorten(c.GetEffect())+changeProgress(c))
	}
	return lines
}

func changedField(c *preceptv1.FieldChange) string {
	if c.GetNewNode() != "" {
		return "new " + c.GetNewNode() + ": " + c.GetField()
	}
	return cmp.Or(c.GetNode(), "(an unknown node)") + "." + c.GetField()
}

// changeProgress says how far a change has come, to end a line with.
func changeProgress(c *preceptv1.FieldChange) string {
	if c.GetState() == preceptv1.ChangeState_CHANGE_STATE_UNSPECIFIED {
		return ""
	}
	text := "   " + changeState(c.GetState())
	if c.GetUndone() {
		text += ", undone"
	}
	if c.GetOverdue() {
		text += ", overdue"
	}
	return text
}
