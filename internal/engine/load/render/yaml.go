// Package render writes stored schemas and policies back as the files of a
// pack, and says how two of them differ. Reading such files is left to ingest.
package render

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Mapping is a YAML mapping that keeps its keys in the order they were put.
type Mapping struct{ *yaml.Node }

// Block returns an empty mapping that takes a line for each key.
func Block() Mapping { return Mapping{&yaml.Node{Kind: yaml.MappingNode}} }

// Flow returns an empty mapping that takes one line.
func Flow() Mapping { return Mapping{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

// Put adds a key, unless its value is nil.
func (m Mapping) Put(key string, v *yaml.Node) {
	if v != nil {
		m.Content = append(m.Content, Scalar(key), v)
	}
}

// PutIf adds a key with a text, if a condition holds.
func (m Mapping) PutIf(condition bool, key, text string) {
	if condition {
		m.Put(key, Scalar(text))
	}
}

// PutText adds a key, unless its text is empty.
func (m Mapping) PutText(key, text string) { m.PutIf(text != "", key, text) }

// PutFlag adds a key where it is true.
func (m Mapping) PutFlag(key string, set bool) { m.PutIf(set, key, "true") }

// NilIfEmpty returns a mapping or a sequence, or nil where it is empty.
func NilIfEmpty(n *yaml.Node) *yaml.Node {
	if len(n.Content) == 0 {
		return nil
	}
	return n
}

// List returns an empty sequence that takes a line for each item.
func List() *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode} }

// Scalar returns a value that a pack's reader takes for exactly that text.
func Scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	odd := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	if odd || text != strings.TrimSpace(text) || text == "" || text == "~" || text == "<<" || strings.EqualFold(text, "null") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// FlowList returns some texts as a list on one line.
func FlowList(texts []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, t := range texts {
		n.Content = append(n.Content, Scalar(t))
	}
	return n
}

// YAML returns a document's text.
func YAML(n *yaml.Node) string {
	var b strings.Builder
	enc := yaml.NewEncoder(&b)
	enc.SetIndent(2)
	if err := enc.Encode(n); err != nil { // only text that is not UTF-8 could cause it, and every reader refuses such text
		panic(err)
	}
	return b.String()
}

func text(t *storedv1.Text) *yaml.Node {
	if t == nil {
		return nil
	}
	return Scalar(t.GetText())
}

func texts(all []*storedv1.Text) *yaml.Node { return FlowList(Texts(all)) }

// Texts returns some texts without their places.
func Texts(all []*storedv1.Text) (words []string) {
	for _, t := range all {
		words = append(words, t.GetText())
	}
	return words
}
