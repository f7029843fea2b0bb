package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	// anyone stands for the group of a rule that names none.
	anyone = "anyone"
	// maxPeople bounds the count of one group's reviewers.
	maxPeople = 100
)

// A review is what people do with a REVIEW, and what the case expects of it. Each list has a group's name once for each person.
type review struct {
	approvers              []string // who should be needed
	approvedBy, rejectedBy []string
	status                 string // expected after the answers; empty for any

	asks                string // the text that the principal should be shown; empty for any
	confirmed, declined bool
}

func parseReview(keys map[string]input.Node) review {
	r := review{
		approvers: parsePeople(keys["approvers"]), approvedBy: parsePeople(keys["approved_by"]), rejectedBy: parsePeople(keys["rejected_by"]),
		status: keys["review"].OneOf("open", "approved", "rejected", "needs-facts"),
		asks:   strings.TrimSpace(keys["asks"].String()), confirmed: keys["confirmed"].Bool(), declined: keys["declined"].Bool(),
	}
	if len(r.rejectedBy) > 0 || r.declined {
		r.status = cmp.Or(r.status, "rejected")
	} else if len(r.approvedBy) > 0 || r.confirmed {
		r.status = cmp.Or(r.status, "approved")
	}
	slices.Sort(r.approvers)
	return r
}

// parsePeople takes a group, a list of groups, or a mapping of groups to numbers of people.
func parsePeople(n input.Node) (groups []string) {
	if n.IsMap() {
		for group, count := range n.Entries() {
			if people := count.Int(); people >= 1 && people <= maxPeople {
				groups = append(groups, slices.Repeat([]string{nonBlank(group)}, int(people))...)
			} else {
				count.Errorf("give a number of people from 1 to %d", maxPeople)
			}
		}
	} else {
		for _, group := range n.List() {
			groups = append(groups, nonBlank(group))
		}
	}
	if n.IsSet() && len(groups) == 0 {
		n.Errorf("this names no group; write one, or %s for any reviewer", anyone)
	}
	return groups
}

// isChecked reports whether the case expects anything of the review. Its request then cannot be a dry run, which opens none.
func (r review) isChecked() bool { return len(r.approvers) > 0 || r.status != "" || r.asks != "" }

// play has the principal and the reviewers answer the latest REVIEW, and says how it then differs from what was expected.
func (r review) play(ctx context.Context, t *runState) (problem string, _ error) {
	if !r.isChecked() {
		return "", nil
	}
	refusals, err := r.giveAnswers(ctx, t)
	if err != nil {
		return "", err
	}
	res, err := t.GetReview(ctx, tenant.Admin(), &preceptv1.GetReviewRequest{ReviewId: t.lastReview})
	if err != nil {
		return "", err
	}
	needed := neededApprovers(res.GetReview())
	slices.Sort(needed)
	status := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(res.GetReview().GetStatus().String(), "REVIEW_STATUS_")), "_", "-")
	switch {
	case r.status != "" && r.status != status:
		return fmt.Sprintf("expected the review to be %s, got %s%s", r.status, status, refusals), nil
	case r.asks != "" && r.asks != res.GetReview().GetConfirmation().GetText():
		return fmt.Sprintf("expected the principal to be asked %q, got %q", r.asks, res.GetReview().GetConfirmation().GetText()), nil
	case len(r.approvers) == 0:
	case status == "needs-facts":
		return fmt.Sprintf("expected the approvers %v, but nobody can approve it", r.approvers), nil
	case !slices.Equal(needed, r.approvers):
		return fmt.Sprintf("expected the approvers %v, got %v", r.approvers, needed), nil
	}
	return "", nil
}

// giveAnswers gives each yes and then each no, and tells of those that were refused. A refusal
// is a problem only if the review ends up otherwise than expected: a case may show that one is refused.
func (r review) giveAnswers(ctx context.Context, t *runState) (refusals string, failure error) {
	note := func(who string, err error) {
		if errors.Is(err, commit.ErrState) || errors.Is(err, access.ErrForbidden) {
			refusals += fmt.Sprintf(" [%s was refused: %v]", who, err)
		} else {
			failure = cmp.Or(failure, err)
		}
	}
	if r.confirmed {
		note("the principal", t.reply(ctx, true))
	}
	for i, group := range slices.Concat(r.approvedBy, r.rejectedBy) {
		note(group, t.answer(ctx, group, i < len(r.approvedBy)))
	}
	if r.declined {
		note("the principal", t.reply(ctx, false))
	}
	return refusals, failure
}

// reply has a confirmer relay the principal's answer to the latest REVIEW.
func (t *runState) reply(ctx context.Context, yes bool) error {
	confirmer := tenant.Admin()
	confirmer.Name, confirmer.Roles = "test-confirmer", []string{access.Confirmer, access.Analyst}
	asked, err := t.GetReview(ctx, confirmer, &preceptv1.GetReviewRequest{ReviewId: t.lastReview})
	if err != nil {
		return err
	}
	principal := asked.GetReview().GetDecision().GetPrincipal()
	_, err = t.ConfirmReview(ctx, confirmer, &preceptv1.ConfirmReviewRequest{ReviewId: t.lastReview, Principal: principal, Decline: !yes})
	return err
}

// answer has a new reviewer from a group answer the latest REVIEW.
func (t *runState) answer(ctx context.Context, group string, approves bool) error {
	t.reviewers++
	granted, err := t.CreateGrant(ctx, tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: &preceptv1.Grant{
		Name: fmt.Sprint("reviewer-", t.reviewers), Roles: []string{access.Reviewer}, Groups: []string{group},
	}})
	if err != nil {
		return err
	}
	reviewer := *t.Recognise(granted.GetToken())
	reviewer.IsTestReviewer = true
	_, err = t.AnswerReview(ctx, &reviewer, &preceptv1.AnswerReviewRequest{ReviewId: t.lastReview, Approve: approves, Reject: !approves})
	return err
}

// neededApprovers returns the group of each person who must approve a case.
func neededApprovers(r *preceptv1.Review) (groups []string) {
	for _, need := range r.GetNeeds() {
		groups = append(groups, slices.Repeat([]string{cmp.Or(need.GetGroup(), anyone)}, int(need.GetQuorum()))...)
	}
	return groups
}
