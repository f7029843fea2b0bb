package tenant

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SandboxStart is the action that precept run asks for. Its outcome is the sandbox's end.
const SandboxStart = "sandbox.start"

// stopReason says which kill switch stops a caller's action, or returns "". For a task credential a stop
// that has been lifted counts too, so that a sandbox which asks from time to time cannot miss one.
func (t *Tenant) stopReason(caller *Caller, action string) string {
	var since uint64
	if caller.GetTask() != "" {
		since = caller.Grants[0]
	}
	c := &storedv1.Caller{Agent: caller.GetName(), Task: caller.GetTask(), Grants: caller.Grants}
	return t.writer.Access.StopReason(c, action, since).GetMessage().GetText()
}

// currentAllows returns those of some decisions that the caller may go on relying on, as a sandbox's proxy does for an open connection.
func (t *Tenant) currentAllows(ctx context.Context, caller *Caller, ids []string) (current []string, _ error) {
	const maxIDs = 200
	if len(ids) > maxIDs {
		return nil, input.Errorf("decision_ids: give at most %d", maxIDs)
	}
	for _, id := range ids {
		if isCurrent, err := t.isCurrentAllow(ctx, caller, id); err != nil && Code(err) != codes.NotFound {
			return nil, err
		} else if isCurrent {
			current = append(current, id)
		}
	}
	return current, nil
}

// isCurrentAllow reports whether a decision is an ALLOW of the caller's, and nothing that it rests on has been taken back.
func (t *Tenant) isCurrentAllow(ctx context.Context, caller *Caller, id string) (bool, error) {
	e, err := t.findSummary(ctx, id)
	if err != nil {
		return false, err
	}
	d, head := e.GetDecision(), t.graph.Head()
	if d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW || !caller.Owns(d.GetCaller()) || head.Definitions().Revision > e.GetRevision() ||
		t.writer.Access.StopReason(d.GetCaller(), d.GetRequest().GetAction(), e.GetRevision()) != nil {
		return false, nil
	}
	if e, err = t.auditor.Find(ctx, id); err != nil {
		return false, err
	}
	if len(d.GetLifted()) > 0 { // a report is how a reviewer takes back an approval that has been used
		described := t.auditor.ForAgent(e)
		err := t.auditor.AddFollowUps(ctx, e, described)
		takesBack := func(o *preceptv1.Outcome) bool {
			return o.GetStatus() == preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED || o.GetStatus() == preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
		}
		if err != nil || slices.ContainsFunc(described.GetOutcomes(), takesBack) {
			return false, err
		}
	}
	reader := head.Reader(ctx, t.ledger.Now())
	defer reader.Release()
	same := reader.SameFacts(e.GetDecision(), e.GetRevision())
	return same && reader.Err() == nil, reader.Err()
}

// checkEndsOwnSandbox refuses every report of an agent's but that its own sandbox has ended.
// That is a success, which releases no cap. The refusal does not tell whether another's decision exists.
func (t *Tenant) checkEndsOwnSandbox(ctx context.Context, caller *Caller, req *preceptv1.ReportOutcomeRequest) error {
	forbidden := fmt.Errorf("%w: this report is for the role executor; an agent reports only that its own %s has succeeded, and how it ended",
		access.ErrForbidden, SandboxStart)
	end := &preceptv1.ReportOutcomeRequest{DecisionId: req.GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Ending: req.GetEnding()}
	if !proto.Equal(req, end) {
		return forbidden
	}
	e, err := t.findSummary(ctx, req.GetDecisionId())
	if Code(err) == codes.NotFound {
		return forbidden
	} else if err != nil {
		return err
	}
	if d := e.GetDecision(); d.GetRequest().GetAction() != SandboxStart || d.GetRedemption() != nil || !caller.Owns(d.GetCaller()) {
		return forbidden
	}
	return nil
}
