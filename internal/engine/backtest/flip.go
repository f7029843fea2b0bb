package backtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A rerun is a recorded request, decided again.
type rerun struct {
	*record.Entry
	decision       *storedv1.Decision // the new one; from findFlip, nil unless the verdict flips
	isInconclusive bool               // it cannot be told whether the run's change flips it, mostly since values were erased
	view           graph.View
	ruleset        ruleset
	originalSchema *schema.Schema
}

// findFlip decides a request again, and checks that it is the run's change that flips its verdict.
// A redemption flips only if its permit's own decision does not, so that an action is listed once.
func (r *run) findFlip(ctx context.Context, view graph.View, e *record.Entry) (rerun, error) {
	noFlip, inconclusive := rerun{Entry: e}, rerun{Entry: e, isInconclusive: true}
	was := record.IfEnforced(e.GetDecision())
	if record.Erased(was.GetRequest().GetArgs()) {
		return inconclusive, nil
	}
	result, err := r.rerun(ctx, view, e)
	if err != nil {
		return noFlip, err
	}
	is := result.decision
	sameVerdict := is.GetVerdict() == was.GetVerdict() || !r.isLookBack && approvedAlready(was, is)
	newUnknown := hasNewUnknown(was, is)
	if sameVerdict && !newUnknown {
		return noFlip, nil
	}
	// A replay without the run's change shows whether something else, such as an erasure, explains the difference.
	reader := view.At(e.GetRevision()-1).WithInputsOf(e).Reader(ctx, value.Instant(was.GetNow()))
	defer reader.Release()
	replayed, err := r.auditor.DecideAsRecorded(ctx, reader, e)
	switch {
	case err != nil:
		return inconclusive, err
	case newUnknown && (audit.ReadErased(is) || len(audit.Differences(e.GetDecision(), replayed)) > 0):
		return inconclusive, nil // an erased argument, or property of an edge, leaves no read, and shows only as a difference
	case sameVerdict:
		return noFlip, nil
	case record.IfEnforced(replayed).GetVerdict() == is.GetVerdict():
		return inconclusive, nil
	}
	if id := was.GetRedemption().GetId(); id != "" {
		allow, err := r.auditor.Find(ctx, id)
		var ofAllow rerun
		if err == nil && allow.GetTime() >= r.since.AsTime().UnixMicro() { // an earlier one is not in the report
			ofAllow, err = r.findFlip(ctx, view, allow)
		}
		if err != nil || ofAllow.decision != nil {
			return noFlip, err
		}
	}
	return result, nil
}

// rerun decides a request again with the run's change. For an observed action it has the true verdicts, old and new.
func (r *run) rerun(ctx context.Context, view graph.View, e *record.Entry) (result rerun, err error) {
	result = rerun{Entry: e, view: view.At(e.GetRevision() - 1)}
	if was := e.GetDecision(); was.GetObserved() != nil {
		result.Entry = audit.WithDecision(e, record.IfEnforced(was))
		result.GetDecision().Obligations = was.GetObligations() // its executor was given them all the same
	}
	result.originalSchema = result.view.Definitions().Schema
	if result.ruleset, err = r.rulesetFor(result.view.Definitions()); err != nil {
		return result, err
	}
	if r.isLookBack {
		result.view = view.WithDecisionsBefore(e.GetRevision())
	}
	result.view = result.view.WithInputsOf(e).WithSchema(result.ruleset.schema)
	reader := result.view.Reader(ctx, value.Instant(e.GetDecision().GetNow()))
	defer reader.Release()
	d, err := r.auditor.DecideWith(ctx, reader, result.ruleset.policies, e.GetDecision())
	result.decision = record.IfEnforced(d)
	return result, err
}

// hasNewUnknown reports whether a request is now held for something unknown that did not hold it then.
func hasNewUnknown(was, is *storedv1.Decision) bool {
	isNew := func(r *storedv1.Reason) bool {
		return r.GetCode() != storedv1.Code_CODE_RULE_FAILED && !hasSameReason(was.GetReasons(), r)
	}
	return is.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && slices.ContainsFunc(unapproved(was, is.GetReasons()), isNew)
}

func hasSameReason(reasons []*storedv1.Reason, r *storedv1.Reason) bool {
	return slices.ContainsFunc(reasons, func(other *storedv1.Reason) bool {
		return other.GetCode() == r.GetCode() && other.GetConfirm() == r.GetConfirm() && audit.ReasonName(other) == audit.ReasonName(r)
	})
}

// approvedAlready reports whether a draft only asks for a review that people did give. That is no flip,
// although the approval is void: it is bound to its rules' versions, and so never fits a draft.
func approvedAlready(was, is *storedv1.Decision) bool {
	return len(was.GetLifted()) > 0 && decide.Approvable(is) && len(unapproved(was, is.GetReasons())) == 0
}

// unapproved leaves out the reasons that a decision's approval lifted, and the one that says that the approval is void.
func unapproved(was *storedv1.Decision, reasons []*storedv1.Reason) []*storedv1.Reason {
	return slices.DeleteFunc(slices.Clone(reasons), func(r *storedv1.Reason) bool {
		return r.GetCode() == storedv1.Code_CODE_APPROVAL_VOID || hasSameReason(was.GetLifted(), r)
	})
}

