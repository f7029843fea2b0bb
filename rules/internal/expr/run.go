package expr

import (
	"fmt"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	maxLength   = 10_000    // of an expression, in code points
	maxDepth    = 100       // of an expression's nesting
	maxSteps    = 2_000_000 // of one evaluation: about one for each operation in each turn of a loop
	maxTotal    = 6_000_000 // steps of all the evaluations of one decision
	maxTypeName = 1000      // bytes: each definition can double a type
	readSteps   = 10        // for each fact that is read
	byteSteps   = 16        // bytes of text that cost one step
)

// While evaluating, a value is one of package value's, or a [*graph.Node], a
// [*graph.Edge], a [*graph.Prior], a [*graph.Reading], or one of these:
type (
	// An unknown is an unknown fact, an error or a limit reached. All three spread alike.
	unknown struct {
		reading *graph.Reading
		message string
		absent  bool // the field that was selected is known to have no value
	}
	// A partial is a list that may have further items. It is never inside another value.
	partial struct {
		items []any
		why   *unknown
	}
	// An optional holds nil for none.
	optional struct{ value any }
)

func failf(format string, args ...any) *unknown {
	return &unknown{message: fmt.Sprintf(format, args...)}
}

// result returns v, or err as an unknown.
func result[T any](v T, err error) any {
	if err != nil {
		return &unknown{message: err.Error()}
	}
	return v
}

// doubtOf returns what is unknown about v, if it is not known in full.
func doubtOf(v any) *unknown {
	switch v := v.(type) {
	case *unknown:
		return v
	case *partial:
		return v.why
	}
	return nil
}

// Inputs are what a request gives its expressions. A ref may be empty.
type Inputs struct {
	Args                   *value.Map
	Principal, Agent, Task value.Ref
}

// A Run evaluates programs for one decision. It is not safe for concurrent use.
type Run struct {
	reader *graph.Reader
	inputs Inputs

	variables []any // of loops; the program that is running starts at base
	base      int
	steps     int
	total     int // of the evaluations that have ended
	walked    int // steps of traversals, which have a budget of their own
	unbilled  int // steps of either kind that the reader has not been told of
	reads     []uint32
	taken     int // how many of reads [Run.Reads] has given out
	memos     []memo
	credits   []uint32 // holds the memos' reads

	provenance bool      // see [Run.ReadProvenance]
	sighting   *sighting // what a probe is watching
}

// A memo is a definition that has been evaluated.
type memo struct {
	program *Program
	value   any
	reads   []uint32
}

// NewRun returns a run that reads through reader.
func NewRun(reader *graph.Reader, inputs Inputs) *Run { return &Run{reader: reader, inputs: inputs} }

// Reset makes r a new run in the same memory. What [Run.Reads] has returned is then no longer good.
func (r *Run) Reset(reader *graph.Reader, inputs Inputs) {
	*r = Run{reader: reader, inputs: inputs, variables: emptied(r.variables), reads: emptied(r.reads), memos: emptied(r.memos), credits: emptied(r.credits)}
}

// emptied returns a list's memory, unless that is more than most runs need.
func emptied[T any](list []T) []T {
	clear(list)
	if cap(list) > 1024 {
		return nil
	}
	return list[:0]
}

// spend counts work, and returns an unknown once there has been too much.
func (r *Run) spend(steps int) *unknown {
	switch r.steps += steps; {
	case r.steps > maxSteps:
		return failf("the expression reached its limit of %d steps", maxSteps)
	case r.total+r.steps > maxTotal:
		return failf("the decision reached its limit of %d steps", maxTotal)
	}
	return r.bill(steps)
}

// bill tells the reader of work now and then, and returns an unknown once the reader has failed. No verdict comes of that.
func (r *Run) bill(steps int) *unknown {
	const stepsPerUnit, worthTelling = 32, 4096
	r.unbilled += steps
	if r.unbilled < worthTelling || r.reader == nil {
		return nil
	} else if !r.reader.Spend(r.unbilled / stepsPerUnit) {
		return failf("the decision was given up")
	}
	r.unbilled = 0
	return nil
}

