package tenant

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/commit"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ListReviews returns a page of the recent cases, newest first.
func (t *Tenant) ListReviews(ctx context.Context, caller *Caller, req *preceptv1.ListReviewsRequest) (*preceptv1.ListReviewsResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	now := t.ledger.Now()
	res := &preceptv1.ListReviewsResponse{Warnings: t.groupWarnings(req.GetGroup())}
	var page []*commit.Case
	for e, err := range t.auditor.Reviews(ctx, req.GetPageToken()) {
		if err != nil {
			return nil, err
		} else if value.Instant(e.GetTime()).Add(commit.OpenFor) < now || res.GetNextPageToken() != "" && !req.GetCount() {
			break
		} else if !commit.IsCase(e.GetDecision()) {
			continue
		}
		c, err := t.writer.Case(ctx, e, now)
		if err != nil {
			return nil, err
		} else if !isListed(req, c) {
			continue
		}
		if req.GetCount() {
			res.Total++
		}
		if len(page) < audit.PageSize(req.GetPageSize()) {
			page = append(page, c)
		} else if res.GetNextPageToken() == "" {
			res.NextPageToken = strconv.FormatUint(e.GetRevision(), 10)
		}
	}
	var err error
	res.Reviews, err = t.reviewsFor(ctx, caller, page...)
	return res, err
}

func isListed(req *preceptv1.ListReviewsRequest, c *commit.Case) bool {
	hasStatus := slices.Contains(req.GetStatuses(), preceptv1.ReviewStatus(c.Status)) || len(req.GetStatuses()) == 0 && c.Status == commit.Open
	needsGroup := slices.ContainsFunc(c.Needs, func(n commit.RequiredApprovals) bool { return n.Group == req.GetGroup() })
	return hasStatus && c.IsForPrincipalAlone() == req.GetForPrincipal() && (req.GetGroup() == "" || needsGroup)
}

// groupWarnings warns of a group that no rule has ever named, since its empty queue would mislead. It is no error, as a rule may yet name it.
func (t *Tenant) groupWarnings(group string) []string {
	var groups []string
	for _, version := range t.graph.Head().Definitions().Versions {
		for _, rule := range version.GetRules() {
			if rule.GetApprovers() != "" {
				groups = append(groups, rule.GetApprovers())
			}
		}
	}
	if group == "" || slices.Contains(groups, group) {
		return nil
	}
	slices.Sort(groups)
	return []string{"no rule asks for the approval of " + input.Quote(group) + input.Hint(group, slices.Compact(groups))}
}

// reviewsFor describes some cases to a caller, with the answers that they can give.
func (t *Tenant) reviewsFor(ctx context.Context, caller *Caller, cases ...*commit.Case) ([]*preceptv1.Review, error) {
	reviews := make([]*preceptv1.Review, len(cases))
	for i, c := range cases {
		var err error
		if reviews[i], err = t.reviewWithRejections(ctx, caller, c); err != nil {
			return nil, err
		}
	}
	if isAgent(caller) {
		return reviews, nil
	}
	lacksRole := errors.New("only a reviewer can answer a case")
	rights := slices.Repeat([]commit.Rights{{Approve: lacksRole, Reject: lacksRole, Withdraw: lacksRole}}, len(cases))
	if caller.Is(access.Reviewer) {
		rights = t.writer.Rights(ctx, caller, cases)
	}
	for i, r := range rights {
		reviews[i].Rights = &preceptv1.ReviewRights{
			Approve: r.Approve == nil, Reject: r.Reject == nil, Withdraw: r.Withdraw == nil,
			WhyNotApprove: whyNot(r.Approve), WhyNotReject: whyNot(r.Reject), WhyNotWithdraw: whyNot(r.Withdraw),
		}
	}
	return reviews, nil
}

// whyNot returns a refusal's message without the name of its kind, or "" for nil.
func whyNot(err error) string {
	if err == nil {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), commit.ErrState.Error()+": "), access.ErrForbidden.Error()+": ")
}
