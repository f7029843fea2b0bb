package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Prior is an earlier decision, with what had become of it at some revision. It is never modified.
type Prior struct {
	attempt
	outcome *outcome // nil until it is settled
	parsed  atomic.Pointer[parsedArgs]
}

// An attempt is the part of a [Prior] that no settlement changes.
type attempt struct {
	Time    value.Instant
	id      record.ID
	Verdict storedv1.Verdict

	observed storedv1.Verdict // the true verdict, where only observing gave its ALLOW
	expires  value.Instant    // of its permit; its Time where it has none

	invalid  bool // it was refused for its arguments
	unread   bool // it was refused before they were checked
	personal bool
	erased   bool

	Action, Agent, Task string
	json                string
}

// An outcome is what a decision's redemption and its settlements have said of it.
type outcome struct {
	redeemed *value.Instant   // when its permit last was
	observed storedv1.Verdict // the true verdict, where only observing let that pass

	fate    storedv1.OutcomeStatus
	at      value.Instant
	record  string
	cost    any    // nil while none is reported, else a value.Money or an error
	since   uint64 // the revision of the last
	earlier *Prior // as it was before that
}

type parsedArgs struct {
	action *schema.Action
	args   *value.Map
	err    error
}

var (
	// ErrInvalidArgs is the error of reading the arguments of an attempt that had no valid ones.
	ErrInvalidArgs = errors.New("args is unknown: an earlier attempt's arguments were invalid")
	// ErrNoCost is the error of reading the cost of an action that was reported done without one.
	ErrNoCost = errors.New("an action was reported done without its cost")

	errErasedArgs = errors.New("args is unknown: it was erased")
	errUnfitArgs  = errors.New("args is unknown: an earlier decision's arguments no longer fit the schema")
)

func newPrior(e *record.Entry) *Prior {
	d := e.GetDecision()
	request := d.GetRequest()
	a := attempt{
		id: record.IDOf(e), Time: value.Instant(d.GetNow()), Agent: d.GetCaller().GetAgent(), Task: d.GetCaller().GetTask(),
		Action: request.GetAction(), Verdict: d.GetVerdict(), observed: d.GetObserved().GetVerdict(), expires: value.Instant(d.GetNow()),
		personal: request.GetArgs().GetPersonal(), erased: record.Erased(request.GetArgs()),
		invalid: slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool { return r.GetCode() == storedv1.Code_CODE_INVALID_ARGUMENTS }),
	}
	if permit := d.GetPermit(); permit != nil {
		a.expires = max(a.Time, value.Instant(permit.GetExpires()))
	}
	a.unread = a.personal && request.GetPublicArgs() == ""
	if !a.invalid {
		a.json = record.Args(request)
	}
	return &Prior{attempt: a}
}

// ID returns the decision's id.
func (p *Prior) ID() string { return p.id.String() }

// settled returns the decision's outcome, which is the zero value until it has one.
func (p *Prior) settled() outcome {
	if p.outcome == nil {
		return outcome{}
	}
	return *p.outcome
}

// unsettled returns the decision as it was made, which keeps the parsed arguments for all its later states.
func (p *Prior) unsettled() *Prior {
	for p.outcome != nil {
		p = p.outcome.earlier
	}
	return p
}

// onlyObserved reports whether the action would not have run, had it been enforced.
func (p *Prior) onlyObserved() bool {
	return p.observed != 0 || p.outcome != nil && p.outcome.observed != 0
}

// ifEnforced returns an ALLOW that only observing gave as the refusal that it would have been.
func (p *Prior) ifEnforced() *Prior {
	a := p.attempt
	a.Verdict, a.observed = cmp.Or(a.observed, p.settled().observed), 0
	return &Prior{attempt: a}
}

// ranBy returns the latest time at which the action may be set going. A permit
// that nobody has redeemed can be run on its signature for as long as it lasts.
func (p *Prior) ranBy() value.Instant {
	switch o := p.outcome; {
	case o != nil && o.redeemed != nil:
		return max(p.Time, *o.redeemed)
	case o != nil && o.fate == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		return max(p.Time, min(p.expires, o.at))
	}
	return p.expires
}

