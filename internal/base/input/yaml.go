package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These bound a YAML file with its aliases expanded. An alias may name an anchor of an earlier document.
const (
	maxNodes    = 200_000
	maxExpanded = 8 * maxFileBytes // bytes of text
)

var (
	lineBreak   = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	leadingTag  = regexp.MustCompile(`^(&\S+\s+)?!`)
)

type document struct {
	file     string
	lines    []string
	columns  map[int][]int // by line, the byte at which each code point starts
	problems *Problems
	secret   bool // no error quotes a value

	nodes, bytes int // that check has seen
}

// YAML returns the documents of a file that are not empty. Tags and repeated
// keys are errors. Whatever goes wrong, here or in a method of a [Node], is
// recorded in problems, and reading goes on with a zero value.
func YAML(f File, problems *Problems) []Node { return readYAML(f, problems, false) }

// SecretYAML is [YAML] for a file that may hold secrets. Of a line that is out of place it quotes only the first word.
func SecretYAML(f File, problems *Problems) []Node { return readYAML(f, problems, true) }

func readYAML(f File, problems *Problems, secret bool) []Node {
	d := &document{file: f.Name, secret: secret, lines: lineBreak.Split(f.Text, -1), columns: map[int][]int{}, problems: problems}
	var roots []Node
	for dec := yaml.NewDecoder(strings.NewReader(f.Text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return roots
		} else if err != nil {
			problems.Add(d.explainSyntax(err))
			return nil
		}
		root := d.node(doc.Content[0])
		if d.check(root) && root.IsSet() {
			roots = append(roots, root)
		} else if d.tooLarge() {
			limit := fmt.Sprintf("%d values", maxNodes)
			if d.bytes > maxExpanded {
				limit = fmt.Sprintf("%d MiB", maxExpanded>>20)
			}
			problems.Add(&Error{File: d.file, Message: "its aliases expand to more than " + limit + "; write them out"})
			return nil
		}
	}
}

func (d *document) explainSyntax(err error) error {
	if misplaced := d.findMisindentedLine(); misplaced != nil {
		return misplaced
	}
	e := &Error{File: d.file, Line: 1, Message: err.Error()}
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		n, _ := strconv.Atoi(m[1]) // yaml leaves out line 1
		e.Line, e.Message = max(n, 1), m[2]
	}
	e.Message = "this is not YAML: " + e.Message +
		`; indent with spaces, and quote a value that holds ": " or starts with a quote, "!", "[" or "*"`
	return e
}

// restOfLine returns the rest of the line that n starts on.
func (d *document) restOfLine(n *yaml.Node) string {
	if n.Line < 1 || n.Line > len(d.lines) {
		return ""
	}
	line := d.lines[n.Line-1]
	if d.columns[n.Line] == nil {
		for i := range line {
			d.columns[n.Line] = append(d.columns[n.Line], i)
		}
	}
	if columns := d.columns[n.Line]; n.Column >= 1 && n.Column <= len(columns) {
		return line[columns[n.Column-1]:]
	}
	return ""
}

func clip(s string, maxBytes int) string { return strings.ToValidUTF8(s[:min(len(s), maxBytes)], "") }

func (d *document) tooLarge() bool { return d.nodes > maxNodes || d.bytes > maxExpanded }

// check reports whether a document is free of what YAML would silently reinterpret.
func (d *document) check(n Node) bool {
	d.nodes++
	d.bytes += len(n.yaml.Value)
	if d.tooLarge() {
		return false
	}
	// The parser leaves no sign of the bare tag in "! x", so look at the source.
	if n.yaml.Style&yaml.TaggedStyle != 0 || leadingTag.MatchString(clip(d.restOfLine(n.yaml), 200)) {
		n.Errorf(`YAML reads a leading "!" as a tag, and drops it; quote the whole value, as in '!args.flagged'`)
		return false
	}
	if err := d.checkSwallowedItem(n.yaml); err != nil {
		d.problems.Add(err)
		return false
	}
	ok, seen := true, map[string]int{}
	for i, content := range n.yaml.Content {
		child := d.node(content)
		if n.yaml.Kind == yaml.MappingNode && i%2 == 0 {
			if line, repeated := seen[child.yaml.Value]; repeated {
				child.Errorf("the key %q is repeated; it is also on line %d", child.yaml.Value, line)
				ok = false
			}
			seen[child.yaml.Value] = child.yaml.Line
		}
		ok = d.check(child) && ok
		if d.tooLarge() {
			return false
		}
	}
	return ok
}

func (d *document) node(n *yaml.Node) Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return Node{doc: d, yaml: n}
}
