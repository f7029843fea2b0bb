package sources

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/load"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The most that one decision may ask.
const (
	maxRounds    = 32
	maxQuestions = 1000 // of one source
)

// maxClockSkew is how far a source's clock may be ahead. A row that begins or ends within it
// may have done so already, so the decision waits until that is certain.
const maxClockSkew = time.Second

// Reads are one decision's reads of the live sources. The zero value has none yet.
type Reads struct {
	// Fresh refuses a read from before the decision arrived, whatever the source's max_age.
	Fresh bool
	// DatedAt is the latest time to date a read with. It is for decisions whose time is fixed beforehand: an offline tenant's, and those behind options.
	DatedAt *value.Instant
	// TimedOut is shared by the decisions of one call, so that only the first waits for a source that hangs. It may be nil.
	TimedOut map[string]string
	// Shared says that the steps of a plan rest on them. One source's failure then does not end the reading of the others.
	Shared bool

	set    *Set
	all    []*read
	open   *sharedRead // at most one, so that waiting for one source holds no connection of another
	rounds int
	failed bool
}

// A read is what one decision has of one source.
type read struct {
	name    string
	key     string // its first questions
	spent   time.Duration
	asked   []graph.Unanswered
	stored  *storedv1.SourceRead // never modified
	answers load.LiveAnswers

	mayRecall, isRecalled bool // see [source.recall]
}

// isUsable reports whether a decision on a view may rest on the read.
func (r *read) isUsable(view graph.View) bool {
	return r.stored != nil && (len(r.answers) == 0 || !view.Outdates(r.stored.GetBeganAfter()))
}

// On returns a view with the reads so far.
func (rs *Reads) On(view graph.View) graph.View {
	var all []graph.SourceRead
	for _, r := range rs.all {
		if !r.isUsable(view) {
			continue
		}
		answers := make([]*graph.Answer, len(r.answers))
		for i, a := range r.answers {
			answers[i] = a.Answer
		}
		all = append(all, graph.SourceRead{SourceRead: r.stored, Answers: answers})
	}
	return view.WithReads(all)
}

// Answers returns those that [Reads.On] gives a view.
func (rs *Reads) Answers(view graph.View) (answers load.LiveAnswers) {
	for _, r := range rs.all {
		if r.isUsable(view) {
			answers = append(answers, r.answers...)
		}
	}
	return answers
}

// PointerKeys returns those that adding its answers to a batch looks up.
func (rs *Reads) PointerKeys() (keys []string) {
	for _, r := range rs.all {
		keys = append(keys, r.answers.PointerKeys()...)
	}
	return keys
}

// WillAsk reports whether there are questions, and it is worth asking them. It is not, once a source has failed.
func (rs *Reads) WillAsk(questions []graph.Unanswered) bool {
	return slices.ContainsFunc(questions, rs.mayAsk)
}

func (rs *Reads) mayAsk(q graph.Unanswered) bool {
	hasFailed := func(r *read) bool { return r.name == q.Source && r.stored.GetFailure() != "" }
	return !rs.failed || rs.Shared && !slices.ContainsFunc(rs.all, hasFailed)
}

// Ask takes questions that [Reads.WillAsk], and asks one source all those that are for it. The other sources wait for a later
// round, since with these answers the decision may not need them. A source's failure is no error: the decision records it.
func (set *Set) Ask(ctx context.Context, rs *Reads, questions []graph.Unanswered) error {
	rs.set = set
	name := questions[slices.IndexFunc(questions, rs.mayAsk)].Source
	questions = slices.DeleteFunc(slices.Clone(questions), func(q graph.Unanswered) bool { return q.Source != name })
	r, s := rs.readOf(name, questions), rs.set.byName[name]
	rs.rounds++
	switch {
	case s == nil:
		rs.fail(r, "this server was not started with a sources file that reads it")
	case rs.TimedOut[name] != "":
		rs.fail(r, rs.TimedOut[name])
	case rs.rounds > maxRounds:
		rs.fail(r, fmt.Sprintf("the decision still needed more after %d rounds of reading", maxRounds))
	case len(r.asked)+len(questions) > maxQuestions:
		rs.fail(r, fmt.Sprintf("the decision needs more than %d queries of it", maxQuestions))
	case r.isRecalled: // it is another decision's, and lacks something; start over with this one's own questions
		r.asked, r.stored, r.answers, r.isRecalled = nil, nil, nil, false
		r.mayRecall = false
	case r.mayRecall && !rs.Fresh && s.recall(r):
	default:
		return rs.fetch(ctx, s, r, questions)
	}
	return nil
}

func (rs *Reads) readOf(name string, questions []graph.Unanswered) *read {
	if i := slices.IndexFunc(rs.all, func(r *read) bool { return r.name == name }); i >= 0 {
		return rs.all[i]
	}
	rs.all = append(rs.all, &read{name: name, key: keyOf(questions), mayRecall: true})
	return rs.all[len(rs.all)-1]
}

func keyOf(questions []graph.Unanswered) string {
	var key strings.Builder
	for _, q := range questions {
		key.WriteString(q.Read + " " + q.Subject + "\n")
	}
	return key.String()
}

