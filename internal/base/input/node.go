package input

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Node is a YAML value. A scalar is only ever the text that was written, so
// NO and 0012 stay what they are until a caller asks for a bool or a number.
// The zero Node is a value that was left out.
type Node struct {
	doc  *document
	yaml *yaml.Node
}

// IsSet reports whether the value was given and is not null.
func (n Node) IsSet() bool { return n.yaml != nil && n.yaml.Tag != "!!null" }

// IsMap reports whether the value is a mapping.
func (n Node) IsMap() bool { return n.yaml != nil && n.yaml.Kind == yaml.MappingNode }

// IsList reports whether the value is a sequence.
func (n Node) IsList() bool { return n.yaml != nil && n.yaml.Kind == yaml.SequenceNode }

// Quoted reports whether the value is a scalar in quotes.
func (n Node) Quoted() bool {
	return n.yaml != nil && n.yaml.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// Place returns where the value starts.
func (n Node) Place() *storedv1.Place {
	return &storedv1.Place{File: n.doc.file, Line: uint32(n.yaml.Line), Column: uint32(n.yaml.Column)}
}

// Errorf records an error at the value.
func (n Node) Errorf(format string, args ...any) { n.doc.problems.Errorf(n.Place(), format, args...) }

func (n Node) errorWithChoices(choices []string, format string, args ...any) {
	n.doc.problems.Add(&Error{File: n.doc.file, Line: n.yaml.Line, Column: n.yaml.Column, Message: fmt.Sprintf(format, args...), Choices: choices})
}

// String returns a scalar's text, or "" where it was left out.
func (n Node) String() string {
	switch {
	case n.yaml == nil:
		return ""
	case n.yaml.Kind != yaml.ScalarNode:
		n.Errorf(`expected text here; quote a value that starts with "[" or "{"`)
		return ""
	case n.yaml.Style == 0 && len(n.yaml.LineComment) > 1 && !strings.ContainsAny(n.yaml.LineComment[1:2], " \t#"):
		const cut = `YAML reads %q as a comment, so the value is only %q; quote the whole value, or put a space after the "#"`
		n.doc.problems.Warnf(n.Place(), cut, n.yaml.LineComment, n.yaml.Value)
		if unicode.IsDigit(rune(n.yaml.LineComment[1])) {
			n.doc.problems.CutShort = append(n.doc.problems.CutShort, At(n.Place(), cut, n.yaml.LineComment, n.yaml.Value))
		}
	}
	return n.yaml.Value
}

// Text returns a scalar with its place, or nil where it was left out.
func (n Node) Text() *storedv1.Text {
	if n.yaml == nil {
		return nil
	}
	t := &storedv1.Text{Text: strings.TrimSpace(n.String()), Place: n.Place()}
	t.Place.Written = n.doc.sourceText(n.yaml, t.GetText())
	return t
}

// Texts returns the scalars of a list.
func (n Node) Texts() (texts []*storedv1.Text) {
	for _, item := range n.List() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Bool returns a flag, which is false where it was left out.
func (n Node) Bool() bool { return n.OneOf("true", "false") == "true" }

// OneOf returns the choice that the value names in any letter case, or "" where it was left out.
func (n Node) OneOf(choices ...string) string {
	if n.yaml == nil {
		return ""
	}
	text := strings.ToLower(n.String())
	if !slices.Contains(choices, text) {
		n.errorWithChoices(choices, "%s is not allowed here; write %s", Quote(n.yaml.Value), strings.Join(choices, " or "))
		return ""
	}
	return text
}

// Int returns a whole number, which is zero where it was left out.
func (n Node) Int() int64 {
	if n.yaml == nil {
		return 0
	}
	i, err := strconv.ParseInt(n.String(), 10, 32)
	if err != nil {
		n.Errorf("%s is not a whole number of at most nine digits", Quote(n.yaml.Value))
	}
	return i
}

// List returns the items of a sequence. Any other value is a list of one.
func (n Node) List() []Node {
	if !n.IsSet() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	items := make([]Node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.doc.node(item)
	}
	return items
}

// Entries yields the keys and values of a mapping, as they were written.
func (n Node) Entries() iter.Seq2[Node, Node] {
	return func(yield func(Node, Node) bool) {
		if !n.IsMap() {
			if n.IsSet() {
				n.Errorf(`expected "key: value" lines here`)
			}
			return
		}
		for pair := range slices.Chunk(n.yaml.Content, 2) {
			if !yield(n.doc.node(pair[0]), n.doc.node(pair[1])) {
				return
			}
		}
	}
}

// Fields returns a mapping's values by key. A key that ends with "!" in known
// is required. An unknown key is an error, and so is a key with no value, which
// would otherwise pass for one that was left out.
func (n Node) Fields(what string, known ...string) map[string]Node {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = strings.TrimSuffix(k, "!")
	}
	fields, valid := map[string]Node{}, n.IsMap() || !n.IsSet()
	for key, value := range n.Entries() {
		switch name := key.String(); {
		case !slices.Contains(names, name):
			key.errorWithChoices(names, "%s has no key %s%s", what, Quote(name), Hint(name, names))
			valid = false
		case !value.IsSet():
			key.Errorf("%q has no value; give it one, or remove the key", name)
			valid = false
		default:
			fields[name] = value
		}
	}
	for i, name := range names {
		if _, given := fields[name]; valid && !given && name != known[i] {
			n.Errorf("%s needs the key %q", what, name)
		}
	}
	return fields
}

// Empty returns an empty mapping at the value's place.
func (n Node) Empty() Node {
	return Node{doc: n.doc, yaml: &yaml.Node{Kind: yaml.MappingNode, Line: n.yaml.Line, Column: n.yaml.Column}}
}

// Has reports whether a mapping has a key.
func (n Node) Has(key string) bool {
	for k := range n.Entries() {
		if k.String() == key {
			return true
		}
	}
	return false
}

// sourceText returns the source lines of a scalar that was quoted or folded, or ""
// where the source is the text itself.
func (d *document) sourceText(n *yaml.Node, text string) string {
	first := d.restOfLine(n)
	if strings.HasPrefix(first, text) {
		return ""
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		first = ""
	}
	first = clip(first, 2*len(text)+200) // the line may go on with any number of other values
	lines := []string{first}
	missing := nonSpaceBytes(text) - nonSpaceBytes(first)
	for i := n.Line; i < len(d.lines) && missing > 0; i++ {
		lines = append(lines, d.lines[i])
		missing -= nonSpaceBytes(d.lines[i])
	}
	return strings.Join(lines, "\n")
}

func nonSpaceBytes(s string) int { return len(strings.Join(strings.Fields(s), "")) }

// PlaceInText returns the place of the code point at offset in a text. YAML's quoting
// and folding add marks and change white space, but keep the rest in order.
func PlaceInText(t *storedv1.Text, offset int) *storedv1.Place {
	p := &storedv1.Place{File: t.GetPlace().GetFile(), Line: t.GetPlace().GetLine(), Column: t.GetPlace().GetColumn()}
	written := []rune(t.GetPlace().GetWritten())
	if len(written) == 0 {
		p.Column += uint32(offset)
		return p
	}
	step := func() {
		p.Column++
		if written[0] == '\n' {
			p.Line, p.Column = p.GetLine()+1, 1
		}
		written = written[1:]
	}
	for i, r := range []rune(t.GetText()) {
		if unicode.IsSpace(r) {
			continue
		}
		for len(written) > 0 && written[0] != r {
			step()
		}
		if i >= offset || len(written) == 0 {
			break
		}
		step()
	}
	return p
}

// EqualIgnoringPlaces reports whether two declarations differ at most in where they were written.
func EqualIgnoringPlaces(a, b proto.Message) bool {
	return proto.Equal(withoutPlaces(a), withoutPlaces(b))
}

func withoutPlaces(m proto.Message) proto.Message {
	m = proto.Clone(m)
	_ = protorange.Range(m.ProtoReflect(), func(p protopath.Values) error { // it fails only if this does
		if msg, ok := p.Index(-1).Value.Interface().(interface{ Interface() proto.Message }); ok {
			if t, ok := msg.Interface().(*storedv1.Text); ok && t != nil {
				t.Place = nil
			}
		}
		return nil
	})
	return m
}
