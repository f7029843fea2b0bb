package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxDecisionAge is how much older than its entry a decision's time may be. Otherwise a long
// queue, or a clock that is behind another replica's, could keep a deadline from passing.
const maxDecisionAge = time.Second

// A decisionInput is all that a decision is made from, apart from its view and its time.
type decisionInput struct {
	decide.FollowUp
	request *storedv1.Request
	caller  *storedv1.Caller
	actor   string
	epoch   epoch            // read before caller was worked out, so that no change between the two is missed
	permit  *storedv1.Permit // for an ALLOW; may be nil

	answeredAt answeredAt
	reads      *sources.Reads
}

// answeredAt is the revisions of a case's last approval and of its confirmation, or zero.
type answeredAt struct{ approval, confirmation uint64 }

// A pendingDecision is a decision that is not in the log yet. The zero value is always outdated.
type pendingDecision struct {
	decision    *storedv1.Decision // its summary
	prepared    *record.PreparedEntry
	readSet     graph.ReadSet
	epoch       epoch
	assumptions assumptions
	budgetSpent int

	answers   load.LiveAnswers   // that it rests on
	questions []graph.Unanswered // where there are any, it is no decision yet: the live sources must first answer these
	isUnclear bool               // it is not allowed, and a live source may or may not have held a change that it read
}

// decide makes a decision on a view, and encodes its entry.
func (w *Writer) decide(ctx context.Context, view graph.View, now value.Instant, in decisionInput) (pendingDecision, error) {
	reader := in.reads.On(view).Reader(ctx, now)
	defer reader.Release()
	scratch, reused := w.scratches.Get().(*decide.Scratch)
	if !reused {
		scratch = &decide.Scratch{}
	}
	defer w.scratches.Put(scratch)
	d, err := decide.Decide(reader, decide.Input{
		Policies: w.PolicySets.Of(view), Request: in.request, Caller: in.caller, FollowUp: in.FollowUp, Scratch: scratch,
	})
	if err != nil {
		return pendingDecision{}, err
	} else if questions := reader.Unanswered(); in.reads.WillAsk(questions) {
		return pendingDecision{questions: questions}, nil
	}
	if rejection, err := w.earlierRejection(ctx, reader, d, in); err != nil {
		return pendingDecision{}, err
	} else if rejection != nil {
		in.caller.Refusal = rejection
		pending, err := w.decide(ctx, view, now, in)
		pending.readSet = reader.ReadSet() // the refusal reads nothing, but holds only while these facts do
		return pending, err
	}
	if record.IsCountedAllow(d) && in.permit != nil {
		// A cap counts an ALLOW for as long as its permit may run, so a long permit would block a short window.
		d.Permit = in.permit
		if reader.ShortestWindow() > 0 {
			in.permit.Expires = min(in.permit.GetExpires(), int64(now.Add(reader.ShortestWindow())))
		}
		if d.RunsBy != nil {
			in.permit.Expires = min(in.permit.GetExpires(), d.GetRunsBy())
		}
	}
	if record.IsCountedAllow(d) && d.GetObserved() != nil {
		d.RequestDigest = requestDigest(reader.Schema(), d)
	}
	if d.Named, err = w.namedNodes(ctx, reader.Schema(), d); err != nil {
		return pendingDecision{}, err
	}
	d.HeartbeatsSeen = view.HeartbeatsSeen()
	prepared, err := record.PrepareDecision(in.actor, d)
	if err != nil {
		return pendingDecision{}, err
	}
	return pendingDecision{
		decision: prepared.Decision(), prepared: prepared, readSet: reader.ReadSet(), epoch: in.epoch,
		answers: in.reads.Answers(view), isUnclear: restsOnUnclearRead(d),
	}, nil
}