// addFlip adds a flip to the report's page.
func (r *run) addFlip(ctx context.Context, to *flipReport, result rerun) error {
	a := r.auditor
	flip := &preceptv1.Flip{Decision: a.Summary(result.Entry), WouldBe: audit.Verdict(result.decision.GetVerdict()), Rules: result.causes()}
	if r.masked {
		flip.Decision = a.Summary(audit.WithDecision(result.Entry, a.Mask(result.Entry)))
		result.decision = a.Mask(audit.WithDecision(result.Entry, result.decision))
	}
	again, err := describeRerun(ctx, result)
	if err = cmp.Or(err, a.AddFollowUps(ctx, result.Entry, flip.GetDecision())); err != nil {
		return err
	}
	// Another schema may not know which of the arguments are personal.
	if r.masked && result.GetDecision().GetRequest().GetArgs().GetPersonal() && result.ruleset.schema != result.originalSchema {
		for _, reason := range again.GetReasons() {
			reason.Message, reason.Remedy = audit.Masked, ""
		}
	}
	flip.Decision.Personal = !r.masked && (flip.GetDecision().GetPersonal() || audit.SummaryIsPersonal(result.decision))
	flip.Reasons, flip.Learnt, flip.AtStake = again.GetReasons(), again.GetLearnt(), result.amounts().List()
	to.Flips = append(to.Flips, flip)
	return nil
}

// causes returns the rules that cause a flip: those that object now or, if the verdict has become milder, those that did.
func (r rerun) causes() []string {
	reasons := r.decision.GetReasons()
	if r.decision.GetVerdict() < r.GetDecision().GetVerdict() {
		reasons = r.GetDecision().GetReasons()
	}
	if notLifted := unapproved(r.GetDecision(), reasons); len(notLifted) > 0 {
		reasons = notLifted
	}
	return audit.ReasonNames(reasons)
}

// amounts returns the money in a request that was not a dry run.
func (r rerun) amounts() audit.Amounts {
	if r.GetDecision().GetRequest().GetDryRun() {
		return nil
	}
	return audit.AmountsOf(r.originalSchema, r.GetDecision().GetRequest())
}

// A flipReport collects a run's flips: the decisions whose verdict would change.
type flipReport struct {
	*preceptv1.FlipReport
	pageSize     int
	lastRevision uint64 // of the run
	isFirstPage  bool   // only the first page has the totals, and so goes through the whole run
	groups       map[flipKind]*flipGroup
	total        audit.Amounts
}

// A flipKind is one rule's change of one verdict to another.
type flipKind struct {
	rule    string
	was, is storedv1.Verdict
}

type flipGroup struct {
	count   uint64
	amounts audit.Amounts
}

func (r *flipReport) wantsMore() bool { return r.isFirstPage || r.GetNextPageToken() == "" }

// count adds a rerun to the totals, and reports whether it is a flip that belongs on the page.
func (r *flipReport) count(result rerun) bool {
	if result.isInconclusive {
		r.Erased++
		return false
	}
	r.Decided++
	if result.decision == nil {
		return false
	}
	r.Flipped++
	amounts := result.amounts()
	r.total.AddAll(amounts)
	for _, rule := range result.causes() {
		kind := flipKind{rule, result.GetDecision().GetVerdict(), result.decision.GetVerdict()}
		if r.groups[kind] == nil {
			r.groups[kind] = &flipGroup{amounts: audit.Amounts{}}
		}
		r.groups[kind].count++
		r.groups[kind].amounts.AddAll(amounts)
	}
	if len(r.Flips) == r.pageSize && r.GetNextPageToken() == "" { // this is the first flip that the page has no room for
		r.NextPageToken = fmt.Sprintf("%d-%d", result.GetRevision(), r.lastRevision)
	}
	return r.GetNextPageToken() == ""
}

func (r *flipReport) finish() *preceptv1.FlipReport {
	if !r.isFirstPage {
		return &preceptv1.FlipReport{Flips: r.GetFlips(), Method: r.GetMethod(), NextPageToken: r.GetNextPageToken()}
	}
	rank := map[storedv1.Verdict]int{storedv1.Verdict_VERDICT_ALLOW: -1} // flips to ALLOW come first, then the most frequent
	order := func(a, b flipKind) int {
		return cmp.Or(cmp.Compare(rank[a.is], rank[b.is]), cmp.Compare(r.groups[b].count, r.groups[a].count),
			cmp.Compare(a.rule, b.rule), cmp.Compare(a.was, b.was), cmp.Compare(a.is, b.is))
	}
	for _, kind := range slices.SortedFunc(maps.Keys(r.groups), order) {
		g := r.groups[kind]
		r.Groups = append(r.Groups, &preceptv1.FlipGroup{
			Rule: kind.rule, Was: audit.Verdict(kind.was), WouldBe: audit.Verdict(kind.is), Count: g.count, AtStake: g.amounts.List(),
		})
	}
	r.AtStake = r.total.List()
	return r.FlipReport
}
