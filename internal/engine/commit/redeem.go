package commit

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A redemption is a permit on its way to being spent.
type redemption struct {
	*Writer
	pendingDecision
	allow          *record.Entry
	offered        *storedv1.Request // what the executor is about to do
	followUp       decide.FollowUp
	by             *access.Identity
	idempotencyKey string           // of its idempotency pointer; empty for none
	earlierAnswer  uint64           // the revision that the key was already bound to
	refusal        *storedv1.Reason // as the committer last found
}

// Redeem decides a permit's request again, and spends the permit. Any answer but ALLOW releases its count,
// unless the permit was not there to be spent. Of the request only the action, the arguments and the key are read.
func (c *Writer) Redeem(ctx context.Context, by *access.Identity, permit string, offered *storedv1.Request) Result {
	allow, err := c.allowOfPermit(ctx, permit)
	if err != nil {
		return Result{Err: err}
	}
	d := allow.GetDecision()
	r := &redemption{Writer: c, allow: allow, by: by, offered: &storedv1.Request{
		Action: offered.GetAction(), Args: offered.GetArgs(), Principal: d.GetRequest().GetPrincipal(), IdempotencyKey: offered.GetIdempotencyKey(),
	}}
	r.followUp.Redemption = &storedv1.Redemption{Revision: allow.GetRevision(), Id: allow.ID(), About: d.GetAbout()}
	if len(d.GetLifted()) > 0 {
		approved, err := c.fullEntry(ctx, d.GetApproval().GetRevision())
		if err != nil {
			return Result{Err: err}
		}
		r.followUp.Approval, r.followUp.Reviewed = d.GetApproval(), approved.GetDecision()
	}
	keys := append(outcomeKeys(allow), record.MilestoneKey(allow.GetRevision(), record.PermitRedeemed))
	if d.GetObserved() != nil {
		keys = append(keys, record.RetryKey(allow.GetRevision(), false))
	}
	if offered.GetIdempotencyKey() != "" {
		r.idempotencyKey = record.FollowUpKey(by.GetName(), offered.GetIdempotencyKey(), allow.GetRevision())
		keys = append(keys, r.idempotencyKey)
	}
	var e *record.Entry
	try := func(t *slowTurn) (err error) {
		r.pendingDecision, err = c.decideUnlocked(ctx, t, nil, func(graph.View, value.Instant) decisionInput { return r.input(r.refusal) })
		if err == nil {
			e, err = c.commit(ctx, by, ledger.Write{PointerKeys: keys}, func(b *ledger.Batch) (*record.Entry, error) { return r.appendTo(ctx, b, t) })
		}
		return err
	}
	if err = try(nil); isPutOff(err) {
		err = c.retryPutOff(ctx, d.GetCaller().GetAgent(), err, try) // one executor serves many agents
	}
	if err == nil && r.earlierAnswer > 0 {
		e, err = c.entrySummary(ctx, r.earlierAnswer)
	}
	if err != nil {
		return Result{Err: err}
	}
	return Result{Entry: e, Repeated: r.earlierAnswer > 0}
}

func (r *redemption) input(barred *storedv1.Reason) decisionInput {
	q := decisionInput{FollowUp: r.followUp, request: r.offered, caller: proto.CloneOf(r.allow.GetDecision().GetCaller()), actor: r.by.GetName(), epoch: r.Writer.epoch()}
	q.caller.Refusal, q.caller.Observed = barred, r.Access.Observes(r.allow.GetDecision().GetRequest().GetAction())
	return q
}

