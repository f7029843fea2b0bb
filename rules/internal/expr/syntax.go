package expr

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"

	"github.com/precept-graph/precept/internal/base/input"
)

var (
	tokenPattern = regexp.MustCompile(`\.?[\pL_][\pL\d_]*|[<>=!&|]+|[“”‘’≤≥≠]`)
	prosePattern = regexp.MustCompile(`^[\pL\d][\pL\d_'’%.,:;/@$€£-]*\s+[\pL\d$€£][^=<>&|]*$`)
)

// foreignWords maps the words of other languages to advice on how CEL says the same.
func foreignWords() map[string]string {
	const boolean, none, choice = "write true or false, in lower case", "test for a value with has(…)", "write a choice as test ? a : b"
	const quotes = "use straight quotes"
	return map[string]string{
		"and": `write "&&"`, "&": `write "&&"`, "or": `write "||"`, "|": `write "||"`,
		"not": `write "!" before the test, as in !(a in b), and quote a value that starts with it`,
		"=":   `compare with "=="`, "===": `compare with "=="`, "is": `compare with "=="`, "<>": `write "!="`, "!==": `write "!="`, "≠": `write "!="`,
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