// fail ends the reading. The answers so far stay, since they may be enough to deny.
func (rs *Reads) fail(r *read, why string) {
	rs.Release()
	failed := &storedv1.SourceRead{Source: r.name, BeganAt: int64(rs.set.Ledger.Now()), Failure: why}
	if r.isUsable(rs.set.Graph.Head()) {
		failed.BeganAt, failed.BeganAfter, failed.Answers = r.stored.GetBeganAt(), r.stored.GetBeganAfter(), r.stored.GetAnswers()
	} else {
		r.answers = nil
	}
	r.stored, rs.failed = failed, true
}

func (rs *Reads) fetch(ctx context.Context, s *source, r *read, questions []graph.Unanswered) error {
	began := time.Now()
	// The caller's own deadline must not pass for the source's, nor end a fetch that others share.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Timeout-r.spent)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	err := rs.fetchInOneSnapshot(limited, s, r, questions)
	if err == nil {
		if err = rs.waitOutSkew(limited, r); err != nil {
			r.stored = nil // a row that seems not to have begun would pass for none
		}
	}
	r.spent += time.Since(began)
	r.mayRecall = false
	if err == nil {
		return nil
	}
	f := s.asFailure(err)
	if f == nil {
		return err
	}
	s.noteFailure(f)
	if r.spent >= s.Timeout && rs.TimedOut != nil {
		rs.TimedOut[r.name] = f.message
	}
	rs.fail(r, f.message)
	return nil
}

// fetchInOneSnapshot adds some answers to a read. If its snapshot has been closed, it asks everything again in a new one.
func (rs *Reads) fetchInOneSnapshot(ctx context.Context, s *source, r *read, questions []graph.Unanswered) (err error) {
	asked, answers := slices.Concat(r.asked, questions), r.answers
	if rs.open == nil || rs.open.source != s || !r.isUsable(s.set.Graph.Head()) {
		rs.Release()
		if !r.isUsable(s.set.Graph.Head()) { // the decision had none of its answers, and so has asked again for those that it needs
			asked = questions
		}
		questions, answers = asked, nil
		if rs.open, err = s.join(keyOf(questions)); err != nil {
			return err
		}
	}
	more, err := rs.open.ask(ctx, questions)
	if err != nil {
		return err
	}
	r.asked, r.answers = asked, slices.Concat(answers, more)
	r.stored = &storedv1.SourceRead{Source: r.name, BeganAt: int64(rs.open.beganAt), BeganAfter: rs.open.beganAfter}
	for _, a := range r.answers {
		r.stored.Answers = append(r.stored.Answers, a.Load)
	}
	if rs.DatedAt != nil {
		r.stored.BeganAt = min(r.stored.GetBeganAt(), int64(*rs.DatedAt))
	} else {
		s.remember(r)
	}
	return nil
}

func (rs *Reads) waitOutSkew(ctx context.Context, r *read) error {
	now := rs.set.Ledger.Now()
	until := now
	for _, a := range r.answers {
		until = max(until, a.LastStartOrEnd(now.Add(maxClockSkew)))
	}
	if until == now {
		return nil
	}
	select {
	case <-time.After(until.Time().Sub(now.Time())):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release frees the connection that the reads hold, if any. Their answers stay.
func (rs *Reads) Release() {
	if rs.open != nil {
		rs.open.leave()
		rs.open = nil
	}
}

// Forget drops the answers, so that the next round reads each source anew.
func (rs *Reads) Forget() {
	rs.Release()
	rs.Fresh, rs.failed = true, false
	for _, r := range rs.all {
		r.asked, r.stored, r.answers, r.isRecalled = nil, nil, nil, false
	}
}

// remember keeps a whole read for max_age. Single answers would not do, since a decision's must be from one snapshot.
func (s *source) remember(r *read) {
	if s.MaxAge == 0 {
		return
	}
	size := 0
	for _, a := range r.answers {
		size += a.Size()
	}
	s.set.Graph.Remember(s.Name, r.key, new(*r), size)
}

// recall gives a read the answers of an earlier one with the same first questions, and reports whether one was recent enough.
func (s *source) recall(r *read) bool {
	if s.MaxAge == 0 {
		return false
	}
	last, _ := s.set.Graph.Recall(s.Name, r.key).(*read)
	if last == nil || !last.isUsable(s.set.Graph.Head()) || value.Instant(last.stored.GetBeganAt()).Add(s.MaxAge) <= s.set.Ledger.Now() {
		return false
	}
	r.asked, r.stored, r.answers, r.isRecalled = last.asked, last.stored, last.answers, true
	return true
}

// Read calls read until the live sources have answered all that it needs, or one has failed.
// The answers are for no decision, and so are not logged.
func (set *Set) Read(ctx context.Context, read func(*graph.Reader)) (*Reads, error) {
	rs := &Reads{}
	defer rs.Release()
	return rs, set.ReadInRounds(ctx, rs, func() *graph.Reader {
		reader := rs.On(set.Graph.Head()).Reader(ctx, set.Ledger.Now())
		read(reader)
		return reader
	})
}

// ReadInRounds calls round until the reader that it returns lacks no answer, or a source has failed.
// It adds the answers to rs, and releases each reader.
func (set *Set) ReadInRounds(ctx context.Context, rs *Reads, round func() *graph.Reader) error {
	for {
		reader := round()
		questions := reader.Unanswered()
		reader.Release()
		if !rs.WillAsk(questions) {
			return nil
		} else if err := set.Ask(ctx, rs, questions); err != nil {
			return err
		}
	}
}
