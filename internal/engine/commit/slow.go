package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/precept-graph/precept/graph/budget"
)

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
