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
	judgement
	allow   *record.Entry
	offered *storedv1.Request // what the executor is about to do
	sequel  decide.FollowUp
	by      *access.Identity
	key     string           // of its idempotency pointer; empty for none
	first   uint64           // the revision that the key was already bound to
	barred  *storedv1.Reason // as the committer last found
}

// Redeem decides a permit's request again, and spends the permit. Any answer but ALLOW releases its count,
// unless the permit was not there to be spent. Of the request only the action, the arguments and the key are read.
func (c *Writer) Redeem(ctx context.Context, by *access.Identity, permit string, offered *storedv1.Request) Outcome {
	allow, err := c.permitted(ctx, permit)
	if err != nil {
		return Outcome{Err: err}
	}
	d := allow.GetDecision()
	r := &redemption{Writer: c, allow: allow, by: by, offered: &storedv1.Request{
		Action: offered.GetAction(), Args: offered.GetArgs(), Principal: d.GetRequest().GetPrincipal(), IdempotencyKey: offered.GetIdempotencyKey(),
	}}
	r.sequel.Redemption = &storedv1.Redemption{Revision: allow.GetRevision(), Id: allow.ID(), About: d.GetAbout()}
	if len(d.GetLifted()) > 0 {
		approved, err := c.whole(ctx, d.GetApproval().GetRevision())
		if err != nil {
			return Outcome{Err: err}
		}
		r.sequel.Approval, r.sequel.Reviewed = d.GetApproval(), approved.GetDecision()
	}
	keys := append(fateKeys(allow), record.MilestoneKey(allow.GetRevision(), record.PermitRedeemed))
	if d.GetObserved() != nil {
		keys = append(keys, record.RetryKey(allow.GetRevision(), false))
	}
	if offered.GetIdempotencyKey() != "" {
		r.key = record.FollowUpKey(by.GetName(), offered.GetIdempotencyKey(), allow.GetRevision())
		keys = append(keys, r.key)
	}
	var e *record.Entry
	try := func(t *turn) (err error) {
		r.judgement, err = c.judgeAhead(ctx, t, nil, func(graph.View, value.Instant) question { return r.question(r.barred) })
		if err == nil {
			e, err = c.commit(ctx, by, ledger.Write{PointerKeys: keys}, func(b *ledger.Batch) (*record.Entry, error) { return r.place(ctx, b, t) })
		}
		return err
	}
	if err = try(nil); putOff(err) {
		err = c.again(ctx, d.GetCaller().GetAgent(), err, try) // one executor serves many agents
	}
	if err == nil && r.first > 0 {
		e, err = c.entry(ctx, r.first)
	}
	if err != nil {
		return Outcome{Err: err}
	}
	return Outcome{Entry: e, Repeated: r.first > 0}
}

func (r *redemption) question(barred *storedv1.Reason) question {
	q := question{FollowUp: r.sequel, request: r.offered, caller: proto.CloneOf(r.allow.GetDecision().GetCaller()), actor: r.by.GetName(), epoch: r.Writer.epoch()}
	q.caller.Refusal, q.caller.Observed = barred, r.Access.Observes(r.allow.GetDecision().GetRequest().GetAction())
	return q
}

func (r *redemption) place(ctx context.Context, b *ledger.Batch, t *turn) (_ *record.Entry, err error) {
	spentKey := record.MilestoneKey(r.allow.GetRevision(), record.PermitRedeemed)
	spent, barred := b.Pointer(spentKey), r.unusable(b)
	retry := spent > 0 && spent == b.Pointer(r.key)
	if spent > 0 && !retry && barred == nil {
		barred = refusePermit("was already redeemed, at revision %d", spent)
	}
	spends := spent == 0 && barred == nil
	if err := r.checkApproval(ctx); err != nil {
		return nil, err
	}
	unapproved, err := r.approvalEnded(ctx, r.allow, b.Now())
	if err != nil {
		return nil, err
	}
	r.barred = cmp.Or(barred, r.withdrawn(r.allow, b.Now()), unapproved)
	mayDiffer := r.barred != nil || r.premises.barred != nil || r.judgement.epoch != r.Writer.epoch()
	if r.outdated(r.judgement, b, true) || mayDiffer && !r.premises.equal(premisesOf(r.question(r.barred))) {
		if r.judgement, err = r.judgeIn(b, t, b.Now(), r.question(r.barred)); err != nil {
			return nil, err
		}
	}
	allows := r.decision.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW
	r.first = 0
	if retry && allows { // its executor has not acted yet, so it too is decided again
		r.first = spent
		return nil, r.redate(ctx, b)
	} else if !spends {
		return b.Add(r.draft), nil
	}
	release, err := settlementOf(r.by.GetName(), r.allow, &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_REFUSED, At: int64(b.Now())})
	if err != nil {
		return nil, err
	}
	e := b.Add(r.draft)
	b.SetPointer(spentKey, e)
	switch {
	case allows && r.key != "":
		b.SetPointer(r.key, e)
	case allows:
	case r.barred.GetCode() == storedv1.Code_CODE_NOT_GRANTED && !r.allow.GetDecision().GetPermit().GetLapses():
		// An agent can revoke its own credential, and the permit may have been run on its signature alone.
	default:
		release.addTo(b)
	}
	return e, nil
}

// redate logs a retry that comes well after the first redemption, since caps count the action from when it runs.
func (r *redemption) redate(ctx context.Context, b *ledger.Batch) error {
	if r.first > r.Graph.Head().Revision() { // it is in this batch
		return nil
	}
	first, err := r.entry(ctx, r.first)
	if err == nil && value.Instant(first.GetTime()).Add(maxLag) < b.Now() {
		b.Add(r.draft)
	}
	return err
}

// checkApproval voids the approval that the permit rests on, if an erasure has come since.
func (r *redemption) checkApproval(ctx context.Context) error {
	if r.sequel.Reviewed == nil {
		return nil
	}
	was := r.sequel.Approval
	void, err := r.erasedSince(ctx, was.GetRevision(), r.sequel.Reviewed)
	if void != "" {
		r.sequel.Approval, r.sequel.Reviewed = &storedv1.Approval{Revision: was.GetRevision(), Id: was.GetId(), Void: void}, nil
		r.judgement = judgement{}
	}
	return err
}

func refusePermit(format string, args ...any) *storedv1.Reason {
	return access.Bar(storedv1.Code_CODE_PERMIT_REFUSED, "The permit %s.", fmt.Sprintf(format, args...))
}

// unusable says why the permit is not there to be spent on this, apart from having been.
func (r *redemption) unusable(b *ledger.Batch) *storedv1.Reason {
	d := r.allow.GetDecision()
	if !sameCall(d.GetRequest(), r.offered) {
		return refusePermit("is for another action, or other arguments")
	}
	for _, fate := range fates() {
		if b.Pointer(fateKey(r.allow, fate)) > 0 {
			return refusePermit("is settled: %s", describeFate(fate))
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

// withdrawn says why the holder of an ALLOW's permit has lost the right to it.
func (c *Writer) withdrawn(allow *record.Entry, now value.Instant) *storedv1.Reason {
	d := allow.GetDecision()
	switch {
	case !c.Access.Stand(d.GetCaller().GetGrants(), now):
		return access.Bar(storedv1.Code_CODE_NOT_GRANTED, "The credential that asked for the permit has been revoked.")
	case c.Keys.Voided(allow.GetRevision()):
		return refusePermit("was made void by a rotation of the keys")
	}
	return c.Access.Stop(d.GetCaller(), d.GetRequest().GetAction(), allow.GetRevision())
}
