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
	// slowTime is the longest that a decision may have taken in its turn, to be made again under the lock.
	slowTime = 100 * time.Millisecond
	// maxTries is how often a decision is made in one turn.
	maxTries = 6
)

var (
	// ErrOvertaken is wrapped by the error of a slow decision whose facts changed each time that it was made.
	ErrOvertaken = errors.New("overtaken")

	errPutOff = errors.New("the decision must be made without the log's lock")
)

func putOff(err error) bool {
	return err != nil && (errors.Is(err, errPutOff) || errors.Is(err, budget.ErrExceeded))
}

// A turn is what a slow decision's last try has shown. A decision that has no turn has nil.
type turn struct {
	slow bool
	lead time.Duration // how far ahead it must be dated, so as not to be over [maxLag] old when it is done
}

// again commits a decision that was put off. try makes it, proposes it, and returns the error of that.
func (c *Writer) again(ctx context.Context, caller string, cause error, try func(*turn) error) error {
	if !errors.Is(cause, budget.ErrExceeded) { // it may be small, and have come after others had used up its batch's time
		if err := try(nil); !putOff(err) {
			return err
		}
	}
	end, err := c.large.Turn(ctx, caller)
	if err != nil {
		return err
	}
	defer end()
	t := &turn{}
	for range maxTries {
		if err := try(t); !putOff(err) {
			return err
		}
	}
	return fmt.Errorf("%w: the decision is slow, and what it reads changed each of the %d times that it was made; nothing was recorded, so ask again, or have its rules read less",
		ErrOvertaken, maxTries)
}

// judgeAhead decides without the lock, on the latest view. at is nil for the present.
func (c *Writer) judgeAhead(ctx context.Context, t *turn, at *value.Instant, ask func(graph.View, value.Instant) question) (judgement, error) {
	view := c.Graph.Head() // before the time, which is then no earlier than any entry in it
	start := c.Ledger.Now()
	now := start
	if at != nil {
		now = *at
	} else if t != nil {
		now = start.Add(t.lead)
	}
	q := ask(view, now)
	premises := premisesOf(q)
	if t == nil {
		limited := c.large.Budget(ctx)
		j, err := c.judge(limited, view, now, q)
		j.premises, j.spent = premises, limited.Release()
		return j, err
	}

	began := time.Now()
	j, err := c.judge(budget.New(ctx, budget.Unlimited), view, now, q)
	took, end := time.Since(began), c.Ledger.Now()
	j.premises, t.slow = premises, took > slowTime
	t.lead = max(0, min(took, end.Time().Sub(start.Time()))*5/4-maxLag/2)
	if err != nil || at != nil || end >= now {
		return j, err
	}
	select { // no decision is dated after its entry
	case <-time.After(now.Time().Sub(end.Time()) * 9 / 8): // the log's clock may be running slow
		return j, nil
	case <-ctx.Done():
		return judgement{}, ctx.Err()
	}
}

// judgeIn decides under the log's lock, or puts the decision off. If the batch is built
// again, the entries that the decision saw in it may be others, so it is outdated at once.
func (c *Writer) judgeIn(b *ledger.Batch, t *turn, now value.Instant, q question) (judgement, error) {
	var limited *budget.Budget
	switch {
	case t == nil:
		limited = budget.New(b.Deadline(), budget.Large)
	case t.slow:
		return judgement{}, errPutOff
	default: // with a deadline of its own, which the batch's other decisions cannot use up
		ctx, cancel := context.WithTimeout(context.Background(), 2*slowTime)
		defer cancel()
		limited = budget.New(ctx, budget.Unlimited)
	}
	j, err := c.judge(limited, b.View(), now, q)
	if err != nil && limited.Err() != nil {
		return judgement{}, errPutOff
	}
	j.basis = graph.ReadSet{}
	return j, err
}

// premises are the parts of a question that only the committer can tell for certain.
// A decision that was put off is made on those that it found, which it then checks again.
type premises struct {
	barred     *storedv1.Reason
	observed   bool
	approval   *storedv1.Approval
	approved   *storedv1.Decision
	approvedAt uint64
}

func premisesOf(q question) premises {
	return premises{q.caller.GetRefusal(), q.caller.GetObserved(), q.Approval, q.Reviewed, q.approvedAt}
}

func (p premises) equal(other premises) bool {
	return proto.Equal(p.barred, other.barred) && proto.Equal(p.approval, other.approval) &&
		p.observed == other.observed && p.approved == other.approved && p.approvedAt == other.approvedAt
}