// TimeOf returns when an earlier decision was made or, supposing that permits ran late, when it may have run.
func (r *Reader) TimeOf(p *Prior) value.Instant {
	ran := min(p.ranBy(), r.now)
	if ran <= p.Time {
		return p.Time
	}
	r.doubts.late = true
	if r.supposing.GetLate() {
		return ran
	}
	return p.Time
}

// RecordID returns the id of what the action produced, or nothing.
func (p *Prior) RecordID() string { return p.settled().record }

// Args returns the decision's arguments. It fails where they were invalid, or
// where the action has since changed their types. No error quotes a personal value.
func (p *Prior) Args(s *schema.Schema, a *schema.Action) (*value.Map, error) {
	kept := &p.unsettled().parsed
	parsed := kept.Load()
	if parsed == nil || parsed.action != a {
		parsed = &parsedArgs{action: a}
		parsed.args, parsed.err = p.parse(s, a)
		kept.Store(parsed)
	}
	return parsed.args, parsed.err
}

// An argsReader is [Prior.Args] or [Prior.peekArgs].
type argsReader func(*Prior, *schema.Schema, *schema.Action) (*value.Map, error)

// peekArgs is [Prior.Args] for one who asks once. Parsed arguments are several times the size of the rest.
func (p *Prior) peekArgs(s *schema.Schema, a *schema.Action) (*value.Map, error) {
	if parsed := p.unsettled().parsed.Load(); parsed != nil && parsed.action == a {
		return parsed.args, parsed.err
	}
	return p.parse(s, a)
}

func (p *Prior) parse(s *schema.Schema, a *schema.Action) (*value.Map, error) {
	switch {
	case p.invalid:
		return nil, ErrInvalidArgs
	case p.unread && p.erased:
		return nil, errErasedArgs
	case p.unread: // as strictly as a request's, or a negative amount could refill a budget
		args, _, err := s.ParseArgs(a, p.json)
		if err != nil {
			return nil, ErrInvalidArgs
		}
		return args, nil
	}
	args, err := s.ParseStoredArgs(a, p.json, p.erased)
	if err != nil && p.personal {
		return nil, errUnfitArgs
	}
	return args, err
}

// CompletedAt returns when the action was done, if that is the last word on it.
func (p *Prior) CompletedAt() (at value.Instant, done bool) {
	return p.settled().at, p.settled().fate == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
}

// Cost returns the sum of what the decision's settlements said that it cost,
// which at first is zero in any currency.
func (p *Prior) Cost() (value.Money, error) {
	switch cost := p.settled().cost.(type) {
	case value.Money:
		return cost, nil
	case error:
		return value.Money{}, cost
	}
	return value.Money{Amount: value.FromInt(0)}, nil
}

// A settlement is what a [Prior] takes from a Settlement entry, or from the redemption of its permit.
type settlement struct {
	revision, decision uint64
	fate               storedv1.OutcomeStatus // unspecified for a redemption
	observed           storedv1.Verdict       // a redemption's true verdict, where only observing let it pass
	at                 value.Instant
	cost, record       string
}

// after returns the decision as a settlement leaves it.
func (p *Prior) after(s *settlement) *Prior {
	next := p.settled()
	next.since, next.earlier = s.revision, p
	if s.fate == storedv1.OutcomeStatus_OUTCOME_STATUS_UNSPECIFIED {
		next.redeemed, next.observed = &s.at, cmp.Or(next.observed, s.observed)
		return &Prior{attempt: p.attempt, outcome: &next}
	}
	next.fate, next.at = s.fate, s.at
	if s.record != "" {
		next.record = s.record
	}
	switch spent, err := p.Cost(); {
	case err != nil:
	case s.cost != "":
		if next.cost, err = addCost(spent, s.cost); err != nil {
			next.cost = fmt.Errorf("the cost of decision %s is unknown: %w", p.id, err)
		}
	case s.fate == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		next.cost = ErrNoCost
	}
	return &Prior{attempt: p.attempt, outcome: &next}
}

func addCost(spent value.Money, text string) (sum value.Money, err error) {
	more, err := value.ParseStoredMoney(text)
	if err == nil {
		sum.Currency, err = spent.Shared(more)
	}
	if err == nil {
		sum.Amount, err = spent.Amount.Add(more.Amount)
	}
	return sum, err
}