// restsOnUnclearRead reports whether a decision that read a live source may have been refused only
// because an action was reported done after that read began, and so counted twice.
func restsOnUnclearRead(d *storedv1.Decision) bool {
	isUnclear := func(s *storedv1.ChangeSummary) bool { return s.GetState() == storedv1.ChangeState_CHANGE_STATE_UNCLEAR }
	return len(d.GetSourceReads()) > 0 && d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW &&
		slices.ContainsFunc(d.GetReads(), func(r *storedv1.Read) bool { return slices.ContainsFunc(r.GetChanges(), isUnclear) })
}

// addTo adds the decision's entry to a batch, after those of its answers that the log lacks.
func (p *pendingDecision) addTo(b *ledger.Batch) (*record.Entry, error) {
	if err := p.answers.AddTo(b); err != nil {
		return nil, err
	}
	return b.Add(p.prepared), nil
}

// An epoch changes whenever something outside the graph that affects decisions does.
type epoch struct {
	access     uint64 // kill switches and modes
	rejections uint64
}

func (w *Writer) epoch() epoch { return epoch{w.Access.Epoch(), w.rejections.latest.Load()} }

// isOutdated reports whether a pending decision might come out otherwise at the end of a batch, even on the same [assumptions].
func (w *Writer) isOutdated(pending pendingDecision, b *ledger.Batch, isForPresent bool) bool {
	decidedAt := value.Instant(pending.decision.GetNow())
	wrongTime := isForPresent && (decidedAt.Add(maxDecisionAge) < b.Now() || decidedAt > b.Now())
	return b.View().ConflictsWith(pending.readSet) || pending.epoch.rejections != w.epoch().rejections || wrongTime
}

// decideUnlocked decides without the lock, on the latest view, and reads the live sources that it needs. at is nil for the present.
// Outside a slow turn, it fails with [budget.ErrExceeded] if the decision is large.
func (w *Writer) decideUnlocked(
	ctx context.Context, turn *slowTurn, at *value.Instant, reads *sources.Reads, inputAt func(graph.View, value.Instant) decisionInput,
) (pendingDecision, error) {
	defer reads.Release()
	for {
		pending, err := w.decideOnHead(ctx, turn, at, inputAt)
		if err != nil || pending.questions == nil {
			return pending, err
		} else if err := w.Sources.Ask(ctx, reads, pending.questions); err != nil {
			return pendingDecision{}, err
		}
	}
}

// decideOnHead is one round of [Writer.decideUnlocked].
func (w *Writer) decideOnHead(
	ctx context.Context, turn *slowTurn, at *value.Instant, inputAt func(graph.View, value.Instant) decisionInput,
) (pendingDecision, error) {
	view := w.Graph.Head() // before reading the clock, so that no entry in the view is later than now
	start := w.Ledger.Now()
	now := start
	if at != nil {
		now = *at
	} else if turn != nil {
		now = start.Add(turn.postdateBy)
	}
	in := inputAt(view, now)
	assumed := assumptionsOf(in) // before decide, which may add a refusal
	if turn == nil {
		limit := w.slowDecisions.Budget(ctx)
		pending, err := w.decide(limit, view, now, in)
		pending.assumptions = assumed
		pending.budgetSpent = limit.Release()
		return pending, err
	}
	began := time.Now()
	pending, err := w.decide(budget.New(ctx, budget.Unlimited), view, now, in)
	pending.assumptions = assumed
	took, end := time.Since(began), w.Ledger.Now()
	turn.tooSlowForLock = took > maxTimeUnderLock
	turn.postdateBy = max(0, min(took, end.Time().Sub(start.Time()))*5/4-maxDecisionAge/2)
	if err != nil || at != nil || end >= now || pending.questions != nil {
		return pending, err
	}
	select { // wait for its date, since no decision is dated after its entry
	case <-time.After(now.Time().Sub(end.Time()) * 9 / 8): // the log's clock may be running slow
		return pending, nil
	case <-ctx.Done():
		return pendingDecision{}, ctx.Err()
	}
}

