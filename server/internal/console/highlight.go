package console

import (
	"regexp"
	"strings"
)

// A codeLine is one line of a policy file or of a diff. Lead, Key and Rest together are its text.
type codeLine struct {
	Class, Anchor   string
	Lead, Key, Rest string
}

var yamlKey = regexp.MustCompile(`^(\s*(?:- )?)([\w.-]+)(:(?: .*)?)$`)

func splitYAMLLine(text string) codeLine {
	if m := yamlKey.FindStringSubmatch(text); m != nil {
		return codeLine{Lead: m[1], Key: m[2], Rest: m[3]}
	}
	return codeLine{Rest: text}
}

// yamlLines gives each rule's first line an anchor.
func yamlLines(text string) (lines []codeLine) {
	for text := range strings.Lines(text) {
		l := splitYAMLLine(strings.TrimRight(text, "\r\n"))
		if l.Key == "id" && strings.HasSuffix(l.Lead, "- ") {
			l.Anchor = "rule-" + strings.Trim(l.Rest, `: "'`)
		}
		lines = append(lines, l)
	}
	return lines
}

func diffLines(text string) (lines []codeLine) {
	for text := range strings.Lines(text) {
		l := codeLine{Rest: strings.TrimRight(text, "\r\n")}
		switch {
		case strings.HasPrefix(text, "@@"), strings.HasPrefix(text, "+++ "), strings.HasPrefix(text, "--- "):
			l.Class = "hunk"
		case strings.HasPrefix(text, "+"):
			l.Class = "added"
		case strings.HasPrefix(text, "-"):
			l.Class = "removed"
		}
		lines = append(lines, l)
	}
	return lines
}
