package rules

import (
	"strings"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A span is the expression between a placeholder's braces, by its bytes.
type span struct{ start, end int }

// placeholders finds each ${…} of a template, and reports whether the last is left open.
func placeholders(template string) (spans []span, open bool) {
	for i := 0; i < len(template); i++ {
		if strings.HasPrefix(template[i:], "$${") {
			i += 2
		} else if strings.HasPrefix(template[i:], "${") {
			start := i + 2
			if i = closingBrace(template, start); i < 0 {
				return spans, true
			}
			spans = append(spans, span{start, i})
		}
	}
	return spans, false
}

func closingBrace(s string, start int) int {
	depth, quote := 0, byte(0)
	for i := start; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// RenderMessage returns a rule's message and its remedy, with values for their placeholders in that order.
func RenderMessage(r *storedv1.Rule, values []string) (because, remedy string) {
	fill := func(template string) string {
		var b strings.Builder
		spans, _ := placeholders(template)
		done := 0
		for _, s := range spans {
			b.WriteString(strings.ReplaceAll(template[done:s.start-2], "$${", "${"))
			done = s.end + 1
			if len(values) > 0 {
				b.WriteString(values[0])
				values = values[1:]
			}
		}
		return b.String() + strings.ReplaceAll(template[done:], "$${", "${")
	}
	if because = fill(r.GetBecause().GetText()); because == "" {
		because = "This does not hold: " + r.GetRequire().GetText()
	}
	return because, fill(r.GetRemedy().GetText())
}
