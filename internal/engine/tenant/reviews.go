package tenant

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxWait = time.Minute
	// pollEvery is how often a waiting caller looks for an answer that another replica took.
	pollEvery = time.Second
)

// A voteSignal wakes those who wait for a vote. The zero value is ready to use.
type voteSignal struct {
	mu    sync.Mutex
	voted chan struct{} // closed by the next vote
}

func (s *voteSignal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.voted == nil {
		s.voted = make(chan struct{})
	}
	return s.voted
}

func (s *voteSignal) follow(e *record.Entry) {
	if e.GetVote() == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.voted != nil {
		close(s.voted)
		s.voted = nil
	}
}

// findCase returns the REVIEW that opened a case. To an agent, another's case does
// not exist, and to a confirmer one that does not ask its principal.
func (t *Tenant) findCase(ctx context.Context, caller *Caller, id string) (*record.Entry, error) {
	e, err := t.findSummary(ctx, id)
	isVisible := err == nil && commit.IsCase(e.GetDecision()) && maySeeCase(caller, e.GetDecision())
	if Code(err) == Code(audit.ErrNotFound) || err == nil && !isVisible {
		return nil, fmt.Errorf("case %s: %w; give the review_id of a REVIEW", input.Quote(id), audit.ErrNotFound)
	}
	return e, err
}

func maySeeCase(caller *Caller, d *storedv1.Decision) bool {
	return !isAgent(caller) || caller.Owns(d.GetCaller()) || caller.Is(access.Confirmer) && decide.AsksPrincipal(d.GetReasons())
}

// GetReview returns a case, once it is no longer open or the wait is over.
func (t *Tenant) GetReview(ctx context.Context, caller *Caller, req *preceptv1.GetReviewRequest) (*preceptv1.GetReviewResponse, error) {
	wait, err := durationOf("wait", req.GetWait(), 0)
	if err != nil {
		return nil, err
	}
	e, err := t.findCase(ctx, caller, req.GetReviewId())
	if err != nil {
		return nil, err
	}
	c, err := t.awaitAnswer(ctx, caller, e, min(wait, maxWait))
	if err != nil {
		return nil, err
	}
	reviews, err := t.reviewsFor(ctx, caller, c)
	if err != nil {
		return nil, err
	}
	review := reviews[0]
	if !isAgent(caller) {
		if review.Decision, err = t.withTrace(ctx, caller, e); err != nil {
			return nil, err
		}
	}
	return &preceptv1.GetReviewResponse{Review: review}, nil
}

func (t *Tenant) awaitAnswer(ctx context.Context, caller *Caller, e *record.Entry, wait time.Duration) (*commit.Case, error) {
	end := time.Now().Add(wait)
	for {
		voted := t.votes.next()
		if err := t.checkInForce(ctx, caller); err != nil {
			return nil, err
		}
		c, err := t.writer.Case(ctx, e, t.ledger.Now())
		if err != nil || c.Status != commit.Open || time.Until(end) <= 0 {
			return c, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-voted:
		case <-time.After(min(pollEvery, time.Until(end))):
		}
	}
}

// AnswerReview approves or rejects a case, or withdraws the caller's approval of it.
func (t *Tenant) AnswerReview(ctx context.Context, caller *Caller, req *preceptv1.AnswerReviewRequest) (*preceptv1.AnswerReviewResponse, error) {
	ttl, err := durationOf("ttl", req.GetTtl(), commit.OpenFor)
	if err = cmp.Or(err, checkNote("note", req.GetNote())); err != nil {
		return nil, err
	} else if req.GetApprove() && req.GetReject() || req.GetWithdraw() == (req.GetApprove() || req.GetReject()) {
		return nil, input.Errorf("set one of approve, reject and withdraw")
	}
	e, err := t.findCase(ctx, caller, req.GetReviewId())
	if err != nil {
		return nil, err
	}
	c, err := t.writer.Answer(ctx, caller, e, commit.Answer{Approves: req.GetApprove(), Withdraws: req.GetWithdraw(), Note: req.GetNote(), TTL: ttl})
	if err != nil {
		return nil, err
	}
	reviews, err := t.reviewsFor(ctx, caller, c)
	if err != nil {
		return nil, err
	}
	return &preceptv1.AnswerReviewResponse{Review: reviews[0]}, nil
}

// reviewOf gives an agent only the status: the groups and the notes may reveal a confidential rule.
func (t *Tenant) reviewOf(caller *Caller, c *commit.Case) *preceptv1.Review {
	r := &preceptv1.Review{ReviewId: c.ID(), Status: preceptv1.ReviewStatus(c.Status)}
	if c.Expires != 0 {
		r.ExpiresAt = timestamppb.New(c.Expires.Time())
	}
	if c.UsedBy != nil {
		r.UsedBy = c.UsedBy.ID()
	} else if c.Status == commit.Ran {
		r.UsedBy = c.RanIn.ID()
	}
	if c.Status == commit.Ran && isAgent(caller) { // it is never told that an action is observed
		r.Status = preceptv1.ReviewStatus_REVIEW_STATUS_USED
	}
	if !isAgent(caller) || caller.Is(access.Confirmer) {
		r.Confirmation = t.confirmationOf(c)
	}
	if isAgent(caller) {
		return r
	}
	r.Decision = t.auditor.Summary(c.Entry)
	for _, n := range c.Needs {
		r.Needs = append(r.Needs, &preceptv1.ReviewNeed{Group: n.Group, Quorum: n.Quorum, Approved: n.Approved})
	}
	for _, e := range c.Votes {
		if e.GetVote().GetWithdraws() > 0 {
			continue
		}
		answer := answerOf(e)
		if withdrawal := c.Withdrawal(e); withdrawal != nil {
			answer.WithdrawnAt = timeOf(withdrawal)
		}
		if end := t.writer.ApprovalEnd(c, e, t.ledger.Now()); end != 0 {
			answer.ExpiresAt = timestamppb.New(end.Time())
		}
		answer.Own = caller.IsVoter(e.Entry)
		r.Answers = append(r.Answers, answer)
	}
	return r
}

// reviewWithRejections is [Tenant.reviewOf] with the rejections that a reviewer should know of.
func (t *Tenant) reviewWithRejections(ctx context.Context, caller *Caller, c *commit.Case) (*preceptv1.Review, error) {
	r := t.reviewOf(caller, c)
	if isAgent(caller) {
		return r, nil
	}
	similar, err := t.writer.SimilarRejections(ctx, c.Entry)
	for _, s := range similar {
		r.SimilarRejections = append(r.SimilarRejections, &preceptv1.SimilarRejection{Decision: t.auditor.Summary(s.Case), Answer: answerOf(s.Vote)})
	}
	return r, err
}

func answerOf(vote *record.Entry) *preceptv1.ReviewAnswer {
	return &preceptv1.ReviewAnswer{Reviewer: vote.GetActor(), Approves: vote.GetVote().GetApproves(), Note: vote.GetVote().GetNote(), At: timeOf(vote)}
}

func isAgent(caller *Caller) bool { return !caller.Is(access.Reviewer, access.Analyst) }
