package input

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxReparsed bounds the bytes that are parsed in search of a misindented line.
const maxReparsed = 4 << 20

// parsedLines returns how many lines the parser read before it failed. If it did not fail, that is one more than there are.
func parsedLines(lines []string) int {
	readers := make([]io.Reader, len(lines)) // the parser gets one line at a time, so that it cannot read ahead
	for i, line := range lines {
		readers[i] = strings.NewReader(line + "\n")
	}
	for dec := yaml.NewDecoder(io.MultiReader(readers...)); ; {
		if err := dec.Decode(&yaml.Node{}); errors.Is(err, io.EOF) {
			return len(lines) + 1
		} else if err != nil {
			return sort.Search(len(lines), func(i int) bool { return readers[i].(*strings.Reader).Len() > len(lines[i]) })
		}
	}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// findMisindentedLine finds a line that the parser would get past if it were moved by one space, or returns nil.
// The parser's own error names where the enclosing block began, which may be far above.
func (d *document) findMisindentedLine() error {
	failed := parsedLines(d.lines)
	if failed > len(d.lines) {
		return nil
	}
	size, uses := 0, map[int]int{} // how many lines have each indent
	for _, line := range d.lines {
		size += len(line) + 1
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			uses[indentOf(line)]++
		}
	}
	// Of two moves that get the parser equally far, the likelier leads to an indent that more lines have.
	var best struct{ line, indent, reach, gain int }
	ways := map[[2]int][]int{} // by line and by how far the parser gets, the indents that get it there
	best.reach = failed
	for i, budget := failed-1, maxReparsed; i >= max(0, failed-100) && budget > 0; i-- {
		line := d.lines[i]
		was := indentOf(line)
		for _, indent := range []int{was - 1, was + 1} {
			if indent < 0 || strings.TrimSpace(line) == "" {
				continue
			}
			d.lines[i] = strings.Repeat(" ", indent) + line[was:]
			reach, gain := parsedLines(d.lines), 2*(uses[indent]-uses[was])+was%2-indent%2
			d.lines[i] = line
			budget -= size
			ways[[2]int{i + 1, reach}] = append(ways[[2]int{i + 1, reach}], indent)
			// Moving a good line beside a bad one may get a little further, but not past the next.
			if (reach > len(d.lines) || reach > failed+2) && (reach > best.reach || reach == best.reach && gain > best.gain) {
				best.line, best.indent, best.reach, best.gain = i+1, indent, reach, gain
			}
		}
	}
	if best.line == 0 {
		return nil
	}
	return d.indentError(best.line, ways[[2]int{best.line, best.reach}]...)
}

// indentError returns the error of a line that should have one of some indents.
func (d *document) indentError(number int, indents ...int) error {
	line := d.lines[number-1]
	var moves []string
	for _, indent := range indents {
		move := "add a space before it"
		if indent < indentOf(line) {
			move = "remove a space before it"
		}
		if above := d.sibling(number, indent); above > 0 {
			move += fmt.Sprintf(", to line it up with line %d", above)
		}
		moves = append(moves, move)
	}
	text := strings.TrimSpace(line)
	if d.secret {
		text, _, _ = strings.Cut(text, " ")
	}
	return &Error{File: d.file, Line: number, Message: Quote(text) + " is out of line; " + strings.Join(moves, ", or ")}
}

// sibling returns the nearest line above, in the same block, whose dash or key has an indent. It is zero if there is none.
func (d *document) sibling(number, indent int) int {
	for i := number - 2; i >= 0; i-- {
		above := d.lines[i]
		switch rest := strings.TrimLeft(above, " -"); {
		case rest == "" || rest[0] == '#':
		case indentOf(above) == indent || len(above)-len(rest) == indent:
			return i + 1
		case indentOf(above) < indent:
			return 0
		}
	}
	return 0
}

// checkSwallowedItem returns the error of a list's item that is one space too far in, which YAML
// takes for more text of the item above it. It returns nil if there is none below n.
func (d *document) checkSwallowedItem(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode || n.Style != 0 || n.Line >= len(d.lines) || !strings.Contains(n.Value, " - ") {
		return nil
	}
	line, next := d.lines[n.Line-1], d.lines[n.Line]
	isItem := func(line string) bool { return strings.HasPrefix(line[indentOf(line):], "- ") }
	if !isItem(line) || !isItem(next) || indentOf(next) != indentOf(line)+1 {
		return nil
	}
	if indentOf(line)%2 == 1 {
		return d.indentError(n.Line, indentOf(next))
	}
	return d.indentError(n.Line+1, indentOf(line))
}
