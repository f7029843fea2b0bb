package tenant

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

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
