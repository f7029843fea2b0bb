package history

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

// A Decision is an earlier decision, with what had become of it at some revision. It is never modified.
type Decision struct {
	asDecided
	later  *laterState // nil until its permit is redeemed, or an outcome is reported
	parsed atomic.Pointer[parsedArgs]
}

// asDecided is the part of a [Decision] that no update changes.
type asDecided struct {
	Time    value.Instant
	id      record.ID
	Verdict storedv1.Verdict

	trueVerdict   storedv1.Verdict // where only observing gave its ALLOW
	permitExpires value.Instant    // its Time where it has no permit

	argsInvalid   bool // it was refused for its arguments
	argsUnchecked bool // it was refused before they were checked
	argsPersonal  bool
	argsErased    bool

	Action, Agent, Task string
	argsJSON            string
	effects             *effects // nil where it has no changes
}

// A laterState is what has happened since a decision: the redemption of its permit, and its outcomes. Each of those is an [update].
type laterState struct {
	redeemedAt  *value.Instant   // when its permit last was
	trueVerdict storedv1.Verdict // of that redemption, where only observing let it pass

	report     Report
	at         value.Instant // as that was stated
	producedID string
	cost       any       // nil while none is reported, else a value.Money or an error
	revision   uint64    // of the last update
	before     *Decision // as it was before that update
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

// NewDecision returns the decision of an entry, as it was made.
func NewDecision(e *record.Entry) *Decision {
	d := e.GetDecision()
	request := d.GetRequest()
	a := asDecided{
		id: record.IDOf(e), Time: value.Instant(d.GetNow()), permitExpires: value.Instant(d.GetNow()),
		Action: request.GetAction(), Agent: d.GetCaller().GetAgent(), Task: d.GetCaller().GetTask(),
		Verdict: d.GetVerdict(), trueVerdict: d.GetObserved().GetVerdict(),
		argsPersonal: request.GetArgs().GetPersonal(), argsErased: record.Erased(request.GetArgs()),
		argsInvalid: slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool {
			return r.GetCode() == storedv1.Code_CODE_INVALID_ARGUMENTS
		}),
	}
	if permit := d.GetPermit(); permit != nil {
		a.permitExpires = max(a.Time, value.Instant(permit.GetExpires()))
	}
	if len(d.GetChanges()) > 0 || d.RunsBy != nil {
		a.effects = &effects{NewChanges(d.GetChanges()), d.RunsBy}
	}
	a.argsUnchecked = a.argsPersonal && request.GetArgsAfterErasure() == ""
	if !a.argsInvalid {
		a.argsJSON = record.Args(request)
	}
	return &Decision{asDecided: a}
}

// ID returns the decision's id.
func (d *Decision) ID() string { return d.id.String() }

// Revision returns the revision of the decision's entry.
func (d *Decision) Revision() uint64 { return d.id.Revision }

// laterOrZero returns the zero value until something has happened.
func (d *Decision) laterOrZero() laterState {
	if d.later == nil {
		return laterState{}
	}
	return *d.later
}

// original returns the decision before any update. It keeps the parsed arguments for all its later states.
func (d *Decision) original() *Decision {
	for d.later != nil {
		d = d.later.before
	}
	return d
}

// asRefused returns an ALLOW that only observing gave as the DENY or REVIEW that it would have been.
func (d *Decision) asRefused() *Decision {
	a := d.asDecided
	a.Verdict = cmp.Or(a.trueVerdict, d.laterOrZero().trueVerdict)
	a.trueVerdict = 0
	return &Decision{asDecided: a}
}

// LatestStart returns the latest time at which the action may be started. A permit that
// nobody has redeemed can be used on its signature alone, for as long as it lasts.
func (d *Decision) LatestStart() value.Instant {
	switch o := d.later; {
	case o != nil && o.redeemedAt != nil:
		return max(d.Time, *o.redeemedAt)
	case o != nil && o.report.Status == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		return max(d.Time, min(d.permitExpires, o.at))
	}
	return d.permitExpires
}