// decideLocked decides under the log's lock, on the batch's view, or puts the decision off if that takes too long.
func (w *Writer) decideLocked(b *ledger.Batch, turn *slowTurn, now value.Instant, in decisionInput) (pendingDecision, error) {
	var limit *budget.Budget
	switch {
	case turn == nil:
		limit = budget.New(b.Deadline(), budget.MaxWithoutTurn)
	case turn.tooSlowForLock:
		return pendingDecision{}, errPutOff
	default: // with a deadline of its own, which the batch's other decisions cannot use up
		ctx, cancel := context.WithTimeout(context.Background(), 2*maxTimeUnderLock)
		defer cancel()
		limit = budget.New(ctx, budget.Unlimited)
	}
	pending, err := w.decide(limit, b.View(), now, in)
	switch {
	case err != nil && limit.Err() != nil, pending.questions != nil:
		return pendingDecision{}, errPutOff
	case pending.isUnclear && !in.reads.Fresh: // it was overtaken, perhaps by that report; a new read books the change
		in.reads.Forget()
		return pendingDecision{}, errPutOff
	}
	pending.readSet = graph.ReadSet{} // always outdated: if the batch is built again, it may hold other entries
	return pending, err
}

// assumptions are the parts of a decision's input that are certain only under the lock.
// A decision that was put off is made on those that were last found, and they are then checked again.
type assumptions struct {
	refusal    *storedv1.Reason
	observed   bool
	approval   *storedv1.Approval
	reviewed   *storedv1.Decision
	answeredAt answeredAt
}

func assumptionsOf(in decisionInput) assumptions {
	return assumptions{in.caller.GetRefusal(), in.caller.GetActionIsObserved(), in.Approval, in.Reviewed, in.answeredAt}
}

func (a assumptions) equal(other assumptions) bool {
	return proto.Equal(a.refusal, other.refusal) && proto.Equal(a.approval, other.approval) &&
		a.observed == other.observed && a.reviewed == other.reviewed && a.answeredAt == other.answeredAt
}

// Everyone waits for what is done under the log's lock, so a decision that turns out to be slow is put off:
// its caller makes it again without the lock. Slow decisions take turns, from their start to their commit.
// That bounds their memory, and keeps them from conflicting with each other.
const (
	// maxTimeUnderLock is the longest that a slow decision may take without the lock, and still be made again under it.
	maxTimeUnderLock = 100 * time.Millisecond
	// maxTries is how often a decision is made in one turn.
	maxTries = 6
)

var (
	// ErrKeptChanging is wrapped by the error of a slow decision whose facts changed each time that it was made.
	ErrKeptChanging = errors.New("overtaken")

	errPutOff = errors.New("the decision must be made without the log's lock")
)

func isPutOff(err error) bool {
	return err != nil && (errors.Is(err, errPutOff) || errors.Is(err, budget.ErrExceeded))
}

// A slowTurn is what a slow decision's last try has shown. It is nil for a decision that has not been found slow.
type slowTurn struct {
	tooSlowForLock bool
	postdateBy     time.Duration // how far ahead to date it, so that it is not older than [maxDecisionAge] when it is done
}

// retryPutOff commits a decision that was put off. try decides it without the lock, and commits it.
func (w *Writer) retryPutOff(ctx context.Context, caller string, cause error, try func(*slowTurn) error) error {
	if !errors.Is(cause, budget.ErrExceeded) { // it may be quick, and have come after others had used up its batch's time
		if err := try(nil); !isPutOff(err) {
			return err
		}
	}
	end, err := w.slowDecisions.Turn(ctx, caller)
	if err != nil {
		return err
	}
	defer end()
	turn := &slowTurn{}
	for range maxTries {
		if err := try(turn); !isPutOff(err) {
			return err
		}
	}
	return fmt.Errorf("%w: the decision is slow, and what it reads changed each of the %d times that it was made; nothing was recorded, so ask again, or have its rules read less",
		ErrKeptChanging, maxTries)
}
