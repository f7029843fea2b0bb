package tenant

import (
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/backtest"
	"github.com/precept-graph/precept/internal/engine/commit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Backtest decides recorded requests again under a draft. Only an analyst sees personal values.
func (t *Tenant) Backtest(ctx context.Context, caller *Caller, req *preceptv1.BacktestRequest) (*preceptv1.BacktestResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	head := t.graph.Head()
	pack, warnings, err := t.draft(ctx, head, req)
	if err != nil {
		return nil, err
	}
	res, err := t.backtests.Backtest(ctx, head, backtest.Draft{Pack: pack, KeepDates: req.GetKeepDates()}, req, !caller.Is(access.Analyst))
	if err != nil {
		return nil, err
	}
	res.Warnings = warnings
	return res, nil
}

// draft returns the pack that a backtest is to try: some files, a proposal, or loaded versions.
func (t *Tenant) draft(ctx context.Context, head graph.View, req *preceptv1.BacktestRequest) (pack *storedv1.Pack, warnings []string, err error) {
	files, release, err := t.readFiles(ctx, req.GetFiles()...)
	defer release()
	switch {
	case err != nil:
	case min(len(files), 1)+min(len(req.GetVersions()), 1)+min(len(req.GetProposalId()), 1) != 1:
		err = input.Errorf("set one of files, versions and proposal_id")
	case len(files) > 0:
		return t.loader.Draft(ctx, head, files, req.GetFolder())
	case req.GetProposalId() != "":
		pack, err = t.loader.Proposed(ctx, req.GetProposalId())
	default:
		pack, err = backtest.Loaded(head, req.GetVersions())
	}
	return pack, nil, err
}

// LookBack decides recorded ALLOWs again with all that is now known about their time.
func (t *Tenant) LookBack(ctx context.Context, _ *Caller, req *preceptv1.LookBackRequest) (*preceptv1.LookBackResponse, error) {
	return afterCatchUp[backtest.Request](ctx, t, t.backtests.LookBack, req)
}

// ExplainDecision says what would change a decision, for whoever may see its trace.
func (t *Tenant) ExplainDecision(ctx context.Context, caller *Caller, req *preceptv1.ExplainDecisionRequest) (*preceptv1.ExplainDecisionResponse, error) {
	return withDecision(ctx, t, caller, req.GetDecisionId(), func(ctx context.Context, e *record.Entry) (*preceptv1.ExplainDecisionResponse, error) {
		if !maySeeTrace(caller, e.GetDecision()) {
			return nil, audit.NoDecision(req.GetDecisionId())
		}
		res, err := t.backtests.Explain(ctx, e, t.ledger.Now(), t.writer.DecideAgain)
		if err != nil {
			return nil, err
		}
		for _, obstacle := range res.GetObstacles() {
			if obstacle.Precedents, err = t.precedents(ctx, caller, e, obstacle.GetRule()); err != nil {
				return nil, err
			}
		}
		return res, nil
	})
}

func maySeeTrace(caller *Caller, d *storedv1.Decision) bool {
	return caller.Is(access.Analyst) || caller.Is(access.Reviewer) && (commit.IsCase(d) || len(d.GetLifted()) > 0)
}

// precedents returns up to five of the last hundred decisions that a rule stood against. Those that a reviewer answered come first.
func (t *Tenant) precedents(ctx context.Context, caller *Caller, e *record.Entry, rule string) ([]*preceptv1.Precedent, error) {
	const searched, shown = 100, 5
	earlier, err := t.auditor.Earlier(ctx, rule, e.GetRevision(), searched)
	var answered, others []*preceptv1.Precedent
	for _, e := range earlier {
		if !record.IsAttempt(e.GetDecision()) || !maySeeTrace(caller, e.GetDecision()) || len(answered) == shown {
			continue
		}
		p := &preceptv1.Precedent{Decision: t.auditor.Summary(e)}
		if commit.IsCase(e.GetDecision()) {
			reviewCase, err := t.writer.Case(ctx, e, t.ledger.Now())
			if err != nil {
				return nil, err
			}
			review := t.reviewOf(caller, reviewCase)
			p.Status = review.GetStatus()
			p.Answers = slices.DeleteFunc(review.GetAnswers(), func(a *preceptv1.ReviewAnswer) bool { return a.GetWithdrawnAt() != nil })
		}
		if len(p.GetAnswers()) > 0 {
			answered = append(answered, p)
		} else {
			others = append(others, p)
		}
	}
	return slices.Concat(answered, others)[:min(shown, len(answered)+len(others))], err
}

// GetOverview counts the recent decisions, and says how each source fares and what is stopped.
func (t *Tenant) GetOverview(ctx context.Context, caller *Caller, req *preceptv1.GetOverviewRequest) (*preceptv1.GetOverviewResponse, error) {
	inForce, err := t.GetAccess(ctx, caller, nil)
	if err != nil {
		return nil, err
	}
	res, err := t.auditor.Overview(ctx, req.GetDays(), t.ledger.Now())
	if err != nil {
		return nil, err
	}
	for _, state := range res.GetSources() {
		t.addHealth(state)
	}
	res.Switches = inForce.GetSwitches()
	res.ObservedActions = inForce.GetObserved()
	return res, nil
}

// FindNodes finds nodes by their id, or its start.
func (t *Tenant) FindNodes(ctx context.Context, _ *Caller, req *preceptv1.FindNodesRequest) (*preceptv1.FindNodesResponse, error) {
	return afterCatchUp(ctx, t, t.auditor.FindNodes, req.GetQuery())
}

// ListNames lists the actions and the agents that a search can be narrowed to.
func (t *Tenant) ListNames(ctx context.Context, _ *Caller, _ *preceptv1.ListNamesRequest) (*preceptv1.ListNamesResponse, error) {
	s, err := t.Schema(ctx)
	if err != nil {
		return nil, err
	}
	res := &preceptv1.ListNamesResponse{Actions: slices.Sorted(maps.Keys(s.Actions))}
	for _, e := range t.writer.Access.InForce(t.ledger.Now()) {
		if g := e.GetToken(); g.GetTask() == "" && slices.Contains(g.GetRoles(), access.Agent) && !access.IsShared(g) {
			res.Agents = append(res.Agents, g.GetName())
		}
	}
	slices.Sort(res.GetAgents())
	return res, nil
}
