package cases

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxEarlier is the most earlier decisions that a saved case may carry.
const maxEarlier = 1000

// A Log is the part of the API that reads recorded decisions.
type Log interface {
	GetDecision(context.Context, *preceptv1.GetDecisionRequest, ...grpc.CallOption) (*preceptv1.GetDecisionResponse, error)
	ListDecisions(context.Context, *preceptv1.ListDecisionsRequest, ...grpc.CallOption) (*preceptv1.ListDecisionsResponse, error)
	GetReview(context.Context, *preceptv1.GetReviewRequest, ...grpc.CallOption) (*preceptv1.GetReviewResponse, error)
}

// A Recorded is a decision, with the other entries of the log that it relied on.
type Recorded struct {
	decision *preceptv1.Decision
	earlier  []*preceptv1.Decision // oldest first
	review   *preceptv1.Review     // the case whose approval or rejection decided it, or nil
}

// Fetch gathers what a case needs of a decision.
func Fetch(ctx context.Context, log Log, id string) (*Recorded, error) {
	res, err := log.GetDecision(ctx, &preceptv1.GetDecisionRequest{DecisionId: id})
	if err != nil {
		return nil, err
	}
	r := &Recorded{decision: record.IfEnforced(res.GetDecision())} // a case tests the policies, so it expects the true verdict
	if r.decision.GetTrace() == nil {
		return nil, fmt.Errorf("decision %s came without its trace; use an analyst's token", id)
	} else if r.decision.GetTrace().GetPlan() != "" {
		return nil, fmt.Errorf("decision %s is a step of a plan, and rests on steps that never ran; write its case by hand", id)
	}
	if len(r.decision.GetLifted()) > 0 || r.decision.GetReviewId() != "" && hasReason(r.decision, preceptv1.ReasonCode_REASON_CODE_REJECTED) {
		answered, err := log.GetReview(ctx, &preceptv1.GetReviewRequest{ReviewId: r.decision.GetReviewId()})
		if err != nil {
			return nil, err
		}
		r.review = answered.GetReview()
	}
	earlier := map[uint64]*preceptv1.Decision{}
	for _, reading := range readings(r.decision.GetTrace()) {
		if err := r.fetchListed(ctx, log, reading.GetQuery(), earlier); err != nil {
			return nil, err
		} else if err := r.fetchChangers(ctx, log, reading, earlier); err != nil {
			return nil, err
		}
	}
	for _, revision := range slices.Sorted(maps.Keys(earlier)) {
		r.earlier = append(r.earlier, earlier[revision])
	}
	return r, nil
}

func hasReason(d *preceptv1.Decision, code preceptv1.ReasonCode) bool {
	return slices.ContainsFunc(d.GetReasons(), func(r *preceptv1.Reason) bool { return r.GetCode() == code })
}

// readings returns all that a decision read, with each query once.
func readings(trace *preceptv1.Trace) []*preceptv1.Reading {
	all := slices.Clone(trace.GetReadings())
	for _, p := range trace.GetPolicies() {
		all = append(all, p.GetFacts()...)
		for _, r := range p.GetRules() {
			all = append(all, r.GetFacts()...)
		}
	}
	asked := map[string]bool{}
	return slices.DeleteFunc(all, func(r *preceptv1.Reading) bool {
		again := asked[r.GetQuery()] && len(r.GetEvidence())+len(r.GetChanges()) == 0
		asked[r.GetQuery()] = true
		return again && r.GetQuery() != ""
	})
}

// listQuery is how a trace writes a list of earlier decisions: its kind, node, action and window.
var listQuery = regexp.MustCompile(`^(prior|completed|attempts)\((.+?), ([\w.:/*-]+)(?:, (\d[\d.hmsµn]*s))?\)$`)