// weigh counts the work of going over a text. The next spend finds out if it was too much.
func (r *Run) weigh(v any) {
	if s, ok := v.(string); ok {
		r.steps += len(s) / byteSteps
	}
}

// note records a reading for the expression that is running.
func (r *Run) note(reading *graph.Reading) *unknown {
	r.reads = append(r.reads, reading.Index)
	return r.spend(readSteps * (1 + len(reading.Evidence)))
}

// Reads returns the indexes of what was read since it was last called.
func (r *Run) Reads() []uint32 {
	reads := r.reads[r.taken:]
	r.taken = len(r.reads)
	if len(reads) == 0 {
		return nil
	}
	slices.Sort(reads)
	return slices.Clip(slices.Compact(reads))
}

// call runs a program with variables and a budget of its own.
func (r *Run) call(p *Program) any {
	base, steps, top := r.base, r.steps, len(r.variables)
	r.base, r.steps, r.variables = top, 0, append(r.variables, make([]any, p.variables)...)
	v := p.eval(r)
	r.base, r.steps, r.total, r.variables = base, steps, r.total+min(r.steps, maxSteps), r.variables[:top]
	return v
}

// definition evaluates a definition once, and credits its reads to each user.
func (r *Run) definition(p *Program) any {
	for _, m := range r.memos {
		if m.program == p {
			r.reads = append(r.reads, m.reads...)
			if u := r.spend(len(m.reads)); u != nil {
				return u
			}
			return m.value
		}
	}
	start := len(r.reads)
	v := r.call(p)
	r.credits = append(r.credits, r.reads[start:]...)
	reads := r.credits[len(r.credits)-len(r.reads[start:]):]
	slices.Sort(reads)
	r.memos = append(r.memos, memo{p, v, slices.Compact(reads)})
	return v
}

// run evaluates a program to a value of type T, or else says why it has none.
func run[T any](r *Run, p *Program) (v T, doubt *unknown) {
	defer func() {
		if failure := recover(); failure != nil {
			doubt, r.base, r.variables = failf("internal error: %v", failure), 0, r.variables[:0]
		}
	}()
	out := r.call(p)
	if doubt = doubtOf(out); doubt != nil {
		return v, doubt
	}
	v, ok := out.(T)
	if !ok {
		return v, failf("it is %s", describe(out))
	}
	return v, nil
}

func (u *unknown) explain(p *Program) *storedv1.Value {
	switch {
	case u == nil:
		return nil
	case u.reading != nil:
		return &storedv1.Value{Text: u.reading.Problem(), Erasable: p.text}
	}
	return &storedv1.Value{Text: shorten(u.message), Personal: p.personal, Erasable: p.text}
}

// Test evaluates a condition. Where it is unknown, the doubt says why.
func (r *Run) Test(p *Program) (holds bool, doubt *storedv1.Value) {
	holds, u := run[bool](r, p)
	return holds, u.explain(p)
}

// Time evaluates a clock.
func (r *Run) Time(p *Program) (t value.Instant, doubt *storedv1.Value) {
	v, u := run[any](r, p)
	t, ok := instant(v)
	if u == nil && !ok {
		u = failf("it is %s", describe(v))
	}
	return t, u.explain(p)
}

func instant(v any) (value.Instant, bool) {
	switch v := v.(type) {
	case time.Time:
		return value.InstantOf(v), true
	case value.Date:
		return value.InstantOf(v.Time()), true
	}
	return 0, false
}

// Nodes evaluates an action's "about", and appends its nodes to refs. A chain of
// fields that is known to lead nowhere adds nothing.
func (r *Run) Nodes(p *Program, refs []value.Ref) (all []value.Ref, doubt *storedv1.Value) {
	v, u := run[any](r, p)
	if u != nil && (!u.absent || p.path == "") {
		return refs, u.explain(p)
	}
	return appendRefs(refs, v), nil
}

func appendRefs(refs []value.Ref, v any) []value.Ref {
	switch v := v.(type) {
	case optional:
		return appendRefs(refs, v.value)
	case []any:
		for _, item := range v {
			refs = appendRefs(refs, item)
		}
	case value.Ref, *graph.Node:
		return append(refs, refOf(v))
	}
	return refs
}
