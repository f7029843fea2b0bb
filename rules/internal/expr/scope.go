package expr

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Compiler compiles expressions against one schema. It is not safe for
// concurrent use, but the programs that it returns are.
type Compiler struct {
	// Warnings collects what compiles, but is probably a mistake.
	Warnings input.Problems
	// Probing makes programs for [Interpreter.Probe].
	Probing bool
	// Watching makes programs that tell a [Watch] what they do with the arguments.
	Watching bool

	objects  *schemaTypes
	language *cel.Env
	builders map[string]builder
	actions  map[*schema.Action]*actionEnv
}

// An actionEnv is what the expressions about one action share.
type actionEnv struct {
	*cel.Env
	action *schema.Action
	inputs map[string]code // the variables, such as args and principal

	about         []*Program
	aboutErr      error
	aboutCompiled bool
}

// A Program is a compiled expression.
type Program struct {
	code
	variableCount int  // how many loop variables are in scope at once, at most
	takesAnyValue bool // its value is only passed on, so the verdict is the same whatever that is
}

// AlwaysUnknown returns a program that is always unknown, in place of one that does not compile.
func AlwaysUnknown(err error) *Program {
	return &Program{code: constant(nil, unknownf("this no longer fits the schema: %v", err))}
}

// NewCompiler returns a compiler for a schema.
func NewCompiler(s *schema.Schema) *Compiler {
	objects := newSchemaTypes(s)
	return &Compiler{objects: objects, language: newLanguage(objects), builders: allBuilders(), actions: map[*schema.Action]*actionEnv{}}
}

// ReservedNames lists the names that a definition may not take.
func ReservedNames() []string {
	return strings.Fields("args action agent principal task now today cel lists math multisets optional sets strings true false null in")
}

// envOf returns the environment of an action's expressions, and makes it on first use.
func (c *Compiler) envOf(a *schema.Action) *actionEnv {
	if env := c.actions[a]; env != nil {
		return env
	}
	st := c.objects
	caller := func(name string, t *schema.Type, get func(*Inputs) value.Ref) code {
		none := unknownf("the request has no %s", name)
		return code{typ: st.typeOf(t), path: name, alwaysLinked: true, eval: func(r *Interpreter) any {
			if ref := get(&r.inputs); ref != "" {
				return r.reader.Node(ref)
			}
			return none
		}}
	}
	// An agent or a task has only an id, unless the schema declares a type for it.
	declared := func(name string) *schema.Type {
		if n := st.schema.Nodes[name]; n != nil {
			return schema.Union(n)
		}
		return schema.Union(&schema.Node{Name: name})
	}
	env := &actionEnv{action: a, inputs: map[string]code{
		"args": {
			typ: st.argsType(a), path: "args", isArgs: true, alwaysLinked: true, taint: taint{fromArgs: true},
			eval: func(r *Interpreter) any { return r.inputs.Args },
		},
		"action": constant(st.actionType(), &value.Map{Keys: []any{"effect", "name"}, Values: []any{a.Effect, a.Name}}),
		"agent":  caller("agent", declared("Agent"), func(in *Inputs) value.Ref { return in.Agent }),
		"task":   caller("task", declared("Task"), func(in *Inputs) value.Ref { return in.Task }),
		"now":    {typ: cel.TimestampType}, // see [exprCompiler.compileName]
	}}
	if st.schema.Principal != nil {
		env.inputs["principal"] = caller("principal", st.schema.Principal, func(in *Inputs) value.Ref { return in.Principal })
	}
	env.Env = withVariables(c.language, env.inputs, cel.Variable("today", dateType))
	c.actions[a] = env
	return env
}

// withVariables returns an environment that also declares some inputs.
func withVariables(env *cel.Env, inputs map[string]code, more ...cel.EnvOption) *cel.Env {
	for name, in := range inputs {
		more = append(more, cel.Variable(name, in.typ))
	}
	return must(env.Extend(more...))
}

// About compiles an action's "about".
func (c *Compiler) About(a *schema.Action) ([]*Program, error) {
	s := c.Scope(a, nil, time.UTC)
	if s.env.aboutCompiled {
		return s.env.about, s.env.aboutErr
	}
	var problems input.Problems
	s.schemaKey = "about"
	for _, text := range a.About {
		p, err := s.compile(wholeText(text))
		if err == nil && c.objects.nodesIn(p.typ) == nil {
			err = input.At(text.GetPlace(), "about must give a node, or a list of them; this is %s", typeName(p.typ))
		}
		problems.Add(err)
		if err == nil {
			s.env.about = append(s.env.about, p)
		}
	}
	s.env.aboutCompiled, s.env.aboutErr = true, problems.Err()
	return s.env.about, s.env.aboutErr
}