// fetchListed adds the earlier decisions that a query such as prior(…) could have listed. It ignores any other query.
func (r *Recorded) fetchListed(ctx context.Context, log Log, query string, into map[uint64]*preceptv1.Decision) error {
	match := listQuery.FindStringSubmatch(query)
	if match == nil {
		return nil
	}
	req := &preceptv1.ListDecisionsRequest{Node: match[2]}
	if match[1] != "attempts" {
		req.Verdict = preceptv1.Verdict_VERDICT_ALLOW
	}
	if match[3] != "*" {
		req.Action = match[3]
	}
	if window, err := time.ParseDuration(cmp.Or(match[4], "0")); err != nil {
		return err
	} else if window > 0 {
		req.Since = timestamppb.New(r.decision.GetTrace().GetNow().AsTime().Add(-window))
	}
	for d, err := range r.listEarlier(ctx, log, req) {
		if err == nil {
			err = r.fetchInto(ctx, log, d.GetDecisionId(), into)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetchChangers adds the ALLOWs whose changes a reading found. A trace names only the last few
// of each kind. For the rest it takes the node's latest ALLOWs that change the field, up to their number.
func (r *Recorded) fetchChangers(ctx context.Context, log Log, reading *preceptv1.Reading, into map[uint64]*preceptv1.Decision) error {
	var named []string
	unnamed := 0
	for _, summary := range reading.GetChanges() {
		named = append(named, summary.GetDecisionIds()...)
		unnamed += int(summary.GetCount()) - len(summary.GetDecisionIds())
	}
	for _, id := range named {
		if err := r.fetchInto(ctx, log, id, into); err != nil {
			return err
		}
	}
	if unnamed == 0 {
		return nil
	}
	for d, err := range r.listEarlier(ctx, log, &preceptv1.ListDecisionsRequest{Node: reading.GetNode(), Verdict: preceptv1.Verdict_VERDICT_ALLOW}) {
		if err == nil && !slices.Contains(named, d.GetDecisionId()) {
			err = r.fetchInto(ctx, log, d.GetDecisionId(), into)
			if r.mayChange(into[d.GetRevision()], reading) {
				unnamed--
			}
		}
		if err != nil || unnamed == 0 {
			return err
		}
	}
	return nil
}

// mayChange reports whether an ALLOW had not failed by the time of the decision, and changes a reading's field or gives its node an edge.
func (r *Recorded) mayChange(allow *preceptv1.Decision, reading *preceptv1.Reading) bool {
	hadFailed := false
	for _, o := range r.outcomesOf(allow) {
		hadFailed = statusWord(o) == "failed"
	}
	return !hadFailed && slices.ContainsFunc(allow.GetChanges(), func(c *preceptv1.FieldChange) bool {
		isOfNode := c.GetNode() == reading.GetNode() || reading.GetNode() == ""
		return isOfNode && c.GetField() == reading.GetField() || c.GetValueJson() == value.JSON(reading.GetNode())
	})
}

// outcomesOf returns an ALLOW's outcomes up to the decision, oldest first.
func (r *Recorded) outcomesOf(allow *preceptv1.Decision) []*preceptv1.Outcome {
	return slices.DeleteFunc(slices.Clone(allow.GetOutcomes()), func(o *preceptv1.Outcome) bool { return o.GetRevision() > r.decision.GetRevision() })
}

// listEarlier lists the decisions that match a request and could have counted, newest first.
func (r *Recorded) listEarlier(ctx context.Context, log Log, req *preceptv1.ListDecisionsRequest) iter.Seq2[*preceptv1.Decision, error] {
	req.PageSize, req.Until = 200, timestamppb.New(r.decision.GetRecordedAt().AsTime().Add(time.Microsecond))
	return func(yield func(*preceptv1.Decision, error) bool) {
		for more := true; more; more = req.GetPageToken() != "" {
			page, err := log.ListDecisions(ctx, req)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, d := range page.GetDecisions() {
				if r.couldCount(d) && !yield(d, nil) {
					return
				}
			}
			req.PageToken = page.GetNextPageToken()
		}
	}
}

// fetchInto adds a decision, with its trace and its outcomes, unless it is there.
func (r *Recorded) fetchInto(ctx context.Context, log Log, id string, into map[uint64]*preceptv1.Decision) error {
	if revision, _ := record.RevisionOf(id); into[revision] != nil {
		return nil
	} else if len(into) == maxEarlier {
		return fmt.Errorf("decision %s counted over %d earlier ones, which is too many for a case; write one by hand", r.decision.GetDecisionId(), maxEarlier)
	}
	res, err := log.GetDecision(ctx, &preceptv1.GetDecisionRequest{DecisionId: id})
	if err == nil {
		into[res.GetDecision().GetRevision()] = res.GetDecision()
	}
	return err
}

// couldCount leaves out the ALLOW whose permit the decision redeems, and the REVIEW that it follows, as the decision did.
func (r *Recorded) couldCount(d *preceptv1.Decision) bool {
	return d.GetRevision() < r.decision.GetRevision() && !d.GetDryRun() && d.GetRedeems() == "" &&
		d.GetDecisionId() != r.decision.GetRedeems() && d.GetDecisionId() != r.review.GetReviewId()
}
