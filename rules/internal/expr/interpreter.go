package expr

import (
	"cmp"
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
	maxSteps         = 2_000_000 // of one evaluation: about one for each operation in each iteration of a loop
	maxDecisionSteps = 6_000_000 // steps of all the evaluations of one decision
	maxTypeName      = 1000      // bytes: each definition can double a type
	readSteps        = 10        // for each fact that is read
	bytesPerStep     = 16        // bytes of text that cost one step
)

// While evaluating, a value is one of package value's, or a [*graph.Node], a
// [*graph.Edge], a [*graph.Prior], a [*graph.Reading], a [*possible], or one of these:
type (
	// An unknown is an unknown fact, an error or a limit that was reached. All three propagate in the same way.
	unknown struct {
		reading *graph.Reading // of the unknown fact; nil otherwise
		message string         // of the error or the limit
		absent  bool           // the field that was selected is known to have no value
	}
	// A partialList is a list that may have further items. It is never inside another value.
	partialList struct {
		items         []any
		whyIncomplete *unknown
		doubtful      []doubtfulItem // all its further items, where those are known; see possible_lists.go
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

// orUnknown returns v, unless why says that it is unknown.
func orUnknown[T any](v T, why *unknown) any {
	if why != nil {
		return why
	}
	return v
}

// asCause returns the unknown as the cause of another value, which is then unknown and not absent.
func (u *unknown) asCause() *unknown { return &unknown{reading: u.reading, message: u.message} }

// unknownIn returns what is unknown about v, if it is not known in full.
func unknownIn(v any) *unknown {
	switch v := v.(type) {
	case *unknown:
		return v
	case *partialList:
		return v.whyIncomplete
	case *possible:
		return v.why
	}
	return nil
}

// Inputs are what a request gives its expressions. A ref may be empty.
type Inputs struct {
	Args                   *value.Map
	Principal, Agent, Task value.Ref

	// Watch, which may be nil, is told what the expressions do with some of the arguments.
	Watch *Watch
}

// An Interpreter evaluates programs for one decision. It is not safe for concurrent use.
type Interpreter struct {
	reader    *graph.Reader
	inputs    Inputs
	item      any           // of the "each" of the change that is being worked out
	allowedAt value.Instant // see [Interpreter.EvalChanges]

	variables       []any    // a stack of loop variables
	base            int      // where the running program's variables start
	steps           int      // of the running program
	finishedSteps   int      // of the programs that have ended
	walkSteps       int      // of traversals, which have a budget of their own
	unreportedSteps int      // of either kind, that the reader has not been told of
	reads           []uint32 // the indexes of the readings that were used
	readsTaken      int      // how many of those [Interpreter.TakeReads] has given out
	memos           []memo
	memoReads       []uint32 // the memory for the memos' reads

	operands []any        // of the call that is being applied to possible values
	doubt    *graph.Doubt // see [Interpreter.TakeDoubt]

	readProvenance bool       // see [Interpreter.HasReadProvenance]
	probeNode      *probeNode // the part that a probe is evaluating
}

// A memo is a definition that has been evaluated.
type memo struct {
	program *Program
	value   any
	reads   []uint32
	watched *watchRecord
}

// NewInterpreter returns an interpreter that reads through reader.
func NewInterpreter(reader *graph.Reader, inputs Inputs) *Interpreter {
	return &Interpreter{reader: reader, inputs: inputs}
}

// Reset readies r for another decision, and reuses its memory. What [Interpreter.TakeReads] has returned is then no longer valid.
func (r *Interpreter) Reset(reader *graph.Reader, inputs Inputs) {
	*r = Interpreter{
		reader: reader, inputs: inputs,
		variables: emptied(r.variables), reads: emptied(r.reads), memos: emptied(r.memos), memoReads: emptied(r.memoReads),
	}
}

// emptied returns a list with no items, and keeps its memory unless that is more than most decisions need.
func emptied[T any](list []T) []T {
	clear(list)
	if cap(list) > 1024 {
		return nil
	}
	return list[:0]
}

// spend counts work, and returns an unknown once there has been too much.
func (r *Interpreter) spend(steps int) *unknown {
	r.steps += steps
	switch {
	case r.steps > maxSteps:
		return unknownf("the expression reached its limit of %d steps", maxSteps)
	case r.finishedSteps+r.steps > maxDecisionSteps:
		return unknownf("the decision reached its limit of %d steps", maxDecisionSteps)
	}
	return r.reportSteps(steps)
}

// reportSteps passes the steps on to the reader in batches. It returns an unknown if the reader has
// given up, in which case the decision has no verdict.
func (r *Interpreter) reportSteps(steps int) *unknown {
	const stepsPerUnit, batch = 32, 4096
	r.unreportedSteps += steps
	if r.unreportedSteps < batch || r.reader == nil {
		return nil
	}
	if !r.reader.Spend(r.unreportedSteps / stepsPerUnit) {
		return unknownf("the decision was given up")
	}
	r.unreportedSteps = 0
	return nil
}

// countText counts the work of scanning v, if it is a text. The next spend checks the limit.
func (r *Interpreter) countText(v any) {
	if s, ok := v.(string); ok {
		r.steps += len(s) / bytesPerStep
	}
}

// recordRead records a reading for the expression that is running.
func (r *Interpreter) recordRead(reading *graph.Reading) *unknown {
	r.reads = append(r.reads, reading.Index)
	return r.spend(readSteps * (1 + len(reading.Evidence)))
}

// TakeReads returns the indexes of the readings that were used since it was last called.
func (r *Interpreter) TakeReads() []uint32 {
	reads := r.reads[r.readsTaken:]
	r.readsTaken = len(r.reads)
	if len(reads) == 0 {
		return nil
	}
	slices.Sort(reads)
	return slices.Clip(slices.Compact(reads))
}

// TakeDoubt returns a doubt that may have made an expression unknown since it was last called, or nil.
func (r *Interpreter) TakeDoubt() *graph.Doubt {
	doubt := r.doubt
	r.doubt = nil
	return doubt
}

// Steps returns how much work its expressions have taken.
func (r *Interpreter) Steps() int { return r.finishedSteps + r.walkSteps }

// evalProgram runs a program with variables and a budget of its own.
func (r *Interpreter) evalProgram(p *Program) any {
	outerBase, outerSteps, top := r.base, r.steps, len(r.variables)
	r.base, r.steps = top, 0
	r.variables = append(r.variables, make([]any, p.variableCount)...)
	v := p.eval(r)
	r.variables = r.variables[:top]
	r.finishedSteps += min(r.steps, maxSteps)
	r.base, r.steps = outerBase, outerSteps
	return v
}

// evalDefinition evaluates a definition once. Each expression that uses it is taken to have made its reads.
func (r *Interpreter) evalDefinition(p *Program) any {
	for _, m := range r.memos {
		if m.program == p {
			r.reads = append(r.reads, m.reads...)
			r.inputs.Watch.repeat(m.watched)
			return orUnknown(m.value, r.spend(len(m.reads)))
		}
	}
	start, mark := len(r.reads), r.inputs.Watch.mark()
	v := r.evalProgram(p)
	r.memoReads = append(r.memoReads, r.reads[start:]...)
	reads := r.memoReads[len(r.memoReads)-len(r.reads[start:]):]
	slices.Sort(reads)
	r.memos = append(r.memos, memo{p, v, slices.Compact(reads), r.inputs.Watch.since(mark)})
	return v
}

// evalAs evaluates a program to a value of type T, or else says why it has none.
func evalAs[T any](r *Interpreter, p *Program) (v T, why *unknown) {
	defer func() {
		if failure := recover(); failure != nil {
			why = unknownf("internal error: %v", failure)
			r.base, r.variables = 0, r.variables[:0]
		}
		if r.inputs.Watch != nil {
			r.inputs.Watch.finish(p)
		}
	}()
	firstRead := len(r.reads)
	out := r.evalProgram(p)
	if why = unknownIn(out); why != nil {
		r.doubt = cmp.Or(r.doubt, why.reading.Doubt(), r.reader.DoubtIn(r.reads[firstRead:]))
		return v, why
	}
	v, ok := out.(T)
	if !ok {
		return v, unknownf("it is %s", whyUnusable(out))
	}
	return v, nil
}

// toStored returns the reason as a trace stores it, or nil for no unknown.
func (u *unknown) toStored(p *Program) *storedv1.Value {
	switch {
	case u == nil:
		return nil
	case u.reading != nil:
		return &storedv1.Value{Text: u.reading.Problem(), FreeText: p.fromFreeText}
	}
	return &storedv1.Value{Text: shorten(u.message), Personal: p.personal, FreeText: p.fromFreeText}
}

// EvalCondition evaluates a condition, or says why it is unknown.
func (r *Interpreter) EvalCondition(p *Program) (holds bool, whyUnknown *storedv1.Value) {
	holds, why := evalAs[bool](r, p)
	return holds, why.toStored(p)
}

// EvalClock evaluates a clock, or says why it is unknown.
func (r *Interpreter) EvalClock(p *Program) (t value.Instant, whyUnknown *storedv1.Value) {
	v, why := evalAs[any](r, p)
	t, ok := asInstant(v)
	if why == nil && !ok {
		why = unknownf("it is %s", whyUnusable(v))
	}
	return t, why.toStored(p)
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

// AppendAboutNodes evaluates an action's "about", and appends its nodes to refs. A chain of
// fields that is known to lead nowhere adds nothing.
func (r *Interpreter) AppendAboutNodes(p *Program, refs []value.Ref) (all []value.Ref, whyUnknown *storedv1.Value) {
	v, why := evalAs[any](r, p)
	if why = cmp.Or(why, checkBooked(v)); why != nil && (!why.absent || p.path == "") {
		return refs, why.toStored(p)
	}
	return appendRefs(refs, v), nil
}

// appendRefs appends the nodes in a value, at any depth.
func appendRefs(refs []value.Ref, v any) []value.Ref {
	switch v := v.(type) {
	case optional:
		return appendRefs(refs, v.value)
	case *value.Map:
		return appendRefs(refs, v.Values)
	case []any:
		for _, item := range v {
			refs = appendRefs(refs, item)
		}
	case value.Ref, *graph.Node:
		return append(refs, refOf(v))
	}
	return refs
}

// reason says what is unknown.
func (u *unknown) reason() string {
	if u.reading != nil {
		return shorten(u.reading.Problem())
	}
	return shorten(u.message)
}
