package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Everyone waits for what is done under the log's lock, so a decision that turns out to be slow is put off:
// its caller makes it again without the lock. Slow decisions take turns, from their start to their commit.
// That bounds their memory, and keeps them from overtaking each other.
const (
	// maxTimeUnderLock is the longest that a decision may have taken in its turn, to be made again under the lock.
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

// A slowTurn is what a slow decision's last try has shown. A decision that has no turn has nil.
type slowTurn struct {
	tooSlowForLock bool
	postdateBy     time.Duration // how far ahead it must be dated, so as not to be over [maxDecisionAge] old when it is done
}

// retryPutOff commits a decision that was put off. try makes it, proposes it, and returns the error of that.
func (c *Writer) retryPutOff(ctx context.Context, caller string, cause error, try func(*slowTurn) error) error {
	if !errors.Is(cause, budget.ErrExceeded) { // it may be small, and have come after others had used up its batch's time
		if err := try(nil); !isPutOff(err) {
			return err
		}
	}
	end, err := c.slowDecisions.Turn(ctx, caller)
	if err != nil {
		return err
	}
	defer end()
	t := &slowTurn{}
	for range maxTries {
		if err := try(t); !isPutOff(err) {
			return err
		}
	}
	return fmt.Errorf("%w: the decision is slow, and what it reads changed each of the %d times that it was made; nothing was recorded, so ask again, or have its rules read less",
		ErrKeptChanging, maxTries)
}

// decideUnlocked decides without the lock, on the latest view. at is nil for the present.
func (c *Writer) decideUnlocked(ctx context.Context, t *slowTurn, at *value.Instant, ask func(graph.View, value.Instant) decisionInput) (pendingDecision, error) {
	view := c.Graph.Head() // before the time, which is then no earlier than any entry in it
	start := c.Ledger.Now()
	now := start
	if at != nil {
		now = *at
	} else if t != nil {
		now = start.Add(t.postdateBy)
	}
	q := ask(view, now)
	premises := assumptionsOf(q)
	if t == nil {
		limited := c.slowDecisions.Budget(ctx)
		j, err := c.decide(limited, view, now, q)
		j.assumptions, j.budgetSpent = premises, limited.Release()
		return j, err
	}

	began := time.Now()
	j, err := c.decide(budget.New(ctx, budget.Unlimited), view, now, q)
	took, end := time.Since(began), c.Ledger.Now()
	j.assumptions, t.tooSlowForLock = premises, took > maxTimeUnderLock
	t.postdateBy = max(0, min(took, end.Time().Sub(start.Time()))*5/4-maxDecisionAge/2)
	if err != nil || at != nil || end >= now {
		return j, err
	}
	select { // no decision is dated after its entry
	case <-time.After(now.Time().Sub(end.Time()) * 9 / 8): // the log's clock may be running slow
		return j, nil
	case <-ctx.Done():
		return pendingDecision{}, ctx.Err()
	}
}

// decideLocked decides under the log's lock, or puts the decision off. If the batch is built
// again, the entries that the decision saw in it may be others, so it is outdated at once.
func (c *Writer) decideLocked(b *ledger.Batch, t *slowTurn, now value.Instant, q decisionInput) (pendingDecision, error) {
	var limited *budget.Budget
	switch {
	case t == nil:
		limited = budget.New(b.Deadline(), budget.Large)
	case t.tooSlowForLock:
		return pendingDecision{}, errPutOff
	default: // with a deadline of its own, which the batch's other decisions cannot use up
		ctx, cancel := context.WithTimeout(context.Background(), 2*maxTimeUnderLock)
		defer cancel()
		limited = budget.New(ctx, budget.Unlimited)
	}
	j, err := c.decide(limited, b.View(), now, q)
	if err != nil && limited.Err() != nil {
		return pendingDecision{}, errPutOff
	}
	j.readSet = graph.ReadSet{}
	return j, err
}

// assumptions are the parts of a question that only the committer can tell for certain.
// A decision that was put off is made on those that it found, which it then checks again.
type assumptions struct {
	refusal    *storedv1.Reason
	observed   bool
	approval   *storedv1.Approval
	reviewed   *storedv1.Decision
	approvedAt uint64
}

func assumptionsOf(q decisionInput) assumptions {
	return assumptions{q.caller.GetRefusal(), q.caller.GetObserved(), q.Approval, q.Reviewed, q.approvedAt}
}

func (p assumptions) equal(other assumptions) bool {
	return proto.Equal(p.refusal, other.refusal) && proto.Equal(p.approval, other.approval) &&
		p.observed == other.observed && p.reviewed == other.reviewed && p.approvedAt == other.approvedAt
}
