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
	maxLength        = 10_000    // of an expression, in code points
	maxDepth         = 100       // of an expression's nesting
	maxSteps         = 2_000_000 // of one evaluation: about one for each operation in each turn of a loop
	maxDecisionSteps = 6_000_000 // steps of all the evaluations of one decision
	maxTypeName      = 1000      // bytes: each definition can double a type
	readSteps        = 10        // for each fact that is read
	bytesPerStep     = 16        // bytes of text that cost one step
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
	// A partialList is a list that may have further items. It is never inside another value.
	partialList struct {
		items         []any
		whyIncomplete *unknown
	}
	// An optional holds nil for none.
	optional struct{ value any }
)

func unknownf(format string, args ...any) *unknown {
	return &unknown{message: fmt.Sprintf(format, args...)}
}

// valueOrUnknown returns v, or err as an unknown.
func valueOrUnknown[T any](v T, err error) any {
	if err != nil {
		return &unknown{message: err.Error()}
	}
	return v
}

// unknownIn returns what is unknown about v, if it is not known in full.
func unknownIn(v any) *unknown {
	switch v := v.(type) {
	case *unknown:
		return v
	case *partialList:
		return v.whyIncomplete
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

	variables       []any // of loops; the program that is running starts at base
	base            int
	steps           int
	finishedSteps   int // of the evaluations that have ended
	walkSteps       int // steps of traversals, which have a budget of their own
	unreportedSteps int // steps of either kind that the reader has not been told of
	reads           []uint32
	readsTaken      int // how many of reads [Run.Reads] has given out
	memos           []memo
	memoReads       []uint32 // holds the memos' reads

	readProvenance bool       // see [Run.ReadProvenance]
	probeNode      *probeNode // what a probe is watching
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
	*r = Run{reader: reader, inputs: inputs, variables: emptied(r.variables), reads: emptied(r.reads), memos: emptied(r.memos), memoReads: emptied(r.memoReads)}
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
		return unknownf("the expression reached its limit of %d steps", maxSteps)
	case r.finishedSteps+r.steps > maxDecisionSteps:
		return unknownf("the decision reached its limit of %d steps", maxDecisionSteps)
	}
	return r.reportSteps(steps)
}

// reportSteps tells the reader of work now and then, and returns an unknown once the reader has failed. No verdict comes of that.
func (r *Run) reportSteps(steps int) *unknown {
	const stepsPerUnit, worthTelling = 32, 4096
	r.unreportedSteps += steps
	if r.unreportedSteps < worthTelling || r.reader == nil {
		return nil
	} else if !r.reader.Spend(r.unreportedSteps / stepsPerUnit) {
		return unknownf("the decision was given up")
	}
	r.unreportedSteps = 0
	return nil
}

// countText counts the work of going over a text. The next spend finds out if it was too much.
func (r *Run) countText(v any) {
	if s, ok := v.(string); ok {
		r.steps += len(s) / bytesPerStep
	}
}

// recordRead records a reading for the expression that is running.
func (r *Run) recordRead(reading *graph.Reading) *unknown {
	r.reads = append(r.reads, reading.Index)
	return r.spend(readSteps * (1 + len(reading.Evidence)))
}

// Reads returns the indexes of what was read since it was last called.
func (r *Run) Reads() []uint32 {
	reads := r.reads[r.readsTaken:]
	r.readsTaken = len(r.reads)
	if len(reads) == 0 {
		return nil
	}
	slices.Sort(reads)
	return slices.Clip(slices.Compact(reads))
}

// evalProgram runs a program with variables and a budget of its own.
func (r *Run) evalProgram(p *Program) any {
	base, steps, top := r.base, r.steps, len(r.variables)
	r.base, r.steps, r.variables = top, 0, append(r.variables, make([]any, p.variableCount)...)
	v := p.eval(r)
	r.base, r.steps, r.finishedSteps, r.variables = base, steps, r.finishedSteps+min(r.steps, maxSteps), r.variables[:top]
	return v
}

// evalDefinition evaluates a definition once, and credits its reads to each user.
func (r *Run) evalDefinition(p *Program) any {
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
	v := r.evalProgram(p)
	r.memoReads = append(r.memoReads, r.reads[start:]...)
	reads := r.memoReads[len(r.memoReads)-len(r.reads[start:]):]
	slices.Sort(reads)
	r.memos = append(r.memos, memo{p, v, slices.Compact(reads)})
	return v
}

// evalAs evaluates a program to a value of type T, or else says why it has none.
func evalAs[T any](r *Run, p *Program) (v T, doubt *unknown) {
	defer func() {
		if failure := recover(); failure != nil {
			doubt, r.base, r.variables = unknownf("internal error: %v", failure), 0, r.variables[:0]
		}
	}()
	out := r.evalProgram(p)
	if doubt = unknownIn(out); doubt != nil {
		return v, doubt
	}
	v, ok := out.(T)
	if !ok {
		return v, unknownf("it is %s", whyUnusable(out))
	}
	return v, nil
}

func (u *unknown) toStored(p *Program) *storedv1.Value {
	switch {
	case u == nil:
		return nil
	case u.reading != nil:
		return &storedv1.Value{Text: u.reading.Problem(), Erasable: p.fromFreeText}
	}
	return &storedv1.Value{Text: shorten(u.message), Personal: p.personal, Erasable: p.fromFreeText}
}

// Test evaluates a condition. Where it is unknown, the doubt says why.
func (r *Run) Test(p *Program) (holds bool, doubt *storedv1.Value) {
	holds, u := evalAs[bool](r, p)
	return holds, u.toStored(p)
}

// Time evaluates a clock.
func (r *Run) Time(p *Program) (t value.Instant, doubt *storedv1.Value) {
	v, u := evalAs[any](r, p)
	t, ok := asInstant(v)
	if u == nil && !ok {
		u = unknownf("it is %s", whyUnusable(v))
	}
	return t, u.toStored(p)
}

func asInstant(v any) (value.Instant, bool) {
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
	v, u := evalAs[any](r, p)
	if u != nil && (!u.absent || p.path == "") {
		return refs, u.toStored(p)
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
