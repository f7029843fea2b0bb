package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A plan counts for nothing, so it need not be the verdict of the log's very end. All its steps are judged without the lock,
// on one view, which their entries name. Other decisions and loads never make it be judged again, or wait for it.

// maxPlanBytes bounds the entries of one plan, which are written in one commit.
const maxPlanBytes = 32 << 20

// A Step is one request of a plan, with its position there, from 1. It is a dry run, and offers no case.
type Step struct {
	Request
	Number uint32
}

// A judgedPlan is the steps' decisions on one view.
type judgedPlan struct {
	view      graph.View
	epoch     epoch
	steps     []pendingDecision
	questions []graph.Unanswered // where there are any, the live sources must first answer these
}

// DecidePlan judges each step as if those before it had been run, and makes all of them durable, or none.
// The graph must have caught up with the log.
func (w *Writer) DecidePlan(ctx context.Context, by *access.Identity, steps []Step) ([]*record.Entry, error) {
	reads := &sources.Reads{Shared: true}
	for _, step := range steps {
		step.Principal = by.ActingFor(step.GetPrincipal())
		if w.AnyTime && step.At != nil && *step.At <= *cmp.Or(reads.DatedAt, step.At) {
			reads.DatedAt = step.At
		}
	}
	for range maxTries {
		plan, err := w.judgeWithAnswers(ctx, by, steps, reads)
		if err != nil {
			return nil, err
		}
		if entries, err := w.commitPlan(ctx, by, plan, reads); !isPutOff(err) {
			return entries, err
		}
	}
	return nil, fmt.Errorf("%w: a pack, a large load or a change of access came each of the %d times that the plan was judged; nothing was recorded, so ask again",
		ErrKeptChanging, maxTries)
}

// judgeWithAnswers judges a plan until the live sources have answered what any step needs. All steps share one read of each.
func (w *Writer) judgeWithAnswers(ctx context.Context, by *access.Identity, steps []Step, reads *sources.Reads) (judgedPlan, error) {
	defer reads.Release()
	for {
		plan, err := w.judge(ctx, by, steps, reads)
		if err != nil || plan.questions == nil {
			return plan, err
		} else if err := w.Sources.Ask(ctx, reads, plan.questions); err != nil {
			return judgedPlan{}, err
		}
	}
}

// judge is one round. It goes on past a step that lacks an answer, so that the questions of all steps are asked together.
func (w *Writer) judge(ctx context.Context, by *access.Identity, steps []Step, reads *sources.Reads) (judgedPlan, error) {
	plan := judgedPlan{epoch: w.epoch(), view: w.Graph.Head()}
	view, bytes := plan.view, 0
	var done, refused []uint32
	isAsked := map[graph.Question]bool{}
	for _, step := range steps {
		step.Step = &storedv1.PlanStep{Number: step.Number, JudgedOn: view.Revision(), Done: slices.Clip(done), Refused: slices.Clip(refused)}
		now := *cmp.Or(step.At, new(w.Ledger.Now()))
		pending, err := w.judgeStep(ctx, view, now, &attempt{Request: step.Request, by: by, noPermit: true}, reads)
		if err != nil {
			return judgedPlan{}, err
		}
		for _, q := range pending.questions {
			if !isAsked[q.Question] {
				isAsked[q.Question] = true
				plan.questions = append(plan.questions, q)
			}
		}
		if pending.questions != nil {
			continue
		}
		bytes += pending.prepared.Size()
		if bytes > maxPlanBytes {
			return judgedPlan{}, input.Errorf("requests: the traces pass %d MiB at step %d; send fewer steps", maxPlanBytes>>20, step.Number)
		}
		plan.steps = append(plan.steps, pending)
		view = view.WithStep(pending.decision)
		if pending.decision.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW {
			done = append(done, step.Number)
		} else {
			refused = append(refused, step.Number)
		}
	}
	return plan, nil
}

// judgeStep decides one step. A large one waits for a turn, as any slow decision does.
func (w *Writer) judgeStep(ctx context.Context, view graph.View, now value.Instant, a *attempt, reads *sources.Reads) (pendingDecision, error) {
	decide := func(limit *budget.Budget) (pendingDecision, error) {
		defer limit.Release()
		in := w.inputFor(a, view, now)
		in.reads = reads
		return w.decide(limit, view, now, in)
	}
	if pending, err := decide(w.slowDecisions.Budget(ctx)); !isPutOff(err) {
		return pending, err
	}
	end, err := w.slowDecisions.Turn(ctx, a.by.GetName())
	if err != nil {
		return pendingDecision{}, err
	}
	defer end()
	return decide(budget.New(ctx, budget.Unlimited))
}

// commitPlan appends a plan's new answers, and then its steps with no entry between them.
// It puts the plan off if the policies or the caller's rights may have changed, or a value that it read may have been erased.
func (w *Writer) commitPlan(ctx context.Context, by *access.Identity, plan judgedPlan, reads *sources.Reads) ([]*record.Entry, error) {
	answers := reads.Answers(plan.view)
	entries := make([]*record.Entry, len(plan.steps))
	write := ledger.Write{PointerKeys: reads.PointerKeys()}
	write.Build = func(b *ledger.Batch) error {
		if err := w.Access.CheckInForce(by, b.Now()); err != nil {
			return err
		} else if plan.epoch != w.epoch() || b.View().ConflictsWith(plan.view.EmptyReadSet()) {
			return errPutOff
		} else if err := answers.AddTo(b); err != nil {
			return err
		}
		for i, step := range plan.steps {
			entries[i] = b.Add(step.prepared)
		}
		return nil
	}
	write.OnDurable = func() {
		answers.SetLogged()
		for _, e := range entries {
			w.notify(e)
		}
	}
	if err := w.Ledger.Commit(ctx, write)[0]; err != nil {
		return nil, err
	}
	return entries, nil
}
