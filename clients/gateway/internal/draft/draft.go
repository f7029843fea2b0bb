// Package draft writes a schema's `actions:` from a list of MCP tools. What it cannot
// express it narrows or leaves out, with a note, so that Precept denies what it cannot read.
//
// Which arguments are ids, money or personal is left to the pack's author.
package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	asciiWord      = regexp.MustCompile(`[A-Za-z0-9]+`)
	actionName     = regexp.MustCompile(`^\w[\w.:/-]{0,199}$`)
	plainScalar    = regexp.MustCompile(`^[A-Za-z_][\w<>.-]*$`)
	reservedScalar = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// A draft is a schema that is being written.
type draft struct {
	records []string        // their lines
	taken   map[string]bool // their names
}

// Schema returns the lines of a schema.yaml that declares each tool as an action.
func Schema(tools []*mcp.Tool) []string {
	d := &draft{taken: map[string]bool{}}
	var actions []string
	for _, t := range tools {
		actions = append(actions, d.action(t)...)
	}
	lines := []string{
		"# Drafted from what the servers say of their tools. Check each effect, and each NOTE.",
		"# Give an argument that is an id or an amount its node type or money, and mark what is personal.",
	}
	if len(d.records) > 0 {
		lines = append(append(lines, "records:"), d.records...)
	}
	heading := "actions:"
	if !slices.ContainsFunc(tools, func(t *mcp.Tool) bool { return actionName.MatchString(t.Name) }) {
		heading += " {}"
	}
	return append(append(lines, heading), actions...)
}

func (d *draft) action(t *mcp.Tool) []string {
	if !actionName.MatchString(t.Name) {
		return []string{"  # NOTE: the tool " + quoteForComment(t.Name) + " is left out, since no action can have that name. Its calls are denied."}
	}
	var lines []string
	if summary := strings.Join(strings.Fields(t.Description), " "); summary != "" {
		summary, _, _ = strings.Cut(summary, ". ")
		lines = append(lines, "  # Its server says: "+quoteForComment(summary))
	}
	lines = append(lines, "  "+scalar(t.Name)+":", "    effect: "+effect(t.Annotations))
	args, declared := d.arguments(t)
	if declared {
		lines = append(lines, "    args:")
	}
	return append(lines, indent("      ", args)...)
}

// effect takes a tool for reversible only if it is neither destructive nor open-world: sending a message destroys nothing either.
func effect(a *mcp.ToolAnnotations) string {
	isFalse := func(hint *bool) bool { return hint != nil && !*hint }
	switch {
	case a != nil && a.ReadOnlyHint:
		return "read"
	case a != nil && isFalse(a.DestructiveHint) && isFalse(a.OpenWorldHint):
		return "reversible"
	}
	return "irreversible"
}

// record declares some fields under a new name, which it makes from the words of a path.
func (d *draft) record(path string, fields []string) string {
	var words strings.Builder
	for _, word := range asciiWord.FindAllString(path, -1) {
		words.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	stem := fmt.Sprintf("%.90s", words.String())
	if stem == "" || unicode.IsDigit(rune(stem[0])) {
		stem = "R" + stem
	}
	name := stem
	for i := 2; d.taken[name]; i++ {
		name = stem + strconv.Itoa(i)
	}
	d.taken[name] = true
	d.records = append(append(d.records, "  "+scalar(name)+":"), indent("    ", fields)...)
	return name
}

func indent(prefix string, lines []string) []string {
	for i := range lines {
		lines[i] = prefix + lines[i]
	}
	return lines
}

// scalar writes any text as a YAML value on one line. Go's escapes are all YAML's too.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !reservedScalar.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// quoteForComment writes a server's text for a comment.
func quoteForComment(text string) string {
	if short := fmt.Sprintf("%.100s", text); short != text {
		text = short + "…"
	}
	return strconv.Quote(text)
}
