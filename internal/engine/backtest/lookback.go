package audit

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	lookBackMethod = "Each ALLOW is judged at its own time, by the policies of that time and the earlier decisions as they really " +
		"came out, with all the facts that have been loaded since. A fact bears on it only if it is valid at that time."
	maxLaterFacts = 10
)

// LookBack decides recorded ALLOWs again with all that is now known about their time.
func (a *Auditor) LookBack(ctx context.Context, req Paging) (*preceptv1.LookBackResponse, error) {
	report, err := a.lookBackRun(a.Graph.Head()).report(ctx, req)
	if err != nil {
		return nil, err
	}
	report.Method = lookBackMethod
	return &preceptv1.LookBackResponse{Report: report}, nil
}

// lookBackRun returns the trial that has today's facts, and so today's sources too.
func (a *Auditor) lookBackRun(head graph.View) *run {
	today := head.Definitions().Schema
	return &run{Auditor: a, head: head, isLookBack: true, substitute: func(then *graph.Definitions) (ruleset, error) {
		if then.Schema == today {
			return ruleset{today, a.Catalog.Of(head.At(then.Revision))}, nil
		}
		s, err := schemaForEarlierRequest(today, today, then.Schema)
		if err != nil {
			return ruleset{}, err
		}
		return ruleset{s, rules.NewSet(s, rules.Enforced(then.Policies()))}, nil
	}}
}

// describeRerun puts a result into words. Where its view has later facts, it lists those that its reasons read.
func describeRerun(ctx context.Context, r rerun) (*preceptv1.Rerun, error) {
	out := &preceptv1.Rerun{Verdict: Verdict(r.decision.GetVerdict()), Reasons: DescribeReasons(r.ruleset.policies, r.decision, r.decision.GetReasons())}
	if r.view.Revision() < r.GetRevision() || len(out.GetReasons()) == 0 {
		return out, nil
	}
	reader := r.view.Reader(ctx, value.Instant(r.decision.GetNow()))
	defer reader.Release()
	readings, err := Readings(reader, r.decision)
	if err != nil {
		return nil, err
	}
	var learnt, covers []*preceptv1.Fact
	for _, i := range ReadsBehind(r.decision, r.decision.GetReasons()...) {
		for _, e := range readings[i].GetEvidence() {
			list := &learnt
			if e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_COVER {
				list = &covers
			}
			if f := e.GetFact(); f.GetRevision() > r.GetRevision() && e.GetRole() != preceptv1.EvidenceRole_EVIDENCE_ROLE_LOSER && len(*list) < maxLaterFacts &&
				!slices.ContainsFunc(*list, func(old *preceptv1.Fact) bool { return proto.Equal(old, f) }) {
				*list = append(*list, f)
			}
		}
	}
	out.Learnt = learnt
	if len(learnt) == 0 { // every export has covers lines, so they tell only where nothing else does
		out.Learnt = covers
	}
	return out, nil
}

// ReadsBehind returns the reads of some of a decision's reasons. A reason that names no policy may rest on any.
func ReadsBehind(d *storedv1.Decision, reasons ...*storedv1.Reason) (reads []uint32) {
	for _, r := range reasons {
		if r.GetPolicy() != "" {
			reads = append(reads, decide.ReadsOf(d, r)...)
		} else if r.GetCode() != storedv1.Code_CODE_APPROVAL_VOID {
			for i := range d.GetReads() {
				reads = append(reads, uint32(i))
			}
		}
	}
	return reads
}
