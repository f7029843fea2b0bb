package expr

import (
	"errors"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
)

// A RowRun evaluates formulas on one row after another. It is not safe for concurrent use.
type RowRun struct {
	run  Run
	hash func(string) (string, error)

	row      *value.Map
	position int64
	item     any
	errs     []error // that the row's formulas have met
}

// NewRowRun returns a run whose hash() calls hash.
func NewRowRun(hash func(string) (string, error)) *RowRun {
	r := &RowRun{hash: hash}
	r.run.Reset(&graph.Reader{}, Inputs{Args: &value.Map{Values: []any{r}}})
	return r
}

// rowRunOf returns the RowRun that a run belongs to. It is kept where a request's arguments would be.
func rowRunOf(r *Run) *RowRun { return r.inputs.Args.Values[0].(*RowRun) }

// SetRow moves to the next row.
func (r *RowRun) SetRow(row *value.Map, position int64) {
	r.row, r.position = row, position
	r.errs = r.errs[:0]
	*r.run.reader = graph.Reader{}
	r.run.reads, r.run.finishedSteps = r.run.reads[:0], 0
	r.SetItem(nil)
}

// SetItem gives "item" its next value, and forgets the values of the definitions.
func (r *RowRun) SetItem(item any) {
	r.item = item
	r.run.memos = r.run.memos[:0]
}

// unknownFor turns an error into an unknown, and keeps it for [RowRun.errorFor] to give back.
func (r *RowRun) unknownFor(err error) *unknown {
	if len(r.errs) == 0 || !errors.Is(r.errs[len(r.errs)-1], err) {
		r.errs = append(r.errs, err)
	}
	return &unknown{message: err.Error()}
}

// Eval returns a formula's value. That is nil for null, for an optional that has
// none, and for a blank column that is the whole formula: what is computed from a
// blank is an error, so that it never passes for "there is none".
func (r *RowRun) Eval(f *Formula) (any, error) {
	v, why := evalAs[any](&r.run, f.program)
	if o, ok := v.(optional); ok {
		v = o.value
	}
	switch {
	case v == any(value.Null{}) || why != nil && why.absent && f.program.path != "":
		return nil, nil
	case why == nil:
		return v, nil
	}
	return nil, r.errorFor(why, f.Personal())
}

// blankAdvice follows a column's name in the error of reading it where it is blank.
const blankAdvice = " is blank; test it with has() first"

// errorFor returns the error behind an unknown. It quotes no personal value.
func (r *RowRun) errorFor(why *unknown, personal bool) error {
	for _, err := range r.errs {
		if err.Error() == why.message {
			return err
		}
	}
	if personal && (!why.absent || !strings.HasSuffix(why.message, blankAdvice)) {
		return errors.New("it cannot be computed from the row's personal values")
	}
	return errors.New(shorten(why.message))
}
