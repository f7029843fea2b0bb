package show

import (
	"fmt"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Backtest returns what a draft would have flipped.
func Backtest(res *preceptv1.BacktestResponse) []string {
	return flips(res.GetReport(), "decision", prefixed("draft: ", res.GetDraft()))
}

// LookBack returns the ALLOWs that would not have been.
func LookBack(res *preceptv1.LookBackResponse) []string { return flips(res.GetReport(), "ALLOW", nil) }

func flips(r *preceptv1.FlipReport, noun string, notes []string) []string {
	lines := append([]string{fmt.Sprintf("%d of %s would flip%s", r.GetFlipped(), Count(r.GetDecided(), noun), atStake(r.GetAtStake()))}, notes...)
	if n := r.GetDryRuns(); n > 0 {
		lines = append(lines, "left out: "+Count(n, "dry run")+"; add --dry-runs, which takes all but a plan's steps")
	}
	if n := r.GetErased(); n > 0 {
		lines = append(lines, "not judged: "+Count(n, noun)+" whose data was erased, or that replay differently")
	}
	for _, g := range r.GetGroups() {
		lines = append(lines, "", fmt.Sprintf("%s: %s → %s, %s%s",
			g.GetRule(), Verdict(g.GetWas()), Verdict(g.GetWouldBe()), Count(g.GetCount(), "decision"), atStake(g.GetAtStake())))
		listed := uint64(0)
		for _, f := range r.GetFlips() {
			if f.GetDecision().GetVerdict() == g.GetWas() && f.GetWouldBe() == g.GetWouldBe() && slices.Contains(f.GetRules(), g.GetRule()) {
				lines = append(lines, indent(flip(f, g.GetRule()))...)
				listed++
			}
		}
		if listed < g.GetCount() {
			lines = append(lines, fmt.Sprintf("  … %d more; raise --limit", g.GetCount()-listed))
		}
	}
	return append(lines, "", r.GetMethod())
}

func flip(f *preceptv1.Flip, rule string) []string {
	d := f.GetDecision()
	head := strings.Join([]string{d.GetDecisionId(), formatTime(d.GetRecordedAt()), d.GetAgent(), markedRequest(d)}, "  ")
	var details []string
	if outcomes := d.GetOutcomes(); len(outcomes) > 0 {
		head += "  (" + outcomeStatus(outcomes[len(outcomes)-1]) + ")"
	}
	for _, r := range f.GetReasons() {
		if r.GetRule() == rule || r.GetRule() == "" {
			details = append(details, strings.TrimSpace(r.GetMessage()))
		}
	}
	return append([]string{head}, indent(append(details, loadedSince(f.GetLearnt())...))...)
}

// markedRequest returns a decision's request, with a mark if it was not a new attempt to act.
func markedRequest(d *preceptv1.Decision) string {
	if d.GetDryRun() {
		return requestText(d) + "  (dry run)"
	} else if d.GetRedeems() != "" {
		return requestText(d) + "  (redemption)"
	}
	return requestText(d)
}

func loadedSince(facts []*preceptv1.Fact) (lines []string) {
	t := &tree{}
	for _, f := range facts {
		statement := t.statement(f)
		if f.GetRetract() {
			statement = "retracted " + statement
		}
		lines = append(lines, "loaded since: "+statement+t.validity(f)+t.sources(f))
	}
	return lines
}

func atStake(stakes []*preceptv1.Stake) string {
	var sums []string
	for i, s := range stakes {
		sums = append(sums, s.GetAmount())
		if i == 0 || s.GetArgument() != stakes[i-1].GetArgument() {
			sums[i] = s.GetArgument() + " " + sums[i]
		}
	}
	if len(sums) == 0 {
		return ""
	}
	return "; at stake: " + strings.Join(sums, ", ")
}

// Decisions lists decisions, one a line.
func Decisions(res *preceptv1.ListDecisionsResponse) []string {
	if len(res.GetDecisions()) == 0 {
		return []string{"there are no such decisions"}
	}
	rows := [][]string{{"DECISION", "RECORDED", "VERDICT", "AGENT", "REQUEST"}}
	for _, d := range res.GetDecisions() {
		rows = append(rows, []string{d.GetDecisionId(), formatTime(d.GetRecordedAt()), verdicts(d), d.GetAgent(), markedRequest(d)})
	}
	lines := pagedTable(rows, res.GetNextPageToken())
	if res.GetTotalIsLowerBound() {
		return append(lines, fmt.Sprintf("at least %d match", max(res.GetTotal(), uint64(len(res.GetDecisions())))))
	} else if res.GetNextPageToken() != "" {
		return append(lines, fmt.Sprintf("%d match in all", res.GetTotal()))
	}
	return lines
}