// ProducedID returns the id of what the action produced, if that was reported.
func (d *Decision) ProducedID() string { return d.laterOrZero().producedID }

// Args returns the decision's arguments. It fails where they were invalid, or
// where the action has since changed their types. No error quotes a personal value.
func (d *Decision) Args(s *schema.Schema, a *schema.Action) (*value.Map, error) {
	kept := &d.original().parsed
	parsed := kept.Load()
	if parsed == nil || parsed.action != a {
		parsed = &parsedArgs{action: a}
		parsed.args, parsed.err = d.parseArgs(s, a)
		kept.Store(parsed)
	}
	return parsed.args, parsed.err
}

// An argsGetter is [Decision.Args] or [Decision.argsOnce].
type argsGetter func(*Decision, *schema.Schema, *schema.Action) (*value.Map, error)

// argsOnce is [Decision.Args], but does not keep what it parses, which is several times the size of the rest.
func (d *Decision) argsOnce(s *schema.Schema, a *schema.Action) (*value.Map, error) {
	if parsed := d.original().parsed.Load(); parsed != nil && parsed.action == a {
		return parsed.args, parsed.err
	}
	return d.parseArgs(s, a)
}

func (d *Decision) parseArgs(s *schema.Schema, a *schema.Action) (*value.Map, error) {
	switch {
	case d.argsInvalid:
		return nil, ErrInvalidArgs
	case d.argsUnchecked && d.argsErased:
		return nil, errErasedArgs
	case d.argsUnchecked: // as strictly as a request's, or a negative amount could refill a budget
		args, _, err := s.ParseArgs(a, d.argsJSON)
		if err != nil {
			return nil, ErrInvalidArgs
		}
		return args, nil
	}
	args, err := s.ParseStoredArgs(a, d.argsJSON, d.argsErased)
	if err != nil && d.argsPersonal {
		return nil, errUnfitArgs
	}
	return args, err
}

// CompletedAt returns when the action was done, if its last outcome says that it was.
func (d *Decision) CompletedAt() (at value.Instant, done bool) {
	o := d.laterOrZero()
	return o.at, o.report.Status == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
}

// Cost returns the sum of the costs that the decision's outcomes reported. At first that is zero in any currency.
func (d *Decision) Cost() (value.Money, error) {
	switch cost := d.laterOrZero().cost.(type) {
	case value.Money:
		return cost, nil
	case error:
		return value.Money{}, cost
	}
	return value.Money{Amount: value.FromInt(0)}, nil
}

// after returns the decision as an update leaves it.
func (d *Decision) after(u *update) *Decision {
	next := d.laterOrZero()
	next.revision, next.before = u.revision, d
	updated := &Decision{asDecided: d.asDecided, later: &next}
	if u.report.Status == storedv1.OutcomeStatus_OUTCOME_STATUS_UNSPECIFIED {
		next.redeemedAt = &u.at
		next.trueVerdict = cmp.Or(next.trueVerdict, u.trueVerdict)
		return updated
	}
	onlyAddsRecord := u.report.Status == next.report.Status && u.cost == "" && u.producedID != "" && next.producedID == ""
	next.producedID = cmp.Or(u.producedID, next.producedID)
	if onlyAddsRecord { // which the first report lacked
		return updated
	}
	next.report, next.at = u.report, u.at
	switch spent, err := d.Cost(); {
	case err != nil:
	case u.cost != "":
		if next.cost, err = addCost(spent, u.cost); err != nil {
			next.cost = fmt.Errorf("the cost of decision %s is unknown: %w", d.id, err)
		}
	case u.report.Status == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		next.cost = ErrNoCost
	}
	return updated
}

func addCost(spent value.Money, text string) (sum value.Money, err error) {
	more, err := value.ParseStoredMoney(text)
	if err == nil {
		sum.Currency, err = spent.CommonCurrency(more)
	}
	if err == nil {
		sum.Amount, err = spent.Amount.Add(more.Amount)
	}
	return sum, err
}
