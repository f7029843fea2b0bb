package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"

	"github.com/precept-graph/precept/internal/base/input"
)

// A compileError ends the compiling of an expression. As in go/parser, it is raised by a panic,
// since the first error is the only one that is reported. [Scope.compile] recovers it.
type compileError struct{ error }

// failf refuses the expression, at the part of it that is being compiled.
func failf(format string, args ...any) { failIf(fmt.Errorf(format, args...)) }

// failIf is [failf] for an error that may be nil. An [input.Error] keeps its own place.
func failIf(err error) {
	if err != nil {
		panic(compileError{err})
	}
}

// typeError rewords the first of cel-go's errors. The rest mostly follow from it.
func (s *Scope) typeError(src source, issues *cel.Issues) error {
	message, offset := readableTypes(issues.Errors()[0].Message), src.firstIssueOffset(issues)
	if m := undeclaredPattern.FindStringSubmatch(message); m != nil {
		name, code := m[1], []rune(src.code)
		// cel-go may blame all of "ordr.total" for "ordr". Only a type's name, as in a.B{}, is blamed in full.
		if dot := strings.LastIndexByte(name, '.'); dot > 0 && !strings.HasPrefix(string(code[offset:]), "{") {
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

var (
	stringOrComment   = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*`)
	undeclaredPattern = regexp.MustCompile(`^undeclared reference to '(.*?)'`)
	noOverloadPattern = regexp.MustCompile(`^found no matching overload for '(.*?)' applied to '(.*)'`)
	tokenPattern      = regexp.MustCompile(`\.?[\pL_][\pL\d_]*|[<>=!&|]+|[“”‘’≤≥≠]`)
	prosePattern      = regexp.MustCompile(`^[\pL\d][\pL\d_'’%.,:;/@$€£-]*\s+[\pL\d$€£][^=<>&|]*$`)
)

// foreignWords maps the words of other languages to advice on how CEL says the same.
func foreignWords() map[string]string {
	const boolean, none, choice = "write true or false, in lower case", "test for a value with has(…)", "write a choice as test ? a : b"
	const quotes = "use straight quotes"
	return map[string]string{
		"and": `write "&&"`, "&": `write "&&"`, "or": `write "||"`, "|": `write "||"`,
		"not": `write "!" before the test, as in !(a in b), and quote a value that starts with it`,
		"=":   `compare with "=="`, "===": `compare with "=="`, "is": `compare with "=="`,
		"<>": `write "!="`, "!==": `write "!="`, "≠": `write "!="`,
		"=<": `write "<="`, "≤": `write "<="`, "=>": `write ">="`, "≥": `write ">="`,
		"true": boolean, "false": boolean, "none": none, "nil": none, "if": choice, "then": choice,
		"“": quotes, "”": quotes, "‘": quotes, "’": quotes,
	}
}

// firstIssueOffset returns where the first issue is, in code points.
func (s source) firstIssueOffset(issues *cel.Issues) int32 {
	at := issues.Errors()[0].Location
	offset := int32(at.Column())
	for _, line := range strings.SplitAfter(s.code, "\n")[:max(0, at.Line()-1)] {
		offset += int32(utf8.RuneCountInString(line))
	}
	return offset
}

// syntaxError rewords the error of an expression that does not parse.
func (s source) syntaxError(issues *cel.Issues) error {
	code := stringOrComment.ReplaceAllStringFunc(s.code, func(text string) string { return strings.Repeat("0", len(text)) })
	for _, at := range tokenPattern.FindAllStringIndex(code, -1) {
		word := code[at[0]:at[1]]
		if advice := foreignWords()[strings.ToLower(word)]; advice != "" && word != "true" && word != "false" {
			return input.At(s.placeOfByte(at[0]), "%q is not part of the rule language; %s", word, advice)
		}
	}
	if prosePattern.MatchString(code) && !strings.Contains(code, " in ") {
		return input.At(s.place(0), `%s reads as plain words, and this takes an expression, such as args.amount <= money("100 EUR"); `+
			`put text in double quotes`, input.Quote(s.code))
	}
	return input.At(s.place(s.firstIssueOffset(issues)), "%s", readableTypes(issues.Errors()[0].Message))
}
