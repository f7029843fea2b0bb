package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A source is an expression within a text.
type source struct {
	text   *storedv1.Text
	code   string
	offset int // of code in text, in code points
}

func wholeText(t *storedv1.Text) source { return source{t, t.GetText(), 0} }

func partOfText(t *storedv1.Text, start, end int) source {
	return source{t, t.GetText()[start:end], utf8.RuneCountInString(t.GetText()[:start])}
}

// place returns where in its file the expression's code point at offset is.
func (s source) place(offset int32) *storedv1.Place {
	return input.Within(s.text, s.offset+max(0, int(offset)))
}

// placeOfByte is [source.place] for an offset in bytes.
func (s source) placeOfByte(i int) *storedv1.Place {
	return s.place(int32(utf8.RuneCountInString(s.code[:i])))
}

// checkComments refuses a comment that YAML has folded the next line into.
func (s source) checkComments() error {
	for _, at := range stringOrComment.FindAllStringIndex(s.code, -1) {
		comment := strings.TrimSpace(s.code[at[0]:at[1]])
		_, lastSize := utf8.DecodeLastRuneInString(comment)
		start, end := s.placeOfByte(at[0]), s.placeOfByte(at[0]+len(comment)-lastSize)
		if comment[0] == '/' && start.GetLine() != end.GetLine() {
			return input.At(start, `YAML joins the next line to this comment, so it would not count; `+
				`start the value with "|", which keeps lines apart`)
		}
	}
	return nil
}

// withPlace gives an error a place, unless it has one.
func withPlace(p *storedv1.Place, err error) error {
	if _, has := errors.AsType[*input.Error](err); has || err == nil {
		return err
	}
	return input.At(p, "%v", err)
}

// compile parses and type-checks an expression, and turns it into closures.
func (s *Scope) compile(src source) (*Program, error) {
	parsed, issues := s.env.Parse(src.code)
	if issues.Err() != nil {
		return nil, src.syntaxError(issues)
	}
	if err := src.checkComments(); err != nil {
		return nil, err
	}
	u := &exprCompiler{Scope: s, source: src, ast: parsed.NativeRep()}
	if s.Probing {
		u.findSites()
	}
	env, err := s.envWithDefinitions(freeNames(u.ast))
	if err == nil {
		err = u.rewrite()
	}
	if err != nil {
		return nil, withPlace(src.place(0), err)
	}
	s.objects.fieldErrors = nil
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, s.typeError(src, issues)
	}
	u.ast = checked.NativeRep()
	root, err := u.compile(u.ast.Expr())
	return &Program{code: root, variableCount: u.maxVariables}, err
}

// envWithDefinitions compiles the definitions among some names, and returns an environment that has their types.
func (s *Scope) envWithDefinitions(names []string) (*cel.Env, error) {
	var used []cel.EnvOption
	for _, name := range names {
		if d := s.definitions[name]; d != nil {
			if err := s.Define(name); err != nil {
				return nil, err
			}
			used = append(used, cel.Variable(name, d.program.typ))
		}
	}
	if len(used) == 0 {
		return s.env.Env, nil
	}
	return s.env.Extend(used...)
}

var (
	stringOrComment   = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*`)
	undeclaredPattern = regexp.MustCompile(`^undeclared reference to '(.*?)'`)
	noOverloadPattern = regexp.MustCompile(`^found no matching overload for '(.*?)' applied to '(.*)'`)
)

// typeError rewords the first of cel-go's errors. The rest mostly follow from it.
func (s *Scope) typeError(src source, issues *cel.Issues) error {
	message, offset := readableTypes(issues.Errors()[0].Message), src.firstIssueOffset(issues)
	if m := undeclaredPattern.FindStringSubmatch(message); m != nil {
		name, code := m[1], []rune(src.code)
		if dot := strings.LastIndexByte(name, '.'); dot > 0 { // cel-go may blame all of "ordr.total" for "ordr"
			before := string(code[:offset])
			offset = int32(utf8.RuneCountInString(before[:max(0, strings.LastIndex(before, name[:dot]))]))
			name, _, _ = strings.Cut(name, ".")
		}
		message = s.undeclaredMessage(name, code, offset)
	} else if m := noOverloadPattern.FindStringSubmatch(message); m != nil {
		message = overloadMessage(m[1], m[2])
	} else if strings.HasPrefix(message, "undefined field") && len(s.objects.fieldErrors) > 0 {
		message = s.objects.fieldErrors[0].Error()
		offset++ // past the dot
	}
	return input.At(src.place(offset), "%s", message)
}

func (s *Scope) undeclaredMessage(name string, code []rune, offset int32) string {
	if name == "principal" {
		return `the schema names no principal; add one, such as "principal: Customer"`
	}
	if advice := foreignWords()[strings.ToLower(name)]; advice != "" {
		return fmt.Sprintf("%q is not part of the rule language; %s", name, advice)
	}
	if int(offset) < len(code) && code[offset] == '(' {
		functions := append(slices.Collect(maps.Keys(s.language.Functions())), "edges", "fact", "known")
		for _, m := range s.language.Macros() {
			functions = append(functions, m.Function())
		}
		if slices.Contains(functions, name) {
			return fmt.Sprintf("%s does not take this number of arguments", name)
		}
		return fmt.Sprintf("there is no function %q%s", name, input.Hint(name, functions))
	}
	return fmt.Sprintf("there is no name %q%s", name, input.Hint(name, s.names()))
}

// overloadMessage says that a function does not take some types, and how to get the ones that it does.
func overloadMessage(function, written string) string {
	name := strings.NewReplacer(fnLeast, "math.least", fnGreatest, "math.greatest", fnSortBy, "sortBy", fnPick, "pick",
		operators.Conditional, "?:", operators.Index, "[]").Replace(function)
	if symbol, ok := operators.FindReverse(function); ok && symbol != "" {
		name = symbol
	}
	return fmt.Sprintf("%q does not take %s%s", name, written, conversionAdvice(function, written))
}

func conversionAdvice(function, written string) string {
	has := func(word string) bool { return strings.Contains(written, word) }
	switch {
	case has("double"):
		return noFloats
	case function == operators.Divide:
		return "; name the scale, as in x.div(y, 2)"
	case has("money") && (has("int") || has("decimal")):
		return `; write an amount as money("5.00 EUR"), or take the money's .amount`
	case has("date") && has("timestamp"):
		return "; take the timestamp's .date(), or the date's .start()"
	case has("date") && (has("duration") || has("int")):
		return "; use addDays or addMonths"
	case has("decimal") && has("int"):
		return "; convert the int with decimal()"
	case has("optional"):
		return "; take the optional's .value() or .orValue(…)"
	}
	return ""
}

const noFloats = `; there are no binary floats, so write a number with a point as decimal("0.25")`
