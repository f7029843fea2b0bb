package tenant

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Redeem spends a permit, and returns once the decision on it is durable.
func (t *Tenant) Redeem(ctx context.Context, caller *Caller, req *preceptv1.RedeemRequest) (*preceptv1.RedeemResponse, error) {
	if req.GetPermit() == "" || req.GetAction() == "" {
		return nil, input.Errorf("give the permit, and the action and the arguments that are about to be run")
	}
	r, err := t.parseRequest(ctx, caller, &preceptv1.ValidateActionRequest{
		Action: req.GetAction(), Args: req.GetArgs(), ArgsJson: req.GetArgsJson(), IdempotencyKey: req.GetIdempotencyKey(),
	})
	if err != nil {
		return nil, err
	}
	result := t.writer.Redeem(ctx, caller, req.GetPermit(), r.Request)
	if result.Err != nil {
		return nil, result.Err
	}
	answer, err := t.respond(ctx, caller, result.Entry, req.GetOmitTrace())
	if err != nil {
		return nil, err
	}
	execution, err := t.executionOfRedemption(ctx, result.Entry)
	if err != nil {
		return nil, err
	}
	return &preceptv1.RedeemResponse{
		DecisionId: answer.GetDecisionId(), Verdict: answer.GetVerdict(), Reasons: answer.GetReasons(), Trace: answer.GetTrace(),
		Obligations: answer.GetObligations(), PermitDecisionId: result.Entry.GetDecision().GetRedemption().GetId(), Repeated: result.Repeated,
		Execution: execution,
	}, nil
}

// ReportOutcome records what became of an ALLOW.
func (t *Tenant) ReportOutcome(ctx context.Context, caller *Caller, req *preceptv1.ReportOutcomeRequest) (*preceptv1.ReportOutcomeResponse, error) {
	byAgent := !caller.Is(access.Executor, access.Reviewer)
	if byAgent {
		if err := t.checkEndsOwnSandbox(ctx, caller, req); err != nil {
			return nil, cmp.Or(t.checkInForce(ctx, caller), err)
		}
	}
	s, err := settlementOf(req)
	at, timeErr := instantOf("at", req.GetAt())
	if err = cmp.Or(err, timeErr); err != nil {
		return nil, err
	}
	e, err := t.findSummary(ctx, req.GetDecisionId())
	if err != nil {
		return nil, err
	} else if !byAgent && !mayReport(caller, e.GetDecision()) {
		err := fmt.Errorf("%w: a reviewer reports only on what their own approval allowed; use an executor's token", access.ErrForbidden)
		return nil, cmp.Or(t.checkInForce(ctx, caller), err)
	}
	if e, err = t.writer.Report(ctx, caller, e, s, at); err != nil {
		return nil, err
	}
	return &preceptv1.ReportOutcomeResponse{Outcome: audit.Outcome(e)}, nil
}

// mayReport limits a reviewer to what they approved, since an ALLOW that is reported as failed stops counting against every cap.
func mayReport(caller *Caller, d *storedv1.Decision) bool {
	return caller.Is(access.Executor) || len(d.GetLifted()) > 0 && slices.Contains(d.GetApproval().GetApprovers(), caller.GetName())
}

func settlementOf(req *preceptv1.ReportOutcomeRequest) (*storedv1.Settlement, error) {
	const maxDigest, maxEnding = 200, 100
	s := &storedv1.Settlement{
		Status: storedv1.OutcomeStatus(req.GetStatus()), Digest: req.GetResultDigest(), Record: req.GetRecord(), Ending: req.GetEnding(),
	}
	switch {
	case s.GetStatus() < storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED || s.GetStatus() > storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE:
		return nil, input.Errorf("status: give OUTCOME_STATUS_SUCCEEDED, OUTCOME_STATUS_FAILED or OUTCOME_STATUS_UNDONE")
	case s.GetDigest() != "" && (schema.CheckID(s.GetDigest()) != nil || len(s.GetDigest()) > maxDigest):
		return nil, input.Errorf("result_digest: give a hash of the result, in at most %d printable bytes", maxDigest)
	case s.GetRecord() != "" && schema.CheckID(s.GetRecord()) != nil:
		return nil, input.Errorf("record: %v", schema.CheckID(s.GetRecord()))
	case s.GetRecord() != "" && s.GetStatus() != storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		return nil, input.Errorf("record: only a success produces one; leave it out")
	case len(s.GetEnding()) > maxEnding || strings.ContainsFunc(s.GetEnding(), func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, input.Errorf(`ending: give at most %d bytes of printable ASCII, such as "exit code 0"`, maxEnding)
	case req.GetCost() == "":
		return s, nil
	}
	cost, err := value.ParseStoredMoney(req.GetCost()) // with any number of places
	if err == nil {
		_, currency, _ := strings.Cut(req.GetCost(), " ")
		_, err = value.ParseMoney("0 " + currency)
	}
	if err != nil {
		return nil, input.Errorf("cost: %v", err)
	} else if cost.Amount.Sign() < 0 {
		return nil, input.Errorf("cost: it may not be negative, since that would refill a budget")
	}
	s.Cost = cost.String()
	return s, nil
}
