package sources

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/engine/load"
)

// A sharedRead is one snapshot of a source. Decisions with the same first questions share it,
// but only if they joined before it began, so none gets rows from before it arrived.
type sharedRead struct {
	*source
	key      string
	previous <-chan struct{} // closed once the read before it with the same key has ended; may be nil
	ended    chan struct{}

	// The source's lock guards these.
	users    int
	hasBegun bool

	// One user at a time has the turn, which guards the rest.
	turn       chan struct{}
	snapshot   live.Snapshot // nil until it has begun
	beganAt    value.Instant
	beganAfter uint64
	answers    map[graph.Question]*load.LiveAnswer
	err        error // that broke the snapshot, and so ends it for all
}

// maxWaitingWhileHanging is how many decisions may wait for each connection of a source whose last read timed out.
// Otherwise they would pile up, and take the room of the decisions that do not need it.
const maxWaitingWhileHanging = 8

// join returns a read that has not begun yet. The caller must leave it.
func (s *source) join(key string) (*sharedRead, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users >= maxWaitingWhileHanging*s.Connections && s.health.isHanging.Load() {
		return nil, &failure{message: "its last read timed out, and others are still waiting for it"}
	}
	r := s.latest[key]
	if r == nil || r.hasBegun {
		next := &sharedRead{source: s, key: key, ended: make(chan struct{}), turn: make(chan struct{}, 1), answers: map[graph.Question]*load.LiveAnswer{}}
		if r != nil {
			next.previous = r.ended
		}
		r, s.latest[key] = next, next
	}
	r.users++
	s.users++
	return r, nil
}

// leave ends the read, and frees its connection, once its last user has left.
func (r *sharedRead) leave() {
	r.mu.Lock()
	r.users--
	r.source.users--
	isLast := r.users == 0
	if isLast && r.latest[r.key] == r {
		delete(r.latest, r.key)
	}
	r.mu.Unlock()
	if !isLast {
		return
	}
	if r.snapshot != nil {
		r.snapshot.Close()
		r.slots.Release(1)
	}
	close(r.ended)
}

// ask returns the answers to some questions. It fetches those that no other user has.
func (r *sharedRead) ask(ctx context.Context, questions []graph.Unanswered) (load.LiveAnswers, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.snapshot == nil {
		if err := r.begin(ctx); err != nil {
			return nil, err
		}
	}
	var missing []graph.Unanswered
	for _, q := range questions {
		if r.answers[q.Question] == nil {
			missing = append(missing, q)
		}
	}
	if len(missing) > 0 {
		if err := r.fetch(ctx, missing); err != nil {
			return nil, err
		}
	}
	answers := make(load.LiveAnswers, len(questions))
	for i, q := range questions {
		answers[i] = r.answers[q.Question]
	}
	return answers, nil
}

// begin waits for a connection. It first waits a little for the read before it, so that more decisions can join.
func (r *sharedRead) begin(ctx context.Context) error {
	if r.previous != nil {
		select {
		case <-r.previous:
		case <-time.After(r.Timeout / 8):
		case <-ctx.Done():
		}
	}
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	r.mu.Lock()
	r.hasBegun = true
	r.mu.Unlock()
	r.beganAfter = r.set.Graph.Head().Revision() // before reading the clock, so that no entry up to it is later than the read
	r.beganAt = r.set.Ledger.Now()
	r.snapshot = r.system.Begin()
	return nil
}

// fetch runs on behalf of all the users, so it keeps its caller's deadline, but goes on if that caller gives up.
func (r *sharedRead) fetch(ctx context.Context, questions []graph.Unanswered) error {
	if r.err != nil {
		return r.err
	}
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	view := r.set.Graph.Head()
	reads, queries := make([]*ingest.LiveRead, len(questions)), make([]live.Query, len(questions))
	for i, q := range questions {
		var err error
		if reads[i], err = r.resolve(view.Definitions(), q.Read); err != nil {
			return err
		}
		queries[i] = live.Query{Read: reads[i].Read, Key: q.Key}
	}
	began := time.Now()
	rows, err := r.snapshot.Fetch(ctx, queries)
	r.noteFetch(len(queries), time.Since(began))
	if err != nil && !time.Now().Before(deadline) {
		r.err = context.DeadlineExceeded
	} else if err != nil {
		r.err = &failure{message: err.Error()}
	}
	if r.err != nil {
		return r.err
	}
	for i, q := range questions {
		answer, err := r.answerOf(ctx, view, reads[i], q.Question, rows[i])
		if err != nil {
			return err
		}
		r.answers[q.Question] = answer
	}
	r.noteSuccess()
	return nil
}

// asFailure returns an error of [sharedRead.ask] as the source's failure, or nil if it is the store's.
func (s *source) asFailure(err error) *failure {
	if errors.Is(err, context.DeadlineExceeded) {
		s.health.isHanging.Store(true)
		return &failure{message: fmt.Sprintf("it did not answer within %v", s.Timeout)}
	}
	f, _ := errors.AsType[*failure](err)
	return f
}
