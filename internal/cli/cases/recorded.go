package cases

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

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
		again := asked[r.GetQuery()] && len(r.GetEvidence()) == 0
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
	until := r.decision.GetRecordedAt().AsTime().Add(time.Microsecond)
	req := &preceptv1.ListDecisionsRequest{Node: match[2], PageSize: 200, Until: timestamppb.New(until)}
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
	for more := true; more; more = req.GetPageToken() != "" {
		page, err := log.ListDecisions(ctx, req)
		if err != nil {
			return err
		}
		for _, d := range page.GetDecisions() {
			if !r.couldCount(d) || into[d.GetRevision()] != nil {
				continue
			} else if len(into) == maxEarlier {
				return fmt.Errorf("decision %s counted over %d earlier ones, which is too many for a case; write one by hand", r.decision.GetDecisionId(), maxEarlier)
			}
			full, err := log.GetDecision(ctx, &preceptv1.GetDecisionRequest{DecisionId: d.GetDecisionId()})
			if err != nil {
				return err
			}
			into[d.GetRevision()] = full.GetDecision()
		}
		req.PageToken = page.GetNextPageToken()
	}
	return nil
}

// couldCount leaves out the ALLOW whose permit the decision redeems, and the REVIEW that it follows, as the decision did.
func (r *Recorded) couldCount(d *preceptv1.Decision) bool {
	return d.GetRevision() < r.decision.GetRevision() && !d.GetDryRun() && d.GetRedeems() == "" &&
		d.GetDecisionId() != r.decision.GetRedeems() && d.GetDecisionId() != r.review.GetReviewId()
}