func typeName(t *types.Type) string { return readableTypes(t.String()) }

// A Scope compiles the expressions of one policy version for one action.
type Scope struct {
	*Compiler
	env         *actionEnv
	zone        *time.Location
	definitions map[string]*definition
	compiling   []string // the definitions that are being compiled
	schemaKey   string   // "about" or "changes", where it compiles that and no policy

	// EscapableCaps has an error for each count of earlier decisions that this action's decisions may be missing from.
	// It refuses only a new version.
	EscapableCaps []error
	// Lookups are its searches, and its reads of lists.
	Lookups []Lookup
}

// A Lookup is a place where an expression searches by a property, or reads a list of nodes.
type Lookup struct {
	Field *schema.Field
	Place *storedv1.Place
}

type definition struct {
	text      *storedv1.Text
	program   *Program
	priorList *Program // gives the value unexpanded, if it is a list of earlier decisions; see history.go
	err       error
}

// Scope returns a scope that has the definitions, and whose "today" is in zone.
func (c *Compiler) Scope(a *schema.Action, definitions []*storedv1.Definition, zone *time.Location) *Scope {
	s := &Scope{Compiler: c, env: c.envOf(a), zone: zone, definitions: map[string]*definition{}}
	for _, d := range definitions {
		s.definitions[d.GetName().GetText()] = &definition{text: d.GetValue()}
	}
	return s
}

// Define compiles a definition, if no expression has yet.
func (s *Scope) Define(name string) error {
	d := s.definitions[name]
	if i := slices.Index(s.compiling, name); i >= 0 {
		cycle := strings.Join(s.compiling[i:], " uses ") + " uses " + name
		return input.At(d.text.GetPlace(), "these definitions form a cycle: %s; break it", cycle)
	}
	if d.program == nil && d.err == nil {
		s.compiling = append(s.compiling, name)
		d.program, d.err = s.compile(wholeText(d.text))
		if d.err == nil && len(d.program.typ.String()) > maxTypeName {
			d.program, d.err = nil, input.At(d.text.GetPlace(), "the type of %s is too deeply nested; flatten it", name)
		}
		s.compiling = s.compiling[:len(s.compiling)-1]
	}
	return d.err
}

func (s *Scope) names() []string {
	return slices.Concat(slices.Collect(maps.Keys(s.definitions)), slices.Collect(maps.Keys(s.env.inputs)), []string{"today"})
}

// Condition compiles an expression that must be true or false.
func (s *Scope) Condition(t *storedv1.Text) (*Program, error) {
	p, err := s.compile(wholeText(t))
	if err == nil && p.typ.Kind() != types.BoolKind {
		return nil, notBoolError(t.GetPlace(), p.typ)
	}
	return p, err
}

func notBoolError(at *storedv1.Place, t *types.Type) error {
	return input.At(at, "this must be true or false, but its type is %s; compare it with something", typeName(t))
}

// Clock compiles the time that picks a policy's version.
func (s *Scope) Clock(t *storedv1.Text) (*Program, error) {
	p, err := s.compile(wholeText(t))
	at := t.GetPlace()
	switch {
	case err != nil:
		return nil, err
	case p.typ.Kind() != types.TimestampKind && !p.typ.IsExactType(dateType):
		return nil, input.At(at, "a clock must be a timestamp or a date, but this one's type is %s", typeName(p.typ))
	case p.fromClaim:
		return nil, input.At(at,
			"a clock may not read an argument's value, which is only the caller's claim; read a fact, such as args.order.placed_at")
	case p.personal:
		return nil, input.At(at, "a clock may not read a personal value, since the trace keeps it for ever; use another fact")
	}
	return p, nil
}

// Placeholder compiles the expression that lies between two byte offsets of a message template.
func (s *Scope) Placeholder(t *storedv1.Text, start, end int) (*Program, error) {
	return s.compileShown(source{text: t, code: t.GetText()[start:end], offset: utf8.RuneCountInString(t.GetText()[:start])})
}

// compileShown compiles an expression whose whole value leaves the evaluator, with any personal fields that it has.
func (s *Scope) compileShown(src source) (*Program, error) {
	p, err := s.compile(src)
	if err == nil {
		p.personal = p.personal || s.objects.holdsPersonal(p.typ)
	}
	return p, err
}
