package console

import (
	"cmp"
	"slices"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const sandboxStart = "sandbox.start"

type taskPage struct {
	ID      string
	Steps   []taskStep // oldest first
	Earlier string     // the token of the page before
}

// A taskStep is a decision or, with End, the end of the sandbox that it started.
type taskStep struct {
	Decision *v1.Decision
	End      *v1.Outcome
}

func (s taskStep) revision() uint64 { return cmp.Or(s.End.GetRevision(), s.Decision.GetRevision()) }

// task shows the latest of what a task has asked, in order.
func (h *handler) task() error {
	const stepsPerPage = 500
	in := parameters{Values: h.query}
	p := taskPage{ID: in.text("id")}
	if in.err != nil {
		return in.err
	} else if p.ID == "" {
		return invalid("Name the task, as in task?id=ID. A decision's page links to its own.")
	}
	res, err := h.api.ListDecisions(h.ctx, &v1.ListDecisionsRequest{Node: "Task/" + p.ID, PageSize: stepsPerPage, PageToken: h.query.Get("page")})
	if err != nil {
		return err
	}
	if h.query.Get("page") == "" {
		if p.Steps, err = h.sandboxEnds(p.ID); err != nil {
			return err
		}
	}
	for _, d := range res.GetDecisions() {
		p.Steps = append(p.Steps, taskStep{Decision: d})
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(s taskStep) bool { return s.Decision.GetTask() != p.ID }) // another's request may name the task
	slices.SortFunc(p.Steps, func(a, b taskStep) int { return cmp.Compare(a.revision(), b.revision()) })
	p.Earlier = res.GetNextPageToken()
	return h.show(page{template: "task", Title: "Task", Section: "decisions", Data: p})
}

// sandboxEnds returns the outcomes of a task's sandboxes, which the search leaves out. precept run starts one for each task.
func (h *handler) sandboxEnds(task string) (ends []taskStep, _ error) {
	if !slices.Contains(h.names(nil).GetActions(), sandboxStart) {
		return nil, nil
	}
	starts, err := h.api.ListDecisions(h.ctx, &v1.ListDecisionsRequest{Node: "Task/" + task, Action: sandboxStart, Verdict: v1.Verdict_VERDICT_ALLOW})
	for _, start := range starts.GetDecisions() {
		res, err := h.api.GetDecision(h.ctx, &v1.GetDecisionRequest{DecisionId: start.GetDecisionId()})
		if err != nil {
			return nil, err
		}
		for _, outcome := range res.GetDecision().GetOutcomes() {
			ends = append(ends, taskStep{start, outcome})
		}
	}
	return ends, err
}
