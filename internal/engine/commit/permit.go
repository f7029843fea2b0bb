package commit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	defaultPermitTTL = 5 * time.Minute
	permitType       = "precept-permit+jwt"

	// A permit that must be redeemed has an audience of its own, so that an executor
	// which only checks signatures cannot accept it without redeeming it.
	offlineAudience = "precept-executor"
	redeemAudience  = "precept-redeem"
)

type permitClaims struct {
	Action      string       `json:"action"`
	Args        string       `json:"args_sha256"`
	Principal   string       `json:"principal,omitempty"`
	Task        string       `json:"task,omitempty"`
	Obligations []obligation `json:"obligations,omitempty"`
}

type obligation struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}

// Issuer returns the "iss" of what the tenant signs.
func (w *Writer) Issuer() string { return "precept/" + w.Tenant }

// Permit signs the permit of an ALLOW that has one.
func (w *Writer) Permit(ctx context.Context, e *record.Entry) (string, error) {
	d := e.GetDecision()
	digest := sha256.Sum256([]byte(record.CanonicalJSON(d.GetRequest().GetArgs().GetText())))
	own := permitClaims{
		Action: d.GetRequest().GetAction(), Args: hex.EncodeToString(digest[:]),
		Principal: d.GetRequest().GetPrincipal(), Task: d.GetCaller().GetTask(),
	}
	for _, o := range d.GetObligations() {
		own.Obligations = append(own.Obligations, obligation{o.GetName(), jsontext.Value(o.GetJson())})
	}
	registered := jwt.Claims{
		Issuer: w.Issuer(), Subject: d.GetCaller().GetAgent(), ID: e.ID(), Audience: jwt.Audience{offlineAudience},
		IssuedAt: jwt.NewNumericDate(value.Instant(d.GetNow()).Time()), Expiry: jwt.NewNumericDate(value.Instant(d.GetPermit().GetExpires()).Time()),
	}
	if d.GetPermit().GetLapses() {
		registered.Audience[0] = redeemAudience
	}
	return w.Keys.Sign(ctx, w.Ledger.Now(), permitType, registered, own)
}