func (r *redemption) appendTo(ctx context.Context, b *ledger.Batch, t *slowTurn) (_ *record.Entry, err error) {
	spentKey := record.MilestoneKey(r.allow.GetRevision(), record.PermitRedeemed)
	spent, barred := b.Pointer(spentKey), r.whyUnusable(b)
	retry := spent > 0 && spent == b.Pointer(r.idempotencyKey)
	if spent > 0 && !retry && barred == nil {
		barred = refusePermit("was already redeemed, at revision %d", spent)
	}
	spends := spent == 0 && barred == nil
	if err := r.voidErasedApproval(ctx); err != nil {
		return nil, err
	}
	unapproved, err := r.whyApprovalEnded(ctx, r.allow, b.Now())
	if err != nil {
		return nil, err
	}
	r.refusal = cmp.Or(barred, r.whyPermitWithdrawn(r.allow, b.Now()), unapproved)
	mayDiffer := r.refusal != nil || r.assumptions.refusal != nil || r.pendingDecision.epoch != r.Writer.epoch()
	if r.isOutdated(r.pendingDecision, b, true) || mayDiffer && !r.assumptions.equal(assumptionsOf(r.input(r.refusal))) {
		if r.pendingDecision, err = r.decideLocked(b, t, b.Now(), r.input(r.refusal)); err != nil {
			return nil, err
		}
	}
	allows := r.decision.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW
	r.earlierAnswer = 0
	if retry && allows { // its executor has not acted yet, so it too is decided again
		r.earlierAnswer = spent
		return nil, r.logLateRetry(ctx, b)
	} else if !spends {
		return b.Add(r.prepared), nil
	}
	release, err := prepareSettlement(r.by.GetName(), r.allow, &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_REFUSED, At: int64(b.Now())})
	if err != nil {
		return nil, err
	}
	e := b.Add(r.prepared)
	b.SetPointer(spentKey, e)
	switch {
	case allows && r.idempotencyKey != "":
		b.SetPointer(r.idempotencyKey, e)
	case allows:
	case r.refusal.GetCode() == storedv1.Code_CODE_NOT_GRANTED && !r.allow.GetDecision().GetPermit().GetLapses():
		// An agent can revoke its own credential, and the permit may have been run on its signature alone.
	default:
		release.addTo(b)
	}
	return e, nil
}

// logLateRetry logs a retry that comes well after the first redemption, since caps count the action from when it runs.
func (r *redemption) logLateRetry(ctx context.Context, b *ledger.Batch) error {
	if r.earlierAnswer > r.Graph.Head().Revision() { // it is in this batch
		return nil
	}
	first, err := r.entrySummary(ctx, r.earlierAnswer)
	if err == nil && value.Instant(first.GetTime()).Add(maxDecisionAge) < b.Now() {
		b.Add(r.prepared)
	}
	return err
}

// voidErasedApproval voids the approval that the permit rests on, if an erasure has come since.
func (r *redemption) voidErasedApproval(ctx context.Context) error {
	if r.followUp.Reviewed == nil {
		return nil
	}
	was := r.followUp.Approval
	void, err := r.whyVoidedByErasure(ctx, was.GetRevision(), r.followUp.Reviewed)
	if void != "" {
		r.followUp.Approval, r.followUp.Reviewed = &storedv1.Approval{Revision: was.GetRevision(), Id: was.GetId(), Void: void}, nil
		r.pendingDecision = pendingDecision{}
	}
	return err
}

func refusePermit(format string, args ...any) *storedv1.Reason {
	return access.Refusal(storedv1.Code_CODE_PERMIT_REFUSED, "The permit %s.", fmt.Sprintf(format, args...))
}

// whyUnusable says why the permit is not there to be spent on this, apart from having been.
func (r *redemption) whyUnusable(b *ledger.Batch) *storedv1.Reason {
	d := r.allow.GetDecision()
	if !sameCall(d.GetRequest(), r.offered) {
		return refusePermit("is for another action, or other arguments")
	}
	for _, fate := range outcomeStatuses() {
		if b.Pointer(fateKey(r.allow, fate)) > 0 {
			return refusePermit("is settled: %s", describeStatus(fate))
		}
	}
	if anew := b.Pointer(record.RetryKey(r.allow.GetRevision(), false)); anew > 0 {
		return refusePermit("ended when its key was decided anew, at revision %d", anew)
	}
	if expires := value.Instant(d.GetPermit().GetExpires()); b.Now() >= expires {
		return refusePermit("ran out at %s", expires)
	}
	return nil
}

// whyPermitWithdrawn says why the holder of an ALLOW's permit has lost the right to it.
func (c *Writer) whyPermitWithdrawn(allow *record.Entry, now value.Instant) *storedv1.Reason {
	d := allow.GetDecision()
	switch {
	case !c.Access.AllInForce(d.GetCaller().GetGrants(), now):
		return access.Refusal(storedv1.Code_CODE_NOT_GRANTED, "The credential that asked for the permit has been revoked.")
	case c.Keys.Voided(allow.GetRevision()):
		return refusePermit("was made void by a rotation of the keys")
	}
	return c.Access.StopReason(d.GetCaller(), d.GetRequest().GetAction(), allow.GetRevision())
}