// allowOfPermit returns the ALLOW that a permit was signed for.
func (w *Writer) allowOfPermit(ctx context.Context, permit string) (*record.Entry, error) {
	var claims jwt.Claims
	valid := func() bool { return w.Keys.Verify(permit, permitType, w.Ledger.Now(), &claims) }
	if !valid() { // its key may be one that another replica has just published
		if err := w.Ledger.CatchUp(ctx); err != nil {
			return nil, err
		} else if !valid() {
			return nil, input.Errorf("permit: none of this tenant's keys in force signed it; pass on the permit of a recent ALLOW unchanged")
		}
	}
	revision, _ := record.RevisionOf(claims.ID)
	if revision > w.Graph.Head().Revision() {
		if err := w.Ledger.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	e, err := record.GetSummary(ctx, w.Store, revision)
	if err == nil && (e == nil || e.ID() != claims.ID || claims.Issuer != w.Issuer() || e.GetDecision().GetPermit() == nil) {
		err = input.Errorf("permit: the log has no such ALLOW; ask again")
	}
	return e, err
}

// A redemption is a permit on its way to being spent.
type redemption struct {
	*Writer
	pendingDecision
	allow          *record.Entry
	offered        *storedv1.Request // what the executor is about to do
	followUp       decide.FollowUp
	by             *access.Identity
	idempotencyKey string // of its pointer; empty for none
	earlierAnswer  uint64 // the revision of the redemption that the key already had
	reads          sources.Reads
	refusal        *storedv1.Reason // as it was last found under the lock
}

// Redeem decides a permit's request again, and spends the permit. Any verdict but ALLOW stops the permit's ALLOW from counting,
// unless the permit could not be spent anyway. Of offered, only the action, the arguments and the idempotency key are read.
func (w *Writer) Redeem(ctx context.Context, by *access.Identity, permit string, offered *storedv1.Request) Result {
	allow, err := w.allowOfPermit(ctx, permit)
	if err != nil {
		return Result{Err: err}
	}
	d := allow.GetDecision()
	r := &redemption{Writer: w, allow: allow, by: by, offered: &storedv1.Request{
		Action: offered.GetAction(), Args: offered.GetArgs(), Principal: d.GetRequest().GetPrincipal(), IdempotencyKey: offered.GetIdempotencyKey(),
	}}
	r.reads.Fresh = true
	r.followUp.Redemption = &storedv1.Redemption{Revision: allow.GetRevision(), Id: allow.ID(), About: d.GetAbout()}
	for _, c := range d.GetChanges() {
		r.followUp.Redemption.Changes = append(r.followUp.Redemption.Changes, proto.CloneOf(c)) // sealing the entry writes to them
		r.followUp.Redemption.Now = new(d.GetNow())
	}
	if len(d.GetLifted()) > 0 {
		approved, err := w.fullEntry(ctx, d.GetApproval().GetReviewRevision())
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
	try := func(turn *slowTurn) (err error) {
		r.pendingDecision, err = w.decideUnlocked(ctx, turn, nil, &r.reads, func(graph.View, value.Instant) decisionInput { return r.input(r.refusal) })
		if err == nil {
			e, err = w.commit(ctx, by, ledger.Write{PointerKeys: slices.Concat(keys, r.reads.PointerKeys())}, func(b *ledger.Batch) (*record.Entry, error) {
				return r.appendTo(ctx, b, turn)
			})
		}
		return err
	}
	if err = try(nil); isPutOff(err) {
		err = w.retryPutOff(ctx, d.GetCaller().GetAgent(), err, try) // in the agent's turn, since one executor serves many
	}
	if err == nil && r.earlierAnswer > 0 {
		e, err = w.entrySummary(ctx, r.earlierAnswer)
	}
	if err != nil {
		return Result{Err: err}
	}
	return Result{Entry: e, Repeated: r.earlierAnswer > 0}
}

func (r *redemption) input(refusal *storedv1.Reason) decisionInput {
	d := r.allow.GetDecision()
	caller := proto.CloneOf(d.GetCaller())
	epoch := r.Writer.epoch()
	caller.Refusal = refusal
	caller.ActionIsObserved = r.Access.Observes(d.GetRequest().GetAction())
	return decisionInput{FollowUp: r.followUp, request: r.offered, caller: caller, actor: r.by.GetName(), epoch: epoch, reads: &r.reads}
}

// revalidate runs under the lock, and decides again unless the pending decision is still right.
// unusable is why the permit cannot be spent, or nil.
func (r *redemption) revalidate(ctx context.Context, b *ledger.Batch, turn *slowTurn, unusable *storedv1.Reason) error {
	if err := r.voidErasedApproval(ctx); err != nil {
		return err
	}
	unapproved, err := r.whyApprovalEnded(ctx, r.allow, b.Now())
	if err != nil {
		return err
	}
	r.refusal = cmp.Or(unusable, r.whyPermitWithdrawn(r.allow, b.Now()), unapproved)
	mayDiffer := r.refusal != nil || r.assumptions.refusal != nil || r.pendingDecision.epoch != r.Writer.epoch()
	if r.isOutdated(r.pendingDecision, b, true) || mayDiffer && !r.assumptions.equal(assumptionsOf(r.input(r.refusal))) {
		r.pendingDecision, err = r.decideLocked(b, turn, b.Now(), r.input(r.refusal))
	}
	return err
}

// appendTo adds the redemption's decision to the batch, and spends the permit if it can be spent.
func (r *redemption) appendTo(ctx context.Context, b *ledger.Batch, turn *slowTurn) (*record.Entry, error) {
	spentKey := record.MilestoneKey(r.allow.GetRevision(), record.PermitRedeemed)
	spent := b.Pointer(spentKey)
	isRetry := spent > 0 && spent == b.Pointer(r.idempotencyKey)
	unusable := r.whyUnusable(b)
	if spent > 0 && !isRetry && unusable == nil {
		unusable = refusePermit("was already redeemed, at revision %d", spent)
	}
	if err := r.revalidate(ctx, b, turn, unusable); err != nil {
		return nil, err
	}
	allows := r.decision.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW
	r.earlierAnswer = 0
	if isRetry && allows { // the executor has not acted yet, so a retry is decided again too
		r.earlierAnswer = spent
		return nil, r.logLateRetry(ctx, b)
	} else if spent > 0 || unusable != nil {
		return r.addTo(b)
	}
	release, err := prepareSettlement(r.by.GetName(), r.allow, &storedv1.Settlement{Status: redemptionRefused, At: int64(b.Now())})
	if err != nil {
		return nil, err
	}
	e, err := r.addTo(b)
	if err != nil {
		return nil, err
	}
	b.SetPointer(spentKey, e)
	switch {
	case allows && r.idempotencyKey != "":
		b.SetPointer(r.idempotencyKey, e)
	case allows:
	case r.refusal.GetCode() == storedv1.Code_CODE_NOT_GRANTED && !r.allow.GetDecision().GetPermit().GetLapses():
		// The ALLOW goes on counting: an agent can revoke its own credential after the permit was run on its signature alone.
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
		_, err = r.addTo(b)
	}
	return err
}

// voidErasedApproval voids the approval that the permit rests on, if an erasure has come since.
func (r *redemption) voidErasedApproval(ctx context.Context) error {
	if r.followUp.Reviewed == nil {
		return nil
	}
	was := r.followUp.Approval
	void, err := r.whyVoidedByErasure(ctx, was.GetReviewRevision(), r.followUp.Reviewed)
	if void != "" {
		r.followUp.Approval = &storedv1.Approval{ReviewRevision: was.GetReviewRevision(), Id: was.GetId(), WhyVoid: void}
		r.followUp.Reviewed = nil
		r.pendingDecision = pendingDecision{}
	}
	return err
}

func refusePermit(format string, args ...any) *storedv1.Reason {
	return access.Refusal(storedv1.Code_CODE_PERMIT_REFUSED, "The permit %s.", fmt.Sprintf(format, args...))
}

// whyUnusable says why the permit cannot be spent on the offered request, or returns nil. It does not check for an earlier redemption.
func (r *redemption) whyUnusable(b *ledger.Batch) *storedv1.Reason {
	d := r.allow.GetDecision()
	if !sameCall(d.GetRequest(), r.offered) {
		return refusePermit("is for another action, or other arguments")
	}
	for _, status := range outcomeStatuses() {
		if b.Pointer(record.OutcomeKey(r.allow.GetRevision(), status)) > 0 {
			return refusePermit("is settled: %s", describeStatus(status))
		}
	}
	if retried := b.Pointer(record.RetryKey(r.allow.GetRevision(), false)); retried > 0 {
		return refusePermit("ended when its key was decided anew, at revision %d", retried)
	}
	if expires := value.Instant(d.GetPermit().GetExpires()); b.Now() >= expires {
		return refusePermit("ran out at %s", expires)
	}
	return nil
}

// whyPermitWithdrawn says why the holder of an ALLOW's permit has lost the right to it.
func (w *Writer) whyPermitWithdrawn(allow *record.Entry, now value.Instant) *storedv1.Reason {
	d := allow.GetDecision()
	switch {
	case !w.Access.AllInForce(d.GetCaller().GetGrants(), now):
		return access.Refusal(storedv1.Code_CODE_NOT_GRANTED, "The credential that asked for the permit has been revoked.")
	case w.Keys.Voided(allow.GetRevision()):
		return refusePermit("was made void by a rotation of the keys")
	}
	return w.Access.StopReason(d.GetCaller(), d.GetRequest().GetAction(), allow.GetRevision())
}
